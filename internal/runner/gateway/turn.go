package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/wakeup"
	"example.com/wheelhouse/session"
)

// cancelTimeout is how long a cancelled turn may send no frame before its run ends without it. A runner stops its agent sooner.
const cancelTimeout = time.Minute

// errDetached means that a turn's connection has closed, so the turn must be attached to the next one.
var errDetached = errors.New("the runner's connection closed")

// RunTurn implements [remote.Machine]. handle must be a [run.Turn]. Once the turn has begun, cancelling ctx only asks the runner to
// end it, and the turn continues until the end of its [run.Turn.LeaseContext].
func (m Machine) RunTurn(ctx context.Context, agentID string, handle agent.Turn) error {
	turn := handle.(*run.Turn)
	remoteTurn := turn.GetRemoteTurn()
	if remoteTurn == nil {
		c, err := m.gateway.waitForAvailableRunner(ctx, m.id)
		if err != nil {
			return err
		}
		if remoteTurn, err = turn.BeginRemoteTurn(c.instanceID); err != nil {
			return err
		}
	}
	// IsAgentInitiated fails only for a cancelled run or an unavailable database, and an agent treats false as an ordinary run.
	isAgentInitiated, _ := turn.IsAgentInitiated(turn.LeaseContext())
	spec := protocol.Attachment{
		SessionID: turn.SessionID(), TurnID: remoteTurn.ID, AgentID: agentID, InstanceID: remoteTurn.InstanceID,
		AfterFrame: remoteTurn.LastFrame, StartSeq: remoteTurn.StartSeq, Lease: remoteTurn.Generation, IsAgentInitiated: isAgentInitiated,
	}
	for {
		c, err := m.gateway.waitForConnection(turn.LeaseContext(), m.id)
		if err != nil {
			return err
		}
		a := &attachment{
			connection: c, ref: spec.TurnRef, turn: turn, remoteTurn: remoteTurn, runCtx: ctx, frameSignal: make(chan struct{}, 1),
			receivedFrame: spec.AfterFrame, appliedFrame: spec.AfterFrame, appliedChanged: make(chan struct{}), awaitedCallIDs: map[string]bool{},
		}
		if err := a.serveTurn(spec); !errors.Is(err, errDetached) {
			return err
		}
		spec.AfterFrame = a.appliedFrame
	}
}

// attachment is a turn on one connection.
type attachment struct {
	*connection
	ref        protocol.TurnRef
	turn       *run.Turn
	remoteTurn *run.RemoteTurn
	// runCtx ends when the run is cancelled, and ctx when the attachment ends.
	runCtx, ctx context.Context
	// requests counts the runner's requests that are being handled.
	requests sync.WaitGroup
	// frameSignal receives a value after a frame is added to queue.
	frameSignal chan struct{}

	// connection.mu guards the fields below. queue holds the frames after appliedFrame, through receivedFrame.
	queue                       []queuedFrame
	queuedBytes                 int
	receivedFrame, appliedFrame int64
	// appliedChanged is closed and replaced after each increase of appliedFrame.
	appliedChanged chan struct{}
	// awaitedCallIDs holds the calls for whose decision a request is waiting.
	awaitedCallIDs map[string]bool
}

type queuedFrame struct {
	protocol.Frame
	byteCount int
	// validationErr is the result of [protocol.Frame.Validate]. If it is not nil, Frame is empty.
	validationErr error
}

