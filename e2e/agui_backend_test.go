package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"example.com/wheelhouse/internal/testutil"
)

// aguiBackend is an agentBackend that mocks an AG-UI agent, whose tool needs approval through an interrupt.
type aguiBackend struct {
	*modelBackend
	url, pendingArguments string
	toolRuns              []string
	input                 aguiInput
}

// aguiInput is the body of a request to an AG-UI agent.
type aguiInput struct {
	ThreadID, RunID                  string
	State, Messages, Resume, Context json.RawMessage
}

func newAGUIBackend(t *testing.T) (string, agentBackend) {
	m := startAGUIBackend(t)
	return m.formatConfig(""), m
}

func startAGUIBackend(t *testing.T) *aguiBackend {
	m := &aguiBackend{modelBackend: &modelBackend{t: t}}
	m.url = m.startServer()
	return m
}

func (m *aguiBackend) formatConfig(settings string) string {
	return fmt.Sprintf("[agents.%s]\nkind = \"agui\"\nurl = %q\n%s\n", testutil.AgentID, m.url, settings)
}

func (m *aguiBackend) expectPromptText(text string) {
	m.t.Helper()
	m.modelBackend.expectPromptText(text)
	m.input = aguiInput{}
	if err := json.Unmarshal(m.current.body, &m.input); err != nil {
		m.t.Fatal(err)
	}
	m.format.begin = []string{fmt.Sprintf(`{"type":"RUN_STARTED","threadId":%q,"runId":%q}`, m.input.ThreadID, m.input.RunID)}
}

// expectResume waits for the next request, whose resume field must equal expected, or be absent if expected is empty.
func (m *aguiBackend) expectResume(expected string) {
	m.t.Helper()
	if m.expectPromptText(`"protocolVersion":"1.0"`); string(m.input.Resume) != expected {
		m.t.Fatalf("resume = %s, expected %s", m.input.Resume, expected)
	}
}

func (m *aguiBackend) streamText(text string) {
	m.sendEvents(fmt.Sprintf(`{"type":"TEXT_MESSAGE_CHUNK","messageId":%q,"delta":%q}`, m.input.RunID, text))
}

func (m *aguiBackend) sendToolCall(id, arguments string) {
	m.sendEvents(fmt.Sprintf(`{"type":"TOOL_CALL_CHUNK","toolCallId":%q,"toolCallName":"count","delta":%q}`, id, arguments))
}

func (m *aguiBackend) sendToolResult(id string) {
	m.sendEvents(fmt.Sprintf(`{"type":"TOOL_CALL_RESULT","messageId":"result-%s","toolCallId":%[1]q,"content":"counted"}`, id))
}

func (m *aguiBackend) finishRun(outcome string) {
	m.sendEvents(fmt.Sprintf(`{"type":"RUN_FINISHED","threadId":%q,"runId":%q,"outcome":%s}`, m.input.ThreadID, m.input.RunID, outcome))
	close(m.current.done)
}

func (m *aguiBackend) finishWithInterrupts(interrupts string) {
	m.finishRun(`{"type":"interrupt","interrupts":[` + interrupts + `]}`)
}

func (m *aguiBackend) requestToolCall(arguments string) {
	m.callCount++
	m.pendingArguments = arguments
	m.sendToolCall(fmt.Sprint("c", m.callCount), arguments)
	m.finishWithInterrupts(fmt.Sprintf(`{"id":"i%d","reason":"tool_call","toolCallId":"c%[1]d"}`, m.callCount))
}

func (m *aguiBackend) expectDecision(allowed bool) {
	m.t.Helper()
	m.expectResume(fmt.Sprintf(`[{"interruptId":"i%d","status":"resolved","payload":{"approved":%t}}]`, m.callCount, allowed))
	if allowed {
		m.toolRuns = append(m.toolRuns, m.pendingArguments)
		m.sendToolResult(fmt.Sprint("c", m.callCount))
	}
}

func (m *aguiBackend) failReply(message string) {
	m.sendEvents(fmt.Sprintf(`{"type":"RUN_ERROR","message":%q}`, message))
	close(m.current.done)
}

func (m *aguiBackend) finishReply()           { m.finishRun(`{"type":"success"}`) }
func (m *aguiBackend) listToolRuns() []string { return m.toolRuns }
