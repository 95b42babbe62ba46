package runner_test

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/runner"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func TestForbiddenOutputFailsTheRunAndIsNotLogged(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.startRunner(runner.Options{})
		expectRejected := func(write func(*scriptedTurn) error, expectedError string) {
			t.Helper()
			f.sendMessage("Work")
			turn := f.acceptTurn()
			must(t, write(turn))
			expectContains(t, f.expectLogEnd("run_started run_failed")[1].Error, expectedError)
			if turn.ctx.Err() == nil {
				t.Fatal("the agent of the failed run is not cancelled")
			}
		}
		const forbiddenType, forbiddenField = "is not one that a coding agent logs", "has a field that a coding agent does not set"
		text := session.Text("text")
		for _, c := range []struct {
			step          agent.Step
			expectedError string
		}{
			{agent.Step{Type: session.ApprovalResolved, CallID: "c", Decision: session.Allow}, forbiddenType},
			{agent.Step{Type: session.MessageUser, Message: &session.Message{Role: session.User, Content: text}}, forbiddenType},
			{agent.Step{Type: session.SettingsChosen, Agent: &session.AgentState{Mode: "yolo"}}, forbiddenType},
			{agent.Step{Type: session.CheckpointRecorded, Checkpoint: "abc"}, forbiddenType},
			{agent.Step{Type: session.RunCompleted}, forbiddenType},
			{agent.Step{Type: session.MessageAssistant}, "has no message"},
			{agent.Step{Type: session.MessageAssistant, Message: &session.Message{Role: session.Assistant, Content: text, Author: "Ann"}}, forbiddenField},
			{agent.Step{Type: session.MessageAssistant, Message: &session.Message{Role: session.User, Content: text}}, forbiddenField},
			{newMessageStep(session.Block{Type: session.ImageBlock, Data: session.BlockData{Blob: "b"}}), forbiddenField},
			{newMessageStep(session.Block{Type: session.ToolCallBlock, Data: session.BlockData{ID: "c"}}), forbiddenField},
			{newMessageStep(newCallBlock("../c")), "invalid call id"},
			{newMessageStep(newCallBlock("c"), newCallBlock("c")), "twice"},
			{agent.Step{Type: session.Notice, Text: "text", Code: session.HistoryImported}, forbiddenField},
			{agent.Step{Type: session.Notice, Text: "text", Checkpoint: "abc"}, forbiddenField},
			{agent.Step{Type: session.AgentChanged, Agent: &session.AgentState{ModeChosen: true}}, forbiddenField},
			{agent.Step{Type: session.AgentChanged, Usage: &session.Usage{InputTokens: -1}}, "outside the range"},
			{agent.Step{Type: session.ToolResult}, "invalid call id"},
		} {
			expectRejected(func(turn *scriptedTurn) error { return turn.RecordSteps(c.step) }, c.expectedError)
		}
		for _, request := range []session.Request{
			{Server: "files", Tool: "write"},
			{Server: session.CodingServer, Grants: []session.Scope{{Kind: session.ToolScope}}},
			{Server: session.CodingServer, Action: &session.Action{Command: "another command"}},
			{Server: session.CodingServer, Schema: json.RawMessage(`{}`)},
		} {
			expectRejected(func(turn *scriptedTurn) error {
				return turn.RequestApprovals(agent.ApprovalRequest{CallID: "c", Request: request})
			}, forbiddenField)
		}
	})
}

func TestRunnerCannotDispatchAPendingCall(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		_, turn := f.startTurn()
		turn.requestCall("c1")
		must(t, turn.RecordSteps(agent.Step{Type: session.ToolDispatched, CallID: "c1"}))
		if _, err := turn.FindLastEvent(turn.ctx, "no' such"); wire.CodeOf(err) != wire.Invalid {
			t.Fatalf("searching for an unknown type returned %v, expected the code invalid", err)
		}
		f.expectLogEnd("approval_requested")
	})
}

// rawRunner is a connection on which the test sends protocol messages itself.
type rawRunner struct {
	*protocol.Conn
	stream      io.Writer
	attachments chan protocol.Attachment
	files       *fakeFiles
}

// fakeFiles is a rawRunner's file system, in which every file has the same hash.
type fakeFiles struct {
	hash                           atomic.Value
	readCount, repositoryOpenCount atomic.Int64
}

func (f *fixture) connectRawRunner(principal wire.Principal) rawRunner {
	stream, err := f.dial(principal)
	must(f.t, err)
	r, handlers := rawRunner{protocol.NewConn(stream), stream, make(chan protocol.Attachment, 1), &fakeFiles{}}, protocol.NewHandlers()
	r.files.hash.Store("original")
	protocol.GetFileVersion.Handle(handlers, func(_ context.Context, request protocol.AgentRequest[string]) (session.FileVersion, error) {
		r.files.readCount.Add(1)
		return session.FileVersion{Path: request.Query, Hash: r.files.hash.Load().(string)}, nil
	})
	protocol.AttachTurn.Handle(handlers, func(spec protocol.Attachment, _ int) error {
		r.attachments <- spec
		return nil
	})
	protocol.OpenRepository.Handle(handlers, func(context.Context, protocol.AgentRequest[struct{}]) (location git.Location, _ error) {
		r.files.repositoryOpenCount.Add(1)
		return location, git.ErrNoRepository
	})
	protocol.AcknowledgeFrames.Handle(handlers, func(protocol.FrameRef, int) error { return nil })
	protocol.CancelTurn.Handle(handlers, func(protocol.TurnRef, int) error { return nil })
	protocol.SessionChanged.Handle(handlers, func(protocol.SessionChange, int) error { return nil })
	go func() { _ = r.Serve(handlers) }()
	_, err = protocol.Register.Call(f.t.Context(), r, protocol.Hello{InstanceID: "raw", Agents: []agent.OfferedAgent{{ID: "coder"}}})
	must(f.t, err)
	return r
}

