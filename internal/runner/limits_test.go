package runner_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func TestOversizedResultIsShortened(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.startRunner(runner.Options{SpoolBytes: 100_000})
		f.sendMessage("Work")
		turn := f.acceptTurn()
		result := agent.Result{Content: []agent.Content{{Text: "A screenshot"}, {MimeType: "image/png", Data: make([]byte, 100_000)}}}
		must(t, turn.RecordSteps(newMessageStep(newCallBlock("c1")), agent.Step{Type: session.ToolResult, CallID: "c1", Result: result}))
		turn.end(errors.New("failed"))
		expectContains(t, session.TextOf(f.expectLogEnd("message_assistant tool_result run_failed")[1].Content), "A screenshot\n[This result is over a runner's limit of 32 MB. Only its first 4 MB of text")
	})
}

func TestConcurrentWaitsForOneDecisionAreRejected(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		r, ref := f.startRawTurn()
		r.writeRawCall(ref.TurnRef, nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		request := protocol.TurnRequest[string]{FrameRef: ref, Query: "c1"}
		go func() { _, _ = protocol.DispatchCall.Call(ctx, r, request) }()
		synctest.Wait()
		if _, err := protocol.DispatchCall.Call(ctx, r, request); wire.CodeOf(err) != wire.Conflict {
			t.Fatalf("the second request returned %v, expected the code conflict", err)
		}
	})
}

func TestInvalidFrameFailsTheRun(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		for _, c := range []struct {
			frame         protocol.Frame
			expectedError string
		}{
			{protocol.Frame{Kind: protocol.TextFrame, Text: "text", Steps: make([]protocol.Step, 1)}, "has a field that"},
			{protocol.Frame{Kind: protocol.EndFrame, Steps: make([]protocol.Step, 1)}, "has a field that"},
			{protocol.Frame{Kind: protocol.StepsFrame, Steps: make([]protocol.Step, 1001)}, "the limit is 1000"},
			{protocol.Frame{Kind: protocol.ApprovalsFrame, Requests: make([]agent.ApprovalRequest, 1001)}, "the limit is 1000"},
		} {
			var r rawRunner
			r, c.frame.FrameRef = f.startRawTurn()
			protocol.WriteFrame.Send(r.Conn, c.frame)
			expectContains(t, f.expectLogEnd("run_started run_failed")[1].Error, c.expectedError)
		}
	})
}

func TestLongListOfStepsIsSplit(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		_, turn := f.startTurn()
		steps := slices.Repeat([]agent.Step{{Type: session.ToolDispatched, CallID: "unknown"}}, 1000) // The server skips these steps.
		must(t, turn.RecordSteps(append(steps, agent.Step{Type: session.Notice, Text: "Last"})...))
		f.expectLogEnd("run_started notice")
	})
}

func TestOpenRequestsAreLimitedInBytes(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		r, ref := f.startRawTurn()
		// Each request waits for a frame that never comes.
		request := protocol.TurnRequest[string]{FrameRef: ref, Query: strings.Repeat("a", 1<<20)}
		for range 64 {
			go func() { _, _ = protocol.GetBlob.Call(t.Context(), r, request) }()
		}
		synctest.Wait()
		expectContains(t, fmt.Sprint(context.Cause(r.Context())), "open requests")
	})
}

func TestOneMachineCannotTakeEveryConnection(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		var last *protocol.Conn
		for range 5 {
			stream, err := f.dial(f.principal)
			must(t, err)
			last = protocol.NewConn(stream)
			go func(conn *protocol.Conn) { _ = conn.Serve(protocol.NewHandlers()) }(last)
			synctest.Wait()
		}
		if err := context.Cause(last.Context()); wire.CodeOf(err) != wire.RateLimited {
			t.Fatalf("the fifth connection ended with %v, expected the code rate_limited", err)
		}
		f.connectRawRunner(f.addMachine("desktop"))
	})
}

func TestUnboundedReplyFailsTheRun(t *testing.T) {
	t.Parallel()
	for name, stream := range map[string]func(agent.ReplyStream){
		"bytes": func(reply agent.ReplyStream) {
			reply.WriteText(strings.Repeat("a", 2<<20))
			reply.WriteText(strings.Repeat("a", 31<<20))
		},
		"parts": func(reply agent.ReplyStream) {
			for range 1001 {
				reply.WriteReasoning("a")
				reply.WriteText("a")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) {
				_, turn := f.startTurn()
				stream(turn.OpenReply())
				waitUntilQuiet()
				expectContains(t, f.expectLogEnd("message_assistant run_failed")[1].Error, "over a runner's limit")
			})
		})
	}
}
