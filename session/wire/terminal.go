package wire

import (
	"encoding/json"
	"time"
)

// TerminalLease is how long a terminal agent's request stays pending after its creation or its latest renewal, which is
// POST /v1/sessions/{id}/approvals/{call_id}/renew. The server then withdraws the request.
const TerminalLease = 20 * time.Second

// TerminalSession identifies a session of a coding agent that a user runs in a terminal. It is the body of
// POST /v1/terminal/withdrawals, which withdraws the session's pending requests.
type TerminalSession struct {
	// Program names the agent, such as "claude". Key is the agent's own id for the session.
	Program string `json:"program"`
	Key     string `json:"key"`
}

// TerminalAsk is the body of POST /v1/terminal/approvals, which returns an [Approval]. Unlike an [Ask], it can be decided by a rule.
type TerminalAsk struct {
	TerminalSession
	// Machine and Directory are stored from a session's first request. WorkingDirectory is where this call runs.
	Machine          string `json:"machine"`
	Directory        string `json:"directory"`
	WorkingDirectory string `json:"working_directory,omitempty"`
	// Server is [session.CodingServer] if Tool is a tool kind such as "execute". It is empty if Tool is the tool's own name.
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	// Editable means that the agent accepts edited arguments.
	Editable bool `json:"editable,omitempty"`
	// PathTargets are the files that the call can access, as absolute paths whose symbolic links were resolved on Machine. If it is
	// empty, no directory rule covers the call.
	PathTargets []string `json:"path_targets,omitempty"`
}

// TerminalResult is the body of POST /v1/terminal/results. It reports that a call has ended, whether or not it had a request.
type TerminalResult struct {
	TerminalSession
	// Fingerprint identifies the call without revealing its arguments. docs/hooks.md defines it.
	Fingerprint string `json:"fingerprint"`
	DurationMS  int64  `json:"duration_ms,omitempty"`
	IsError     bool   `json:"is_error,omitempty"`
	ExitStatus  *int   `json:"exit_status,omitempty"`
}
