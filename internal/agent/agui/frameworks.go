package agui

import (
	"encoding/json"
	"slices"

	"example.com/wheelhouse/internal/agent/llm/provider"
)

// This file holds what agent frameworks send beyond the specification.

const (
	// adkConfirmationTool is the tool that Google ADK calls to ask for approval of another call.
	adkConfirmationTool = "adk_request_confirmation"
	// langGraphInterruptEvent is the name of the CUSTOM event that LangGraph sends for each interrupt.
	langGraphInterruptEvent = "on_interrupt"

	// missingOutcomeNotice explains a pause that LangGraph or Google ADK reports as a successful run, which is the default of both.
	missingOutcomeNotice = "The agent is waiting for input, but sent no AG-UI interrupt, so it cannot be answered here. " +
		"Enable emit_interrupt_outcome (emitInterruptOutcome in TypeScript) in the agent's AG-UI adapter."
)

type mastraMetadata struct {
	ToolName       string          `json:"toolName"`
	Args           json.RawMessage `json:"args"`
	SuspendPayload json.RawMessage `json:"suspendPayload"`
}

type adkMetadata struct {
	OriginalCall struct {
		ID   string          `json:"id"`
		Name string          `json:"name"`
		Args json.RawMessage `json:"args"`
	} `json:"originalFunctionCall"`
}

type langGraphMetadata struct {
	// Raw is the value that the graph passed to interrupt().
	Raw json.RawMessage `json:"raw"`
}

// identifyPausedCall returns the tool call that i pauses. name is empty if that call is unknown.
func identifyPausedCall(i interrupt, t *thread) (key, name string, arguments json.RawMessage) {
	// A rule or a grant for adkConfirmationTool would decide the calls to every tool.
	if original := provider.DecodeState[adkMetadata](i.Metadata["adk"]).OriginalCall; original.Name != "" {
		return original.ID, original.Name, original.Args
	}
	if stored, _ := t.findToolCall(i.ToolCallID); stored != nil && stored.Function.Name != adkConfirmationTool {
		name, arguments = stored.Function.Name, json.RawMessage(stored.Function.Arguments)
	}
	// Mastra's stream may not include the paused call.
	if paused := provider.DecodeState[mastraMetadata](i.Metadata["mastra"]); paused.ToolName != "" && (paused.ToolName != name || paused.Args != nil) {
		name, arguments = paused.ToolName, paused.Args
	}
	return i.ToolCallID, name, arguments
}

// isADKConfirmationOpen reports whether an open call asks for approval of the call key. Google ADK can send a placeholder result for
// such a call, which has not run.
func (t *transcript) isADKConfirmationOpen(key string) bool {
	return slices.ContainsFunc(t.openCalls, func(call *loggedCall) bool {
		return call.name == adkConfirmationTool && provider.DecodeState[adkMetadata](call.arguments).OriginalCall.ID == key
	})
}

// extractInterruptDetails returns the value with which the agent's code raised i, without what the fields of i repeat, or nil.
func extractInterruptDetails(i interrupt) json.RawMessage {
	value := provider.DecodeState[langGraphMetadata](i.Metadata["langgraph"]).Raw
	if value == nil {
		value = provider.DecodeState[mastraMetadata](i.Metadata["mastra"]).SuspendPayload
	}
	var fields jsonObject
	if json.Unmarshal(value, &fields) != nil {
		if i.Message != "" && provider.DecodeState[string](value) == i.Message {
			return nil
		}
		return value
	}
	for _, key := range []string{"message", "toolCallId", "tool_call_id", "responseSchema", "response_schema", "expiresAt", "expires_at"} {
		delete(fields, key)
	}
	if len(fields) == 0 {
		return nil
	}
	return encodeJSON(fields)
}
