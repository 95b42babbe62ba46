package eventlog

import (
	"math"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/session"
)

// A log segment ends once it has segmentMessages messages or segmentBytes bytes, and no tool call is open.
const (
	segmentMessages = 50
	segmentBytes    = 256 << 10
	// minActiveMessages is the minimum number of messages in the active segments, which a client loads first.
	minActiveMessages = 20
)

// tail caches the derived state (session.Fold) of a log's last segment. No tool call spans a segment boundary, so a
// write needs no older event, however long the log is.
type tail struct {
	fold *session.Fold
	seq  int64
	// info caches the session's row. It is nil if the row is not loaded or the session is hidden.
	info *session.Info
	// lease caches the session's lease, or is 0.
	lease Lease
	// awaitsMessage means that an approval request precedes the message that contains its tool call, as is possible in an
	// imported log. The segment must not end before that message.
	awaitsMessage bool
	// messageCount counts the messages of the whole log, and byteCount the bytes of the last segment.
	messageCount, byteCount int
	// segments are the active segments (first_seq >= active_from), oldest first.
	segments []segment
}

type segment struct {
	firstSeq       int64
	messagesBefore int
}

func loadTail(v *store.View, sessionID string, activeFrom int64) (*tail, error) {
	segments, err := v.Query(func(scan store.Scanner) (s segment, err error) {
		err = scan(&s.firstSeq, &s.messagesBefore)
		return s, err
	}, `SELECT first_seq, messages FROM segments WHERE session_id = ? AND first_seq >= ? ORDER BY first_seq`, sessionID, activeFrom)
	if err != nil {
		return nil, err
	}
	last := segments[len(segments)-1]
	snapshot, err := loadSnapshot(v, sessionID, last.firstSeq, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	t := &tail{fold: session.NewFold(snapshot.Open), messageCount: last.messagesBefore, segments: segments}
	for _, e := range snapshot.Events {
		data, _ := e.MarshalJSON() // Cannot fail: a parsed event keeps its JSON.
		t.addEvent(e, len(data))
	}
	return t, nil
}

func (t *tail) addEvent(e *session.Event, size int) {
	// An external program's session has no messages, so its approval requests count toward messageCount instead.
	call, hasCall := t.fold.Call(e.CallID)
	isExternalRequest := e.Type == session.ApprovalRequested && !hasCall && !t.fold.IsRunning()
	isMessage := e.Type == session.MessageUser || e.Type == session.MessageAssistant
	if isExternalRequest || isMessage {
		t.messageCount++
	}
	t.awaitsMessage = t.awaitsMessage && !isMessage || e.Type == session.ApprovalRequested && !e.Question && (!hasCall || call.Result != nil)
	t.seq, t.byteCount = e.Seq, t.byteCount+size
	t.fold.Append(e.WithoutContent()) // A segment has no size limit while a call, such as a subagent's, stays open.
}

func (t *tail) isSegmentFull() bool {
	return t.fold.CanCut() && (t.byteCount >= segmentBytes || t.messageCount-t.segments[len(t.segments)-1].messagesBefore >= segmentMessages)
}

// startSegment makes the next event the first of a new segment.
func (l *Log) startSegment() error {
	t := l.tail
	open := t.fold.InForce()
	openSeqs := make([]int64, len(open))
	for i, e := range open {
		openSeqs[i] = e.Seq
	}
	t.fold, t.byteCount, t.segments = session.NewFold(open), 0, append(t.segments, segment{t.seq + 1, t.messageCount})
	return l.Exec(`INSERT INTO segments (session_id, first_seq, open, messages) VALUES (?, ?, ?, ?)`, l.info.ID, t.seq+1, store.JSON{Data: openSeqs}, t.messageCount)
}

// trimActiveSegments removes from t.segments each segment that is followed by at least minActiveMessages messages.
func (t *tail) trimActiveSegments() (shrunk bool) {
	for len(t.segments) > 1 && t.messageCount-t.segments[1].messagesBefore >= minActiveMessages {
		t.segments, shrunk = t.segments[1:], true
	}
	return shrunk
}
