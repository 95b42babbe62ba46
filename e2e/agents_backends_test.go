package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"example.com/wheelhouse/internal/testutil"
)

// modelBackend is an agentBackend that mocks a model's HTTP API. Its format field defines the provider's server-sent events.
type modelBackend struct {
	t         *testing.T
	tool      *testutil.Tool
	format    streamFormat
	requests  chan *modelRequest
	current   *modelRequest
	callCount int
}

type streamFormat struct {
	begin, end []string
	// text and call are format strings: text takes the delta, and call takes the call ID, tool name and arguments.
	text, call string
	endCall    []string
}

type modelRequest struct {
	body         []byte
	header       http.Header
	w            http.ResponseWriter
	started      bool
	done, closed chan struct{}
}

func newChatBackend(t *testing.T) (string, agentBackend) {
	return newModelBackend(t, "openai", streamFormat{
		text:    `{"choices":[{"delta":{"content":%q}}]}`,
		call:    `{"choices":[{"delta":{"tool_calls":[{"index":0,"id":%q,"function":{"name":%q,"arguments":%q}}]}}]}`,
		end:     []string{`{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "[DONE]"},
		endCall: []string{`{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`, "[DONE]"},
	})
}

func newAnthropicBackend(t *testing.T) (string, agentBackend) {
	const stopText, stop = `{"type":"content_block_stop","index":0}`, `{"type":"message_stop"}`
	return newModelBackend(t, "anthropic", streamFormat{
		begin: []string{`{"type":"message_start","message":{}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`},
		text:  `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%q}}`,
		call: stopText + "\n\ndata: " + `{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":%q,"name":%q,"input":{}}}` +
			"\n\ndata: " + `{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":%q}}`,
		end:     []string{stopText, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, stop},
		endCall: []string{`{"type":"content_block_stop","index":1}`, `{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`, stop},
	})
}

func newModelBackend(t *testing.T, kind string, d streamFormat) (string, agentBackend) {
	m := &modelBackend{t: t, tool: testutil.NewTool(t), format: d}
	return fmt.Sprintf("[agents.%s]\nkind = %q\nbase_url = %q\nmodel = \"scripted\"\nmcp.tools.url = %q\n", testutil.AgentID, kind, m.startServer(), m.tool.URL), m
}

// startServer starts the HTTP server that sends each request to m.requests, and returns its URL.
func (m *modelBackend) startServer() string {
	m.requests = make(chan *modelRequest, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e := &modelRequest{body: body, header: r.Header, w: w, done: make(chan struct{}), closed: make(chan struct{})}
		defer close(e.closed)
		m.requests <- e
		select {
		case <-e.done:
		case <-r.Context().Done():
		}
	}))
	m.t.Cleanup(server.Close)
	return server.URL
}

func (m *modelBackend) expectPromptText(text string) {
	m.t.Helper()
	select {
	case m.current = <-m.requests:
		expectSubstrings(m.t, "the model's prompt", string(m.current.body), text)
	case <-time.After(testutil.WaitTimeout):
		m.t.Fatal("timed out waiting for a model request")
	}
}

func (m *modelBackend) sendEvents(events ...string) {
	if !m.current.started {
		m.current.started = true
		m.current.w.Header().Set("Content-Type", "text/event-stream")
		m.sendEvents(m.format.begin...)
	}
	for _, event := range events {
		fmt.Fprintf(m.current.w, "data: %s\n\n", event)
	}
	_ = http.NewResponseController(m.current.w).Flush()
}

func (m *modelBackend) streamText(text string) { m.sendEvents(fmt.Sprintf(m.format.text, text)) }

func (m *modelBackend) requestToolCall(arguments string) {
	var offer struct {
		Tools []struct {
			Name     string
			Function struct{ Name string }
		}
	}
	if err := json.Unmarshal(m.current.body, &offer); err != nil || len(offer.Tools) == 0 {
		m.t.Fatalf("the model request defines no tools (%v): %s", err, m.current.body)
	}
	m.callCount++
	m.sendEvents(fmt.Sprintf(m.format.call, "call_"+strconv.Itoa(m.callCount), offer.Tools[0].Name+offer.Tools[0].Function.Name, arguments))
	m.sendEvents(m.format.endCall...)
	close(m.current.done)
}

func (m *modelBackend) expectDecision(allowed bool) {
	m.expectPromptText(map[bool]string{true: "call_" + strconv.Itoa(m.callCount), false: "denied"}[allowed])
	m.streamText("Noted")
}

func (m *modelBackend) finishReply() {
	m.sendEvents(m.format.end...)
	close(m.current.done)
}

func (m *modelBackend) failReply(message string) {
	http.Error(m.current.w, fmt.Sprintf(`{"error":{"message":%q}}`, message), http.StatusPaymentRequired)
	close(m.current.done)
}

func (m *modelBackend) expectCancel() {
	select {
	case <-m.current.closed:
	case <-time.After(testutil.WaitTimeout):
		m.t.Fatal("the model's stream was not closed")
	}
}

func (m *modelBackend) listToolRuns() []string { return m.tool.Runs() }

