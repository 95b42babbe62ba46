package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/remoteturns"
	"example.com/wheelhouse/internal/wakeup"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// Limits on the reply that a runner streams, which the server holds in memory. A longer reply would not fit in its final frame.
const (
	maxRemoteDraftBytes = 32 << 20
	maxRemoteDraftParts = 2000
)

// RemoteTurn applies the writes of an agent that a runner executes. Each write is a frame with a number, frameSeq, which is stored in
// the transaction that stores the frame's effect. The caller applies frames in order, from one goroutine.
//
// Invariant: the log and the stored draft hold the effects of exactly the frames through the stored [remoteturns.Turn.LastFrame].
type RemoteTurn struct {
	// Turn is the stored state at the time when this node began or resumed the turn.
	remoteturns.Turn
	run *Turn
	// commitSignal receives a value after committedFrame has increased.
	commitSignal chan struct{}

	mu             sync.Mutex
	committedFrame int64
}

// GetRemoteTurn returns the run's open turn on a runner, or nil. That turn may have begun before this node took over the run.
func (t *Turn) GetRemoteTurn() *RemoteTurn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.remote
}

func (t *Turn) setRemoteTurn(stored *remoteturns.Turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remote = &RemoteTurn{Turn: *stored, run: t, commitSignal: make(chan struct{}, 1), committedFrame: stored.LastFrame}
}

// BeginRemoteTurn durably assigns the run's next turn to the runner process instanceID.
func (t *Turn) BeginRemoteTurn(instanceID string) (*RemoteTurn, error) {
	var stored *remoteturns.Turn
	if err := t.writeUnlessStopped(func(log *eventlog.Log) (err error) {
		stored, err = remoteturns.Begin(log, t.runID, instanceID)
		return err
	}); err != nil {
		return nil, err
	}
	t.setRemoteTurn(stored)
	return t.GetRemoteTurn(), nil
}

// loadRemoteTurn restores the session's open turn on a runner, if there is one, with its draft.
func (t *Turn) loadRemoteTurn(log *eventlog.Log) error {
	stored, err := remoteturns.FindOpen(log.View, t.info.ID)
	if stored == nil {
		return err
	}
	t.setRemoteTurn(stored)
	draft, err := eventlog.GetDraft(log.View, t.info.ID)
	if draft != nil {
		reply := t.openReply()
		reply.id = draft.ID
		reply.drafter.Reset(draft)
	}
	for _, request := range log.Fold().PendingApprovals() {
		if request.FileVersions != nil {
			t.resumedEditIDs = append(t.resumedEditIDs, request.CallID)
		}
	}
	return err
}

// endRemoteTurn closes the open turn of the run runID. An error fails the whole write.
func endRemoteTurn(log *eventlog.Log, runID string) {
	if session.GetMachineID(log.Session().AgentID) != "" {
		_ = remoteturns.End(log, runID)
	}
}

// LeaseContext returns a context that ends when this node stops executing the run. Unlike the context of [agent.Agent.Run], it
// outlasts a cancel request.
func (t *Turn) LeaseContext() context.Context { return t.leaseCtx }

// IsReleased reports whether LeaseContext has ended, or is about to end because of a shutdown.
func (t *Turn) IsReleased() bool { return t.leaseCtx.Err() != nil || t.engine.ctx.Err() != nil }

// GetCommittedFrame returns the number of the last frame that is durable.
func (r *RemoteTurn) GetCommittedFrame() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.committedFrame
}

// WatchCommits returns a channel that receives a value after GetCommittedFrame has increased.
func (r *RemoteTurn) WatchCommits() <-chan struct{} { return r.commitSignal }

func (r *RemoteTurn) markCommitted(frameSeq int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.committedFrame = max(r.committedFrame, frameSeq)
	wakeup.Send(r.commitSignal)
}

