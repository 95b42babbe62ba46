package approval

import (
	"bytes"
	"encoding/json"
	"strings"

	"example.com/wheelhouse/internal/approval/rules"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	maxDenyMessageBytes = 8 << 10
	maxRules            = 50_000
	// maxRulesPerReach limits the "always allow" rules of each session, and separately the rules that apply to a whole agent.
	maxRulesPerReach = 1_000
)

// ResolveRequest logs a user's decision and returns the updated request. A decision that creates a directory rule needs
// targets, from [Manager.ResolveDirectoryGrant].
func ResolveRequest(log *eventlog.Log, callID, resolvedBy string, r wire.Resolve, targets rules.PathTargets) (*wire.Approval, error) {
	if err := validateDecision(r); err != nil {
		return nil, err
	}
	a, err := getPendingRequest(log, callID)
	if err != nil {
		return nil, err
	}
	if r.ArgsHash != "" && r.ArgsHash != a.ArgsHash {
		return nil, newConflictError(a, "The args_hash does not match this request, so nothing was decided. Fetch the request again.")
	}

	resolution := session.Event{Type: session.ApprovalResolved, CallID: callID, Decision: r.Decision, ResolvedBy: resolvedBy}
	if r.Decision == session.Deny {
		resolution.DenyMessage = strings.TrimSpace(r.DenyMessage)
	} else if resolution.Arguments, err = validateEditedArguments(a, r.Arguments); err != nil {
		return nil, err
	}
	if r.Always != nil {
		if err := createAlwaysAllowRule(log, a, resolution, *r.Always, targets); err != nil {
			return nil, err
		}
	}
	log.Append(resolution)
	return flushLogAndGetRequest(log, callID)
}

func validateDecision(r wire.Resolve) error {
	switch {
	case r.Decision != session.Allow && r.Decision != session.Deny:
		return wire.Errorf(wire.Invalid, `The decision must be "allow" or "deny", not %q.`, r.Decision)
	case r.Decision == session.Deny && r.Always != nil:
		return wire.Errorf(wire.Invalid, `"always" makes a rule that allows, so it cannot go with a denial.`)
	case r.Decision == session.Allow && string(r.Arguments) == "null":
		return wire.Errorf(wire.Invalid, `"arguments" must be a JSON object, not null. Omit it to allow the original arguments.`)
	case len(r.DenyMessage) > maxDenyMessageBytes:
		return wire.Errorf(wire.TooLarge, "The reason is %d bytes long, and the limit is %d.", len(r.DenyMessage), maxDenyMessageBytes)
	}
	return nil
}

// validateEditedArguments returns the arguments to log with an allow decision, or nil if they are unchanged.
func validateEditedArguments(a *wire.Approval, arguments json.RawMessage) (json.RawMessage, error) {
	if a.Question {
		return validateArguments(a.Schema, arguments, true)
	}
	if arguments == nil {
		return nil, nil
	}
	edited, err := canonicalizeArguments(arguments)
	if err != nil {
		return nil, err
	}
	if original, err := canonicalizeArguments(a.Arguments); err == nil && bytes.Equal(edited, original) {
		return nil, nil
	}
	if a.Schema == nil {
		return nil, wire.Errorf(wire.Invalid, "This request has no schema, so its arguments cannot be edited. Allow it as it is, or deny it.")
	}
	return validateArguments(a.Schema, edited, false)
}

func createAlwaysAllowRule(log *eventlog.Log, a *wire.Approval, resolution session.Event, g wire.Grant, targets rules.PathTargets) error {
	allowed := a.Arguments
	if resolution.Arguments != nil {
		allowed = resolution.Arguments
	}
	rule := wire.Rule{AgentID: a.AgentID, Tool: a.ToolName(), Scope: g.Scope, CreatedBy: resolution.ResolvedBy}
	switch {
	case len(a.Grants) == 0 || a.Imported:
		return wire.Errorf(wire.Invalid, "This request always needs a user's decision, so no rule can be made from it.")
	case !rules.ScopeCoversArguments(g.Scope, allowed, targets):
		return wire.Errorf(wire.Invalid, "A rule of kind %q for %q would not cover this call. Choose one of the request's grants.", g.Kind, g.Value)
	case g.Reach == wire.ThisSession:
		rule.SessionID = a.SessionID
	case g.Reach != wire.ThisAgent:
		return wire.Errorf(wire.Invalid, `A rule's reach must be "session" or "agent", not %q.`, g.Reach)
	}
	switch totalCount, reachCount, err := approvals.CountGrants(log.View, rule.SessionID); {
	case err != nil:
		return err
	case totalCount >= maxRules || reachCount >= maxRulesPerReach:
		return wire.Errorf(wire.RateLimited, "The rule limit is reached (%d for one session or agent-wide, %d in total), so nothing was decided. Allow the call once, or revoke a rule in Settings.", maxRulesPerReach, maxRules)
	}
	return approvals.AddGrant(log.Tx, rule)
}

// WithdrawPendingRequests voids every pending request in log.
func WithdrawPendingRequests(log *eventlog.Log) {
	for _, request := range log.Fold().PendingApprovals() {
		log.Append(session.Event{Type: session.ApprovalWithdrawn, CallID: request.CallID})
	}
}

// getPendingRequest returns the approval request for callID, or a conflict error if it is no longer pending.
func getPendingRequest(log *eventlog.Log, callID string) (*wire.Approval, error) {
	a, err := approvals.Get(log.View, log.Session().ID, callID)
	switch {
	case err != nil:
		return nil, err
	case a.State == session.Pending && isExpired(a, log.Now):
		// The request has expired, so report it as denied even though RunExpiryJob has not logged the denial yet.
		a.State, a.Decision, a.ResolvedBy, a.DenyMessage = session.Denied, session.Deny, ByTimeout, expiredMessage
	case a.State == session.Pending:
		return a, nil
	}
	return nil, newNotPendingError(a)
}

func newNotPendingError(a *wire.Approval) error {
	if a.State == session.Voided {
		return newConflictError(a, "This request is void: it was withdrawn, or its run ended first.")
	}
	return newConflictError(a, "This request was already "+string(a.State)+" by "+a.ResolvedBy+".")
}

func newConflictError(a *wire.Approval, message string) error {
	return &wire.Error{Code: wire.Conflict, Message: message, Approval: a}
}

func flushLogAndGetRequest(log *eventlog.Log, callID string) (*wire.Approval, error) {
	if err := log.Flush(); err != nil {
		return nil, err
	}
	return approvals.Get(log.View, log.Session().ID, callID)
}
