package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// Claude Code and Codex share the payload, the reply and the settings format of their command hooks.

type commandHookPayload struct {
	EventName      string          `json:"hook_event_name"`
	SessionID      string          `json:"session_id"`
	Cwd            string          `json:"cwd"`
	ToolName       string          `json:"tool_name"`
	ToolInput      json.RawMessage `json:"tool_input"`
	TranscriptPath string          `json:"transcript_path"`
	// The remaining fields are Claude Code's.
	SubagentID      string            `json:"agent_id"`
	DurationMS      float64           `json:"duration_ms"`
	Error           string            `json:"error"`
	BackgroundTasks []json.RawMessage `json:"background_tasks"`
}

var eventKindByName = map[string]eventKind{
	"PermissionRequest": permissionRequested,
	"PostToolUse":       callEnded, "PostToolUseFailure": callEnded,
	"Stop": turnEnded, "Interrupt": turnEnded, "SessionEnd": turnEnded,
}

// parseCommandHookPayload returns the fields that both agents share. kindByName maps the agent's tool names to tool kinds.
func parseCommandHookPayload(data []byte, kindByName map[string]string) (payload commandHookPayload, e *event, err error) {
	if err := json.Unmarshal(data, &payload); err != nil {
		return payload, nil, err
	} else if payload.EventName == "" {
		return payload, nil, errors.New("hook_event_name is missing")
	}
	e = &event{kind: eventKindByName[payload.EventName]}
	e.ask.Key, e.ask.Directory, e.ask.WorkingDirectory, e.ask.Arguments = payload.SessionID, payload.Cwd, payload.Cwd, payload.ToolInput
	e.setTool(payload.ToolName, kindByName)
	return payload, e, nil
}

// formatCommandHookReply encodes the decision in a. updatedInput, if not nil, replaces the arguments of an allowed call.
func formatCommandHookReply(a *wire.Approval, updatedInput json.RawMessage) ([]byte, error) {
	var reply struct {
		Output struct {
			EventName string `json:"hookEventName"`
			Decision  struct {
				Behavior     session.Decision `json:"behavior"`
				UpdatedInput json.RawMessage  `json:"updatedInput,omitempty"`
				Message      string           `json:"message,omitempty"`
			} `json:"decision"`
		} `json:"hookSpecificOutput"`
	}
	reply.Output.EventName = "PermissionRequest"
	if decision := &reply.Output.Decision; a.State == session.Allowed {
		decision.Behavior, decision.UpdatedInput = session.Allow, updatedInput
	} else if a.Rule != "" {
		decision.Behavior, decision.Message = session.Deny, a.DenyMessage
	} else {
		decision.Behavior, decision.Message = session.Deny, "The user denied this call. Reason: "+cmp.Or(a.DenyMessage, "none given.")
	}
	return json.Marshal(reply)
}

// commandHandler is an entry of a settings file's "hooks" list.
type commandHandler struct {
	Type           string `json:"type"`
	Command        string `json:"command"`
	TimeoutSeconds int    `json:"timeout,omitzero"`
	Async          bool   `json:"async,omitzero"`
	StatusMessage  string `json:"statusMessage,omitempty"`
}

// handlerTimeoutSeconds exceeds MaxWait, so that the hook withdraws its request before the agent kills it.
const handlerTimeoutSeconds = int(MaxWait/time.Second) + 60
