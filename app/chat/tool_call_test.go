package chat

import (
	"strings"
	"testing"

	"example.com/wheelhouse/session"
)

func TestCallStatusLabelMatchesLoggedEvents(t *testing.T) {
	request, question := &session.Event{}, &session.Event{Request: session.Request{Question: true}}
	queued := &session.Event{Request: session.Request{AfterCallID: "earlier"}}
	for _, c := range []struct {
		call     session.ToolCall
		external bool
		expected string
	}{
		{session.ToolCall{Request: request, Approval: session.Allowed, Dispatched: true}, false, "Running…"},
		{session.ToolCall{Request: request, Approval: session.Allowed, Dispatched: true}, true, "Started"},
		{session.ToolCall{Own: true, MayBeRunning: true}, false, "Running…"},
		{session.ToolCall{Request: request, Approval: session.Allowed}, true, "Allowed"},
		{session.ToolCall{Request: queued, Approval: session.Allowed}, false, "Waiting for an earlier call"},
		{session.ToolCall{Request: question, Approval: session.Voided}, true, "Not answered"},
		{session.ToolCall{Request: request, Approval: session.Voided, Result: &session.Event{IsError: true}}, false, "Not run"},
		{session.ToolCall{Request: request, Approval: session.Voided, Result: &session.Event{}}, false, "Done"},
		{session.ToolCall{Result: &session.Event{IsError: true, OutcomeUnknown: true}}, false, "Outcome unknown"},
		{session.ToolCall{Result: &session.Event{OutcomeUnknown: true}}, false, "Started"},
	} {
		if _, actual := getToolCallStatus(c.call, c.external); actual != c.expected {
			t.Errorf("status of %+v is %q, expected %q", c.call, actual, c.expected)
		}
	}
}

func TestFoldedReadsKeepWarningForOutsidePath(t *testing.T) {
	buildRead := func(path string) session.ToolCall {
		call := session.ToolCall{Dispatched: true}
		call.Own, call.Action = true, &session.Action{Kind: session.ReadAction, Paths: []string{path}}
		return call
	}
	s := &rowContext{directory: "/repo"}
	if warning := s.renderGroupWarning([]session.ToolCall{buildRead("a.js"), buildRead("b.js")}); warning != "" {
		t.Errorf("reads inside the directory have the warning %s, expected none", warning)
	}
	if warning := s.renderGroupWarning([]session.ToolCall{buildRead("a.js"), buildRead("/etc/hosts")}); !strings.Contains(string(warning), "1 ran without asking") {
		t.Errorf("a read outside the directory has the warning %q, expected a count of 1", warning)
	}
}
