package session

import (
	"cmp"
	"slices"
)

// Continuity describes how a snapshot relates to the client's last event, which the client names in the snapshot request.
type Continuity string

// Values of [Continuity]. It is empty if the snapshot request named no last event.
const (
	// Resumed means that Events contains only the events after the client's last event.
	Resumed Continuity = "resumed"
	// Skipped means that the client's log is a valid prefix but is too far behind to resume. Events is the active
	// segment, and a gap precedes it.
	Skipped Continuity = "skipped"
	// Diverged means that the client's log does not match the server's. Events is the active segment, and the client
	// must discard its replica.
	Diverged Continuity = "diverged"
)

// Snapshot holds one segment of a log: the active (newest) segment or a closed one.
type Snapshot struct {
	Events []*Event `json:"events"`
	// Open holds the events from earlier segments that are needed to interpret Events: those of unfinished runs and of queued
	// input.
	Open  []*Event `json:"open"`
	Draft *Draft   `json:"draft"`
	// NextBeforeSequence is the segment's first seq, and is the cursor for fetching the previous segment. It is nil at
	// the start of the log.
	NextBeforeSequence *int64     `json:"next_before_sequence"`
	Continuity         Continuity `json:"continuity,omitempty"`
	// Info is the session's metadata. It is included with the active segment, so that a client synchronizes in one request.
	Info *Info `json:"info,omitempty"`
}

// Fold returns the state derived from s.Open followed by s.Events.
func (s *Snapshot) Fold() *Fold { return NewFold(slices.Concat(s.Open, s.Events)) }

// Segment is a closed, immutable range of a log, from seq From (inclusive) to To (exclusive).
type Segment struct {
	From, To int64
	Events   []*Event
	Timeline []*Entry
}

// Segment converts a snapshot of a closed log segment to a [Segment].
func (s *Snapshot) Segment() Segment {
	if len(s.Events) == 0 {
		return Segment{}
	}
	return Segment{From: s.Events[0].Seq, To: s.Events[len(s.Events)-1].Seq + 1, Events: s.Events, Timeline: s.Fold().Timeline()}
}

// Replica is a client's copy of a session's active segment, draft and info, kept in sync by merging mutations. It is
// not safe for concurrent use.
type Replica struct {
	fold    *Fold
	open    []*Event
	events  []*Event
	drafter Drafter
	info    *Info
	closed  []Segment
}

// NewReplica returns a Replica initialized from snapshot, which must hold the whole active segment.
func NewReplica(info *Info, snapshot *Snapshot) *Replica {
	r := &Replica{fold: snapshot.Fold(), open: snapshot.Open, events: slices.Clone(snapshot.Events)}
	r.replaceInfoAndDraft(info, snapshot.Draft)
	return r
}

// Resume applies a snapshot that holds only the events after the replica's last event (continuity [Resumed]).
func (r *Replica) Resume(info *Info, snapshot *Snapshot) Outcome {
	for _, e := range snapshot.Events {
		if r.mergeEvent(e) == Resync {
			return Resync
		}
	}
	if snapshot.NextBeforeSequence != nil {
		r.closeLogSegmentBefore(*snapshot.NextBeforeSequence)
	}
	r.replaceInfoAndDraft(info, snapshot.Draft)
	return Applied
}

// replaceInfoAndDraft overwrites the local info and draft with the server's. Revisions are not compared, because they
// decrease when the server is restored from a backup.
func (r *Replica) replaceInfoAndDraft(info *Info, draft *Draft) {
	if draft != nil && r.fold.HasMessage(draft.ID) {
		draft = nil
	}
	r.info = info
	r.drafter.Reset(draft)
}

// Merge applies one live mutation. It ignores unknown mutation types.
func (r *Replica) Merge(m Mutation) Outcome {
	switch m.Type {
	case EventMutation:
		outcome := r.mergeEvent(m.Event)
		if outcome == Applied {
			r.closeLogSegmentBefore(m.ActiveFrom)
		}
		return outcome
	case PartMutation, DeltaMutation:
		if !r.fold.HasMessage(m.MessageID) {
			return r.drafter.Merge(m)
		}
	case SessionMutation:
		if m.Session.supersedes(r.info) {
			info := m.completeInfo(r.info)
			if info == nil {
				return Resync
			}
			r.info = info
			return Applied
		}
	}
	return Dropped
}

func (r *Replica) mergeEvent(e *Event) Outcome {
	switch next := r.lastSeq() + 1; {
	case e == nil || e.Seq > next:
		return Resync
	case e.Seq < next:
		// The replica already has this event, but buffered part mutations may have restarted the draft of its message, because
		// the fold does not know messages from earlier segments. Discard that draft.
		return r.drafter.Commit(e)
	}
	r.events = append(r.events, e)
	r.fold.Append(e)
	r.drafter.Commit(e)
	return Applied
}

// closeLogSegmentBefore moves the events before seq into a closed segment, which bounds the size of the active segment.
func (r *Replica) closeLogSegmentBefore(seq int64) {
	n, found := slices.BinarySearchFunc(r.events, seq, func(e *Event, seq int64) int { return cmp.Compare(e.Seq, seq) })
	if !found || n == 0 {
		return
	}
	before := slices.Clip(r.events[:n])
	r.closed = append(r.closed, Segment{From: before[0].Seq, To: seq, Events: before, Timeline: r.fold.Trim(seq)})
	r.open = NewFold(slices.Concat(r.open, before)).InForce()
	r.events = slices.Clone(r.events[n:])
}

// TakeClosed returns the segments closed since the last call, oldest first.
func (r *Replica) TakeClosed() []Segment {
	closed := r.closed
	r.closed = nil
	return closed
}

func (r *Replica) lastSeq() int64 {
	if last := r.Last(); last != nil {
		return last.Seq
	}
	return 0
}

// Behind reports whether head, the server's latest position, includes a change that the replica has missed.
func (r *Replica) Behind(head Head) bool {
	if head.Seq > r.lastSeq() || r.info != nil && head.InfoRevision > r.info.Revision {
		return true
	}
	if head.DraftID == "" || r.fold.HasMessage(head.DraftID) {
		return false
	}
	return head.DraftID != r.drafter.id || head.DraftRevision > r.drafter.revision
}

// Fold returns the state derived from the active segment.
func (r *Replica) Fold() *Fold { return r.fold }

// Draft returns the assistant message that is streaming, or nil.
func (r *Replica) Draft() *Draft { return r.drafter.Draft() }

// Info returns the session's info.
func (r *Replica) Info() *Info { return r.info }

// Events returns the events of the active segment.
func (r *Replica) Events() []*Event { return slices.Clip(r.events) }

// Last returns the replica's newest event, or nil.
func (r *Replica) Last() *Event {
	if len(r.events) == 0 {
		return nil
	}
	return r.events[len(r.events)-1]
}

// Snapshot returns the replica's active segment in the form that [NewReplica] accepts.
func (r *Replica) Snapshot() *Snapshot {
	s := &Snapshot{Events: r.Events(), Open: r.open, Draft: r.Draft()}
	if len(r.events) > 0 && r.events[0].Seq > 1 {
		s.NextBeforeSequence = new(r.events[0].Seq)
	}
	return s
}
