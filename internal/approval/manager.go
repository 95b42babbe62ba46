// Package approval owns the lifecycle of an approval request: its creation, its resolution by a rule, a user or a timeout, and
// its claim by an external program.
//
// Each operation checks and appends in one transaction, so the first decision wins and later decisions get a conflict error.
package approval

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"example.com/wheelhouse/internal/agent/catalog"
	"example.com/wheelhouse/internal/approval/rules"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/notifications"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
	"example.com/wheelhouse/session/wire"
)

// ResolvedBy values of automatic decisions. They are reserved, so no user or token can have these names.
const (
	ByRule    = "rule"
	ByTimeout = session.ResolvedByTimeout
)

const (
	MaxArgumentBytes = 4 << 20
	maxSchemaBytes   = 64 << 10
	// maxPending limits the pending requests of one session, because the session's inbox entry embeds all of them.
	maxPending      = 200
	maxPendingBytes = 16 << 20
)

// Manager creates approval requests and applies the configured rules and timeouts to them.
type Manager struct{ Agents *catalog.Catalog }

// GetPolicy returns the rules in the configuration of the agent with this id.
func (m *Manager) GetPolicy(agentID string) rules.Policy {
	settings := m.Agents.GetSettings(agentID)
	return rules.Policy{Allow: settings.Allow, Deny: settings.Deny, AlwaysAsk: settings.AlwaysAsk}
}

func (m *Manager) getApprovalTimeout(log *eventlog.Log) time.Duration {
	return m.Agents.GetSettings(log.Session().AgentID).ApprovalTimeout
}

// RequestApproval logs a tool call's approval request. If an allow or deny rule matches, it also logs the decision;
// otherwise the request stays pending. targets is the result of [ResolveCallPaths], and request.Action that of [BuildLoggedAction].
func (m *Manager) RequestApproval(log *eventlog.Log, callID string, request session.Request, targets rules.PathTargets) error {
	if request.Question {
		return m.AskQuestion(log, callID, request)
	}
	if err := canonicalizeAndHashArguments(&request); err != nil {
		return err
	}
	rule, covered, err := m.findMatchingRule(log, request, targets)
	if err != nil {
		return err
	}
	if request.Duration != "" {
		// A rule describes single calls, but this decision would also cover later calls. Only a deny rule applies.
		covered = covered && rule.Effect == wire.Denies
	} else if !covered {
		request.Grants = rules.SuggestScopes(request, targets, log.Session().Folder)
	}
	if !covered || rule.Effect == wire.AlwaysAsks {
		return m.appendPendingRequest(log, callID, request, m.getApprovalTimeout(log))
	}

	request.Schema, request.Preamble = nil, "" // Only the card of a pending request displays the schema and preamble.
	log.Append(session.Event{Type: session.ApprovalRequested, CallID: callID, Request: request})
	resolution := session.Event{Type: session.ApprovalResolved, CallID: callID, Decision: session.Allow, ResolvedBy: ByRule, Rule: rules.DescribeRule(rule)}
	if rule.Effect == wire.Denies {
		resolution.Decision, resolution.DenyMessage = session.Deny, formatRuleDenial(request)
	}
	log.Append(resolution)
	return nil
}

// BuildLoggedAction normalizes the canonical arguments of request, so that a card's summary and diff match what ArgsHash covers. It
// returns nil for invalid arguments. A large diff is slow to compute, so BuildLoggedAction must not be called inside a write.
func BuildLoggedAction(request session.Request, sessionDirectory string) *session.Action {
	var err error
	if request.Arguments, err = canonicalizeArguments(request.Arguments); err != nil {
		return nil
	}
	return toolcall.TruncateForLog(toolcall.Normalize(request, sessionDirectory))
}

func (m *Manager) findMatchingRule(log *eventlog.Log, request session.Request, targets rules.PathTargets) (rule wire.Rule, covered bool, err error) {
	grants, err := approvals.ListToolGrants(log, request.ToolName())
	if err != nil {
		return rule, false, err
	}
	rule, covered = m.GetPolicy(log.Session().AgentID).FindMatchingRule(request, targets, grants)
	return rule, covered, nil
}

// IsRuleDecisionStale reports whether a rule allowed call, but no rule would allow it now. An earlier call may have created a
// symbolic link in one of its paths, or the rule may have been removed.
func (m *Manager) IsRuleDecisionStale(log *eventlog.Log, call session.ToolCall, targets rules.PathTargets) (bool, error) {
	if call.Resolution.ResolvedBy != ByRule {
		return false, nil
	}
	rule, covered, err := m.findMatchingRule(log, call.Request.Request, targets)
	return !covered || rule.Effect != wire.Allows, err
}

// AskQuestion logs a form for the user to fill in. Rules do not apply to questions.
func (m *Manager) AskQuestion(log *eventlog.Log, callID string, request session.Request) error {
	request.Question = true
	if err := canonicalizeAndHashArguments(&request); err != nil {
		return err
	}
	return m.appendPendingRequest(log, callID, request, m.getApprovalTimeout(log))
}

// GetDenialReason returns a message if a deny rule matches request, or "". Callers use it to recheck an allowed request before
// dispatch, because the configuration may have changed.
func (m *Manager) GetDenialReason(agentID string, request session.Request) string {
	if rule, covered := m.GetPolicy(agentID).FindMatchingRule(request, nil, nil); covered && rule.Effect == wire.Denies && !request.Question {
		return formatRuleDenial(request)
	}
	return ""
}

func formatRuleDenial(request session.Request) string {
	return "A rule in the configuration forbids " + request.ToolName() + "."
}

func (m *Manager) appendPendingRequest(log *eventlog.Log, callID string, request session.Request, timeout time.Duration) error {
	pending := log.Fold().PendingApprovals()
	if eventlog.EstimateRequestBytes(pending...)+len(request.Arguments) > maxPendingBytes {
		return wire.Errorf(wire.RateLimited, "The pending requests of one session are limited to %d MB in total. Decide or withdraw some first.", maxPendingBytes>>20)
	}
	if len(pending) >= maxPending {
		return wire.Errorf(wire.RateLimited, "%d requests are already pending in this session, which is the limit. Decide or withdraw some first.", maxPending)
	}
	if deadline := log.Now.Add(timeout); timeout > 0 && (request.ExpiresAt.IsZero() || deadline.Before(request.ExpiresAt)) {
		request.ExpiresAt = deadline
	}
	log.Append(session.Event{Type: session.ApprovalRequested, CallID: callID, Request: request})
	if m.Agents.Config().Webhook == nil {
		return nil
	}
	return notifications.ScheduleWebhook(log.Tx, notifications.Webhook{SessionID: log.Session().ID, CallID: callID, DueAt: log.Now})
}

// canonicalizeAndHashArguments sets request.ArgsHash and rewrites the arguments in canonical form, so that the approval card
// and the tool cannot parse them differently. It drops a schema over maxSchemaBytes.
func canonicalizeAndHashArguments(request *session.Request) (err error) {
	if request.Arguments, err = canonicalizeArguments(request.Arguments); err != nil {
		return err
	}
	if len(request.Schema) > maxSchemaBytes {
		request.Schema = nil
	}
	sum := sha256.Sum256([]byte(request.Server + "\x00" + request.Tool + "\x00" + string(request.Arguments)))
	request.ArgsHash = hex.EncodeToString(sum[:])
	return nil
}
