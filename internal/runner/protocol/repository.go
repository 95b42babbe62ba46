package protocol

import (
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// Requests from the server that call the [git.Repository] method of the same name, for the request's directory.
const (
	OpenRepository   Method[AgentRequest[struct{}], git.Location] = "open_repository"
	VerifyRepository Method[AgentRequest[struct{}], struct{}]     = "verify_repository"

	// RecordCheckpoint, RecordDurableCheckpoint and DeleteCheckpoints take a session id. CopyCheckpoints takes the ids of the source
	// and the destination.
	RecordCheckpoint          Method[AgentRequest[string], string]      = "record_checkpoint"
	RecordDurableCheckpoint   Method[AgentRequest[string], string]      = "record_durable_checkpoint"
	RecordTemporaryCheckpoint Method[AgentRequest[struct{}], string]    = "record_temporary_checkpoint"
	CopyCheckpoints           Method[AgentRequest[[2]string], struct{}] = "copy_checkpoints"
	DeleteCheckpoints         Method[AgentRequest[string], struct{}]    = "delete_checkpoints"

	// Compare and LoadReview take the old and the new revision.
	LoadReview Method[AgentRequest[[2]string], git.Review]   = "load_review"
	Compare    Method[AgentRequest[[2]string], []git.Change] = "compare"
	// ListChangedPaths returns bytes, because a path may be invalid UTF-8.
	ListChangedPaths Method[AgentRequest[[][2]string], [][]byte]  = "list_changed_paths"
	LoadPatch        Method[AgentRequest[git.Change], *git.Patch] = "load_patch"
	ReadBlob         Method[AgentRequest[git.Entry], []byte]      = "read_blob"

	FindUnsafeChanges Method[AgentRequest[Restore], []wire.SkipReason] = "find_unsafe_changes"
	ApplyChanges      Method[AgentRequest[Restore], string]            = "apply_changes"
	CommitChanges     Method[AgentRequest[Commit], CommitResult]       = "commit_changes"

	GetHead           Method[AgentRequest[struct{}], git.Head]                = "get_head"
	AddWorktree       Method[AgentRequest[WorktreeQuery], struct{}]           = "add_worktree"
	GetWorktreeStatus Method[AgentRequest[WorktreeQuery], git.WorktreeStatus] = "get_worktree_status"
	RemoveWorktree    Method[AgentRequest[WorktreeQuery], struct{}]           = "remove_worktree"
	Merge             Method[AgentRequest[WorktreeQuery], MergeResult]        = "merge"
)

// Restore holds the parameters of [git.Repository.ApplyChanges]. [FindUnsafeChanges] uses only Target and Changes.
type Restore struct {
	SessionID string       `json:"session_id,omitempty"`
	Current   string       `json:"current,omitempty"`
	Target    string       `json:"target"`
	Changes   []git.Change `json:"changes"`
}

// Commit holds the parameters of [git.Repository.CommitChanges].
type Commit struct {
	Message string       `json:"message"`
	Changes []git.Change `json:"changes"`
}

// CommitResult describes a commit that was made. IndexError is the reason why git's index was not updated afterwards.
type CommitResult struct {
	Commit     string `json:"commit"`
	IndexError *Error `json:"index_error,omitempty"`
}

// WorktreeQuery names a worktree. [AddWorktree] also uses WorkingDirectory, [RemoveWorktree] DiscardsWork, and [Merge] Status.
type WorktreeQuery struct {
	Worktree         *session.Worktree  `json:"worktree"`
	WorkingDirectory string             `json:"working_directory,omitempty"`
	DiscardsWork     bool               `json:"discards_work,omitempty"`
	Status           git.WorktreeStatus `json:"status,omitzero"`
}

// MergeResult has either the merge that was made or the conflict that prevented it.
type MergeResult struct {
	Merge    session.BranchMerge     `json:"merge,omitzero"`
	Conflict *git.MergeConflictError `json:"conflict,omitempty"`
}