// responsesBackend is an agentBackend for the Responses API. Its mock model rejects what the real API rejects, and each
// reply begins with an encrypted reasoning item.
type responsesBackend struct {
	t            *testing.T
	model        *testutil.Model
	tool         *testutil.Tool
	requestCount int
	request      *testutil.Request
	// replies receives the channel of steps for each request, and steps is the channel for the current request.
	replies chan chan testutil.Step
	steps   chan testutil.Step
	started bool
}

func newResponsesBackend(t *testing.T) (string, agentBackend) {
	const bufferSize = 8 // More than the requests of any scenario, and than the steps of any reply.
	m := &responsesBackend{t: t, model: testutil.NewModel(t), tool: testutil.NewTool(t), replies: make(chan chan testutil.Step, bufferSize)}
	m.model.SetDefaultReply(func(*testutil.Request) []testutil.Step {
		steps := make(chan testutil.Step, bufferSize)
		m.replies <- steps
		return []testutil.Step{testutil.RunStepsFrom(steps)}
	})
	return testutil.FormatConfig(m.model, m.tool, `api = "responses"`), m
}

func (m *responsesBackend) expectPromptText(text string) {
	m.t.Helper()
	select {
	case m.steps = <-m.replies:
	case <-time.After(testutil.WaitTimeout):
		m.t.Fatal("timed out waiting for a model request")
	}
	m.requestCount++
	m.request, m.started = m.model.WaitForRequest(m.requestCount), false
	expectSubstrings(m.t, "the model's prompt", m.request.Path+string(m.request.Body), testutil.ResponsesPath, text)
}

func (m *responsesBackend) sendStep(step testutil.Step) {
	if !m.started {
		m.started = true
		m.steps <- testutil.StreamReasoning("Planning")
	}
	m.steps <- step
}

func (m *responsesBackend) requestToolCall(arguments string) {
	m.sendStep(testutil.CallTool(testutil.ToolName, arguments))
	m.finishReply()
}

func (m *responsesBackend) expectDecision(allowed bool) {
	m.expectPromptText(map[bool]string{true: "ran with", false: "denied"}[allowed])
	expectSubstrings(m.t, "the model's prompt", string(m.request.Body), fmt.Sprintf(`"encrypted:scripted:rs_%d_0"`, m.requestCount-1))
	m.streamText("Noted")
}

func (m *responsesBackend) finishReply() {
	close(m.steps)
	m.steps = nil
}

func (m *responsesBackend) expectCancel() {
	if m.steps != nil { // A finished reply has no stream to close.
		m.request.WaitForDisconnect()
	}
}

func (m *responsesBackend) failReply(message string) {
	m.steps <- testutil.FailWithStatus(http.StatusPaymentRequired, message)
}

func (m *responsesBackend) streamText(text string) { m.sendStep(testutil.StreamText(text)) }
func (m *responsesBackend) listToolRuns() []string { return m.tool.Runs() }

// acpBackend is an agentBackend that mocks an ACP agent that does not accept user input in the middle of a turn.
type acpBackend struct {
	listener *fakeAgentListener
	*fakeAgentProcess
	pendingArguments string
	toolRuns         []string
}

func newACPBackend(t *testing.T) (string, agentBackend) {
	m := &acpBackend{listener: newFakeAgentListener(t)}
	return m.listener.formatAgentConfig(""), m
}

func (m *acpBackend) expectPromptText(text string) {
	if m.fakeAgentProcess == nil {
		m.fakeAgentProcess = m.listener.acceptProcess(defaultInitializeResult)
		m.sendResult(m.expectRPCMessage("session/new"), `{"sessionId":"s1"}`)
	}
	m.expectPrompt(text)
}

func (m *acpBackend) streamText(text string)   { m.sendAgentText(text) }
func (m *acpBackend) finishReply()             { m.endTurn() }
func (m *acpBackend) failReply(message string) { m.sendError(m.prompt, -32603, message) }
func (m *acpBackend) listToolRuns() []string   { return m.toolRuns }

func (m *acpBackend) requestToolCall(arguments string) {
	m.pendingArguments = arguments
	m.sendSessionUpdate("tool_call", `"toolCallId":"c","kind":"execute","title":"Count","rawInput":`+arguments)
	m.requestPermission(`{"toolCallId":"c"}`)
}

func (m *acpBackend) expectDecision(allowed bool) {
	if allowed {
		m.expectRPCMessage("", `"yes"`)
		m.toolRuns = append(m.toolRuns, m.pendingArguments)
		m.completeToolCall("c", "counted")
	} else {
		m.expectRPCMessage("", `"no"`)
		m.sendSessionUpdate("tool_call_update", `"toolCallId":"c","status":"failed"`)
	}
	m.pendingArguments = ""
}

// expectCancel waits for the session/cancel notification. If a permission request is pending, the response to that request may
// arrive before or after the notification.
func (m *acpBackend) expectCancel() {
	var first, second rpcMessage
	if m.readJSONMessage(&first); m.pendingArguments != "" {
		m.readJSONMessage(&second)
		expectSubstrings(m.t, "the permission response", string(first.Result)+string(second.Result), `"outcome":"cancelled"`)
	}
	expectSubstrings(m.t, "the message to the agent", first.Method+second.Method, "session/cancel")
	m.sendResult(m.prompt, `{"stopReason":"cancelled"}`)
}
