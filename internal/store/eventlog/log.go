package eventlog

import (
	"strings"

	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/session"
)

// Log is a handle for reading and appending to one session within a write transaction.
type Log struct {
	*store.Tx
	store  *Store
	info   session.Info
	hidden bool
	tail   *tail

	// appendErr is the first failure of an append. It fails the whole write.
	appendErr error
	// dirty means that this write has changed the session's cached tail, so a rollback must evict the tail.
	dirty bool

	// The pending changes that the next Flush stores and publishes.
	mutations      []session.Mutation
	infoChanged    bool
	sharingChanged bool
	countDelta     session.Counts
	settlements    []session.Settlement
}

// Session returns the session's info, without its approvals.
func (l *Log) Session() session.Info { return l.info }

// Fold returns the state derived from the log's events: open runs, open tool calls and queued input. It has no tool output,
// is valid until the next Append, and must not be modified.
func (l *Log) Fold() *session.Fold { return l.tail.fold }

// Seq returns the seq of the last event.
func (l *Log) Seq() int64 { return l.tail.seq }

// IsHidden reports whether the session is unpublished (an import or fork in progress) or soft-deleted.
func (l *Log) IsHidden() bool { return l.hidden }

// Append sets the seq, id and time of e and adds it to the log. An error fails the whole write.
func (l *Log) Append(e session.Event) *session.Event {
	e.Seq, e.ID, e.CreatedAt = l.Seq()+1, randomid.New(), l.Now
	if l.appendErr == nil {
		l.appendErr = l.insertEvent(&e)
	}
	return &e
}

func (l *Log) insertEvent(e *session.Event) error {
	data, err := encodeEvent(e)
	if err != nil {
		return err
	}
	l.dirty = true
	if l.tail.isSegmentFull() && (!l.tail.awaitsMessage || session.IsExternalAgentID(l.info.AgentID)) { // A session without an agent has no messages.
		if err := l.startSegment(); err != nil {
			return err
		}
	}
	if err := l.Exec(`INSERT INTO events (session_id, seq, type, data) VALUES (?, ?, ?, ?)`, l.info.ID, e.Seq, string(e.Type), string(data)); err != nil {
		return err
	}

	var approvals []session.ToolCall
	l.tail.fold.OnApproval = func(call session.ToolCall) { approvals = append(approvals, call) }
	l.tail.addEvent(e, len(data))
	for _, listener := range l.store.listeners {
		if err := listener(l, e, approvals); err != nil {
			return err
		}
	}

	mutation := session.Mutation{Type: session.EventMutation, Event: e}
	if l.tail.trimActiveSegments() {
		mutation.ActiveFrom = l.tail.segments[0].firstSeq
		if err := l.Exec(`UPDATE sessions SET active_from = ? WHERE id = ?`, mutation.ActiveFrom, l.info.ID); err != nil {
			return err
		}
	}
	if !l.hidden {
		l.mutations = append(l.mutations, mutation)
	}
	return nil
}

// Flush stores the session's info, so that later queries in the transaction see it. [Store.Write] calls Flush at the end.
func (l *Log) Flush() error {
	if l.appendErr != nil {
		return l.appendErr
	}
	if l.infoChanged {
		if err := l.saveInfo(); err != nil {
			return err
		}
	}
	if len(l.mutations) > 0 {
		l.Publish(store.Commit{SessionID: l.info.ID, Mutations: l.mutations, SharingChanged: l.sharingChanged})
	}
	l.mutations, l.infoChanged, l.sharingChanged, l.countDelta, l.settlements = nil, false, false, session.Counts{}, nil
	return nil
}

func (l *Log) saveInfo() error {
	l.tail.info, l.dirty = nil, true
	pending := l.tail.fold.PendingApprovals()
	var waitingSince *int64
	if len(pending) > 0 { // A request that a rule resolved in the same write does not make the session unread.
		l.info.NewsSeq = max(l.info.NewsSeq, pending[len(pending)-1].Seq)
		waitingSince = new(pending[0].CreatedAt.UnixMicro())
	}
	info := new(l.info)
	l.setPendingRequests(info)
	info.Settled = l.settlements
	if !l.hidden {
		if err := l.queueInfoMutation(info, l.countDelta); err != nil {
			return err
		}
	}
	return l.Exec(`UPDATE sessions SET display_name = ?, updated_at = ?, revision = ?, running = ?, pending = ?, waiting_since = ?,
		staged = ?, shared = ?, authors = ?, origin_id = ?, origin_seq = ?, news_seq = ? WHERE id = ?`,
		info.DisplayName, store.EncodeTime(info.UpdatedAt), info.Revision, info.IsRunning, len(pending), waitingSince,
		l.hidden, info.Shared, strings.Join(info.Authors, " "), info.OriginID, info.OriginSeq, info.NewsSeq, info.ID)
}

// setPendingRequests sets info.Approvals, with summaries of the large requests, and info.StaleFiles.
func (l *Log) setPendingRequests(info *session.Info) {
	info.Approvals, info.StaleFiles = SummarizeLargeRequests(l.tail.fold.PendingApprovals()), l.tail.fold.ListStaleFiles()
}

// FlushAndGetInfo is [Log.Flush] followed by [GetInfo], except that it takes the pending requests from memory and summarizes the
// large ones.
func (l *Log) FlushAndGetInfo() (*session.Info, error) {
	if err := l.Flush(); err != nil {
		return nil, err
	}
	info, err := GetMetadata(l.View, l.info.ID)
	if err != nil {
		return nil, err
	}
	l.setPendingRequests(info)
	info.AllMarks, err = listMarks(l.View, info.ID)
	return info, err
}

// queueInfoMutation sets info.AllMarks and the next info.Revision, and appends info to l.mutations.
func (l *Log) queueInfoMutation(info *session.Info, countDelta session.Counts) (err error) {
	l.mutations = append(l.mutations, session.Mutation{Type: session.SessionMutation, Session: info, Change: countDelta})
	if info.AllMarks, err = listMarks(l.View, info.ID); err != nil {
		return err
	}
	return l.QueryRow(`UPDATE installation SET revision = revision + 1 RETURNING revision`)(&info.Revision)
}
