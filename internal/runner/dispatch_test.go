package runner_test

import (
	"testing"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session"
)

var editedFile = &agent.RequestFiles{Versions: []session.FileVersion{{Path: "/project/file", Hash: "original"}}}

func TestRepeatedDispatchChecksTheFilesAgain(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		r, ref := f.startRawTurn()
		r.writeRawCall(ref.TurnRef, editedFile)
		f.decide(allow)
		request, start := protocol.TurnRequest[string]{FrameRef: ref, Query: "c1"}, time.Now()
		for range 2 {
			if dispatch, err := protocol.DispatchCall.Call(t.Context(), r, request); err != nil || dispatch.Arguments == nil {
				t.Fatalf("the response is %+v, %v, expected the arguments", dispatch, err)
			}
		}
		if elapsed := time.Since(start); elapsed > 0 {
			t.Errorf("the repeated request waited %v of simulated time for its own lock", elapsed)
		}
		r.files.hash.Store("changed")
		if dispatch, err := protocol.DispatchCall.Call(t.Context(), r, request); err != nil || dispatch.Arguments != nil || !dispatch.IsStale {
			t.Fatalf("the response is %+v, %v, expected a stale edit", dispatch, err)
		}
		f.expectLogEnd("approval_resolved tool_dispatched approval_stale tool_result")
	})
}

func TestAgentReceivesAnAllowedCallOnce(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		_, turn := f.startTurn()
		dispatched := turn.requestCall("c1")
		f.decide(allow)
		<-dispatched
		if arguments, err := turn.DispatchWhenAllowed(turn.ctx, "c1"); arguments != nil || err == nil {
			t.Fatalf("the second call returned %s, %v, expected an error", arguments, err)
		}
	})
}

func TestRepeatedApprovalRequestIsPolledOnce(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		r, ref := f.startRawTurn()
		frame := r.writeRawCall(ref.TurnRef, editedFile)
		time.Sleep(100 * time.Millisecond)
		frame.Seq++
		protocol.WriteFrame.Send(r.Conn, frame)
		time.Sleep(1500 * time.Millisecond)
		if readCount := r.files.readCount.Load(); readCount != 1 {
			t.Fatalf("the server read the file %d times in one poll interval, expected 1", readCount)
		}
	})
}
