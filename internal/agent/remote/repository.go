package remote

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// OpenRepository implements [agent.RepositoryOpener].
func (o *Operations) OpenRepository(ctx context.Context, sessionDirectory string) (git.Repository, error) {
	location, err := o.callLookup(ctx, protocol.OpenRepository, sessionDirectory, struct{}{})
	if err = cmp.Or(err, o.validateDirectories(location.Directory, location.TopLevel)); err != nil {
		return nil, err
	}
	location.MachineID = o.machineID
	return &remoteRepository{o, location}, nil
}

// remoteRepository implements [git.Repository]. [git.Entry.UnmarshalText] validates each entry of a response.
type remoteRepository struct {
	operations *Operations
	git.Location
}

func (r *remoteRepository) GetLocation() git.Location { return r.Location }

func (r *remoteRepository) Verify(ctx context.Context) error {
	_, err := r.operations.call(ctx, protocol.VerifyRepository, r.Directory, struct{}{})
	return err
}

// requireObjectID returns id if err is nil and id is an object id.
func (r *remoteRepository) requireObjectID(id string, err error) (string, error) {
	if err == nil && !git.IsObjectID(id) {
		return "", r.operations.newResponseError("%.80q is not a git object id", id)
	}
	return id, err
}

// explainUnknownOutcome adds to err that the operation may have taken effect, if the runner's response was lost.
func (r *remoteRepository) explainUnknownOutcome(operation string, err error) error {
	if errors.Is(err, agent.ErrMachineOffline) {
		return offlineError{wire.Errorf(wire.Conflict, "The machine %s went offline during the %s, which may have taken effect. Check once its runner is connected.", r.MachineID, operation)}
	}
	return err
}

func (r *remoteRepository) RecordCheckpoint(ctx context.Context, sessionID string) (string, error) {
	return r.requireObjectID(r.operations.call(ctx, protocol.RecordCheckpoint, r.Directory, sessionID))
}

func (r *remoteRepository) RecordDurableCheckpoint(ctx context.Context, sessionID string) (string, error) {
	return r.requireObjectID(r.operations.call(ctx, protocol.RecordDurableCheckpoint, r.Directory, sessionID))
}

func (r *remoteRepository) RecordTemporaryCheckpoint(ctx context.Context) (string, error) {
	return r.requireObjectID(r.operations.call(ctx, protocol.RecordTemporaryCheckpoint, r.Directory, struct{}{}))
}

func (r *remoteRepository) CopyCheckpoints(ctx context.Context, fromID, toID string) error {
	_, err := r.operations.call(ctx, protocol.CopyCheckpoints, r.Directory, [2]string{fromID, toID})
	return err
}

func (r *remoteRepository) DeleteCheckpoints(ctx context.Context, sessionID string) error {
	_, err := r.operations.call(ctx, protocol.DeleteCheckpoints, r.Directory, sessionID)
	return err
}

func (r *remoteRepository) Compare(ctx context.Context, oldRevision, newRevision string) ([]git.Change, error) {
	changes, err := r.operations.callForContent(ctx, protocol.Compare, r.Directory, [2]string{oldRevision, newRevision})
	if err = cmp.Or(err, r.validateChanges(changes)); err != nil {
		return nil, err
	}
	return changes, nil
}

func (r *remoteRepository) LoadReview(ctx context.Context, oldRevision, newRevision string) (git.Review, error) {
	review, err := r.operations.callForContent(ctx, protocol.LoadReview, r.Directory, [2]string{oldRevision, newRevision})
	if err == nil && review.FirstPatch != nil {
		err = r.validatePatch(review.FirstPatch)
	}
	if err = cmp.Or(err, r.validateChanges(review.Changes)); err != nil {
		return git.Review{}, err
	}
	return review, nil
}

func (r *remoteRepository) validateChanges(changes []git.Change) error {
	if slices.ContainsFunc(changes, func(c git.Change) bool {
		return c.GetPath() == "" || max(len(c.Old.Path), len(c.New.Path)) > maxPathBytes || min(c.Additions, c.Deletions) < 0
	}) {
		return r.operations.newResponseError("a change has no path, a path over %d bytes or a negative line count", maxPathBytes)
	}
	return nil
}

func (r *remoteRepository) ListChangedPaths(ctx context.Context, pairs [][2]string) (map[string]bool, error) {
	paths, err := r.operations.callForContent(ctx, protocol.ListChangedPaths, r.Directory, pairs)
	isChanged := map[string]bool{}
	for _, path := range paths {
		isChanged[string(path)] = true
	}
	return isChanged, err
}

func (r *remoteRepository) LoadPatch(ctx context.Context, change git.Change) (*git.Patch, error) {
	patch, err := r.operations.callForContent(ctx, protocol.LoadPatch, r.Directory, change)
	if err != nil {
		return nil, err
	}
	return patch, r.validatePatch(patch)
}

