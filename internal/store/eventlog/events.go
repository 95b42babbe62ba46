package eventlog

import (
	"math"
	"strings"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/session"
)

// pageBatchSize is how many events ListEventPage reads between checks of the page's size.
const pageBatchSize = 32

// lastSeqSQL is the seq of the last event of session ?1.
const lastSeqSQL = `(SELECT seq FROM events WHERE session_id = ?1 ORDER BY seq DESC LIMIT 1)`

// EventDataSQL returns a subquery for the JSON of the event at table.session_id and table.seqColumn.
func EventDataSQL(table, seqColumn string) string {
	return `(SELECT data FROM events WHERE session_id = ` + table + `.session_id AND seq = ` + table + `.` + seqColumn + `)`
}

func scanEvent(scan store.Scanner) (e *session.Event, err error) {
	err = scan(store.ScanEvent(&e))
	return e, err
}

// Range selects up to Limit events with After < seq < Before. A Before of 0 is the end of the log.
type Range struct {
	After, Before int64
	Descending    bool
	Limit         int
}

func ListEvents(v *store.View, sessionID string, r Range) ([]*session.Event, error) {
	if r.Before == 0 {
		r.Before = math.MaxInt64
	}
	order := "ASC"
	if r.Descending {
		order = "DESC"
	}
	return v.Query(scanEvent, `SELECT data FROM events WHERE session_id = ? AND seq > ? AND seq < ? ORDER BY seq `+order+` LIMIT ?`,
		sessionID, r.After, r.Before, r.Limit)
}

// ListEventPage is [ListEvents], but stops once the page reaches maxBytes. more reports whether the range continues.
func ListEventPage(v *store.View, sessionID string, r Range, maxBytes int) (page []*session.Event, more bool, err error) {
	page = []*session.Event{}
	for limit, size := r.Limit, 0; ; {
		r.Limit = min(pageBatchSize, limit-len(page)+1)
		events, err := ListEvents(v, sessionID, r)
		for _, e := range events {
			if len(page) == limit || size >= maxBytes {
				return page, true, nil
			}
			data, _ := e.MarshalJSON() // Cannot fail: a parsed event keeps its JSON.
			if page, size = append(page, e), size+len(data); r.Descending {
				r.Before = e.Seq
			} else {
				r.After = e.Seq
			}
		}
		if len(events) < r.Limit {
			return page, false, err
		}
	}
}

const selectEventSQL = `SELECT data FROM events WHERE session_id = ? AND seq = ?`

// getEvent is like [FindEvent], but fails if the event does not exist.
func getEvent(v *store.View, sessionID string, seq int64) (*session.Event, error) {
	return scanEvent(v.QueryRow(selectEventSQL, sessionID, seq))
}

// FindEvent returns a session's event at seq, or nil.
func FindEvent(v *store.View, sessionID string, seq int64) (*session.Event, error) {
	return v.QueryOptional(scanEvent, selectEventSQL, sessionID, seq)
}

// FindLastEvent returns a session's latest event of eventType, or nil. It scans the log backwards, unless the partial SQL index
// events_landmarks covers eventType.
func FindLastEvent(v *store.View, sessionID string, eventType session.Type) (*session.Event, error) {
	// The planner needs a literal in order to choose a partial index.
	return v.QueryOptional(scanEvent, `SELECT data FROM events WHERE session_id = ? AND type = '`+string(eventType)+`' ORDER BY seq DESC LIMIT 1`, sessionID)
}

// ListEventsOfTypes returns the first limit events after afterSeq whose type is one of eventTypes, which must be constants.
func ListEventsOfTypes(v *store.View, sessionID string, afterSeq int64, limit int, eventTypes ...session.Type) ([]*session.Event, error) {
	literals := make([]string, len(eventTypes))
	for i, eventType := range eventTypes {
		literals[i] = "'" + string(eventType) + "'"
	}
	return v.Query(scanEvent, `SELECT data FROM events WHERE session_id = ? AND seq > ? AND type IN (`+strings.Join(literals, ", ")+`) ORDER BY seq LIMIT ?`,
		sessionID, afterSeq, limit)
}

// FindNextMessageSeq returns the seq of the first message after afterSeq, or one past the end of the log.
func FindNextMessageSeq(v *store.View, sessionID string, afterSeq int64) (int64, error) {
	return v.QueryValue[int64](`SELECT coalesce(
		(SELECT seq FROM events WHERE session_id = ?1 AND type IN ('message_user', 'message_assistant') AND seq > ?2 ORDER BY seq LIMIT 1),
		`+lastSeqSQL+` + 1)`, sessionID, afterSeq)
}

// GetHead returns a session's last seq and the revision of its info.
func GetHead(v *store.View, sessionID string) (head session.Head, err error) {
	err = v.QueryRow(`SELECT revision, coalesce(`+lastSeqSQL+`, 0) FROM sessions WHERE id = ?1 AND NOT staged`, sessionID)(&head.InfoRevision, &head.Seq)
	return head, store.ReplaceNoRows(err, SessionNotFoundError(sessionID))
}
