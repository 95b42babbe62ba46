package session

import "time"

// Info is a session's metadata, as listed in the inbox.
type Info struct {
	ID string `json:"id"`
	// Revision increases with each change to the session. It comes from a server-wide counter, so it is comparable with
	// [InboxSnapshot.Revision].
	Revision int64 `json:"revision"`
	// Deleted marks a tombstone, which no later revision replaces. The only other fields set in a tombstone are ID and Revision.
	Deleted bool `json:"deleted,omitempty"`

	// AgentID is empty for a session that holds an external program's approval requests. Such a session accepts no
	// input, nor does that of a terminal agent: see [IsExternalAgentID].
	AgentID     string    `json:"agent_id"`
	DisplayName string    `json:"display_name"`
	Owner       string    `json:"owner,omitempty"`
	CreatedAt   time.Time `json:"created_at,omitzero"`
	UpdatedAt   time.Time `json:"updated_at,omitzero"`
	IsRunning   bool      `json:"is_running"`
	// Machine is the name of the machine on which the agent or the external program runs. It is empty for the server's own agents.
	Machine string `json:"machine,omitempty"`
	// Folder is a coding agent's working directory, as an absolute path on its machine. It is empty for other agents.
	Folder string `json:"folder,omitempty"`
	// Worktree is set if Folder is in a session's git worktree.
	Worktree *Worktree `json:"worktree,omitempty"`
	// Agent holds the selected settings and a coding agent's state. It is nil until either has been logged.
	Agent *AgentState `json:"agent,omitempty"`
	// Shared makes the session visible to the whole team. Otherwise it is private to its owner.
	Shared bool `json:"shared,omitempty"`
	// CardsOnly marks a private session in which the user sees only the approval requests that they may decide.
	CardsOnly bool `json:"cards_only,omitempty"`
	// Onlooker means that the user may not decide the session's approval requests.
	Onlooker bool `json:"onlooker,omitempty"`
	// Unedited means that the user may decide approval requests but may not edit their arguments.
	Unedited bool `json:"unedited,omitempty"`
	// Authors are the users who have sent a message to the session.
	Authors []string `json:"authors,omitempty"`
	// OriginID and OriginSeq identify the source session and message of a fork. They are empty for other sessions.
	OriginID  string `json:"origin_id,omitempty"`
	OriginSeq int64  `json:"origin_seq,omitempty"`
	// FamilyID is the ID of the first session from which this one descends by forks, or the session's own ID if it is that first
	// session. It is empty if the session neither is a fork nor has been forked.
	FamilyID string `json:"family_id,omitempty"`
	// ImportedThrough is the seq of the last event imported from a file. Authors and approvers up to that seq are
	// unverified.
	ImportedThrough int64 `json:"imported_through,omitempty"`
	// NewsSeq is the sequence number of the last event that makes the session unread: the end of a run, or an approval request
	// that needs a user's decision.
	NewsSeq int64 `json:"news_seq,omitempty"`
	// Usage is the sum of the usage in the session's own events, without those that a fork or an import copied. It is nil if no
	// event has usage.
	Usage *UsageTotal `json:"usage,omitempty"`
	// Marks holds the requesting user's read position and flags. AllMarks holds those of every user, and is never sent to
	// clients.
	Marks
	AllMarks map[string]Marks `json:"all_marks,omitempty"`
	// Approvals are all of the session's pending approval_requested events, in seq order. A large one may be a summary: see
	// [Event.OmittedBytes].
	Approvals []*Event `json:"approvals"`
	// StaleFiles maps the call id of each stale edit in Approvals to its [ToolCall.StaleFiles].
	StaleFiles map[string][]string `json:"stale_files,omitempty"`
	// Settled lists the outcomes of the requests that this revision removed from Approvals. It is set only in live
	// mutations.
	Settled []Settlement `json:"settled,omitempty"`
}

// Marks holds one user's state for a session: the read position, the pinned flag and the archived flag. All of that user's
// devices share it.
type Marks struct {
	ReadSeq  int64 `json:"read_seq,omitempty"`
	Pinned   bool  `json:"pinned,omitempty"`
	Archived bool  `json:"archived,omitempty"`
}

// Unread reports whether NewsSeq is beyond the user's read position.
func (i *Info) Unread() bool { return i.NewsSeq > i.ReadSeq }

// Settlement is the final state of an approval request.
type Settlement struct {
	CallID     string        `json:"call_id"`
	State      ApprovalState `json:"state"`
	ResolvedBy string        `json:"resolved_by,omitempty"`
}

// supersedes reports whether i should replace current, which may be nil.
func (i *Info) supersedes(current *Info) bool {
	return i != nil && (current == nil || !current.Deleted && i.Revision > current.Revision)
}
