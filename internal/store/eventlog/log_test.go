package eventlog_test

import (
	"errors"
	"fmt"
	"testing"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

var must = storetest.Must

func TestPendingApprovalOrRunEndMakesSessionUnread(t *testing.T) {
	s := storetest.Open(t)
	id := storetest.CreateSession(t, s, session.Event{Type: session.RunQueued, RunID: "r"})
	newRequest := func(call string) session.Event { return session.Event{Type: session.ApprovalRequested, CallID: call} }
	newAllowDecision := func(call string) session.Event {
		return session.Event{Type: session.ApprovalResolved, CallID: call, Decision: session.Allow}
	}
	for _, step := range []struct {
		name     string
		events   []session.Event
		expected int64
	}{
		{"a request resolved in the same write", []session.Event{newRequest("a"), newAllowDecision("a")}, 0},
		{"a pending request", []session.Event{newRequest("b")}, 5},
		{"a resolved request while another is pending", []session.Event{newRequest("c"), newAllowDecision("c")}, 5},
		{"a decision", []session.Event{newAllowDecision("b")}, 5},
		{"the run's end", []session.Event{{Type: session.RunCompleted, RunID: "r"}}, 9},
	} {
		must(t, s.WriteLog(t.Context(), id, func(log *eventlog.Log) error {
			for _, e := range step.events {
				log.Append(e)
			}
			return nil
		}))
		if actual := storetest.Read(t, s, func(v *store.View) (*session.Info, error) { return eventlog.GetInfo(v, id) }).NewsSeq; actual != step.expected {
			t.Errorf("after %s NewsSeq = %d, expected %d", step.name, actual, step.expected)
		}
	}
}

func TestCachedInfoReflectsOnlyCommittedWrites(t *testing.T) {
	s := storetest.Open(t)
	id := storetest.CreateSession(t, s)
	assertState := func(expected string) {
		t.Helper()
		var actual string
		if err := s.WriteLog(t.Context(), id, func(log *eventlog.Log) error {
			actual = fmt.Sprint("shared: ", log.Session().Shared)
			return nil
		}); err != nil {
			actual = string(wire.CodeOf(err))
		}
		if actual != expected {
			t.Fatalf("actual %q, expected %q", actual, expected)
		}
	}
	assertState("shared: false")
	must(t, s.WriteLog(t.Context(), id, func(log *eventlog.Log) error { return log.SetShared(true) }))
	assertState("shared: true")
	injectedErr := errors.New("rejected")
	if err := s.WriteLog(t.Context(), id, func(log *eventlog.Log) error { return errors.Join(log.SetShared(false), injectedErr) }); !errors.Is(err, injectedErr) {
		t.Fatal(err)
	}
	assertState("shared: true")
	must(t, s.WriteLog(t.Context(), id, (*eventlog.Log).SoftDelete))
	assertState(string(wire.NotFound))
}

func TestAssistantMessageClearsDraft(t *testing.T) {
	s := storetest.Open(t)
	id := storetest.CreateSession(t, s)
	draft := func(v *store.View) (*session.Draft, error) { return eventlog.GetDraft(v, id) }
	for _, m := range []session.Mutation{
		{Type: session.PartMutation, MessageID: "m", Revision: 1, Part: &session.Text("Hel")[0]},
		{Type: session.DeltaMutation, MessageID: "m", Revision: 2, Text: "lo"},
	} {
		must(t, s.WriteLog(t.Context(), id, func(log *eventlog.Log) error { return log.SaveDraft([]session.Mutation{m}) }))
	}
	if d := storetest.Read(t, s, draft); d.Revision != 2 || session.TextOf(d.Content) != "Hello" {
		t.Errorf("draft = %+v, expected revision 2 with text Hello", d)
	}
	must(t, s.WriteLog(t.Context(), id, func(log *eventlog.Log) error {
		log.Append(storetest.NewMessage(session.MessageAssistant, "m"))
		return nil
	}))
	if d := storetest.Read(t, s, draft); d != nil {
		t.Errorf("draft after message_assistant = %+v, expected nil", d)
	}
}

func TestLogFoldRetainsNoToolOutput(t *testing.T) {
	s := storetest.Open(t)
	calls := []session.Block{{Type: session.ToolCallBlock, Data: session.BlockData{ID: "subagent"}}, {Type: session.ToolCallBlock, Data: session.BlockData{ID: "read"}}}
	id := storetest.CreateSession(t, s, session.Event{Type: session.MessageAssistant, Message: &session.Message{Content: calls}},
		session.Event{Type: session.ToolResult, CallID: "read", Content: session.Text("output")})
	must(t, s.WriteLog(t.Context(), id, func(log *eventlog.Log) error {
		if call, _ := log.Fold().Call("read"); call.Result == nil || call.Result.Content != nil {
			t.Errorf("the fold has the result %+v, expected one without content", call.Result)
		}
		return nil
	}))
	if events := storetest.ListEvents(t, s, id); session.TextOf(events[len(events)-1].Content) != "output" {
		t.Error("the stored result has lost its content")
	}
}
