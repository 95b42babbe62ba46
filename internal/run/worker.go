package run

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

// sessionWorker is the state of the goroutine that executes one session's runs. Engine.mu guards it.
type sessionWorker struct {
	// wakeupPending means that a run was queued since the goroutine last read the log.
	wakeupPending bool
	// runID identifies the run that is being executed, and cancel cancels its context.
	runID  string
	cancel context.CancelCauseFunc
	// cancelTools cancels the run's [Turn.ToolContext].
	cancelTools context.CancelFunc
	// release cancels the run's [Turn.LeaseContext], and with it the run's context.
	release context.CancelCauseFunc
	// isRemote means that a runner executes the session's agent. machinesChanged then receives a value after a machine has changed.
	isRemote        bool
	machinesChanged chan struct{}
}

// wakeWorker starts the session's worker goroutine, or makes an existing worker reread the log. The caller holds e.mu.
func (e *Engine) wakeWorker(sessionID string) {
	if w := e.workers[sessionID]; w != nil {
		w.wakeupPending = true
		return
	}
	if e.ctx.Err() != nil {
		return
	}
	w := &sessionWorker{}
	e.workers[sessionID] = w
	e.wg.Go(func() {
		for e.executeNextRun(sessionID, w) || e.consumeWakeup(sessionID, w) {
		}
	})
}

// consumeWakeup clears w.wakeupPending and returns its previous value. If no wakeup was pending, it unregisters w.
func (e *Engine) consumeWakeup(sessionID string, w *sessionWorker) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if w.wakeupPending && e.ctx.Err() == nil {
		w.wakeupPending = false
		return true
	}
	delete(e.workers, sessionID)
	return false
}

// executeNextRun executes the session's next run. It returns true if the log must be read again for another run.
func (e *Engine) executeNextRun(sessionID string, w *sessionWorker) bool {
	var ctx context.Context
	release := context.CancelCauseFunc(func(error) {})
	defer func() { release(agent.ErrStopped) }()
	toolCtx, cancelTools := context.WithCancel(context.Background())
	defer cancelTools()

	var turn *Turn
	var queuedAt time.Time
	machinesChanged := make(chan struct{}, 1) // Each run has its own, so that the previous run's superviseMachine cannot take a signal.
	committed := e.writeOrFailRun(sessionID, func(log *eventlog.Log) error {
		turn = nil
		if !log.Fold().IsRunning() {
			return nil
		}
		lease, held, err := e.acquireLease(log)
		if err != nil || !held {
			return err
		}
		next, ok := log.Fold().Run()
		if !ok {
			return nil
		}
		// Replace ctx, because an earlier attempt of this transaction may have registered a run that has since been cancelled.
		release(agent.ErrStopped)
		var leaseCtx context.Context
		var cancel context.CancelCauseFunc
		leaseCtx, release = context.WithCancelCause(e.ctx)
		ctx, cancel = context.WithCancelCause(leaseCtx)
		isRemote := session.GetMachineID(log.Session().AgentID) != ""
		// Register the run inside the transaction, so that handleCommit cannot miss a later cancel request.
		e.mu.Lock()
		w.runID, w.cancel, w.cancelTools, w.release = next.ID, cancel, cancelTools, release
		w.isRemote, w.machinesChanged = isRemote, machinesChanged
		e.mu.Unlock()
		if next.Cancel != nil {
			cancel(agent.ErrStopped)
		} else if next.Started == nil {
			log.Append(session.Event{Type: session.RunStarted, RunID: next.ID})
		}
		turn = &Turn{engine: e, info: log.Session(), runID: next.ID, lease: lease, leaseCtx: leaseCtx, toolCtx: toolCtx}
		if isRemote {
			queuedAt = cmp.Or(next.Queued, &session.Event{}).CreatedAt
			return turn.loadRemoteTurn(log)
		}
		return nil
	})
	if !committed || turn == nil {
		return false
	}
	defer e.drafts.DiscardDraft(sessionID)
	if turn.getMachineID() != "" {
		e.wg.Go(func() { release(turn.superviseMachine(ctx, machinesChanged, queuedAt)) })
	}
	turn.startCheckpoints(ctx)
	defer turn.checkpoints.deleteCheckpointsOfDeletedSession()

	for hasMoreInput := true; hasMoreInput; {
		failure := e.runAgent(ctx, turn)
		var summary *session.Event
		if !turn.mustStayOpen(failure) {
			summary = turn.checkpoints.summarizeTurn()
		}
		if turn.mustStayOpen(failure) {
			_ = turn.saveDraft() // The draft's last checkpoint remains.
			turn.getCurrentReply().closeDraft()
			return e.ctx.Err() == nil
		}
		if !e.writeOrFailRun(sessionID, func(log *eventlog.Log) (err error) {
			hasMoreInput, err = turn.finishRun(log, failure, summary)
			return err
		}) {
			return false
		}
		turn.resetAfterAgentRun()
	}
	return true
}

func (e *Engine) runAgent(ctx context.Context, turn *Turn) (failure error) {
	defer agent.RecoverPanic(&failure, turn.info.ID, "the server's log")
	configured, release := e.agents.Acquire(turn.info.AgentID)
	defer release()
	switch {
	case ctx.Err() != nil && turn.GetRemoteTurn() == nil: // An open turn on a runner still has output to log.
		return context.Cause(ctx)
	case configured == nil:
		return fmt.Errorf("the agent %q is no longer in the configuration", turn.info.AgentID)
	}
	turn.mu.Lock()
	turn.agent, turn.lastResultAt = configured, time.Now()
	turn.mu.Unlock()
	defer e.editLocks.releaseMatching(func(held *editLock) bool { return held.turn == turn })
	for _, callID := range turn.resumedEditIDs {
		go turn.pollPendingEdit(callID)
	}
	return configured.Run(ctx, turn)
}
