package eventlog

import (
	"math"
	"strings"
	"time"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/session"
)

// maxListBytes ends a page of sessions early, once their pending approval requests total this size. Summarizing a request
// requires reading it.
const maxListBytes = 4 << 20

// ListRecentSessions returns a page of the archived or the unarchived sessions, most recently updated first.
func ListRecentSessions(v *store.View, audience Audience, archived bool, cursor string, limit int) (session.InfoPage, error) {
	condition := `EXISTS (SELECT 1 FROM marks WHERE session_id = s.id AND person = ?1 AND archived)`
	if !archived {
		condition = `NOT ` + condition
	}
	return listSessions(v, audience, `WHERE NOT staged AND `+CanReadSQL+` AND `+condition+` AND (updated_at, id) < (?5, ?6) ORDER BY updated_at DESC, id DESC LIMIT ?7`,
		cursor, math.MaxInt64, limit, maxListBytes, func(r *sessionRow) time.Time { return r.UpdatedAt })
}

// ListPinnedSessions returns the sessions that audience.User has pinned.
func ListPinnedSessions(v *store.View, audience Audience) ([]*session.Info, error) {
	page, err := listSessions(v, audience, `WHERE id IN (SELECT session_id FROM marks WHERE person = ?1 AND pinned)
		AND NOT staged AND `+CanReadSQL+` AND (updated_at, id) < (?5, ?6) LIMIT ?7`, "", math.MaxInt64, maxPinned, math.MaxInt, func(r *sessionRow) time.Time { return r.UpdatedAt })
	return page.Items, err
}

// ListSessionsAwaitingApproval returns a page of the sessions with pending approvals, longest waiting first.
func ListSessionsAwaitingApproval(v *store.View, audience Audience, cursor string, limit int) (session.InfoPage, error) {
	return listSessions(v, audience, `WHERE waiting_since IS NOT NULL AND NOT staged AND `+CanSeeApprovalsSQL+` AND (waiting_since, id) > (?5, ?6) ORDER BY waiting_since, id LIMIT ?7`,
		cursor, math.MinInt64, limit, maxListBytes, func(r *sessionRow) time.Time { return r.waitingSince })
}

// listSessions returns the page of sessions that the SQL clause selects. In clause, ?5 and ?6 are the cursor's time and session
// id, and ?7 is the row limit.
func listSessions(v *store.View, audience Audience, clause, cursor string, startUnixMicro int64, limit, maxBytes int, sortKey func(*sessionRow) time.Time) (page session.InfoPage, err error) {
	position, err := ParseCursor(cursor, startUnixMicro)
	if err != nil {
		return page, err
	}
	rows, err := v.Query(scanSession, selectSessions+clause, audience.QueryArgs(position.UnixMicro, position.SessionID, limit+1)...)
	if err != nil {
		return page, err
	}
	page.Items = make([]*session.Info, 0, len(rows))
	size := 0
	for i, row := range rows {
		if i == limit || size >= maxBytes {
			page.NextCursor = Cursor{UnixMicro: sortKey(rows[i-1]).UnixMicro(), SessionID: rows[i-1].ID}.Encode()
			break
		}
		if row.Agent != nil {
			row.Agent.Offer = nil // The agent's lists of modes and models can be large, and no session list shows them.
		}
		info, err := loadInfo(v, row)
		if err != nil {
			return page, err
		}
		info.Approvals = SummarizeLargeRequests(info.Approvals)
		page.Items, size = append(page.Items, info), size+EstimateRequestBytes(info.Approvals...)
	}
	return page, nil
}

// GetRevision returns the revision of the latest change to any session's info.
func GetRevision(v *store.View) (int64, error) {
	return v.QueryValue[int64](`SELECT revision FROM installation`)
}

// AdvanceRevision raises the global revision counter to the current Unix time in microseconds, so that a restored database
// issues higher revisions than clients received before the restore.
func AdvanceRevision(tx *store.Tx) error {
	return tx.Exec(`UPDATE installation SET revision = ?1 WHERE revision < ?1`, store.EncodeTime(tx.Now))
}

// CountInbox returns how many sessions and pending approvals audience can see.
func CountInbox(v *store.View, audience Audience) (counts session.Counts, err error) {
	// The inner GROUP BY reads only an index, so the access conditions are evaluated per group, not per session.
	err = v.QueryRow(`SELECT CAST(coalesce(sum(s.sessions) FILTER (WHERE `+CanReadSQL+`), 0) AS BIGINT), CAST(coalesce(sum(s.pending), 0) AS BIGINT)
		FROM (SELECT owner, shared, agent_id, count(*) AS sessions, sum(pending) AS pending FROM sessions WHERE staged = FALSE GROUP BY owner, shared, agent_id) s
		WHERE `+CanSeeApprovalsSQL, audience.QueryArgs()...)(&counts.Sessions, &counts.Approvals)
	return counts, err
}

// PendingGroup counts the pending approvals of all sessions that have the same access control.
type PendingGroup struct {
	// Access has only the fields that authorization reads.
	Access session.Info
	Count  int
}

// CountPendingApprovalsByAccess counts all pending approvals, grouped by their sessions' access control fields.
func CountPendingApprovalsByAccess(v *store.View) ([]PendingGroup, error) {
	return v.Query(func(scan store.Scanner) (group PendingGroup, err error) {
		var authors string
		err = scan(&group.Access.Owner, &group.Access.Shared, &group.Access.AgentID, &authors, &group.Count)
		group.Access.Authors = strings.Fields(authors)
		return group, err
	}, `SELECT owner, shared, agent_id, authors, CAST(sum(pending) AS BIGINT) FROM sessions
		WHERE waiting_since IS NOT NULL AND NOT staged GROUP BY owner, shared, agent_id, authors`)
}