// WriteText appends delta, which must not be empty, to the open reply. The frame becomes durable with the draft's next checkpoint.
func (r *RemoteTurn) WriteText(frameSeq int64, kind session.BlockType, delta string) error {
	reply := r.run.openReply()
	if byteCount, partCount := reply.getDraftSize(); byteCount+len(delta) > maxRemoteDraftBytes || partCount > maxRemoteDraftParts {
		return fmt.Errorf("the agent's reply is over a runner's limit of %d MB or %d parts", maxRemoteDraftBytes>>20, maxRemoteDraftParts)
	}
	reply.appendText(kind, delta, frameSeq)
	return nil
}

// applyFrame calls write, which must call its hook in its transaction. newCallIDs are the call ids that the frame introduces. Unless
// replacesDraft is set, the open reply is saved first, because its frames precede frameSeq.
func (r *RemoteTurn) applyFrame(frameSeq int64, newCallIDs []string, replacesDraft bool, write func(writeHook) error) error {
	if !replacesDraft {
		if err := r.run.saveDraft(); err != nil {
			return err
		}
	}
	err := write(func(log *eventlog.Log) error {
		seenIDs := map[string]bool{}
		for _, id := range newCallIDs {
			if _, exists := log.Fold().Call(id); exists || seenIDs[id] {
				return fmt.Errorf("the runner used the call id %q twice", id)
			}
			seenIDs[id] = true
		}
		return remoteturns.SetLastFrame(log, frameSeq)
	})
	if errors.Is(err, agent.ErrStopped) { // A cancelled run skips new work, but still logs the frames that follow.
		err = r.run.writeLog(func(log *eventlog.Log, _ session.Run) error { return remoteturns.SetLastFrame(log, frameSeq) })
	}
	if err == nil {
		r.markCommitted(frameSeq)
	}
	return err
}

// RecordSteps is [Turn.RecordSteps] for a frame.
func (r *RemoteTurn) RecordSteps(frameSeq int64, steps []agent.Step) error {
	var callIDs []string
	hasMessage := false
	for i, step := range steps {
		if hasMessage = hasMessage || step.Type == session.MessageAssistant; step.Type == session.Notice {
			steps[i].RunID = r.run.runID
		}
		for _, block := range step.Blocks() {
			if block.Type == session.ToolCallBlock {
				callIDs = append(callIDs, block.Data.ID)
			}
		}
	}
	return r.applyFrame(frameSeq, callIDs, hasMessage, func(hook writeHook) error { return r.run.recordSteps(hook, steps) })
}

// RequestApprovals is [Turn.RequestApprovals] for a frame.
func (r *RemoteTurn) RequestApprovals(frameSeq int64, requests []agent.ApprovalRequest) error {
	return r.applyFrame(frameSeq, nil, false, func(hook writeHook) error { return r.run.requestApprovals(hook, requests) })
}

// ConsumeQueuedInput is [Turn.ConsumeQueuedInput] for a frame.
func (r *RemoteTurn) ConsumeQueuedInput(frameSeq int64) error {
	return r.applyFrame(frameSeq, nil, false, func(hook writeHook) error {
		_, err := r.run.consumeQueuedInput(hook)
		return err
	})
}

// AskQuestion logs question. If question is invalid or over a limit, it logs nothing, and WaitForAnswer fails.
func (r *RemoteTurn) AskQuestion(frameSeq int64, question agent.ApprovalRequest) error {
	return r.applyFrame(frameSeq, []string{question.CallID}, false, func(hook writeHook) error {
		return r.run.writeUnlessStopped(hook.prependTo(func(log *eventlog.Log) error {
			if err := r.run.engine.approvals.AskQuestion(log, question.CallID, question.Request); wire.CodeOf(err) == "" {
				return err
			}
			return nil
		}))
	})
}

// WithdrawQuestion withdraws the question callID if it is pending.
func (r *RemoteTurn) WithdrawQuestion(frameSeq int64, callID string) error {
	return r.applyFrame(frameSeq, nil, false, func(hook writeHook) error { return r.run.withdrawQuestion(hook, callID) })
}

// WaitForAnswer waits for the answer to the question callID. answer is nil if the user declined.
func (r *RemoteTurn) WaitForAnswer(ctx context.Context, callID string) (answer json.RawMessage, err error) {
	return r.run.waitForAnswer(ctx, callID)
}
