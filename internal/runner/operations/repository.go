package operations

import (
	"context"
	"errors"

	"example.com/wheelhouse/internal/changes"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session/wire"
)

// handleGit is like handleAgentRequest, and passes serve the repository of the request's directory. The repository validates its arguments.
func (r registrar) handleGit[Query, Response any](method protocol.Method[protocol.AgentRequest[Query], Response], serve func(context.Context, git.Repository, Query) (Response, error)) {
	r.handleAgentRequest(method, func(ctx context.Context, t target, query Query) (zero Response, _ error) {
		repository, err := t.agent.OpenRepository(ctx, t.directory)
		if err != nil {
			return zero, err
		}
		return serve(ctx, repository, query)
	})
}

// handleGitWrite is like handleGit for a request that changes the user's files or branches. A closed connection does not interrupt
// serve. The server then releases its own lock, so serve also holds lock on this machine.
func (r registrar) handleGitWrite[Query, Response any](method protocol.Method[protocol.AgentRequest[Query], Response],
	lock func(context.Context, git.Repository) (unlock func(), err error), serve func(context.Context, git.Repository, Query) (Response, error),
) {
	r.handleGit(method, func(ctx context.Context, repository git.Repository, query Query) (zero Response, _ error) {
		unlock, err := lock(ctx, repository)
		if err != nil {
			return zero, err
		}
		defer unlock()
		ctx, cancel := git.WithTimeout(context.WithoutCancel(ctx), git.WriteTimeout)
		defer cancel()
		return serve(ctx, repository, query)
	})
}

func (r registrar) registerRepositoryRequests() {
	r.handleGit(protocol.OpenRepository, func(_ context.Context, repository git.Repository, _ struct{}) (git.Location, error) {
		return repository.GetLocation(), nil
	})
	r.handleGit(protocol.VerifyRepository, func(ctx context.Context, repository git.Repository, _ struct{}) (struct{}, error) {
		return struct{}{}, repository.Verify(ctx)
	})
	r.registerCheckpointRequests()
	r.registerChangeRequests()
	r.registerWorktreeRequests()
}

func (r registrar) registerCheckpointRequests() {
	r.handleGit(protocol.RecordCheckpoint, func(ctx context.Context, repository git.Repository, sessionID string) (string, error) {
		// The run's node does not know of a restore that another node requested, or that outlived its connection.
		if err := changes.WaitForRestore(ctx, repository); err != nil {
			return "", err
		}
		return repository.RecordCheckpoint(ctx, sessionID)
	})
	r.handleGit(protocol.RecordDurableCheckpoint, func(ctx context.Context, repository git.Repository, sessionID string) (string, error) {
		return repository.RecordDurableCheckpoint(ctx, sessionID)
	})
	r.handleGit(protocol.RecordTemporaryCheckpoint, func(ctx context.Context, repository git.Repository, _ struct{}) (string, error) {
		return repository.RecordTemporaryCheckpoint(ctx)
	})
	r.handleGit(protocol.CopyCheckpoints, func(ctx context.Context, repository git.Repository, sessionIDs [2]string) (struct{}, error) {
		return struct{}{}, repository.CopyCheckpoints(ctx, sessionIDs[0], sessionIDs[1])
	})
	r.handleGit(protocol.DeleteCheckpoints, func(ctx context.Context, repository git.Repository, sessionID string) (struct{}, error) {
		return struct{}{}, repository.DeleteCheckpoints(ctx, sessionID)
	})
}

func (r registrar) registerChangeRequests() {
	r.handleGit(protocol.Compare, func(ctx context.Context, repository git.Repository, revisions [2]string) ([]git.Change, error) {
		return repository.Compare(ctx, revisions[0], revisions[1])
	})
	r.handleGit(protocol.LoadReview, func(ctx context.Context, repository git.Repository, revisions [2]string) (git.Review, error) {
		return repository.LoadReview(ctx, revisions[0], revisions[1])
	})
	r.handleGit(protocol.ListChangedPaths, func(ctx context.Context, repository git.Repository, pairs [][2]string) (paths [][]byte, _ error) {
		isChanged, err := repository.ListChangedPaths(ctx, pairs)
		for path := range isChanged {
			paths = append(paths, []byte(path))
		}
		return paths, err
	})
	r.handleGit(protocol.LoadPatch, func(ctx context.Context, repository git.Repository, change git.Change) (*git.Patch, error) {
		return repository.LoadPatch(ctx, change)
	})
	r.handleGit(protocol.ReadBlob, func(ctx context.Context, repository git.Repository, entry git.Entry) ([]byte, error) {
		return repository.ReadBlob(ctx, entry)
	})
	r.handleGit(protocol.FindUnsafeChanges, func(ctx context.Context, repository git.Repository, restore protocol.Restore) ([]wire.SkipReason, error) {
		return repository.FindUnsafeChanges(ctx, restore.Target, restore.Changes)
	})
	r.handleGitWrite(protocol.ApplyChanges, changes.LockForRestore, func(ctx context.Context, repository git.Repository, restore protocol.Restore) (string, error) {
		return repository.ApplyChanges(ctx, restore.SessionID, restore.Current, restore.Target, restore.Changes)
	})
	r.handleGitWrite(protocol.CommitChanges, changes.LockForCommit, func(ctx context.Context, repository git.Repository, commit protocol.Commit) (protocol.CommitResult, error) {
		commitID, err := repository.CommitChanges(ctx, commit.Message, commit.Changes)
		if commitID == "" {
			return protocol.CommitResult{}, err
		}
		return protocol.CommitResult{Commit: commitID, IndexError: protocol.EncodeError(err)}, nil
	})
}

func (r registrar) registerWorktreeRequests() {
	r.handleGit(protocol.GetHead, func(ctx context.Context, repository git.Repository, _ struct{}) (git.Head, error) {
		return repository.GetHead(ctx)
	})
	r.handleGit(protocol.GetWorktreeStatus, func(ctx context.Context, repository git.Repository, query protocol.WorktreeQuery) (git.WorktreeStatus, error) {
		return repository.GetWorktreeStatus(ctx, query.Worktree)
	})
	r.handleGitWrite(protocol.AddWorktree, changes.LockForCommit, func(ctx context.Context, repository git.Repository, query protocol.WorktreeQuery) (struct{}, error) {
		return struct{}{}, repository.AddWorktree(ctx, query.Worktree, query.WorkingDirectory)
	})
	r.handleGitWrite(protocol.RemoveWorktree, changes.LockForCommit, func(ctx context.Context, repository git.Repository, query protocol.WorktreeQuery) (struct{}, error) {
		return struct{}{}, repository.RemoveWorktree(ctx, query.Worktree, query.DiscardsWork)
	})
	r.handleGitWrite(protocol.Merge, changes.LockForRestore, func(ctx context.Context, repository git.Repository, query protocol.WorktreeQuery) (protocol.MergeResult, error) {
		merged, err := repository.Merge(ctx, query.Worktree, query.Status)
		if conflict, ok := errors.AsType[*git.MergeConflictError](err); ok {
			return protocol.MergeResult{Conflict: conflict}, nil
		}
		return protocol.MergeResult{Merge: merged}, err
	})
}
