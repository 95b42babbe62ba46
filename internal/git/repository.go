// Package git runs the git program for a session's directory. It uses only [host.Host], so git runs in the agent's sandbox, because
// a repository's configuration can name commands.
package git

import (
	"context"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// Repository is one directory of a git work tree, on the server or on a runner's machine. [LocalRepository] implements and documents
// each method. Every argument and result can be serialized, and no argument is passed to git without validation.
type Repository interface {
	GetLocation() Location
	Verify(ctx context.Context) error

	RecordCheckpoint(ctx context.Context, sessionID string) (string, error)
	RecordDurableCheckpoint(ctx context.Context, sessionID string) (string, error)
	RecordTemporaryCheckpoint(ctx context.Context) (string, error)
	CopyCheckpoints(ctx context.Context, fromID, toID string) error
	DeleteCheckpoints(ctx context.Context, sessionID string) error

	Compare(ctx context.Context, oldRevision, newRevision string) ([]Change, error)
	LoadReview(ctx context.Context, oldRevision, newRevision string) (Review, error)
	ListChangedPaths(ctx context.Context, pairs [][2]string) (map[string]bool, error)
	LoadPatch(ctx context.Context, change Change) (*Patch, error)
	ReadBlob(ctx context.Context, entry Entry) ([]byte, error)

	FindUnsafeChanges(ctx context.Context, target string, changes []Change) ([]wire.SkipReason, error)
	ApplyChanges(ctx context.Context, sessionID, current, target string, changes []Change) (string, error)
	CommitChanges(ctx context.Context, message string, changes []Change) (commit string, err error)

	GetHead(ctx context.Context) (Head, error)
	AddWorktree(ctx context.Context, w *session.Worktree, workingDirectory string) error
	GetWorktreeStatus(ctx context.Context, w *session.Worktree) (WorktreeStatus, error)
	RemoveWorktree(ctx context.Context, w *session.Worktree, discardsWork bool) error
	Merge(ctx context.Context, w *session.Worktree, status WorktreeStatus) (session.BranchMerge, error)
}

// Location identifies a [Repository].
type Location struct {
	// MachineID identifies a runner's machine. It is empty for the machine of this process.
	MachineID string
	// Directory is the absolute working directory of each git process. TopLevel is the root of the work tree, which equals or
	// contains Directory.
	Directory, TopLevel string
}

// WorkTree identifies a work tree among those of all machines.
type WorkTree struct{ machineID, topLevel string }

// GetWorkTree returns the work tree that contains l.Directory.
func (l Location) GetWorkTree() WorkTree { return WorkTree{l.MachineID, l.TopLevel} }
