package agui

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tmaxmax/go-sse"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/llm"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
)

// memoryTurn implements the methods of agent.Turn that a response uses.
type memoryTurn struct {
	agent.Turn
	sessionID string
	events    []*session.Event
}

type discardedReply struct{ llm.Discard }

func (discardedReply) Commit(agent.Reply) error  { return nil }
func (*memoryTurn) OpenReply() agent.ReplyStream { return discardedReply{} }
func (m *memoryTurn) SessionID() string          { return m.sessionID }

func (m *memoryTurn) ListEvents(_ context.Context, afterSeq int64) ([]*session.Event, error) {
	return m.events[afterSeq:], nil
}

// GetBlob returns id as the blob's data.
func (*memoryTurn) GetBlob(_ context.Context, id string) (agent.Content, error) {
	return agent.Content{Data: []byte(id)}, nil
}

func (m *memoryTurn) RecordSteps(steps ...agent.Step) error {
	for _, step := range steps {
		step.Seq, step.IsError = int64(len(m.events)+1), step.Result.IsError
		for _, part := range step.Result.Content {
			step.Content = append(step.Content, session.Text(part.Text+string(part.Data))...)
		}
		m.events = append(m.events, &step.Event)
	}
	return nil
}

func mustLoadHistory(t *testing.T, turn *memoryTurn) *history {
	h, err := loadHistory(t.Context(), turn)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// formatThread returns a JSON array of the thread's messages and its state.
func formatThread(t *testing.T, h *history) string {
	data, err := json.Marshal([]any{append([]*message{}, h.thread.messages...), h.thread.state})
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// applyStream applies stream, which has one event on each line, as the response to a user message. It checks that the log holds
// the resulting thread, and returns the history that it loads from the log, and the run's failure.
func applyStream(t *testing.T, stream string, denyPatterns ...string) (*history, error) {
	turn := &memoryTurn{sessionID: "s", events: []*session.Event{{Seq: 1, Type: session.MessageUser, Message: &session.Message{ID: "u", Content: session.Text("Hi")}}}}
	h := mustLoadHistory(t, turn)
	h.thread.messages, h.thread.unsent = h.thread.unsent, nil
	if _, err := h.saveThread(nil); err != nil {
		t.Fatal(err)
	}
	r := newResponse(h, "r", denyPatterns)
	failure := r.finish(r.readEvents(func(yield func(sse.Event, error) bool) {
		for line := range strings.Lines(stream) {
			if !yield(sse.Event{Data: line}, nil) {
				return
			}
		}
	}, func() {}))
	loaded := mustLoadHistory(t, turn)
	if formatThread(t, loaded) != formatThread(t, h) || len(loaded.thread.unsent) > 0 {
		t.Fatalf("the log holds the thread\n%.2000s\nexpected\n%.2000s", formatThread(t, loaded), formatThread(t, h))
	}
	return loaded, failure
}

func formatTimeline(h *history) string {
	var lines []string
	for _, entry := range h.fold.Timeline()[1:] {
		if entry.Message == nil {
			lines = append(lines, fmt.Sprintf("notice: %.20s", entry.Event.Text))
			continue
		}
		for _, block := range entry.Message.Content {
			if block.Type != session.ToolCallBlock {
				lines = append(lines, string(block.Type)+": "+block.Data.Text)
			}
		}
		for _, call := range entry.ToolCalls {
			line := toolcall.SummarizeCall(call, "")
			if call.Parent != nil {
				line = call.Parent.Title + " > " + line
			}
			if call.Result != nil {
				line += " = " + session.TextOf(call.Result.Content)
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " | ")
}

const (
	runStarted  = `{"type":"RUN_STARTED","runId":"r"}` + "\n"
	runFinished = "\n" + `{"type":"RUN_FINISHED","runId":"r"}`
	userMessage = `{"id":"u","role":"user","content":"Hi"}`
)

var validStreams = map[string]struct{ events, timeline, thread string }{
	"explicit events": {
		events: `{"type":"REASONING_MESSAGE_START","messageId":"t"}
{"type":"REASONING_MESSAGE_CONTENT","messageId":"t","delta":"Hm"}
{"type":"REASONING_MESSAGE_END","messageId":"t"}
{"type":"REASONING_ENCRYPTED_VALUE","subtype":"message","entityId":"t","encryptedValue":"E"}
{"type":"FUTURE_EVENT","message":{"a":1}}
{"type":"TEXT_MESSAGE_START","messageId":"m","metadata":{"a":1,"b":1}}
{"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"Testing"}
{"type":"TEXT_MESSAGE_END","messageId":"m","metadata":{"b":2}}
{"type":"TOOL_CALL_START","toolCallId":"c","toolCallName":"shell","parentMessageId":"m"}
{"type":"TOOL_CALL_ARGS","toolCallId":"c","delta":"{\"command\":"}
{"type":"TOOL_CALL_ARGS","toolCallId":"c","delta":"\"ls\"}"}
{"type":"TOOL_CALL_END","toolCallId":"c"}
{"type":"TEXT_MESSAGE_CHUNK","messageId":"n","delta":"Wait"}
{"type":"TOOL_CALL_RESULT","messageId":"o","toolCallId":"c","content":[{"type":"image","source":{"type":"data","value":"cG5n","mimeType":"image/png"}}]}`,
		timeline: "reasoning: Hm | text: Testing | Ran ls = png | text: Wait",
		thread: `,{"id":"t","role":"reasoning","content":"Hm","encryptedValue":"E"},{"id":"m","role":"assistant","content":"Testing","toolCalls":[` +
			`{"id":"c","type":"function","function":{"name":"shell","arguments":"{\"command\":\"ls\"}"}}],"metadata":{"a":1,"b":2}},{"id":"o","role":"tool"`,
	},
	"chunks and subagents": {
		events: `{"type":"REASONING_MESSAGE_CHUNK","messageId":"t","delta":"H"}
{"type":"REASONING_MESSAGE_CHUNK","delta":"m"}
{"type":"SUBAGENT_STARTED","subagentRunId":"a","name":"Ann"}
{"type":"SUBAGENT_STARTED","subagentRunId":"b","name":"Bob","parentSubagentRunId":"a"}
{"type":"TOOL_CALL_CHUNK","subagentRunId":"a","toolCallId":"c","toolCallName":"read_file","delta":"{\"path\":"}
{"type":"TEXT_MESSAGE_CHUNK","subagentRunId":"b","messageId":"m","delta":"Found"}
{"type":"TOOL_CALL_CHUNK","delta":"\"x.go\"}"}
{"type":"TEXT_MESSAGE_CHUNK","subagentRunId":"b","delta":" it"}
{"type":"TOOL_CALL_RESULT","subagentRunId":"a","messageId":"o","toolCallId":"c","content":"package x"}
{"type":"SUBAGENT_FINISHED","subagentRunId":"b"}
{"type":"SUBAGENT_ERROR","subagentRunId":"a","message":"Failed"}
{"type":"TEXT_MESSAGE_CHUNK","messageId":"1","delta":"One"}
{"type":"TEXT_MESSAGE_CHUNK","messageId":"2","delta":"Two"}`,
		timeline: "reasoning: Hm | Subagent: Ann = Failed | Ann > Subagent: Bob = Found it | Ann > Read x.go = package x | text: One\n\nTwo",
		thread:   `{"id":"m","role":"assistant","content":"Found it","subagentRunId":"b"}`,
	},
	"messages snapshot": {
		events: `{"type":"REASONING_MESSAGE_CHUNK","messageId":"t","delta":"Hm"}
{"type":"TEXT_MESSAGE_CHUNK","messageId":"old","delta":"Streamed"}
{"type":"MESSAGES_SNAPSHOT","messages":[` + userMessage + `,null,{"id":"x","role":"activity","content":{}},` +
			`{"id":"new","role":"assistant","content":"Streamed","toolCalls":[{"id":"c","type":"function","function":{"name":"count","arguments":"{}"}}]},` +
			`{"id":"o","role":"tool","toolCallId":"c","content":"3"},{"id":"last","role":"assistant","content":"Three"}]}`,
		timeline: "reasoning: Hm | text: Streamed | agui.count = 3 | text: Three",
		thread:   `[` + userMessage + `,{"id":"t","role":"reasoning","content":"Hm"},{"id":"new",`,
	},
	"state": {
		events: `{"type":"STATE_DELTA","delta":[{"op":"add","path":"/dropped","value":1}]}
{"type":"STATE_SNAPSHOT","snapshot":{"list":[1]}}
{"type":"STATE_DELTA","delta":[{"op":"add","path":"/list/-","value":9},{"op":"remove","path":"/missing"}]}
{"type":"STATE_DELTA","delta":[{"op":"add","path":"/list/-","value":2}]}`,
		timeline: "notice: A STATE_DELTA from t | notice: The agent ended its ",
		thread:   `],{"list":[1,2]}`,
	},
	"reused call id and missing result": {
		events: `{"type":"TOOL_CALL_CHUNK","toolCallId":"c","toolCallName":"first","parentMessageId":"1"}
{"type":"TOOL_CALL_RESULT","messageId":"o","toolCallId":"c","content":"ok"}
{"type":"TOOL_CALL_CHUNK","toolCallId":"c","toolCallName":"second","parentMessageId":"2"}`,
		timeline: "agui.first = ok | agui.second = " + noResultText,
		thread:   `"toolCallId":"c"},{"id":"2","role":"assistant"`,
	},
}

func TestResponseIsLoggedAndSaved(t *testing.T) {
	for name, test := range validStreams {
		t.Run(name, func(t *testing.T) {
			h, err := applyStream(t, runStarted+test.events+runFinished)
			if actual := formatTimeline(h); err != nil || actual != test.timeline {
				t.Errorf("timeline = %q, error = %v, expected %q", actual, err, test.timeline)
			}
			if actual := formatThread(t, h); !strings.Contains(actual, test.thread) {
				t.Errorf("thread = %s, expected it to contain %s", actual, test.thread)
			}
		})
	}
}

func TestInvalidResponseFailsAndKeepsText(t *testing.T) {
	largeText := strings.Repeat("x", 3<<20)
	for expected, events := range map[string]string{
		"before RUN_FINISHED":        "",
		"invalid AG-UI event":        "<html>",
		"which is not open":          `{"type":"TOOL_CALL_ARGS","toolCallId":"c","delta":"{"}`,
		"without TOOL_CALL_END":      `{"type":"TOOL_CALL_START","toolCallId":"c","toolCallName":"n"}` + runFinished,
		"does not allow it":          runStarted,
		"reported an error: late":    runFinished + "\n" + `{"type":"RUN_ERROR","message":"late"}`,
		"is empty or repeated":       `{"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"i"},{"id":"i"}]}}`,
		"the limit is 8 MB":          `{"type":"STATE_SNAPSHOT","snapshot":"` + strings.Repeat(largeText, 3) + `"}`,
		"a reply of more than 4 MB":  strings.Repeat(`{"type":"REASONING_MESSAGE_CHUNK","messageId":"t","delta":"`+largeText+`"}`+"\n", 2),
		"16 MB of messages":          strings.Repeat(`{"type":"TOOL_CALL_CHUNK","toolCallId":"c","toolCallName":"n","delta":"`+largeText+`"}`+"\n", 6),
		"more than 2000 messages, t": strings.Repeat(`{"type":"TOOL_CALL_RESULT","toolCallId":"c"}`+"\n", maxItems),
	} {
		h, err := applyStream(t, runStarted+`{"type":"TEXT_MESSAGE_CHUNK","messageId":"m","delta":"Half"}`+"\n"+events)
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected %q", err, expected)
		}
		if reply := h.fold.Transcript()[1]; session.TextOf(reply.Message.Content) != "Half" || !reply.Interrupted {
			t.Errorf("%s: the reply is not the interrupted text: %.200s", expected, formatTimeline(h))
		}
	}
}

func TestImportedSessionHasHistoryButNoInterrupts(t *testing.T) {
	original, err := applyStream(t, runStarted+`{"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"i"}]}}`)
	if err != nil || len(original.thread.Interrupts) != 1 {
		t.Fatalf("interrupts = %v, error = %v, expected one interrupt", original.thread.Interrupts, err)
	}
	imported := mustLoadHistory(t, &memoryTurn{sessionID: "copy", events: slices.Clone(original.turn.(*memoryTurn).events)})
	if len(imported.thread.Interrupts) != 0 || len(imported.thread.messages) != 1 {
		t.Errorf("interrupts = %v, thread = %s, expected only the user's message", imported.thread.Interrupts, formatThread(t, imported))
	}
}

func TestAttachmentsBecomeContentParts(t *testing.T) {
	h := &history{turn: &memoryTurn{}}
	converted, err := h.convertUserContent(t.Context(), append(session.Text("See"),
		session.Block{Type: session.ImageBlock, Data: session.BlockData{Blob: "png", MimeType: "image/png"}},
		session.Block{Type: session.FileBlock, Data: session.BlockData{Blob: "pdf", MimeType: session.PDFMimeType}},
		session.Block{Type: session.FileBlock, Data: session.BlockData{Blob: "notes", Name: "a.txt"}}))
	const expected = `[{"type":"text","text":"See"},{"type":"image","source":{"type":"data","value":"cG5n","mimeType":"image/png"}},` +
		`{"type":"document","source":{"type":"data","value":"cGRm","mimeType":"application/pdf"}},` +
		`{"type":"text","text":"\u003cfile name=\"a.txt\"\u003e\nnotes\n\u003c/file\u003e"}]`
	if err != nil || string(converted.parts) != expected {
		t.Errorf("content = %s, error = %v, expected %s", converted.parts, err, expected)
	}
}

func FuzzResponse(f *testing.F) {
	for _, test := range validStreams {
		f.Add(runStarted + test.events + runFinished)
	}
	f.Add(runStarted + `{"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"i","reason":"tool_call","metadata":{"mastra":{"toolName":"n"}}}]}}`)
	f.Fuzz(func(t *testing.T, stream string) {
		if h, err := applyStream(t, stream); err == nil && len(h.thread.Interrupts) == 0 && len(h.fold.Unanswered()) > 0 {
			t.Errorf("a finished run left calls without a result: %s", formatTimeline(h))
		}
	})
}