func TestRunnerReachesOnlyItsOwnSessions(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		own, other, ctx := f.connectRawRunner(f.principal), f.connectRawRunner(f.addMachine("desktop")), t.Context()
		f.sendMessage("Work")
		ref := (<-own.attachments).TurnRef
		protocol.WriteFrame.Send(other.Conn, protocol.Frame{TurnRef: ref, Seq: 1, Kind: protocol.EndFrame})
		if _, err := protocol.ListEvents.Call(ctx, other, protocol.TurnRequest[int64]{TurnRef: ref}); err == nil {
			t.Error("another machine has read the turn's events")
		}
		if isOpen, _ := protocol.IsTurnOpen.Call(ctx, other, ref); isOpen {
			t.Error("another machine sees the turn")
		}
		for _, sessionID := range []string{f.sessionID, f.createSession("coder"), f.createSession("")} {
			_, infoErr := protocol.GetSessionInfo.Call(ctx, other, sessionID)
			_, titleErr := protocol.SetTitle.Call(ctx, other, protocol.Title{SessionID: sessionID, Text: "Title"})
			_, queueErr := protocol.QueueRun.Call(ctx, other, sessionID)
			for _, err := range []error{infoErr, titleErr, queueErr} {
				if wire.CodeOf(err) != wire.NotFound {
					t.Errorf("a request about another machine's session returned %v, expected the code not_found", err)
				}
			}
		}
		f.expectLogEnd("run_started")

		protocol.WriteFrame.Send(own.Conn, protocol.Frame{TurnRef: ref, Seq: 1, Kind: protocol.EndFrame})
		synctest.Wait()
		protocol.WriteFrame.Send(own.Conn, protocol.Frame{TurnRef: ref, Seq: 2, Kind: protocol.TextFrame, Text: "After the end"})
		f.expectLogEnd("run_started run_completed")
		f.expectDraft("")
	})
}

func TestMalformedMessageClosesOnlyItsConnection(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		for expectedError, send := range map[string]func(rawRunner){
			"the limit is":        func(r rawRunner) { _, _ = io.WriteString(r.stream, "\xff\xff\xff\xff") },
			"header is invalid":   func(r rawRunner) { _, _ = io.WriteString(r.stream, "\x00\x00\x00\x01{") },
			"body of write_frame": func(r rawRunner) { protocol.WriteFrame.SendEncoded(r.Conn, []byte(`{"seq":"one"}`)) },
			"list items": func(r rawRunner) {
				protocol.WriteFrame.SendEncoded(r.Conn, []byte(`{"steps":[`+strings.Repeat(`{},`, 200_000)+`{}]}`))
			},
		} {
			r := f.connectRawRunner(f.principal)
			send(r)
			<-r.Context().Done()
			expectContains(t, context.Cause(r.Context()).Error(), expectedError)
		}
		_, turn := f.startTurn()
		turn.end(nil)
		f.expectLogEnd("run_started run_completed")
	})
}

func TestStopEndsTheRunOfARunnerThatIgnoresIt(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.connectRawRunner(f.principal)
		f.sendMessage("Work")
		f.cancelRun()
		f.expectLogEnd("run_cancel_requested")
		time.Sleep(2 * time.Minute)
		f.expectLogEnd("run_cancel_requested run_cancelled")
	})
}

// startRawTurn connects a rawRunner and starts a run, whose first frame has the returned reference.
func (f *fixture) startRawTurn() (rawRunner, protocol.FrameRef) {
	r := f.connectRawRunner(f.principal)
	f.sendMessage("Work")
	return r, protocol.FrameRef{TurnRef: (<-r.attachments).TurnRef, Seq: 1}
}

// writeRawCall writes frames 1 and 2, which log the call c1 and its pending request.
func (r rawRunner) writeRawCall(ref protocol.TurnRef, files *agent.RequestFiles) (approvalsFrame protocol.Frame) {
	step := protocol.Step{Event: protocol.EventFields(newMessageStep(newCallBlock("c1")).Event)}
	request := agent.ApprovalRequest{CallID: "c1", Server: session.CodingServer, Tool: "execute", Arguments: json.RawMessage(callArguments), Files: files}
	approvalsFrame = protocol.Frame{TurnRef: ref, Seq: 2, Kind: protocol.ApprovalsFrame, Requests: []agent.ApprovalRequest{request}}
	protocol.WriteFrame.Send(r.Conn, protocol.Frame{TurnRef: ref, Seq: 1, Kind: protocol.StepsFrame, Steps: []protocol.Step{step}})
	protocol.WriteFrame.Send(r.Conn, approvalsFrame)
	synctest.Wait()
	return approvalsFrame
}
