package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"
)

// Type is the type of an event. Consumers must skip unknown types.
type Type string

// The event types. docs/protocol.md lists the fields of each.
const (
	SessionCreated     Type = "session_created"
	SessionForked      Type = "session_forked"
	DisplayNameChanged Type = "session_display_name_changed"
	MessageUser        Type = "message_user"
	MessageAssistant   Type = "message_assistant"
	InputQueued        Type = "input_queued"
	InputWithdrawn     Type = "input_withdrawn"
	RunQueued          Type = "run_queued"
	RunStarted         Type = "run_started"
	RunCancelRequested Type = "run_cancel_requested"
	RunCompleted       Type = "run_completed"
	RunCancelled       Type = "run_cancelled"
	RunFailed          Type = "run_failed"
	ApprovalRequested  Type = "approval_requested"
	ApprovalResolved   Type = "approval_resolved"
	ApprovalWithdrawn  Type = "approval_withdrawn"
	ToolDispatched     Type = "tool_dispatched"
	ToolResult         Type = "tool_result"
	Notice             Type = "notice"
	HistorySummarized  Type = "history_summarized"

	// ApprovalStale records that [Event.StaleFiles] changed after the edit CallID was requested. The edit is never dispatched.
	ApprovalStale Type = "approval_stale"
	// ToolUpdated updates a tool call that a coding agent executes itself. It has CallID and the changed fields:
	// Title, Tool (the tool kind), Arguments, Action, or Content (the tail of the output so far). For an MCP tool, Content is its progress.
	ToolUpdated Type = "tool_updated"
	// PlanUpdated carries the agent's complete Plan, which replaces the previous plan.
	PlanUpdated Type = "plan_updated"
	// AgentChanged is the event for a state change that a coding agent reports. [Event.Agent] holds the changed fields, and
	// [Info.Agent] accumulates them.
	AgentChanged Type = "agent_changed"
	// SettingsChosen is the event for a user's selection of a mode, model, effort or options. [Event.Agent] holds the selection,
	// [Event.AgentID] the agent that it was made for, and [Event.ResolvedBy] names the user.
	SettingsChosen Type = "settings_chosen"
	// AgentDataSaved holds in [Event.Content] what a remote agent must be sent again in later runs. Only the agent's adapter reads it.
	AgentDataSaved Type = "agent_data_saved"
)

// EndsRun reports whether t is run_completed, run_cancelled or run_failed.
func (t Type) EndsRun() bool { return t == RunCompleted || t == RunCancelled || t == RunFailed }

// Code is the machine-readable classification of an event. Programs should check Code instead of the event's text.
type Code string

// Values of [Code].
const (
	// HistoryImported marks the notice event that follows the past messages imported from a coding agent's conversation.
	HistoryImported Code = "history_imported"
	// PromptRefused marks a run_failed whose prompt the agent refused and discarded.
	PromptRefused Code = "prompt_refused"
	// AgentInitiated marks a run_queued for output that a coding agent produced without a prompt.
	AgentInitiated Code = "agent_initiated"
	// AgentTitle marks a session_display_name_changed whose name a coding agent chose.
	AgentTitle Code = "agent_title"
	// CallCancelled marks the tool_result of a running call that a user cancelled with a second cancel request.
	CallCancelled Code = "call_cancelled"
	// CallStarted marks the tool_updated after which an agent may be running its own call, although it may still request approval.
	CallStarted Code = "call_started"
	// CallPaused marks the tool_updated that ends the state which CallStarted began.
	CallPaused Code = "call_paused"
	// StaleEdit marks the tool_result of an allowed edit that was not dispatched, because its file changed or stayed locked.
	StaleEdit Code = "stale_edit"
	// SandboxBlocked marks the notice that follows a sandboxed call whose output reports a file access error.
	SandboxBlocked Code = "sandbox_blocked"
	// StopPending marks the notice that a cancel request cannot reach the agent until its machine reconnects.
	StopPending Code = "stop_pending"
)