// serveTurn attaches the turn and applies its frames. It returns the turn's result, or errDetached.
func (a *attachment) serveTurn(spec protocol.Attachment) error {
	ctx, cancel := context.WithCancel(a.turn.LeaseContext())
	a.ctx = ctx
	a.mu.Lock()
	a.turns[a.ref] = a
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		delete(a.turns, a.ref)
		a.mu.Unlock()
		cancel()
		a.requests.Wait() // A request must not overlap its repetition on the next connection.
	}()
	a.gateway.watchSession(a.connection, a.ref.SessionID)
	spec.IsCancelled = a.isCancelled()
	protocol.AttachTurn.Send(a.conn, spec)

	cancelled, cancelTimer := a.runCtx.Done(), time.NewTimer(cancelTimeout)
	cancelTimer.Stop()
	// The conditions are checked in a fixed order, because select chooses at random: an acknowledgement or a cancel request must not
	// wait for the commits of queued frames.
	for acknowledgedFrame := int64(-1); ctx.Err() == nil; {
		if a.conn.Context().Err() != nil {
			return errDetached
		}
		if committedFrame := a.remoteTurn.GetCommittedFrame(); committedFrame > acknowledgedFrame {
			acknowledgedFrame = committedFrame
			protocol.AcknowledgeFrames.Send(a.conn, protocol.FrameRef{TurnRef: a.ref, Seq: committedFrame})
		}
		if cancelled != nil && a.runCtx.Err() != nil {
			cancelled = nil
			a.forwardCancel()
		}
		if cancelled == nil {
			cancelTimer.Reset(cancelTimeout)
		}
		select {
		case <-a.frameSignal:
			if hasEnded, err := a.applyNextFrame(); hasEnded || err != nil {
				return err
			}
		case <-a.remoteTurn.WatchCommits():
		case <-cancelled:
		case <-cancelTimer.C:
			return agent.ErrStopped
		case <-a.conn.Context().Done():
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// isCancelled reports whether a user has cancelled the run. runCtx also ends at a shutdown, which must not stop the agent.
func (a *attachment) isCancelled() bool { return a.runCtx.Err() != nil && !a.turn.IsReleased() }

func (a *attachment) forwardCancel() {
	if a.isCancelled() {
		protocol.CancelTurn.Send(a.conn, a.ref)
	}
}

// receiveFrame queues the next frame of an attached turn. Any other frame was sent for an earlier attachment, and is dropped.
func (c *connection) receiveFrame(frame protocol.Frame, byteCount int) error {
	queued := queuedFrame{byteCount: byteCount, validationErr: frame.Validate()}
	if queued.validationErr == nil { // An invalid frame can take far more memory than byteCount.
		queued.Frame = frame
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.turns[frame.TurnRef]
	if a == nil || frame.Seq != a.receivedFrame+1 {
		return nil
	}
	if a.queuedBytes >= protocol.WindowBytes {
		return protocol.NewViolation("a turn has more than %d unacknowledged bytes", protocol.WindowBytes)
	}
	a.queue, a.queuedBytes, a.receivedFrame = append(a.queue, queued), a.queuedBytes+byteCount, frame.Seq
	wakeup.Send(a.frameSignal)
	return nil
}

// applyNextFrame applies the first queued frame, if any. hasEnded means that err is the agent's result.
func (a *attachment) applyNextFrame() (hasEnded bool, err error) {
	a.mu.Lock()
	if len(a.queue) == 0 {
		a.mu.Unlock()
		return false, nil
	}
	frame := a.queue[0]
	a.queue[0], a.queue, a.queuedBytes = queuedFrame{}, a.queue[1:], a.queuedBytes-frame.byteCount
	a.mu.Unlock()
	if frame.validationErr != nil {
		return false, fmt.Errorf("the server rejected the runner's output: %w. Install the same version of Wheelhouse on both", frame.validationErr)
	}
	if frame.Kind == protocol.EndFrame {
		return true, frame.Error.Decode()
	}
	if err := a.applyFrame(frame.Frame); err != nil {
		return false, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.appliedChanged)
	a.appliedFrame, a.appliedChanged = frame.Seq, make(chan struct{})
	wakeup.Send(a.frameSignal)
	return false, nil
}

func (a *attachment) applyFrame(frame protocol.Frame) error {
	switch frame.Kind {
	case protocol.TextFrame:
		return a.remoteTurn.WriteText(frame.Seq, session.TextBlock, frame.Text)
	case protocol.ReasoningFrame:
		return a.remoteTurn.WriteText(frame.Seq, session.ReasoningBlock, frame.Text)
	case protocol.StepsFrame:
		return a.remoteTurn.RecordSteps(frame.Seq, protocol.DecodeSteps(frame.Steps))
	case protocol.ApprovalsFrame:
		return a.remoteTurn.RequestApprovals(frame.Seq, frame.Requests)
	case protocol.QuestionFrame:
		return a.remoteTurn.AskQuestion(frame.Seq, frame.Requests[0])
	case protocol.WithdrawalFrame:
		return a.remoteTurn.WithdrawQuestion(frame.Seq, frame.CallID)
	case protocol.InputFrame:
		return a.remoteTurn.ConsumeQueuedInput(frame.Seq)
	}
	return nil
}

// waitForFrame returns once the frame frameSeq is applied.
func (a *attachment) waitForFrame(ctx context.Context, frameSeq int64) error {
	for {
		a.mu.Lock()
		isApplied, changed := a.appliedFrame >= frameSeq, a.appliedChanged
		a.mu.Unlock()
		if isApplied {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
