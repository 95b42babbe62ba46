package chat

import (
	"testing"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
)

func TestOnlyCallProgressDelaysRender(t *testing.T) {
	newMessage := func(block session.Block) session.Event {
		return session.Event{Type: session.MessageAssistant, Message: &session.Message{Content: []session.Block{block}}}
	}
	call, text := newMessage(session.Block{Type: session.ToolCallBlock}), newMessage(session.Block{Type: session.TextBlock, Data: session.BlockData{Text: "Done"}})
	rendered := client.SessionView{State: client.Live, Loaded: true, IsRunning: true, Info: &session.Info{}, Seq: 1, Events: []*session.Event{{Seq: 1, Type: session.RunStarted}}}
	for name, test := range map[string]struct {
		events   []session.Event
		change   func(*client.SessionView)
		expected renderUrgency
	}{
		"no change":               {expected: noRender},
		"call with result":        {events: []session.Event{call, {Type: session.ToolDispatched}, {Type: session.ToolResult}}, expected: delayedRender},
		"metadata":                {change: func(v *client.SessionView) { v.Info = &session.Info{NewsSeq: 1} }, expected: delayedRender},
		"request before progress": {events: []session.Event{{Type: session.ApprovalRequested}, {Type: session.ToolUpdated}}, expected: immediateRender},
		"decision":                {events: []session.Event{{Type: session.ApprovalResolved}}, expected: immediateRender},
		"reply":                   {events: []session.Event{text}, expected: immediateRender},
		"user's message":          {events: []session.Event{{Type: session.MessageUser}}, expected: immediateRender},
		"first token":             {change: func(v *client.SessionView) { v.Draft = &session.Draft{} }, expected: immediateRender},
		"lost connection":         {change: func(v *client.SessionView) { v.State = client.Reconnecting }, expected: immediateRender},
		"deleted session":         {change: func(v *client.SessionView) { v.Info = &session.Info{Deleted: true} }, expected: immediateRender},
	} {
		current := rendered
		for _, event := range test.events {
			current.Seq++
			event.Seq = current.Seq
			current.Events = append(current.Events, &event)
		}
		if test.change != nil {
			test.change(&current)
		}
		if actual := getRenderUrgency(&rendered, &current); actual != test.expected {
			t.Errorf("%s: urgency = %d, expected %d", name, actual, test.expected)
		}
	}
}
