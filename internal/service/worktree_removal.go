package service

import (
	"context"
	"errors"
	"log/slog"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// checkWorktreeAction returns an error if p may not delete the session id with action, or has to choose an action first.
func (s *Service) checkWorktreeAction(ctx context.Context, p wire.Principal, id string, action wire.WorktreeAction) error {
	if action != "" && action != wire.KeepWorktree && action != wire.DiscardWorktree {
		return wire.Errorf(wire.Invalid, `The parameter worktree must be "keep" or "discard", not %q.`, action)
	}
	info, err := s.readSessionMetadata(ctx, p, auth.Manage, id)
	if err != nil || info.Worktree == nil || action == wire.KeepWorktree {
		return err
	}
	if action == wire.DiscardWorktree {
		if _, err := s.authorizeFileChange(ctx, p, id); err != nil {
			return err
		}
		if s.checkAgentStillOffered(info.AgentID) != nil {
			return wire.Errorf(wire.Conflict, "The machine %s was revoked or no longer offers this agent, so the worktree %s cannot be removed. Nothing was deleted. Keep the worktree instead.",
				info.Machine, info.Worktree.Directory)
		}
		_, err := s.openRepository(ctx, info.AgentID, info.Worktree.Checkout)
		return refuseDeletionIfOffline(info, err)
	}
	const choices = "Nothing was deleted. Repeat the request with ?worktree=keep to leave the worktree in the repository, or with ?worktree=discard to remove it."
	switch status, err := s.GetWorktreeStatus(ctx, p, id); {
	case errors.Is(err, agent.ErrMachineOffline):
		return refuseDeletionIfOffline(info, err)
	case err == nil && status.Shared:
	case err == nil && status.UncommittedFiles+status.UnmergedCommits > 0:
		return wire.Errorf(wire.Conflict, "The worktree %s has work that its checkout lacks (uncommitted files: %d, unmerged commits: %d). %s",
			info.Worktree.Directory, status.UncommittedFiles, status.UnmergedCommits, choices)
	case info.IsRunning:
		return wire.Errorf(wire.Conflict, "The agent is still working in the worktree %s. %s", info.Worktree.Directory, choices)
	}
	return nil // removeUnusedWorktree keeps a worktree that it cannot read, or that another session uses.
}

// refuseDeletionIfOffline returns an error only if requestErr means that the machine with info.Worktree is offline.
func refuseDeletionIfOffline(info *session.Info, requestErr error) error {
	if !errors.Is(requestErr, agent.ErrMachineOffline) {
		return nil
	}
	return newOfflineError(info.AgentID, "the worktree "+info.Worktree.Directory+" cannot be removed. Nothing was deleted. Keep the worktree, or try again once the runner is connected.")
}

// removeUnusedWorktree removes worktree, unless it is nil, a session works in it, or action keeps it. Only [wire.DiscardWorktree]
// removes a worktree that has uncommitted or unmerged work. A failure leaves the worktree, and is only logged.
func (s *Service) removeUnusedWorktree(ctx context.Context, agentID string, worktree *session.Worktree, action wire.WorktreeAction) {
	if worktree == nil || action == wire.KeepWorktree {
		return
	}
	ctx, cancel := git.WithTimeout(context.WithoutCancel(ctx), git.WriteTimeout)
	defer cancel()
	sessionCount, err := s.countWorktreeSessions(ctx, worktree)
	if sessionCount > 0 {
		return
	}
	var checkout git.Repository
	if err == nil {
		checkout, err = s.openRepository(ctx, agentID, worktree.Checkout)
	}
	if err == nil {
		err = checkout.RemoveWorktree(ctx, worktree, action == wire.DiscardWorktree)
	}
	if err != nil {
		slog.Warn("a worktree was not removed", "directory", worktree.Directory, "error", err)
	}
}
