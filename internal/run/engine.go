// Package run executes agent runs. For every kind of agent it enforces one run at a time per session, mid-run input,
// cancellation, at-most-once execution of allowed tools, one result per tool call, and crash recovery.
//
// The event log is the only durable state. A run's next step is decided from the log, inside a write transaction.
package run

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/catalog"
	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/internal/draft"
	"example.com/wheelhouse/internal/hub"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// errShutdown cancels a run's context when the server stops. The run stays open, and is recovered when the server restarts.
var errShutdown = errors.New("the server is stopping")

// takeoverPollInterval is how often a node checks for runs whose node has died.
const takeoverPollInterval = time.Second

// Engine runs one goroutine for each session that has an open run.
type Engine struct {
	store     *eventlog.Store
	drafts    draft.Publisher
	approvals *approval.Manager
	agents    *catalog.Catalog
	editLocks editLocks

	ctx  context.Context
	stop context.CancelCauseFunc
	wg   sync.WaitGroup

	mu      sync.Mutex
	workers map[string]*sessionWorker
}

// StartEngine recovers the runs that the previous server left open, and then executes every queued run.
func StartEngine(s *eventlog.Store, h *hub.Hub, agents *catalog.Catalog) (*Engine, error) {
	e := &Engine{store: s, drafts: draft.NewPublisher(s, h), approvals: &approval.Manager{Agents: agents}, agents: agents, workers: map[string]*sessionWorker{}}
	e.editLocks.lastEditByPath = map[machinePath]finishedEdit{}
	e.ctx, e.stop = context.WithCancelCause(context.Background())
	sessionIDs, err := s.ListRunnableSessions(e.ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range sessionIDs {
		if err := s.WriteLog(e.ctx, id, func(log *eventlog.Log) error {
			_, _, err := e.acquireLease(log)
			return err
		}); wire.CodeOf(err) == wire.Unavailable { // Only an unavailable database fails the start. After another error, the session's run is retried and then failed.
			return nil, fmt.Errorf("recover session %s: %w", id, err)
		}
	}
	s.AddObserver(e.handleCommit)
	e.startMissingWorkers(sessionIDs)
	if s.IsShared() {
		e.wg.Go(e.pollOrphanedRuns)
	}
	return e, nil
}

// acquireLease tries to acquire the lease that lets this node run the session. If the previous holder has died (or was this
// server before a restart), acquireLease also recovers the session's open runs.
func (e *Engine) acquireLease(log *eventlog.Log) (_ eventlog.Lease, held bool, err error) {
	if session.GetMachineID(log.Session().AgentID) != "" {
		return e.acquireRemoteLease(log)
	}
	lease, claim, err := log.AcquireLease()
	if err == nil && claim == eventlog.LeaseAcquired {
		err = recoverRuns(log, e.agents.Find(log.Session().AgentID))
	}
	return lease, claim != eventlog.LeaseDenied, err
}

// pollOrphanedRuns periodically takes over the runs of dead nodes, and those of the machines that are connected to this node.
func (e *Engine) pollOrphanedRuns() {
	for {
		select {
		case <-time.After(takeoverPollInterval):
		case <-e.ctx.Done():
			return
		}
		if sessionIDs, err := e.store.ListRunnableSessions(e.ctx); err == nil { // The heartbeat logs database errors.
			e.startMissingWorkers(sessionIDs)
		}
		_ = e.TakeOverRemoteRuns(e.ctx)
	}
}

func (e *Engine) startMissingWorkers(sessionIDs []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, id := range sessionIDs {
		if e.workers[id] == nil {
			e.wakeWorker(id)
		}
	}
}

// Shutdown cancels all running agents, and waits until dispatched tools return or ctx ends. Runs stay open in the log, and are
// recovered when the server restarts. An agent on a runner is neither cancelled nor waited for.
func (e *Engine) Shutdown(ctx context.Context) error {
	e.mu.Lock()
	e.stop(errShutdown)
	e.mu.Unlock()
	done := make(chan struct{})
	go func() {
		e.wg.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return errors.New("shutdown timed out while tool calls were running: their outcome will be recorded as unknown")
	}
}

func (e *Engine) handleCommit(commit store.Commit) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.notifyRemoteWorkers(commit)
	for _, m := range commit.Mutations {
		w := e.workers[commit.SessionID]
		switch {
		case m.Event != nil && m.Event.Type == session.RunQueued:
			e.wakeWorker(commit.SessionID)
		case w == nil || w.cancel == nil:
		case m.Event != nil && m.Event.RunID == w.runID && m.Event.Type == session.RunCancelRequested:
			w.cancel(agent.ErrStopped)
		case m.Event != nil && m.Event.RunID == w.runID && m.Event.Type.EndsRun(), m.Session != nil && m.Session.Deleted:
			w.release(agent.ErrStopped)
		case m.Event != nil && m.Event.Code == session.CallCancelled:
			w.cancelTools()
		}
	}
}
