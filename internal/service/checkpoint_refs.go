package service

import (
	"context"
	"log/slog"

	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session"
)

// updateCheckpointRefs calls update with the repository of a session that was just deleted or forked. A failure is only logged,
// because the operation on the session has already taken effect.
func (s *Service) updateCheckpointRefs(ctx context.Context, info *session.Info, update func(context.Context, git.Repository) error) {
	ctx, cancel := git.WithTimeout(context.WithoutCancel(ctx), git.ReadTimeout)
	defer cancel()
	repository, err := s.openRepository(ctx, info.AgentID, info.Folder)
	if err == nil {
		err = update(ctx, repository)
	}
	if reason, _ := classifyUnavailableChanges(err); err != nil && reason == "" {
		slog.Warn("update the refs of a session's checkpoints", "session", info.ID, "error", err)
	}
}

// deleteCheckpoints deletes the checkpoint refs of a deleted session.
func (s *Service) deleteCheckpoints(ctx context.Context, deleted session.Info) {
	if deleted.Worktree != nil { // The worktree may have been removed, and its checkout has the same refs.
		deleted.Folder = deleted.Worktree.Project
	}
	s.updateCheckpointRefs(ctx, &deleted, func(ctx context.Context, repository git.Repository) error {
		return repository.DeleteCheckpoints(ctx, deleted.ID)
	})
}

// copyCheckpoints gives a fork its own checkpoint refs, so that the checkpoints outlive the original session.
func (s *Service) copyCheckpoints(ctx context.Context, origin *session.Info, forkID string) {
	s.updateCheckpointRefs(ctx, origin, func(ctx context.Context, repository git.Repository) error {
		return repository.CopyCheckpoints(ctx, origin.ID, forkID)
	})
}
