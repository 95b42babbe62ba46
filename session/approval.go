package session

import (
	"encoding/json"
	"time"
)

// Request is an approval request. It holds everything that the approval card displays, so the log also records what
// the user saw.
type Request struct {
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// ArgsHash is a hash of the server, tool and arguments. A decision that carries a different hash is rejected.
	ArgsHash  string    `json:"args_hash,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`

	// Title is the requester's summary of the call, or the text of a question.
	Title string `json:"title,omitempty"`
	// Action is the normalized form of Arguments. A tool_updated event has it too.
	Action *Action `json:"action,omitempty"`
	// Preamble is the end of the assistant text that preceded the approval request.
	Preamble string `json:"preamble,omitempty"`
	// Hints are the tool's self-declared properties, such as "read-only". They are displayed, but never trusted.
	Hints []string `json:"hints,omitempty"`
	// Schema is the JSON Schema that edited arguments must satisfy. If it is nil, the arguments cannot be edited.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Question marks a request for form input. The user answers with an allow decision whose arguments satisfy Schema.
	Question bool `json:"question,omitempty"`
	// Grants are the scopes that the user can choose from to create an "always allow" rule for this request. The first is
	// the default.
	Grants []Scope `json:"grants,omitempty"`
	// Unsandboxed means that the call would run in a process that is configured with sandbox = false.
	Unsandboxed bool `json:"unsandboxed,omitempty"`
	// AfterCallID identifies the previous tool call to the same server in the same assistant message. This call runs only after
	// the previous call has finished.
	AfterCallID string `json:"after_call_id,omitempty"`
	// FileVersions, for an edit, identifies the content on which it is based. See [ApprovalStale].
	FileVersions []FileVersion `json:"file_versions,omitempty"`
	// Duration is how long an allow decision lasts. It is empty if the decision covers only this call. No rule allows a request
	// that has a Duration.
	Duration Duration `json:"duration,omitempty"`
	// Terminal means that the agent runs in a user's terminal, whose own prompt can decide the call instead. The call may therefore
	// run although this request is voided.
	Terminal bool `json:"terminal,omitempty"`
	// PathTargets, if Terminal is set, are the files that the call can access, with symbolic links resolved on the agent's machine.
	PathTargets []string `json:"path_targets,omitempty"`
}

// Duration is how long an allow decision lasts, if it covers more than one call.
type Duration string

// TurnDuration means that the request is for permissions that a coding agent keeps until its turn ends. Its later calls use them
// without an approval request.
const TurnDuration Duration = "turn"

// ToolName returns the name that approval rules match: "server.tool", or only the tool if r has no server.
func (r Request) ToolName() string {
	if r.Server == "" {
		return r.Tool
	}
	return r.Server + "." + r.Tool
}

// ScopeKind selects which calls of a tool an approval rule matches.
type ScopeKind string

// The kinds of scope, narrowest first.
const (
	ExactScope  ScopeKind = "exact"  // calls with the same arguments, apart from a command's description and timeout
	PrefixScope ScopeKind = "prefix" // a single shell command that starts with the words in Scope.Value
	FolderScope ScopeKind = "folder" // calls whose paths are all inside the directory Scope.Value
	ToolScope   ScopeKind = "tool"   // every call of the tool
)

// Scope selects which calls of one tool an approval rule matches.
type Scope struct {
	Kind  ScopeKind `json:"kind"`
	Value string    `json:"value,omitempty"`
}

// Decision is the response to an approval request: allow or deny.
type Decision string

// Values of [Decision].
const (
	Allow Decision = "allow"
	Deny  Decision = "deny"
)

// ResolvedByTimeout is the [Event.ResolvedBy] of the denial that is logged when a request expires.
const ResolvedByTimeout = "timeout"

// ApprovalState is the state of an approval request. It is empty for a tool call that has no request.
type ApprovalState string

// MarshalJSON encodes the empty state as null.
func (s ApprovalState) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(s))
}

// Values of [ApprovalState].
const (
	Pending ApprovalState = "pending"
	Allowed ApprovalState = "allowed"
	Denied  ApprovalState = "denied"
	// Voided means that the request was withdrawn, or that its run was cancelled or ended before a decision.
	Voided ApprovalState = "voided"
)

// ToolCall is a tool call joined with its approval, progress and result events.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments are the originally requested arguments, before any edit. See [ToolCall.FinalArguments].
	Arguments json.RawMessage `json:"arguments"`
	Approval  ApprovalState   `json:"approval"`
	// Dispatched means that execution of the call was started, so the tool may have run.
	Dispatched bool `json:"dispatched,omitempty"`
	// MayBeRunning is set from [CallStarted] until [CallPaused] or the result. The agent may still request approval for the call.
	MayBeRunning bool `json:"may_be_running,omitempty"`
	// Own marks a call that a coding agent executes itself, and Title is the agent's summary of the call. If Own and Dispatched
	// are set and Approval is empty, the agent ran the call without requesting approval. The approval request of such a call has
	// a Schema only if the agent accepts edited arguments.
	Own   bool   `json:"own,omitempty"`
	Title string `json:"title,omitempty"`
	// Action is the call's latest logged Action, or nil. See package session/toolcall.
	Action *Action `json:"action,omitempty"`
	// Parent is set if a subagent made the call.
	Parent *ParentCall `json:"parent,omitempty"`
	// StaleFiles lists the files that changed after this edit was requested. If it is not empty, the call is never dispatched.
	StaleFiles []string `json:"stale_files,omitempty"`
	// Progress is the latest tool_updated event that has output. It is cleared when Result is set.
	Progress *Event `json:"progress,omitempty"`

	Request    *Event `json:"request,omitempty"`
	Resolution *Event `json:"resolution,omitempty"`
	Result     *Event `json:"result"`
}

// MayHaveRun reports whether the call was dispatched, or is executed by a coding agent (Own) that has not requested
// approval for it.
func (c ToolCall) MayHaveRun() bool { return c.Dispatched || c.Own && c.Request == nil }

// IsCancellable reports whether the server is executing the call, so that a second cancel request for its run would cancel it.
func (c ToolCall) IsCancellable() bool { return c.Dispatched && !c.Own && c.Result == nil }

// IsQueued reports whether the call is allowed but is still waiting for the call in Request.AfterCallID to finish.
func (c ToolCall) IsQueued() bool {
	return c.Approval == Allowed && c.Request.AfterCallID != "" && !c.Dispatched && c.Result == nil
}

// Edited reports whether the decision replaced the arguments.
func (c ToolCall) Edited() bool { return c.Resolution != nil && c.Resolution.Arguments != nil }

// FinalArguments returns the arguments that the tool receives: the edited arguments if the approver changed them, and otherwise
// the original arguments.
func (c ToolCall) FinalArguments() json.RawMessage {
	switch {
	case c.Edited():
		return c.Resolution.Arguments
	case c.Request != nil:
		return c.Request.Arguments
	}
	return c.Arguments
}
