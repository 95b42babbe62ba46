package wire

import "example.com/wheelhouse/session"

// Limits that the server enforces, which a client can check before sending a request.
const (
	MaxInputBytes       = 256 << 10
	MaxDisplayNameRunes = 200
	MaxPageSize         = 1000
)

// List is an unpaginated list response.
type List[T any] struct {
	Items []T `json:"items"`
}

// Agent is an item of GET /v1/agents.
type Agent struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Machine is the name of the [Machine] that offers the agent. It is empty for an agent that runs on the server.
	// MachineOffline means that the machine's runner is not connected.
	Machine        string `json:"machine,omitempty"`
	MachineOffline bool   `json:"machine_offline,omitempty"`
	// Description is the model's name or, for the demo agent, a note that its replies are scripted.
	Description string `json:"description"`
	// Model is the configured model's id. It is empty for a coding agent. HasChoices means that the agent accepts [Settings].
	Model      string `json:"model,omitempty"`
	HasChoices bool   `json:"has_choices,omitempty"`
	// Compacts means that the agent accepts [Compact] input. ContextWindow is the context size of Model in tokens, if
	// known.
	Compacts bool `json:"compacts,omitempty"`
	// Images, PDFs and Files (text) report which attachment types the agent accepts, and Forks whether its sessions can be forked.
	Images bool `json:"images,omitempty"`
	PDFs   bool `json:"pdfs,omitempty"`
	Files  bool `json:"files,omitempty"`
	Forks  bool `json:"forks,omitempty"`
	// QueuesInput means that input sent during a run is queued until the turn ends, unless [session.Offer.Steers] is
	// set.
	QueuesInput bool `json:"queues_input,omitempty"`
	// Scripted marks the demo agent, which uses no real model.
	Scripted bool `json:"scripted,omitempty"`
	// ReadOnly means that the user may not send messages to this agent.
	ReadOnly      bool `json:"read_only,omitempty"`
	ContextWindow int  `json:"context_window,omitempty"`
	// UnsandboxedServers names the agent's MCP servers that are configured with sandbox = false. For a coding agent with that
	// setting it holds "agent".
	UnsandboxedServers []string `json:"unsandboxed_servers,omitempty"`
	// Roots are the directories under which a coding agent's working directory may be chosen. Roots is empty for other kinds of
	// agent.
	Roots []string `json:"roots,omitempty"`
}

// NewSession is the body of POST /v1/sessions, which returns a [session.Info].
//
// GET /v1/sessions (`cursor`, `limit`, and `waiting=true` for only those with pending approvals, or `archived=true`)
// returns a [session.InfoPage], and GET /v1/inbox a [session.InboxSnapshot].
type NewSession struct {
	AgentID string `json:"agent_id"`
	// Folder is a coding agent's working directory. It must be within [Agent.Roots], and defaults to the first root.
	Folder string `json:"folder,omitempty"`
	// Continue is the ID of an [AgentSession] in Folder. The new session imports the history of that conversation. If a session
	// already continues the conversation, the existing session is returned instead.
	Continue string `json:"continue,omitempty"`
	// Worktree creates a git worktree on a new branch, from the last commit of the checkout that contains Folder. The session works
	// in the worktree's copy of Folder. See [session.Info.Worktree].
	Worktree bool `json:"worktree,omitempty"`
	// WorktreeIfBusy sets Worktree if [Checkout.PrefersWorktree] is true when the server receives the request.
	WorktreeIfBusy bool `json:"worktree_if_busy,omitempty"`
	// Settings apply to the session from its first message.
	Settings
	// Text, if set, is sent as the first input, in the transaction that creates the session.
	Text string `json:"text,omitempty"`
	// Attachments are the ids of [Upload]s that go with Text.
	Attachments []string `json:"attachments,omitempty"`
}

// Rename is the body of PATCH /v1/sessions/{id}, which returns a [session.Info].
type Rename struct {
	DisplayName string `json:"display_name"`
}

// EventPage is the response of GET /v1/sessions/{id}/events.
type EventPage struct {
	Items      []*session.Event `json:"items"`
	NextCursor *int64           `json:"next_cursor"`
}

// TranscriptPage is the response of GET /v1/sessions/{id}/transcript. It is derived from the segment that GET
// /v1/sessions/{id}/snapshot returns for the same `before_sequence` or `at_seq`. The snapshot route also accepts
// `after_seq` with `after_id`, to resume.
type TranscriptPage struct {
	Messages           []*session.Entry `json:"messages"`
	Approvals          []*session.Event `json:"approvals"`
	IsRunning          bool             `json:"is_running"`
	NextBeforeSequence *int64           `json:"next_before_sequence"`
}

// InputType selects the action of an [Input].
type InputType string

// The input types.
const (
	// Say starts a run with Text, or sends Text to the run in progress.
	Say InputType = "input"
	// Withdraw removes the queued input identified by InputID.
	Withdraw InputType = "withdraw"
	// Retry starts a new run with no new message, after the failed run with this RunID.
	Retry InputType = "retry"
	// Compact starts a run that summarises the history for the model.
	Compact InputType = "compact"
)

// Input is the body of POST /v1/sessions/{id}/events, which returns a [Receipt].
type Input struct {
	Type InputType `json:"type"`
	Text string    `json:"text,omitempty"`
	// Attachments are the ids of [Upload]s that go with Text.
	Attachments []string `json:"attachments,omitempty"`
	InputID     string   `json:"input_id,omitempty"`
	RunID       string   `json:"run_id,omitempty"`
}

// Cancel is the body of POST /v1/sessions/{id}/cancel, which returns a [Receipt].
type Cancel struct {
	RunID string `json:"run_id,omitempty"`
}

// Outcome is the effect of an [Input] or [Cancel] request.
type Outcome string

// Values of [Outcome].
const (
	NewRun     Outcome = "new_run"
	Steered    Outcome = "steered"
	Withdrawn  Outcome = "withdrawn"
	Cancelling Outcome = "cancelling"
	// NotRunning is the outcome of a cancel request whose run has already ended or does not exist.
	NotRunning Outcome = "not_running"
)

// Receipt is the response to an [Input] or [Cancel] request.
type Receipt struct {
	RunID   string  `json:"run_id,omitempty"`
	Outcome Outcome `json:"outcome"`
	InputID string  `json:"input_id,omitempty"`
	// Seq is the sequence number of the log's last event after the request was applied.
	Seq int64 `json:"seq"`
}
