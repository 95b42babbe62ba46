// Package eventlog stores sessions: each one's append-only log of events, its metadata, drafts, blobs and lease. Other
// packages react to appended events through a [Listener].
package eventlog

import (
	"context"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/cluster"
	"example.com/wheelhouse/session"
)

// tailCacheSize is the number of sessions whose end-of-log state (tail) is cached for appending.
const tailCacheSize = 1024

// Listener runs after each event e is appended to log, in the same transaction, which fails if it returns an error.
// approvals are the tool calls whose approval request e created or ended.
type Listener func(log *Log, e *session.Event, approvals []session.ToolCall) error

// Store is a [store.Store] whose writes can append to logs.
type Store struct {
	*store.Store
	// Node is nil before [Store.JoinCluster]. Leases, soft deletion and unpublished sessions require it.
	Node *cluster.Node

	listeners []Listener
	// tails is keyed by session id. Only the writer's goroutine uses it.
	tails *lru.Cache[string, *tail]
}

// New returns an event log store on db. listeners run in order, after the built-in listeners that update session metadata.
func New(db *store.Store, listeners ...Listener) *Store {
	tails, _ := lru.New[string, *tail](tailCacheSize) // lru.New fails only for a size below 1.
	s := &Store{Store: db, tails: tails, listeners: append([]Listener{clearDraft, updateDisplayName, updateSessionActivity, updateAgentState}, listeners...)}
	db.AddObserver(s.invalidateTailCache)
	return s
}

func (s *Store) JoinCluster() (err error) {
	s.Node, err = cluster.Join(s.Store, func(tx *store.Tx) error { return tx.Exec(`DELETE ` + fromAbandoned) })
	return err
}

func (s *Store) Close() error {
	if s.Node != nil {
		s.Node.Leave()
	}
	return s.Store.Close()
}

// invalidateTailCache evicts cached session state (tails) after another node's commit, unless the commit changed only a draft.
func (s *Store) invalidateTailCache(commit store.Commit) {
	if commit.Gap {
		s.tails.Purge()
	} else if commit.Remote && (commit.LeaseChanged || slices.ContainsFunc(commit.Mutations, func(m session.Mutation) bool { return m.MessageID == "" })) {
		s.tails.Remove(commit.SessionID)
	}
}

// Tx is a [store.Tx] that can open logs.
type Tx struct {
	*store.Tx
	store *Store
	logs  []*Log
}

// Write runs write as [store.Store.Write] does, and then flushes every log that write has opened.
func (s *Store) Write(ctx context.Context, write func(*Tx) error) error {
	return s.Store.Write(ctx, func(base *store.Tx) error {
		tx := &Tx{Tx: base, store: s}
		if err := write(tx); err != nil {
			return err
		}
		return tx.Flush()
	})
}

// WriteLog opens the log of sessionID and passes it to write, within one [Store.Write].
func (s *Store) WriteLog(ctx context.Context, sessionID string, write func(*Log) error) error {
	return s.Write(ctx, func(tx *Tx) error {
		log, err := tx.OpenLog(sessionID)
		if err != nil {
			return err
		}
		return write(log)
	})
}

func (tx *Tx) Flush() error {
	for _, log := range tx.logs {
		if err := log.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// FirstSessionID returns the id of the first session that tx opened, or "".
func (tx *Tx) FirstSessionID() string {
	if len(tx.logs) == 0 {
		return ""
	}
	return tx.logs[0].info.ID
}

func (tx *Tx) OpenLog(sessionID string) (*Log, error) { return tx.openLog(sessionID, false) }

func (tx *Tx) openLog(sessionID string, hidden bool) (*Log, error) {
	for _, log := range tx.logs {
		if log.info.ID == sessionID {
			return log, nil
		}
	}
	t, cached := tx.store.tails.Get(sessionID)
	log := &Log{Tx: tx.Tx, store: tx.store, hidden: hidden, tail: t}
	if cached && t.info != nil && !hidden {
		log.info = *t.info
	} else {
		row, err := getSessionRow(tx.View, sessionID, hidden)
		if err != nil {
			return nil, err
		}
		if !cached {
			if log.tail, err = loadTail(tx.View, sessionID, row.activeFrom); err != nil {
				return nil, err
			}
			tx.store.tails.Add(sessionID, log.tail)
		}
		if log.info = row.Info; !hidden {
			log.tail.info = &row.Info
		}
	}
	tx.logs = append(tx.logs, log)
	tx.OnRollback(func() {
		if log.dirty {
			tx.store.tails.Remove(sessionID)
		}
	})
	return log, nil
}

// Replay calls listener for each stored event of a session, to rebuild an index. The Log that listener receives has only its Tx
// and session id set.
func (tx *Tx) Replay(sessionID string, listener Listener) error {
	const batchSize = 200
	log := &Log{Tx: tx.Tx, info: session.Info{ID: sessionID}}
	var approvals []session.ToolCall
	fold := session.Fold{OnApproval: func(call session.ToolCall) { approvals = append(approvals, call) }}
	for after := int64(0); ; {
		events, err := ListEvents(tx.View, sessionID, Range{After: after, Limit: batchSize})
		if err != nil || len(events) == 0 {
			return err
		}
		for _, e := range events {
			approvals, after = nil, e.Seq
			fold.Append(e.WithoutContent())
			if err := listener(log, e, approvals); err != nil {
				return err
			}
		}
	}
}
