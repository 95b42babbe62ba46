package runner

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/runner/spool"
)

// This file moves a turn's frames through its spool to the current connection.

// remoteTurn implements [agent.Turn] for a run that the server logs.
type remoteTurn struct {
	runner *runner
	ref    protocol.TurnRef
	// agent and spec are zero for a turn that this process did not start.
	agent agent.Agent
	spec  protocol.Attachment
	// agentCtx is the context of [agent.Agent.Run]. writeCtx ends when a write must stop waiting for space in the spool.
	agentCtx, writeCtx       context.Context
	cancelAgent, cancelWrite context.CancelCauseFunc
	// writeLock orders the writers, and inputLock the calls of ConsumeQueuedInput. Both are channels, because their holders can wait.
	writeLock, inputLock chan struct{}
	// inputSeq is the seq of the last user message that ConsumeQueuedInput returned. inputLock guards it.
	inputSeq int64

	mu sync.Mutex
	// spool is nil once the turn is released or the runner has stopped.
	spool *spool.Spool
	// conn is the connection of the latest attachment, or nil. attachmentChanged is closed and replaced at each attachment.
	conn              *protocol.Conn
	attachmentChanged chan struct{}
	// hasEnded means that result is final. isEndSent applies to the latest attachment.
	hasEnded, isEndSent bool
	result              error
	// denials holds the responses to DispatchWhenAllowed that GetDenialReason has not read, by call id.
	denials map[string]protocol.Dispatch
	// dispatchedCallIDs holds the calls whose arguments DispatchWhenAllowed has returned.
	dispatchedCallIDs map[string]bool
}

func newRemoteTurn(r *runner, s *spool.Spool) *remoteTurn {
	t := &remoteTurn{
		runner: r, ref: s.TurnRef, spool: s, writeLock: make(chan struct{}, 1), inputLock: make(chan struct{}, 1),
		attachmentChanged: make(chan struct{}), denials: map[string]protocol.Dispatch{}, dispatchedCallIDs: map[string]bool{},
	}
	t.agentCtx, t.cancelAgent = context.WithCancelCause(r.agentCtx)
	t.writeCtx, t.cancelWrite = context.WithCancelCause(r.ctx)
	return t
}

// writeFrame numbers, spools and sends frame. It waits only while the spool is full.
func (t *remoteTurn) writeFrame(frame protocol.Frame) error {
	t.writeLock <- struct{}{}
	defer func() { <-t.writeLock }()
	frame.FrameRef = protocol.FrameRef{TurnRef: t.ref, Seq: t.getLastFrame() + 1}
	encoded, err := protocol.WriteFrame.Encode(frame)
	if err != nil {
		return err
	}
	reservation, err := t.runner.spools.Reserve(t.writeCtx, len(encoded))
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spool == nil || t.hasEnded {
		reservation.Cancel()
		return agent.ErrStopped
	}
	if err := t.spool.Append(encoded, reservation); err != nil {
		return fmt.Errorf("the runner could not write to its spool: %w", err)
	}
	t.sendFrames()
	return nil
}

func (t *remoteTurn) getLastFrame() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spool == nil {
		return 0
	}
	return t.spool.GetLastSeq()
}

// endTurn makes result the turn's end frame, unless the turn has already ended. That frame is not spooled: after a crash, the next
// process ends the turn with agent.ErrRunnerStopped.
func (t *remoteTurn) endTurn(result error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.hasEnded {
		t.hasEnded, t.result = true, result
	}
	t.sendFrames()
}

// attach sends the frames after afterFrame, and all later ones, on conn.
func (t *remoteTurn) attach(conn *protocol.Conn, afterFrame int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spool == nil {
		return
	}
	close(t.attachmentChanged)
	t.conn, t.isEndSent, t.attachmentChanged = conn, false, make(chan struct{})
	if err := t.spool.Rewind(afterFrame); err != nil {
		t.failAfterLostFrames(err)
	}
	t.sendFrames()
}

func (t *remoteTurn) acknowledgeFrames(throughSeq int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spool != nil {
		t.spool.Acknowledge(throughSeq)
		t.sendFrames()
	}
}

// sendFrames sends the frames that fit in the window, and then the end frame. The caller holds t.mu.
func (t *remoteTurn) sendFrames() {
	for t.spool != nil && t.conn != nil && t.conn.Context().Err() == nil && !t.isEndSent && t.spool.IsWindowOpen() {
		switch encoded, err := t.spool.TakeNext(); {
		case err != nil:
			t.failAfterLostFrames(err)
		case encoded != nil:
			protocol.WriteFrame.SendEncoded(t.conn, encoded)
		case t.hasEnded:
			t.isEndSent = true
			protocol.WriteFrame.Send(t.conn, protocol.Frame{TurnRef: t.ref, Seq: t.spool.GetLastSeq() + 1, Kind: protocol.EndFrame, Error: protocol.EncodeError(t.result)})
		default:
			return
		}
	}
}

// failAfterLostFrames ends the turn after the last frame that the server has, so that its log has no gap. The caller holds t.mu.
func (t *remoteTurn) failAfterLostFrames(cause error) {
	t.spool.DiscardUnsent()
	t.hasEnded, t.result = true, fmt.Errorf("part of the agent's output is lost: %w", cause)
	t.cancelAgent(t.result)
}

func (t *remoteTurn) release() {
	t.cancelAgent(agent.ErrStopped)
	t.cancelWrite(agent.ErrStopped)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spool == nil {
		return
	}
	if err := t.spool.Delete(); err != nil {
		slog.Warn("delete the spool of an ended turn", "session", t.ref.SessionID, "error", err)
	}
	t.spool = nil
}

// closeSpool leaves t's frames on disk for the next process.
func (t *remoteTurn) closeSpool() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spool != nil {
		t.spool.Close()
		t.spool = nil
	}
}
