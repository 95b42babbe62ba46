// Package approvals stores an index of the approval requests in the event logs, and the "always allow" rules.
package approvals

import (
	"context"
	"time"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
	"example.com/wheelhouse/session/wire"
)

// selectResult is an SQL expression for the tool_result event of a failed command, or of an allowed call that was not
// dispatched. It scans forward from the request event, and normally stops at the first tool_result. It skips the undispatched calls of
// external programs and imported logs: they may never have a result, so each would scan the rest of its log.
const selectResult = `CASE WHEN a.outcome = 'failed' AND a.tool = 'agent.execute' OR a.outcome = 'not_run' AND a.state = 'allowed'
	AND a.seq > s.imported_through AND s.agent_id != '' AND s.agent_id NOT LIKE '` + session.TerminalAgentPrefix + `%' THEN (SELECT data FROM events
	WHERE session_id = a.session_id AND type = 'tool_result' AND seq > a.seq AND data LIKE '%"' || a.call_id || '"%' ORDER BY seq LIMIT 1) END`

var selectApprovals = `SELECT s.id, s.display_name, s.agent_id, s.machine, s.folder, a.seq <= s.imported_through, a.state, a.outcome, a.settled_at,
	` + eventlog.EventDataSQL("a", "seq") + `, ` + eventlog.EventDataSQL("a", "resolved_seq") + `, ` + selectResult + `
	FROM approvals a JOIN sessions s ON s.id = a.session_id AND NOT s.staged `

func scanApproval(scan store.Scanner) (*wire.Approval, error) {
	a := &wire.Approval{}
	var request, resolution, result *session.Event
	if err := scan(&a.SessionID, &a.SessionName, &a.AgentID, &a.Machine, &a.Folder, &a.Imported, &a.State, &a.Outcome, store.ScanTime(&a.ResolvedAt),
		store.ScanEvent(&request), store.ScanEvent(&resolution), store.ScanEvent(&result)); err != nil {
		return nil, err
	}
	a.CallID, a.Seq, a.CreatedAt, a.Request = request.CallID, request.Seq, request.CreatedAt, request.Request
	if result != nil && result.CallID == a.CallID {
		a.ExitStatus = result.ExitStatus
	}
	// wire.NotRun means only that no dispatch is logged. A call that is executed outside this server may still have run.
	if a.Outcome == wire.NotRun && (a.Question || a.Terminal && a.State == session.Voided || a.State == session.Allowed && (session.IsExternalAgentID(a.AgentID) || a.Imported)) {
		a.Outcome = wire.UnknownOutcome
	} else if a.Outcome == wire.NotRun && a.State == session.Allowed && a.AfterCallID != "" && result == nil {
		a.Outcome = wire.WaitingOutcome
	}
	if resolution == nil {
		return a, nil
	}
	a.Decision, a.ResolvedBy, a.DenyMessage, a.Rule = resolution.Decision, resolution.ResolvedBy, resolution.DenyMessage, resolution.Rule
	if resolution.Arguments != nil {
		a.OriginalArguments, a.Arguments = a.Arguments, resolution.Arguments
		a.Action = toolcall.TruncateForLog(toolcall.Normalize(a.Request, a.Folder))
	}
	return a, nil
}

// Get returns the session's latest approval request for the tool call callID.
func Get(v *store.View, sessionID, callID string) (*wire.Approval, error) {
	a, err := scanApproval(v.QueryRow(selectApprovals+`WHERE a.session_id = ?1
		AND a.seq = (SELECT max(seq) FROM approvals WHERE session_id = ?1 AND call_id = ?2)`, sessionID, callID))
	return a, store.ReplaceNoRows(err, wire.Errorf(wire.NotFound, "This session has no approval request %q.", callID))
}

// IsPending reports whether the session's event at seq is a pending approval request.
func IsPending(v *store.View, sessionID string, seq int64) (bool, error) {
	return v.QueryValue[bool](`SELECT EXISTS (SELECT 1 FROM approvals WHERE session_id = ? AND seq = ? AND state = 'pending')`, sessionID, seq)
}

