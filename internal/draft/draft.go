// Package draft delivers a draft, an assistant reply that is still being generated, to subscribers. It has one implementation
// for a single node and one for a cluster.
package draft

import (
	"time"

	"example.com/wheelhouse/internal/hub"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

// Publisher delivers draft mutations to subscribers. It receives each mutation twice: in Publish when the mutation is generated,
// and in SaveCheckpoint when it is saved. An implementation delivers the mutation from only one of these methods.
type Publisher interface {
	Publish(sessionID string, mutation session.Mutation)
	// GetNextCheckpointTime returns the earliest time for the next checkpoint. last is the time of the previous checkpoint.
	GetNextCheckpointTime(last time.Time) time.Time
	SaveCheckpoint(log *eventlog.Log, mutations []session.Mutation) error
	// DiscardDraft drops the session's uncommitted draft, for example after the session is deleted.
	DiscardDraft(sessionID string)
	// RestoreDraft makes the stored draft of a run that outlived its node visible to snapshots.
	RestoreDraft(log *eventlog.Log) error
	// BeginSnapshotRead must be called before the transaction that reads a session snapshot. The returned function takes the snapshot's
	// events and returns the draft that follows them, or nil.
	BeginSnapshotRead(sessionID string) func(*store.View, []*session.Event) (*session.Draft, error)
}

// NewPublisher returns a commit-based Publisher if several nodes can share s, and otherwise an in-memory one.
func NewPublisher(s *eventlog.Store, h *hub.Hub) Publisher {
	if s.IsShared() {
		return commitPublisher{}
	}
	return memoryPublisher{hub: h, epoch: time.Now()}
}

// memoryPublisher delivers each mutation immediately through the hub. Its checkpoints are used only for crash recovery.
type memoryPublisher struct {
	hub   *hub.Hub
	epoch time.Time
}

// checkpointInterval is chosen so that a crash loses under 250 ms of text, including delta coalescing and the disk sync.
const checkpointInterval = 135 * time.Millisecond

func (p memoryPublisher) Publish(sessionID string, m session.Mutation) { p.hub.Publish(sessionID, m) }
func (p memoryPublisher) DiscardDraft(sessionID string)                { p.hub.DropDraft(sessionID) }

// GetNextCheckpointTime returns a multiple of checkpointInterval after p.epoch, so that concurrent replies share one commit.
func (p memoryPublisher) GetNextCheckpointTime(last time.Time) time.Time {
	return p.epoch.Add(last.Add(checkpointInterval).Sub(p.epoch).Truncate(checkpointInterval))
}

func (memoryPublisher) SaveCheckpoint(log *eventlog.Log, mutations []session.Mutation) error {
	return log.SaveDraft(mutations)
}

func (p memoryPublisher) RestoreDraft(log *eventlog.Log) error {
	stored, err := eventlog.GetDraft(log.View, log.Session().ID)
	p.hub.SetDraft(log.Session().ID, stored)
	return err
}

// BeginSnapshotRead copies the draft before the events are read. Otherwise a reply committed between the two reads would be missed.
func (p memoryPublisher) BeginSnapshotRead(sessionID string) func(*store.View, []*session.Event) (*session.Draft, error) {
	var drafter session.Drafter
	drafter.Reset(p.hub.GetDraft(sessionID))
	return func(_ *store.View, events []*session.Event) (*session.Draft, error) {
		for _, e := range events {
			drafter.Commit(e)
		}
		return drafter.Draft(), nil
	}
}

// commitPublisher delivers mutations when their checkpoint commits, so that every node of a cluster receives them.
type commitPublisher struct{}

func (commitPublisher) Publish(string, session.Mutation)               {}
func (commitPublisher) DiscardDraft(string)                            {}
func (commitPublisher) RestoreDraft(*eventlog.Log) error               { return nil }
func (commitPublisher) GetNextCheckpointTime(last time.Time) time.Time { return last }

func (commitPublisher) SaveCheckpoint(log *eventlog.Log, mutations []session.Mutation) error {
	log.Publish(store.Commit{SessionID: log.Session().ID, Mutations: mutations})
	return log.SaveDraft(mutations)
}

func (commitPublisher) BeginSnapshotRead(sessionID string) func(*store.View, []*session.Event) (*session.Draft, error) {
	return func(v *store.View, _ []*session.Event) (*session.Draft, error) {
		return eventlog.GetDraft(v, sessionID)
	}
}
