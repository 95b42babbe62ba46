package config

import "time"

// Policy holds the settings of an agent that the server enforces and the agent's instance never reads. A runner sends each of
// its agents' policies to the server. See [Agent] for the fields.
type Policy struct {
	Allow              []string      `json:"allow,omitempty"`
	Deny               []string      `json:"deny,omitempty"`
	AlwaysAsk          []string      `json:"always_ask,omitempty"`
	ApprovalTimeout    time.Duration `json:"approval_timeout,omitempty"`
	Users              []string      `json:"users,omitempty"`
	Approvers          []string      `json:"approvers,omitempty"`
	ForbidSelfApproval bool          `json:"forbid_self_approval,omitempty"`
}

// GetPolicy returns the part of a that is its [Policy].
func (a Agent) GetPolicy() Policy {
	return Policy{
		Allow: a.Allow, Deny: a.Deny, AlwaysAsk: a.AlwaysAsk, ApprovalTimeout: a.ApprovalTimeout,
		Users: a.Access.Users, Approvers: a.Access.Approvers, ForbidSelfApproval: a.Access.ForbidSelfApproval,
	}
}

// WithPolicy returns a copy of a that has policy instead of its own.
func (a Agent) WithPolicy(policy Policy) Agent {
	a.Allow, a.Deny, a.AlwaysAsk, a.ApprovalTimeout = policy.Allow, policy.Deny, policy.AlwaysAsk, policy.ApprovalTimeout
	a.Access = Access{Users: policy.Users, Approvers: policy.Approvers, ForbidSelfApproval: policy.ForbidSelfApproval}
	return a
}

// ValidateCodingAgentPolicy applies the configuration file's rules to the id and the policy of a coding agent that a runner offers.
func ValidateCodingAgentPolicy(id string, policy Policy) error {
	c, keyPath := validator{locate: key.String}, key{"agents", id}
	c.parseTableName(keyPath)
	for name, patterns := range map[string][]string{"allow": policy.Allow, "deny": policy.Deny, "always_ask": policy.AlwaysAsk} {
		c.parseToolPatterns(keyPath.appendName(name), patterns, []string{CodingServer})
		c.checkPatternsMatchToolKinds(keyPath.appendName(name), patterns)
	}
	if policy.ApprovalTimeout < 0 {
		c.addError(keyPath.appendName("approval_timeout"), "must be above zero, not %s", policy.ApprovalTimeout)
	}
	return c.joinErrors()
}
