// Package changes relates a session's log to its git repository: it finds the checkpoints that a scope or a restore refers to, and
// converts git's differences to API types. It neither authorizes nor writes to the log.
package changes

import (
	"math"
	"slices"

	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// History holds the checkpoints of one session.
type History struct {
	Session *session.Info
	// events holds each event that has a checkpoint, in seq order.
	events []*session.Event
	// lastRunID identifies the last run that started on this server, or is empty.
	lastRunID string
	// incompleteRestoreSeq is the seq of a restore_started event that no files_restored or files_committed event follows, or 0.
	incompleteRestoreSeq int64
}

// LoadHistory reads the checkpoints of a session. It omits imported events, which could name any commit in the repository.
func LoadHistory(v *store.View, sessionID string) (*History, error) {
	info, err := eventlog.GetMetadata(v, sessionID)
	if err != nil {
		return nil, err
	}
	history := &History{Session: info}
	if info.Folder == "" {
		return history, nil
	}
	events, err := eventlog.ListEventsOfTypes(v, sessionID, info.ImportedThrough, math.MaxInt,
		session.RunStarted, session.CheckpointRecorded, session.ChangesSummarized, session.RestoreStarted, session.FilesRestored, session.FilesCommitted)
	for _, e := range events {
		switch e.Type {
		case session.RestoreStarted:
			history.incompleteRestoreSeq = e.Seq
		case session.FilesRestored, session.FilesCommitted:
			history.incompleteRestoreSeq = 0
		}
		if e.Type == session.RunStarted {
			history.lastRunID = e.RunID
		} else if git.IsObjectID(e.Checkpoint) {
			history.events = append(history.events, e)
		}
	}
	return history, err
}

// findIndex returns the index in h.events of the event at seq, or -1.
func (h *History) findIndex(seq int64) int {
	return slices.IndexFunc(h.events, func(e *session.Event) bool { return e.Seq == seq })
}

// continuesTurn reports whether next belongs to the same turn as previous, the event that precedes next in [History.events].
func continuesTurn(previous, next *session.Event) bool {
	return previous.Type == session.CheckpointRecorded && previous.RunID == next.RunID
}

// findTurn returns the first checkpoint and the summary of the turn that h.events[index] belongs to. summary is nil unless
// h.events[index] is the summary.
func (h *History) findTurn(index int) (start, summary *session.Event) {
	if h.events[index].Type == session.ChangesSummarized {
		summary = h.events[index]
	}
	for index > 0 && continuesTurn(h.events[index-1], h.events[index]) {
		index--
	}
	return h.events[index], summary
}

// findLastTurn is like findTurn for the last turn of the last run. start is nil if that run has no checkpoint.
func (h *History) findLastTurn() (start, summary *session.Event) {
	for index, e := range slices.Backward(h.events) {
		if e.RunID != "" && e.RunID == h.lastRunID {
			return h.findTurn(index)
		}
	}
	return nil, nil
}

// listExternalIntervals returns the pairs of consecutive checkpoints, from h.events[index] to currentCheckpoint, between which
// neither a turn nor a restore of the session ran. A turn that a crash left without a summary counts as such an interval.
func (h *History) listExternalIntervals(index int, currentCheckpoint string) (pairs [][2]string) {
	for ; index+1 < len(h.events); index++ {
		previous, next := h.events[index], h.events[index+1]
		if !continuesTurn(previous, next) && next.Type != session.FilesRestored {
			pairs = append(pairs, [2]string{previous.Checkpoint, next.Checkpoint})
		}
	}
	if last := h.events[index]; !h.Session.IsRunning || last.Type != session.CheckpointRecorded {
		pairs = append(pairs, [2]string{last.Checkpoint, currentCheckpoint})
	}
	return pairs
}

// RestoreTarget is the state to which a restore returns the files.
type RestoreTarget struct {
	history *History
	// index is the position of the target checkpoint in history.events.
	index int
	// undone is the files_restored event that the restore undoes, or nil.
	undone *session.Event
}

// FindRestoreTarget returns the target for [wire.Restore.Seq].
func (h *History) FindRestoreTarget(v *store.View, seq int64) (*RestoreTarget, error) {
	if index := h.findIndex(seq); index > 0 && h.events[index].Type == session.FilesRestored {
		return &RestoreTarget{history: h, index: index - 1, undone: h.events[index]}, nil
	} else if index >= 0 && h.events[index].Type != session.ChangesSummarized {
		return &RestoreTarget{history: h, index: index}, nil
	}
	event, err := eventlog.FindEvent(v, h.Session.ID, seq)
	switch {
	case err != nil:
		return nil, err
	case event == nil || event.Type != session.MessageUser:
		return nil, wire.Errorf(wire.Invalid, "seq must be that of a user message or a restore, and %d is neither.", seq)
	case seq <= h.Session.ImportedThrough:
		return nil, wire.Errorf(wire.Conflict, "The message at seq %d was imported, and an import has no checkpoints.", seq)
	}
	// A message's checkpoint precedes all of the agent's output for that message.
	following, err := eventlog.ListEventsOfTypes(v, h.Session.ID, seq, 1,
		session.CheckpointRecorded, session.MessageAssistant, session.RunCompleted, session.RunCancelled, session.RunFailed)
	if err != nil {
		return nil, err
	}
	if len(following) == 0 || h.findIndex(following[0].Seq) < 0 {
		return nil, wire.Errorf(wire.Conflict, "No checkpoint was recorded for the message at seq %d. Choose another message.", seq)
	}
	return &RestoreTarget{history: h, index: h.findIndex(following[0].Seq)}, nil
}
