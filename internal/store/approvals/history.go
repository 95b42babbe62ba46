package approvals

import (
	"math"
	"strconv"
	"strings"
	"time"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/audit"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/search"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// HistoryFilter selects among the approval requests that are no longer pending. An empty field matches all.
type HistoryFilter struct {
	AgentID string
	State   session.ApprovalState
	// Tool matches a substring of the tool's name, ignoring case.
	Tool string
	// Text holds words and quoted phrases. Each must be a substring, ignoring case, of the request, its decision or rule, the
	// agent's id, the machine, the working directory or the session's name.
	Text string
}

// ListHistory returns a page of the approval requests that are no longer pending and that audience can see, latest first. The
// page ends early once it reaches about maxBytes.
func ListHistory(v *store.View, audience eventlog.Audience, filter HistoryFilter, cursor string, limit, maxBytes int) (*wire.HistoryPage, error) {
	const batchSize = 32
	position, err := eventlog.ParseCursor(cursor, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	page := &wire.HistoryPage{Items: []*wire.Approval{}}
	for size := 0; ; {
		args := audience.QueryArgs(position.UnixMicro, position.SessionID, position.Seq, filter.AgentID, filter.State,
			makeLikePattern(filter.Tool), min(batchSize, limit-len(page.Items)+1))
		textCondition := ""
		for _, word := range splitFilterText(filter.Text) {
			args = append(args, makeLikePattern(word))
			like := ` LIKE ?` + strconv.Itoa(len(args)) + ` ESCAPE '\'`
			textCondition += ` AND (a.words` + like + ` OR lower(s.agent_id || ' ' || s.machine || ' ' || s.folder)` + like + ` OR ` + eventlog.CanReadSQL + ` AND lower(s.display_name)` + like + `)`
		}
		batch, err := v.Query(scanApproval, selectApprovals+`
			WHERE `+eventlog.CanSeeApprovalsSQL+` AND a.settled_at IS NOT NULL AND (a.settled_at, a.session_id, a.seq) < (?5, ?6, ?7)
			AND (?8 = '' OR s.agent_id = ?8) AND (?9 = '' OR a.state = ?9) AND a.tool LIKE ?10 ESCAPE '\'`+textCondition+`
			ORDER BY a.settled_at DESC, a.session_id DESC, a.seq DESC LIMIT ?11`, args...)
		for _, a := range batch {
			if len(page.Items) == limit || size >= maxBytes {
				page.NextCursor = position.Encode()
				return page, nil
			}
			page.Items, size = append(page.Items, a), size+len(a.Arguments)+len(a.OriginalArguments)+len(a.Schema)
			position = eventlog.Cursor{UnixMicro: a.ResolvedAt.UnixMicro(), SessionID: a.SessionID, Seq: a.Seq}
		}
		if len(batch) < batchSize {
			return page, err
		}
	}
}

// splitFilterText returns the words and the quoted phrases of text.
func splitFilterText(text string) (words []string) {
	for i, part := range search.SplitAtQuotes(text) {
		if isQuoted := i%2 == 1; isQuoted {
			words = append(words, part)
		} else {
			words = append(words, strings.Fields(part)...)
		}
	}
	return words[:min(len(words), search.MaxQueryTerms)]
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

func makeLikePattern(text string) string {
	return "%" + likeEscaper.Replace(strings.ToLower(text)) + "%"
}

// ToAuditRecord returns the audit record of a finished approval request. It clears a.Preamble and a.SessionName.
func ToAuditRecord(a *wire.Approval) wire.AuditRecord {
	a.Preamble, a.SessionName = "", ""
	return wire.AuditRecord{At: a.ResolvedAt, Actor: a.ResolvedBy, Action: wire.Decided, Subject: a.SessionID, Approval: a}
}

// CopyDecisionsToAuditLog stores the session's approval decisions as audit records that expire after retention.
func CopyDecisionsToAuditLog(log *eventlog.Log, retention time.Duration) error {
	if retention == 0 {
		return nil
	}
	decided, err := log.Query(scanApproval, selectApprovals+`WHERE a.session_id = ? AND a.resolved_seq IS NOT NULL AND a.settled_at > ? ORDER BY a.seq`,
		log.Session().ID, store.EncodeTime(log.Now.Add(-retention)))
	if err != nil {
		return err
	}
	for _, a := range decided {
		if err := audit.AddExpiring(log.Tx, ToAuditRecord(a), a.ResolvedAt.Add(retention)); err != nil {
			return err
		}
	}
	return nil
}
