package approvals

import (
	"strings"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/search"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// IndexEvent is the [eventlog.Listener] that maintains the approvals table.
func IndexEvent(log *eventlog.Log, e *session.Event, changed []session.ToolCall) error {
	for _, call := range changed {
		if err := indexApprovalRequest(log, e, call); err != nil {
			return err
		}
	}
	outcome := wire.Dispatched
	switch {
	case e.Type == session.SessionForked: // Decisions before a fork belong to the source session's history, so remove the copies.
		return log.Exec(`DELETE FROM approvals WHERE session_id = ? AND state != 'pending'`, log.Session().ID)
	case e.Type == session.ToolResult && e.OutcomeUnknown: // The outcome stays wire.Dispatched.
	case e.Type == session.ToolResult && e.IsError:
		outcome = wire.Failed
	case e.Type == session.ToolResult:
		outcome = wire.Succeeded
	case e.Type != session.ToolDispatched:
		return nil
	}
	// Query the row instead of using log.Fold, which omits requests in older log segments that an external program can still
	// claim. An error result without an earlier dispatch means that the tool never ran.
	return log.Exec(`UPDATE approvals SET outcome = ?3 WHERE session_id = ?1 AND state = 'allowed'
		AND seq = (SELECT max(seq) FROM approvals WHERE session_id = ?1 AND call_id = ?2)
		AND (outcome = 'dispatched' OR outcome = 'not_run' AND ?3 != 'failed')`, log.Session().ID, e.CallID, outcome)
}

func indexApprovalRequest(log *eventlog.Log, e *session.Event, call session.ToolCall) error {
	sessionID, request := log.Session().ID, call.Request
	if call.Approval == session.Pending {
		expiresAt := request.ExpiresAt
		if request.Terminal {
			expiresAt = request.CreatedAt.Add(wire.TerminalLease)
		}
		return log.Exec(`INSERT INTO approvals (session_id, seq, call_id, tool, state, outcome, created_at, expires_at, words)
			VALUES (?, ?, ?, ?, 'pending', 'not_run', ?, ?, '')`,
			sessionID, request.Seq, call.ID, strings.ToLower(request.ToolName()), request.CreatedAt.UnixMicro(), store.EncodeTime(expiresAt))
	}
	var resolvedSeq *int64
	filterText := []string{request.ToolName(), request.Title, search.ExtractJSONText(request.Arguments)}
	if r := call.Resolution; r != nil {
		resolvedSeq, filterText = &r.Seq, append(filterText, r.ResolvedBy, r.Rule, r.DenyMessage, search.ExtractJSONText(r.Arguments))
	}
	return log.Exec(`UPDATE approvals SET state = ?, settled_at = ?, resolved_seq = ?, words = ? WHERE session_id = ? AND seq = ?`,
		call.Approval, e.CreatedAt.UnixMicro(), resolvedSeq, strings.ToLower(strings.Join(filterText, "\n")), sessionID, request.Seq)
}

// Reindex rebuilds a session's rows of the approvals table from its log.
func Reindex(tx *eventlog.Tx, sessionID string) error {
	if err := tx.Exec(`DELETE FROM approvals WHERE session_id = ?`, sessionID); err != nil {
		return err
	}
	return tx.Replay(sessionID, IndexEvent)
}
