package acp

import (
	"context"
	"strconv"
	"testing"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/session"
)

// storedLogTurn is an [agent.Turn] that can only list events. events[i] has seq i+1.
type storedLogTurn struct {
	agent.Turn
	events []*session.Event
}

func (s *storedLogTurn) ListEvents(_ context.Context, after int64) ([]*session.Event, error) {
	return s.events[after:], nil
}

func (s *storedLogTurn) appendEvent(e session.Event) {
	e.Seq = int64(len(s.events) + 1)
	s.events = append(s.events, &e)
}

func (s *storedLogTurn) appendCall(id string) {
	s.appendEvent(session.Event{Type: session.MessageAssistant, Message: &session.Message{Content: []session.Block{{Type: session.ToolCallBlock, Data: session.BlockData{ID: id}}}}})
}

func TestLogReaderReleasesFinishedCalls(t *testing.T) {
	stored := &storedLogTurn{}
	stored.appendEvent(session.Event{Type: session.InputQueued, InputID: "input"})
	for i := range 100 {
		stored.appendCall(strconv.Itoa(i))
		stored.appendEvent(session.Event{Type: session.ToolResult, CallID: strconv.Itoa(i), Content: session.Text("output")})
	}
	stored.appendCall("subagent")
	stored.appendCall("child")
	stored.appendEvent(session.Event{Type: session.ToolResult, CallID: "child", Content: session.Text("output")})

	log := &logReader{run: stored}
	if _, err := log.readNewEvents(t.Context()); err != nil {
		t.Fatal(err)
	}
	if rows, open, queued := len(log.fold.Timeline()), len(log.fold.Unanswered()), len(log.fold.Waiting()); rows != 2 || open != 1 || queued != 1 {
		t.Errorf("the fold has %d rows, %d open calls and %d queued inputs, expected 2, 1 and 1", rows, open, queued)
	}
	if child, _ := log.fold.Call("child"); child.Result.Content != nil {
		t.Error("the fold retains the output of a call that finished while another was open")
	}
}