// Event is one entry of the log. Its Type determines which fields are set.
type Event struct {
	Seq       int64     `json:"seq"`
	ID        string    `json:"id"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	Type      Type      `json:"type"`

	AgentID     string `json:"agent_id,omitempty"`
	DisplayName string `json:"display_name,omitempty"`
	// OriginID and OriginSeq, on session_forked, identify the source session and the message at which it was forked.
	OriginID  string `json:"origin_id,omitempty"`
	OriginSeq int64  `json:"origin_seq,omitempty"`
	// Machine, on session_created, is [Info.Machine].
	Machine string `json:"machine,omitempty"`
	// Folder, on session_created, is the coding agent's working directory.
	Folder string      `json:"folder,omitempty"`
	Agent  *AgentState `json:"agent,omitempty"`
	Plan   []PlanStep  `json:"plan,omitempty"`

	Message     *Message `json:"message,omitempty"`
	Interrupted bool     `json:"interrupted,omitempty"`
	Usage       *Usage   `json:"usage,omitempty"`
	InputID     string   `json:"input_id,omitempty"`
	// Stranded marks queued input that was withdrawn because its run ended, rather than by its author.
	Stranded bool `json:"stranded,omitempty"`

	RunID string `json:"run_id,omitempty"`
	Error string `json:"error,omitempty"`
	Code  Code   `json:"code,omitempty"`
	// Compact marks a run that was queued to summarise the history.
	Compact bool `json:"compact,omitempty"`

	CallID string `json:"call_id,omitempty"`
	// Request holds the fields of an approval_requested event. On approval_resolved only Arguments is set, and only if
	// the arguments were edited or answer a question.
	Request
	// OmittedBytes marks a summary, which replaces a large request in [Info.Approvals], and is that request's approximate size. Of
	// Request, a summary has only Server, Tool, Question, ExpiresAt, the start of Title, and an ArgsHash that matches no request.
	// GET /v1/sessions/{id}/approvals/{call_id} returns the request.
	OmittedBytes int `json:"omitted_bytes,omitempty"`

	Decision    Decision `json:"decision,omitempty"`
	ResolvedBy  string   `json:"resolved_by,omitempty"`
	DenyMessage string   `json:"deny_message,omitempty"`
	// Rule describes the approval rule that made the decision. It is empty if a user decided.
	Rule string `json:"rule,omitempty"`
	// StaleFiles, on approval_stale, are relative to the session's directory, or absolute if outside it.
	StaleFiles []string `json:"stale_files,omitempty"`
	// FileTransitions, on the tool_result of an edit, lists the files in its request's FileVersions that changed while it ran.
	FileTransitions []FileTransition `json:"file_transitions,omitempty"`

	Content []Block `json:"content,omitempty"`
	IsError bool    `json:"is_error,omitempty"`
	// OutcomeUnknown with IsError marks a synthetic result for a tool that never responded, but may have run. OutcomeUnknown
	// without IsError marks a coding agent's tool call that continues in the background.
	OutcomeUnknown bool `json:"outcome_unknown,omitempty"`
	// ExitStatus is the exit status of a shell command, if the agent reported one. A nonzero status implies IsError.
	ExitStatus *int `json:"exit_status,omitempty"`

	// Text is the message of a notice, or the summary of a history_summarized event.
	Text string `json:"text,omitempty"`
	// ThroughSeq, on history_summarized, is the sequence number of the last event that the summary replaces in the model's
	// context. The transcript keeps all events.
	ThroughSeq int64 `json:"through_seq,omitempty"`

	// Checkpoint and Commit are git commit ids. RestoredSeq is the seq of the event to before which a restore returns the files.
	// See [CheckpointRecorded] and the types that follow it.
	Checkpoint  string         `json:"checkpoint,omitempty"`
	Commit      string         `json:"commit,omitempty"`
	RestoredSeq int64          `json:"restored_seq,omitempty"`
	Changes     *ChangeSummary `json:"changes,omitempty"`
	Merge       *BranchMerge   `json:"merge,omitempty"`

	// raw is the JSON that the event was parsed from. MarshalJSON returns it, which preserves fields unknown to this
	// version.
	raw []byte
}

// Usage holds the tokens and the cost of one model request, or of one turn of a coding agent. Each value is the increment
// that the event adds to its session, never a running total.
type Usage struct {
	// InputTokens counts the whole prompt, CachedTokens included.
	InputTokens  int `json:"input_tokens"`
	CachedTokens int `json:"cached_tokens,omitempty"`
	OutputTokens int `json:"output_tokens"`
	// Cost is nil unless the agent or the provider reported it.
	Cost *Cost `json:"cost,omitempty"`
}

// Cost is an amount of money.
type Cost struct {
	Amount float64 `json:"amount"`
	// Currency is an ISO 4217 code, such as "USD".
	Currency string `json:"currency"`
}

// eventFields is Event without its MarshalJSON and UnmarshalJSON methods.
type eventFields Event

// ParseEvent parses one event and retains data, which the caller must not modify afterwards. A field with an
// unexpected JSON type is left empty, because an unknown event or block type may reuse a known field name.
func ParseEvent(data []byte) (*Event, error) {
	e := &Event{raw: data}
	err := json.Unmarshal(data, (*eventFields)(e))
	if err != nil { // an invalid time aborts decoding, so decode again without expires_at
		rest := json.Unmarshal(data, &struct {
			*eventFields
			ExpiresAt json.RawMessage `json:"expires_at"`
		}{eventFields: (*eventFields)(e)})
		if e.Type != ApprovalRequested {
			err = rest
		}
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return e, nil
	}
	return e, err
}

// UnmarshalJSON reads an event as [ParseEvent] does.
func (e *Event) UnmarshalJSON(data []byte) error {
	parsed, err := ParseEvent(bytes.Clone(data))
	*e = *parsed
	return err
}

// MarshalJSON encodes the event. An event that was parsed from JSON is returned byte for byte.
func (e *Event) MarshalJSON() ([]byte, error) {
	switch {
	case e.raw != nil:
		return e.raw, nil
	case e.Type == ToolResult: // content and is_error are present even when empty
		return json.Marshal(struct {
			*eventFields
			Content []Block `json:"content"`
			IsError bool    `json:"is_error"`
		}{(*eventFields)(e), append([]Block{}, e.Content...), e.IsError})
	}
	return json.Marshal((*eventFields)(e))
}

// WithoutContent returns e without its tool output, for a long-lived [Fold] that is read only for its state.
func (e *Event) WithoutContent() *Event {
	if e.Type != ToolResult && e.Type != ToolUpdated {
		return e
	}
	stripped := *e
	stripped.Content, stripped.raw = nil, nil
	return &stripped
}

// Blocks returns the content blocks of the event's message or tool result.
func (e *Event) Blocks() []Block {
	if e.Message != nil {
		return e.Message.Content
	}
	return e.Content
}