// WaitUntilSettled waits until an approval request is no longer pending, retrying through database outages. If ctx ends first,
// it returns the request as last read, and the context's cause as the error.
func WaitUntilSettled(ctx context.Context, s *store.Store, sessionID, callID string) (*wire.Approval, error) {
	for {
		changed := s.WatchSession(sessionID)
		a, err := s.Read(context.WithoutCancel(ctx), func(v *store.View) (*wire.Approval, error) { return Get(v, sessionID, callID) })
		var retry <-chan time.Time
		if wire.CodeOf(err) == wire.Unavailable {
			retry = time.After(time.Second)
		} else if err != nil || a.State != session.Pending {
			return a, err
		}
		select {
		case <-retry:
		case <-changed:
		case <-ctx.Done():
			return a, context.Cause(ctx)
		}
	}
}

// ListPending returns the pending requests that audience can see, oldest first.
func ListPending(v *store.View, audience eventlog.Audience) ([]*wire.Approval, error) {
	return v.Query(scanApproval, selectApprovals+`WHERE `+eventlog.CanSeeApprovalsSQL+` AND a.state = 'pending' ORDER BY a.created_at, a.session_id, a.seq`, audience.QueryArgs()...)
}

// Expiry is the time at which a pending request's timeout or lease ends.
type Expiry struct {
	SessionID, CallID string
	At                time.Time
}

// ListExpiring returns the expiry of each pending request that has one, earliest first.
func ListExpiring(v *store.View, limit int) ([]Expiry, error) {
	return v.Query(func(scan store.Scanner) (e Expiry, err error) {
		err = scan(&e.SessionID, &e.CallID, store.ScanTime(&e.At))
		return e, err
	}, `SELECT a.session_id, a.call_id, a.expires_at FROM approvals a JOIN sessions s ON s.id = a.session_id AND NOT s.staged
		WHERE a.state = 'pending' AND a.expires_at IS NOT NULL ORDER BY a.expires_at LIMIT ?`, limit)
}

// RenewLease postpones the expiry of a, a terminal agent's request, if it is pending. The lease is stored only in the index.
func RenewLease(tx *store.Tx, a *wire.Approval) error {
	return tx.Exec(`UPDATE approvals SET expires_at = ? WHERE session_id = ? AND seq = ? AND state = 'pending'`,
		store.EncodeTime(tx.Now.Add(wire.TerminalLease)), a.SessionID, a.Seq)
}

// ListAwaitingResult returns, latest first, the undispatched requests among a session's last limit requests. It omits those that
// were settled before since.
func ListAwaitingResult(v *store.View, sessionID string, since time.Time, limit int) ([]*wire.Approval, error) {
	return v.Query(scanApproval, selectApprovals+`WHERE a.session_id = ?1 AND a.seq IN (SELECT seq FROM approvals WHERE session_id = ?1 ORDER BY seq DESC LIMIT ?3)
		AND a.outcome = 'not_run' AND (a.state = 'pending' OR a.settled_at >= ?2) ORDER BY a.seq DESC`, sessionID, store.EncodeTime(since), limit)
}

// unclaimedSQL selects the allowed requests whose call has not been dispatched.
const unclaimedSQL = `state = 'allowed' AND outcome = 'not_run'`

// ListUnclaimedCallIDs returns the call ids of a session's allowed requests that have not been dispatched.
func ListUnclaimedCallIDs(v *store.View, sessionID string) ([]string, error) {
	return v.Query(store.ScanValue[string], `SELECT call_id FROM approvals WHERE session_id = ? AND `+unclaimedSQL+` ORDER BY seq`, sessionID)
}

// ListUnfinishedSessions returns the ids of sessions with an open run, a pending approval, or an undispatched allowed call.
func ListUnfinishedSessions(v *store.View) ([]string, error) {
	return v.Query(store.ScanValue[string], `SELECT id FROM sessions WHERE NOT staged
		AND (running OR waiting_since IS NOT NULL OR id IN (SELECT session_id FROM approvals WHERE `+unclaimedSQL+`))`)
}
