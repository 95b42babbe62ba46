package wire

import (
	"encoding/json"
	"time"

	"example.com/wheelhouse/session"
)

// Approval is an approval request with its decision and outcome. It is the response of GET and POST
// /v1/sessions/{id}/approvals/{call_id} (GET accepts `wait`), and an item of GET /v1/approvals and GET /v1/history.
type Approval struct {
	SessionID   string    `json:"session_id"`
	SessionName string    `json:"session_name"`
	AgentID     string    `json:"agent_id"`
	Machine     string    `json:"machine,omitempty"`
	Folder      string    `json:"folder,omitempty"`
	CallID      string    `json:"call_id"`
	Seq         int64     `json:"seq"`
	CreatedAt   time.Time `json:"created_at"`
	// Request.Arguments holds the final arguments. If the approver edited them, OriginalArguments holds the unedited arguments.
	session.Request
	OriginalArguments json.RawMessage `json:"original_arguments,omitempty"`

	State       session.ApprovalState `json:"state"`
	Decision    session.Decision      `json:"decision,omitempty"`
	ResolvedBy  string                `json:"resolved_by,omitempty"`
	ResolvedAt  time.Time             `json:"resolved_at,omitzero"`
	DenyMessage string                `json:"deny_message,omitempty"`
	Rule        string                `json:"rule,omitempty"`
	Outcome     CallOutcome           `json:"outcome"`
	// ExitStatus is the exit status of a failed shell command, if the agent reported one.
	ExitStatus *int `json:"exit_status,omitempty"`
	// CardsOnly means that the user can see this request but cannot open its session.
	CardsOnly bool `json:"cards_only,omitempty"`
	// Imported marks a record that was imported from a file, which this server cannot verify.
	Imported bool `json:"imported,omitempty"`
}

// CallOutcome is the execution status of a tool call after its approval decision.
type CallOutcome string

// The outcomes of a call.
const (
	NotRun     CallOutcome = "not_run"
	Dispatched CallOutcome = "dispatched" // the tool may have run, but has no result yet
	Succeeded  CallOutcome = "succeeded"
	Failed     CallOutcome = "failed"
	// WaitingOutcome means that the call is allowed, but waits for the call in [session.Request.AfterCallID] to finish.
	WaitingOutcome CallOutcome = "waiting"
	// UnknownOutcome means that the server cannot observe whether the call ran. It applies to questions, to allowed requests
	// that were imported, and to allowed requests that an external program has not claimed.
	UnknownOutcome CallOutcome = "unknown"
)

// HistoryPage is the response of GET /v1/history, newest first. The route accepts `agent`, `tool`, `state`, `q`,
// `cursor` and `limit`; with `format=csv` or `format=jsonl` it returns every match as a download.
type HistoryPage struct {
	Items      []*Approval `json:"items"`
	NextCursor *string     `json:"next_cursor"`
}

// Resolve is the body of POST /v1/sessions/{id}/approvals/{call_id}.
type Resolve struct {
	Decision    session.Decision `json:"decision"`
	DenyMessage string           `json:"deny_message,omitempty"`
	ArgsHash    string           `json:"args_hash,omitempty"`
	// Arguments replace the request's arguments, or hold the answer if the request is a question.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Always, if set, creates an "always allow" rule together with the decision. The rule must match this request.
	Always *Grant `json:"always,omitempty"`
}

// Reach selects whether an approval rule applies to one session or to all sessions of an agent.
type Reach string

// Values of [Reach].
const (
	ThisSession Reach = "session"
	ThisAgent   Reach = "agent"
)

// Grant describes an "always allow" rule: which tool calls it matches, and in which sessions.
type Grant struct {
	session.Scope
	Reach Reach `json:"reach"`
}

// Effect is the action that an approval rule applies to matching tool calls.
type Effect string

// Values of [Effect], highest precedence first.
const (
	Denies     Effect = "deny"
	AlwaysAsks Effect = "always_ask"
	Allows     Effect = "allow"
)

// Rule is an item of GET /v1/rules. DELETE /v1/rules/{id} revokes one.
type Rule struct {
	// ID is empty for a rule from the config file, which the API cannot revoke.
	ID      string `json:"id,omitempty"`
	Effect  Effect `json:"effect"`
	AgentID string `json:"agent_id"`
	// SessionID is set if the rule applies only to that session.
	SessionID   string `json:"session_id,omitempty"`
	SessionName string `json:"session_name,omitempty"`
	// Tool is the "server.tool" name to match. It is an exact name in an "always allow" rule, and a pattern in a rule from the
	// config file.
	Tool      string        `json:"tool"`
	Scope     session.Scope `json:"scope"`
	CreatedBy string        `json:"created_by,omitempty"`
	CreatedAt time.Time     `json:"created_at,omitzero"`
}

// Ask is the body of POST /v1/approvals, with which an external program requests a user's approval. The route returns
// an [Approval]. Under /v1/sessions/{id}/approvals/{call_id} the program can then DELETE the request, POST …/claim
// once it is allowed, and POST …/result.
type Ask struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Title     string          `json:"title,omitempty"`
	// Timeout is a duration such as "10m", after which the request is denied.
	Timeout string          `json:"timeout,omitempty"`
	Schema  json.RawMessage `json:"schema,omitempty"`
	// Key groups approval requests: requests from the same caller with the same Key are stored in one session.
	Key string `json:"key,omitempty"`
}

// Report is the body of POST /v1/sessions/{id}/approvals/{call_id}/result.
type Report struct {
	Text    string `json:"text"`
	IsError bool   `json:"is_error,omitempty"`
}
