package approval

import (
	"cmp"
	"strings"
	"time"

	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// An external request is an approval request that a program submits through the API. It is logged in a session that has no agent
// and no run, and the program performs the approved action itself.

const (
	maxNameBytes  = 200
	maxTitleBytes = 2000
)

// CreateExternalRequest logs an external program's request in the session for ask.Key, or in a new session. action is the
// result of [BuildLoggedAction].
func (m *Manager) CreateExternalRequest(tx *eventlog.Tx, owner, requester string, ask wire.Ask, action *session.Action) (*wire.Approval, error) {
	timeout, err := validateExternalRequest(&ask)
	if err != nil {
		return nil, err
	}
	request := session.Request{Tool: ask.Tool, Arguments: ask.Arguments, Title: ask.Title, Schema: ask.Schema, Action: action}
	if err := canonicalizeAndHashArguments(&request); err != nil {
		return nil, err
	}
	log, err := openOrCreateSession(tx, eventlog.SessionSpec{Owner: owner, AskKey: ask.Key}, requester+": "+cmp.Or(ask.Key, ask.Tool))
	if err != nil {
		return nil, err
	}
	callID := randomid.NewCallID()
	if err := m.appendPendingRequest(log, callID, request, timeout); err != nil {
		return nil, err
	}
	return flushLogAndGetRequest(log, callID)
}

func validateExternalRequest(ask *wire.Ask) (timeout time.Duration, err error) {
	if string(ask.Schema) == "null" {
		ask.Schema = nil
	}
	if string(ask.Arguments) == "null" {
		ask.Arguments = nil
	}
	switch {
	case strings.TrimSpace(ask.Tool) == "":
		return 0, wire.Errorf(wire.Invalid, `"tool" is missing. It names what would run, such as "deploy".`)
	case len(ask.Tool) > maxNameBytes || len(ask.Key) > maxNameBytes:
		return 0, wire.Errorf(wire.TooLarge, `"tool" and "key" can each be %d bytes long.`, maxNameBytes)
	case len(ask.Title) > maxTitleBytes:
		return 0, wire.Errorf(wire.TooLarge, `"title" can be %d bytes long. Put the details in "arguments".`, maxTitleBytes)
	case len(ask.Schema) > maxSchemaBytes:
		return 0, wire.Errorf(wire.TooLarge, `"schema" can be %d bytes long.`, maxSchemaBytes)
	}
	if ask.Schema != nil {
		if _, err := compileSchema(ask.Schema, false); err != nil {
			return 0, wire.Errorf(wire.Invalid, `"schema" is not a valid JSON Schema: %v`, err)
		}
	}
	if ask.Timeout != "" {
		if timeout, err = time.ParseDuration(ask.Timeout); err != nil || timeout <= 0 {
			return 0, wire.Errorf(wire.Invalid, `"timeout" must be a positive duration such as "90s" or "10m", not %q.`, ask.Timeout)
		}
	}
	return timeout, nil
}

func openOrCreateSession(tx *eventlog.Tx, spec eventlog.SessionSpec, name string) (*eventlog.Log, error) {
	id, err := eventlog.FindSessionByAskKey(tx.View, spec.Owner, spec.AskKey)
	if err != nil {
		return nil, err
	}
	if id != "" {
		log, err := tx.OpenLog(id)
		// The session's agent selects the rules and approvers, so a request must not join a session of another agent.
		if err == nil && log.Session().AgentID != spec.AgentID {
			return nil, wire.Errorf(wire.Conflict, "The key %q cannot be used for both a terminal agent's requests and other requests.", spec.AskKey)
		}
		return log, err
	}
	log, err := tx.CreateSession(spec)
	if err == nil {
		log.Append(session.Event{Type: session.DisplayNameChanged, DisplayName: name})
	}
	return log, err
}

func WithdrawExternalRequest(log *eventlog.Log, callID string) (*wire.Approval, error) {
	if _, err := getExternalRequest(log, callID); err != nil {
		return nil, err
	}
	if _, err := getPendingRequest(log, callID); err != nil {
		return nil, err
	}
	log.Append(session.Event{Type: session.ApprovalWithdrawn, CallID: callID})
	return flushLogAndGetRequest(log, callID)
}

// ClaimExternalRequest marks an allowed external request as dispatched. Only the first claim succeeds, so the action runs at most once.
func ClaimExternalRequest(log *eventlog.Log, callID string) (*wire.Approval, error) {
	a, err := getExternalRequest(log, callID)
	switch {
	case err != nil:
		return nil, err
	case a.State == session.Pending:
		return nil, newConflictError(a, "This request is still pending. Wait for its decision first.")
	case a.State != session.Allowed:
		return nil, newNotPendingError(a)
	case a.Outcome != wire.UnknownOutcome:
		return nil, newConflictError(a, "This request was already claimed, and its action may have run. Create a new request to repeat the action.")
	}
	log.Append(session.Event{Type: session.ToolDispatched, CallID: callID})
	return flushLogAndGetRequest(log, callID)
}

func ReportExternalResult(log *eventlog.Log, callID string, report wire.Report) (*wire.Approval, error) {
	a, err := getExternalRequest(log, callID)
	switch {
	case err != nil:
		return nil, err
	case a.Outcome == wire.NotRun || a.Outcome == wire.UnknownOutcome:
		return nil, newConflictError(a, "This request has not been claimed. Claim it before acting on it.")
	case a.Outcome != wire.Dispatched:
		return nil, newConflictError(a, "This request already has a result.")
	}
	content, err := log.PutText(report.Text)
	if err != nil {
		return nil, err
	}
	log.Append(session.Event{Type: session.ToolResult, CallID: callID, Content: content, IsError: report.IsError})
	return flushLogAndGetRequest(log, callID)
}

func getExternalRequest(log *eventlog.Log, callID string) (*wire.Approval, error) {
	a, err := approvals.Get(log.View, log.Session().ID, callID)
	switch {
	case err != nil:
		return nil, err
	case !session.IsExternalAgentID(a.AgentID):
		return nil, wire.Errorf(wire.Invalid, "This request belongs to an agent's run, which executes the tool call itself.")
	case a.Imported:
		return nil, wire.Errorf(wire.Invalid, "This request was imported from a file, so it cannot be acted on. Ask again.")
	}
	return a, nil
}
