package agui

import (
	"encoding/json"
	"strings"
	"testing"
)

func formatInterruptOutcome(interrupts string) string {
	return "\n" + `{"type":"RUN_FINISHED","runId":"r","outcome":{"type":"interrupt","interrupts":[` + interrupts + `]}}`
}

const payCall = `{"type":"TOOL_CALL_CHUNK","toolCallId":"c","toolCallName":"pay","delta":"{\"amount\":5}"}`

func TestCardShowsWhatWouldRun(t *testing.T) {
	const adkCall = `{"id":"c","name":"pay","args":{"amount":5}}`
	for name, test := range map[string]struct{ events, interrupt, expected string }{
		"ADK confirmation": {
			payCall + "\n" + `{"type":"TOOL_CALL_CHUNK","toolCallId":"w","toolCallName":"adk_request_confirmation"}`,
			`{"id":"w","reason":"confirmation","toolCallId":"w","metadata":{"adk":{"originalFunctionCall":` + adkCall + `}}}`,
			`pay {"amount":5}`,
		},
		"id reused for another tool": {
			`{"type":"TOOL_CALL_START","toolCallId":"c","toolCallName":"read"}` + "\n" + `{"type":"TOOL_CALL_END","toolCallId":"c"}` + "\n" + payCall,
			`{"id":"i","reason":"tool_call","toolCallId":"c"}`,
			`pay {"amount":5}`,
		},
		"Mastra metadata without arguments": {
			payCall, `{"id":"i","reason":"tool_call","toolCallId":"c","metadata":{"mastra":{"toolName":"pay"}}}`, `pay {"amount":5}`,
		},
		"question about a call": {
			payCall, `{"id":"i","reason":"review","message":"Continue?","toolCallId":"c"}`, `question {"tool":"pay","tool_arguments":{"amount":5}}`,
		},
		"LangGraph value": {
			"", `{"id":"i","reason":"langgraph:interrupt","message":"Continue?","metadata":{"langgraph":{"raw":{"message":"Continue?","sql":"DROP TABLE t"}}}}`,
			`question {"details":{"sql":"DROP TABLE t"}}`,
		},
		"LangGraph string": {
			"", `{"id":"i","reason":"langgraph:interrupt","message":"Continue?","metadata":{"langgraph":{"raw":"Continue?"}}}`, "question ",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h, err := applyStream(t, runStarted+test.events+formatInterruptOutcome(test.interrupt))
			if err != nil {
				t.Fatal(err)
			}
			open := h.thread.Interrupts[0]
			call, _ := h.fold.Call(open.CallID)
			request := open.buildApprovalRequest(call)
			if actual := request.Tool + " " + string(request.Arguments); actual != test.expected {
				t.Errorf("request = %s, expected %s", actual, test.expected)
			}
			for _, call := range h.fold.Unanswered() {
				if call.MayBeRunning || call.Name == adkConfirmationTool {
					t.Errorf("the call to %s is still active after the interrupt", call.Name)
				}
			}
		})
	}
}

func TestDenyRuleIsAppliedOrReported(t *testing.T) {
	const notice = `notice: The deny rule "agui.`
	for events, expected := range map[string]string{
		"\n" + `{"type":"TOOL_CALL_RESULT","toolCallId":"c","content":"paid"}` + runFinished: "= paid | " + notice,
		runFinished: noResultText + " | " + notice,
		formatInterruptOutcome(`{"id":"i","reason":"review","toolCallId":"c"}`): "its request for input was cancelled.",
	} {
		if h, err := applyStream(t, runStarted+payCall+events, "agui.p*"); err != nil || !strings.HasSuffix(formatTimeline(h), expected) {
			t.Errorf("timeline = %q, error = %v, expected the suffix %q", formatTimeline(h), err, expected)
		}
	}
}

func TestADKPlaceholderResultIsNotLogged(t *testing.T) {
	h, err := applyStream(t, runStarted+payCall+`
{"type":"TOOL_CALL_CHUNK","toolCallId":"w","toolCallName":"adk_request_confirmation","delta":"{\"originalFunctionCall\":{\"id\":\"c\"}}"}
{"type":"TOOL_CALL_RESULT","toolCallId":"c","content":"placeholder"}`+
		formatInterruptOutcome(`{"id":"w","reason":"confirmation","metadata":{"adk":{"originalFunctionCall":{"id":"c","name":"pay"}}}}`))
	if timeline := formatTimeline(h); err != nil || strings.Contains(timeline, "placeholder") || strings.Count(timeline, "agui.pay") != 1 {
		t.Errorf("timeline = %q, error = %v, expected one call to pay without a result", timeline, err)
	}
}

func TestPauseWithoutInterruptOutcomeIsExplained(t *testing.T) {
	for event, expectsNotice := range map[string]bool{
		`{"type":"CUSTOM","name":"on_interrupt","value":"{}"}`:                                  true,
		`{"type":"TOOL_CALL_CHUNK","toolCallId":"w","toolCallName":"adk_request_confirmation"}`: true,
		`{"type":"CUSTOM","name":"progress","value":1}`:                                         false,
	} {
		if h, err := applyStream(t, runStarted+event+runFinished); err != nil || strings.Contains(formatTimeline(h), missingOutcomeNotice[:20]) != expectsNotice {
			t.Errorf("%s: timeline = %q, error = %v", event, formatTimeline(h), err)
		}
	}
}

func TestAnswerWithoutSchemaCanBeJSONObject(t *testing.T) {
	const fields = `{"answer":"{\"ok\":true}"}`
	for format, expected := range map[payloadFormat]string{formTextFormat: `{"ok":true}`, formValueFormat: `"{\"ok\":true}"`, formObjectFormat: fields} {
		if actual := buildAnswerPayload(format, json.RawMessage(fields)); string(actual) != expected {
			t.Errorf("%s payload = %s, expected %s", format, actual, expected)
		}
	}
}
