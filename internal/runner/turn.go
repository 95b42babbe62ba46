package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// This file has the methods of [agent.Turn]. A write returns once its frame is spooled. If the server cannot log that frame, it fails
// the run, which cancels the agent's context.

// maxKeptResultBytes is how much text remains of a tool result that exceeds [protocol.MaxBodyBytes]. JSON needs up to 6 bytes for one.
const maxKeptResultBytes = 4 << 20

// errModelOnly is the result of the methods that only package loop calls.
var errModelOnly = errors.New("a runner executes only coding agents")

func (t *remoteTurn) SessionID() string            { return t.ref.SessionID }
func (t *remoteTurn) Lease() int64                 { return t.spec.Lease }
func (t *remoteTurn) ToolContext() context.Context { return t.writeCtx }

func (t *remoteTurn) WatchSession() <-chan struct{} { return t.runner.watchSession(t.ref.SessionID) }

func (t *remoteTurn) IsAgentInitiated(context.Context) (bool, error) {
	return t.spec.IsAgentInitiated, nil
}

// GetInfo returns only the session's id, directory and agent state.
func (t *remoteTurn) GetInfo(ctx context.Context) (info *session.Info, err error) {
	if info, err = t.callTurn(ctx, protocol.GetTurnInfo, struct{}{}); err != nil && t.agentCtx.Err() != nil {
		// An idle process uses its last turn to follow the session.
		info, err = t.runner.callServer(ctx, protocol.GetSessionInfo, t.ref.SessionID)
	}
	if err == nil && info == nil {
		err = protocol.NewViolation("the server sent no session info")
	}
	return info, err
}

func (t *remoteTurn) ListEvents(ctx context.Context, afterSeq int64) (events []*session.Event, _ error) {
	for {
		page, err := t.callTurn(ctx, protocol.ListEvents, afterSeq)
		if err != nil {
			return nil, err
		}
		if events = append(events, page.Events...); !page.HasMore {
			return events, nil
		}
		afterSeq = events[len(events)-1].Seq
	}
}

func (t *remoteTurn) FindLastEvent(ctx context.Context, eventType session.Type) (*session.Event, error) {
	return t.callTurn(ctx, protocol.FindLastEvent, eventType)
}

func (t *remoteTurn) GetBlob(ctx context.Context, id string) (agent.Content, error) {
	return t.callTurn(ctx, protocol.GetBlob, id)
}

func (t *remoteTurn) ConsumeQueuedInput() (input []*session.Message, _ error) {
	t.inputLock <- struct{}{}
	defer func() { <-t.inputLock }()
	if err := t.writeUnlessCancelled(protocol.Frame{Kind: protocol.InputFrame}); err != nil {
		return nil, err
	}
	events, err := t.callTurn(t.agentCtx, protocol.ListInput, t.inputSeq)
	for _, e := range events {
		input, t.inputSeq = append(input, e.Message), e.Seq
	}
	return input, err
}

func (t *remoteTurn) writeUnlessCancelled(frame protocol.Frame) error {
	if t.agentCtx.Err() != nil {
		return agent.ErrStopped
	}
	return t.writeFrame(frame)
}

func (t *remoteTurn) AppendNotice(text string) error {
	return t.RecordSteps(agent.Step{Type: session.Notice, Text: text})
}

func (t *remoteTurn) RecordResult(callID string, result agent.Result) error {
	return t.RecordSteps(agent.Step{Type: session.ToolResult, CallID: callID, Result: result})
}

func (t *remoteTurn) RecordSteps(steps ...agent.Step) error {
	for chunk := range slices.Chunk(protocol.EncodeSteps(steps), protocol.MaxFrameItems) {
		if err := t.writeSteps(chunk); err != nil {
			return err
		}
	}
	return nil
}

// writeSteps writes steps in one frame if they fit, and otherwise in several. A tool result that fits in no frame is shortened.
func (t *remoteTurn) writeSteps(steps []protocol.Step) error {
	err := t.writeFrame(protocol.Frame{Kind: protocol.StepsFrame, Steps: steps})
	switch {
	case wire.CodeOf(err) != wire.TooLarge:
		return err
	case len(steps) > 1:
		if err := t.writeSteps(steps[:len(steps)/2]); err != nil {
			return err
		}
		return t.writeSteps(steps[len(steps)/2:])
	case steps[0].Event.Type == session.ToolResult:
		steps[0].Result.Content = shortenResult(steps[0].Result.Content)
		return t.writeFrame(protocol.Frame{Kind: protocol.StepsFrame, Steps: steps})
	}
	return err
}