func (r *remoteRepository) validatePatch(patch *git.Patch) error {
	if patch == nil {
		return r.operations.newResponseError("the patch is missing")
	}
	for _, hunk := range patch.Hunks {
		if slices.ContainsFunc(hunk.Lines, func(line string) bool { return line == "" || !strings.ContainsAny(line[:1], " +-") }) {
			return r.operations.newResponseError("a line of a hunk does not begin with a space, + or -")
		}
	}
	return nil
}

func (r *remoteRepository) ReadBlob(ctx context.Context, entry git.Entry) ([]byte, error) {
	data, err := r.operations.callForContent(ctx, protocol.ReadBlob, r.Directory, entry)
	if len(data) > wire.MaxDiffFileBytes {
		return nil, git.ErrOutputTooLarge
	}
	return data, err
}

func (r *remoteRepository) FindUnsafeChanges(ctx context.Context, target string, changes []git.Change) ([]wire.SkipReason, error) {
	reasons, err := r.operations.callForContent(ctx, protocol.FindUnsafeChanges, r.Directory, protocol.Restore{Target: target, Changes: changes})
	isUnknown := func(reason wire.SkipReason) bool {
		return !slices.Contains([]wire.SkipReason{"", wire.SkippedSubmodule, wire.SkippedIgnored, wire.SkippedObstructed}, reason)
	}
	if err == nil && (len(reasons) != len(changes) || slices.ContainsFunc(reasons, isUnknown)) {
		return nil, r.operations.newResponseError("expected a known skip reason for each of %d changes", len(changes))
	}
	return reasons, err
}

func (r *remoteRepository) ApplyChanges(ctx context.Context, sessionID, current, target string, changes []git.Change) (string, error) {
	checkpoint, err := r.operations.call(ctx, protocol.ApplyChanges, r.Directory, protocol.Restore{SessionID: sessionID, Current: current, Target: target, Changes: changes})
	return r.requireObjectID(checkpoint, r.explainUnknownOutcome("restore", err))
}

func (r *remoteRepository) CommitChanges(ctx context.Context, message string, changes []git.Change) (string, error) {
	result, err := r.operations.call(ctx, protocol.CommitChanges, r.Directory, protocol.Commit{Message: message, Changes: changes})
	if _, err := r.requireObjectID(result.Commit, r.explainUnknownOutcome("commit", err)); err != nil {
		return "", err
	}
	return result.Commit, result.IndexError.Decode()
}

// validateHeads fails if one of heads has a branch name over maxPathBytes, or a commit that is not an object id.
func (r *remoteRepository) validateHeads(heads ...git.Head) error {
	for _, head := range heads {
		if len(head.Branch) > maxPathBytes || head.Commit != "" && !git.IsObjectID(head.Commit) {
			return r.operations.newResponseError("%.80q at %.80q is not a branch and a commit", head.Branch, head.Commit)
		}
	}
	return nil
}

func (r *remoteRepository) GetHead(ctx context.Context) (git.Head, error) {
	head, err := r.operations.call(ctx, protocol.GetHead, r.Directory, struct{}{})
	return head, cmp.Or(err, r.validateHeads(head))
}

func (r *remoteRepository) AddWorktree(ctx context.Context, w *session.Worktree, workingDirectory string) error {
	_, err := r.operations.call(ctx, protocol.AddWorktree, r.Directory, protocol.WorktreeQuery{Worktree: w, WorkingDirectory: workingDirectory})
	return err
}

func (r *remoteRepository) GetWorktreeStatus(ctx context.Context, w *session.Worktree) (git.WorktreeStatus, error) {
	status, err := r.operations.call(ctx, protocol.GetWorktreeStatus, r.Directory, protocol.WorktreeQuery{Worktree: w})
	return status, cmp.Or(err, r.validateHeads(status.Source, status.Target))
}

func (r *remoteRepository) RemoveWorktree(ctx context.Context, w *session.Worktree, discardsWork bool) error {
	_, err := r.operations.call(ctx, protocol.RemoveWorktree, r.Directory, protocol.WorktreeQuery{Worktree: w, DiscardsWork: discardsWork})
	return err
}

func (r *remoteRepository) Merge(ctx context.Context, w *session.Worktree, status git.WorktreeStatus) (session.BranchMerge, error) {
	result, err := r.operations.call(ctx, protocol.Merge, r.Directory, protocol.WorktreeQuery{Worktree: w, Status: status})
	if err == nil && result.Conflict != nil {
		return session.BranchMerge{}, result.Conflict
	}
	commit, err := r.requireObjectID(result.Merge.Commit, r.explainUnknownOutcome("merge", err))
	return session.BranchMerge{Branch: status.Source.Branch, TargetBranch: status.Target.Branch, Commit: commit, CommitCount: result.Merge.CommitCount}, err
}
