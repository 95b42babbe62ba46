package service

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/wheelhouse/internal/changes"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// MergeWorktree merges the commits in a session's worktree into the branch that its checkout is on.
func (s *Service) MergeWorktree(ctx context.Context, p wire.Principal, id string, merge wire.Merge) (*wire.MergeResult, error) {
	info, err := s.authorizeFileChange(ctx, p, id)
	if err != nil {
		return nil, err
	}
	if info.Worktree == nil {
		return nil, newNoWorktreeError(id)
	}
	var checkout git.Repository
	// A merge changes the checkout's files, as a restore does.
	lockCheckout := func(ctx context.Context, _ git.Repository) (unlock func(), err error) {
		if checkout, err = s.openRepository(ctx, info.AgentID, info.Worktree.Checkout); err != nil {
			return nil, err
		}
		return changes.LockForRestore(ctx, checkout)
	}
	result, err := s.runFileCommand(ctx, p, id, lockCheckout, func(ctx context.Context, _ git.Repository) (*wire.MergeResult, error) {
		status, err := checkout.GetWorktreeStatus(ctx, info.Worktree)
		if err != nil {
			return nil, err
		}
		if err := s.checkMergeIsPossible(ctx, checkout, status, merge); err != nil {
			return nil, err
		}
		merged, err := checkout.Merge(ctx, info.Worktree, status)
		if conflict, ok := errors.AsType[*git.MergeConflictError](err); ok {
			return nil, newMergeConflictError(conflict, checkout.GetLocation().Directory, status.Target.Branch)
		} else if err != nil {
			return nil, err
		}
		event := session.Event{Type: session.BranchMerged, Merge: &merged, ResolvedBy: p.ActorName()}
		return s.logFileCommand(ctx, p, id, []session.Event{event}, func(seq int64) *wire.MergeResult {
			return &wire.MergeResult{BranchMerge: merged, Seq: seq}
		})
	})
	return result, translateGitError(err, "The merge failed")
}

func (s *Service) checkMergeIsPossible(ctx context.Context, checkout git.Repository, status git.WorktreeStatus, merge wire.Merge) error {
	switch isRunOpen, err := s.hasOpenRun(ctx, checkout); {
	case err != nil:
		return err
	case status.Target.Branch == "" || status.Target.Commit == "":
		return wire.Errorf(wire.Conflict, "%s is not on a branch that has commits. Nothing was merged: finish any rebase there, or switch to a branch.", checkout.GetLocation().Directory)
	case merge.TargetBranch != "" && merge.TargetBranch != status.Target.Branch:
		return wire.Errorf(wire.Conflict, "%s is on the branch %q, not %q. Nothing was merged.", checkout.GetLocation().Directory, status.Target.Branch, merge.TargetBranch)
	case isRunOpen:
		return wire.Errorf(wire.Conflict, "Another session has an open run in %s. Nothing was merged: wait for the run to end, or stop it.", checkout.GetLocation().Directory)
	}
	return nil
}

func newMergeConflictError(conflict *git.MergeConflictError, checkoutDirectory, targetBranch string) error {
	const maxNamedFiles = 10
	names := strings.Join(conflict.Files[:min(len(conflict.Files), maxNamedFiles)], ", ")
	if len(conflict.Files) > maxNamedFiles {
		names += fmt.Sprintf(" and %d more", len(conflict.Files)-maxNamedFiles)
	}
	err := wire.Errorf(wire.Conflict, "Nothing was merged, because the branches conflict in %s. Ask the agent to merge %s into its branch and resolve the conflicts.", names, targetBranch)
	if conflict.IsUncommitted {
		err = wire.Errorf(wire.Conflict, "Nothing was merged, because it would overwrite uncommitted changes to %s in %s. Commit or move them first.", names, checkoutDirectory)
	}
	err.Files = conflict.Files[:min(len(conflict.Files), wire.MaxErrorFiles)]
	return err
}