// shortenResult returns the start of the text in parts, and a note that says what was dropped.
func shortenResult(parts []agent.Content) []agent.Content {
	var texts []string
	for _, part := range parts {
		if part.Data == nil {
			texts = append(texts, part.Text)
		}
	}
	text := strings.Join(texts, "\n")
	return []agent.Content{
		{Text: strings.ToValidUTF8(text[:min(len(text), maxKeptResultBytes)], "")},
		{Text: fmt.Sprintf("[This result is over a runner's limit of %d MB. Only its first %d MB of text were kept, without any images or files.]", protocol.MaxBodyBytes>>20, maxKeptResultBytes>>20)},
	}
}

func (t *remoteTurn) RequestApprovals(requests ...agent.ApprovalRequest) error {
	return t.writeUnlessCancelled(protocol.Frame{Kind: protocol.ApprovalsFrame, Requests: requests})
}

// DispatchWhenAllowed fails for a call that it has already dispatched, because the server takes a repeated request for a lost response.
func (t *remoteTurn) DispatchWhenAllowed(ctx context.Context, callID string) (json.RawMessage, error) {
	t.mu.Lock()
	isDispatched := t.dispatchedCallIDs[callID]
	t.mu.Unlock()
	if isDispatched {
		return nil, fmt.Errorf("the call %q has already been dispatched", callID)
	}
	dispatch, err := t.callTurn(ctx, protocol.DispatchCall, callID)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if dispatch.Arguments == nil {
		t.denials[callID] = dispatch
	} else {
		t.dispatchedCallIDs[callID] = true
	}
	return dispatch.Arguments, nil
}

// GetDenialReason returns the reason that came with the result of DispatchWhenAllowed, so that a denial needs no second request.
func (t *remoteTurn) GetDenialReason(_ context.Context, callID string) (reason string, isStale bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	denial := t.denials[callID]
	delete(t.denials, callID)
	return denial.DenialReason, denial.IsStale
}

func (t *remoteTurn) AskQuestion(ctx context.Context, question session.Request) (json.RawMessage, error) {
	callID := randomid.NewCallID()
	if err := t.writeUnlessCancelled(protocol.Frame{Kind: protocol.QuestionFrame, Requests: []agent.ApprovalRequest{{CallID: callID, Request: question}}}); err != nil {
		return nil, err
	}
	answer, err := t.callTurn(ctx, protocol.WaitForAnswer, callID)
	if err != nil {
		// The error can be ignored: the end of the run voids any pending question.
		_ = t.writeFrame(protocol.Frame{Kind: protocol.WithdrawalFrame, CallID: callID})
	}
	return answer.Values, err
}

func (t *remoteTurn) SetTitle(ctx context.Context, title string) error {
	_, err := t.runner.callServer(ctx, protocol.SetTitle, protocol.Title{SessionID: t.ref.SessionID, Text: title})
	return err
}

func (t *remoteTurn) QueueAgentInitiatedRun(ctx context.Context) error {
	_, err := t.runner.callServer(ctx, protocol.QueueRun, t.ref.SessionID)
	return err
}

func (t *remoteTurn) AppendSummary(string, int64, *session.Usage) error { return errModelOnly }
func (t *remoteTurn) SkipCall(string, string) error                     { return errModelOnly }

func (t *remoteTurn) OpenReply() agent.ReplyStream { return replyStream{t} }

// replyStream writes each delta as a frame, without batching. The server holds the draft.
type replyStream struct{ turn *remoteTurn }

func (s replyStream) WriteText(delta string)      { s.writeDelta(protocol.TextFrame, delta) }
func (s replyStream) WriteReasoning(delta string) { s.writeDelta(protocol.ReasoningFrame, delta) }
func (s replyStream) StartToolCall(string)        {}
func (s replyStream) ReportDelay(string)          {}
func (s replyStream) Commit(agent.Reply) error    { return errModelOnly }

// writeDelta cancels the agent after an error, because the draft would have a gap.
func (s replyStream) writeDelta(kind protocol.FrameKind, delta string) {
	if delta == "" {
		return
	}
	if err := s.turn.writeFrame(protocol.Frame{Kind: kind, Text: delta}); err != nil {
		s.turn.cancelAgent(err)
		s.turn.endTurn(err)
	}
}
