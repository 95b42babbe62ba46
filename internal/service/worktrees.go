package service

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/changes"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/idempotency"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// openCheckout returns the repository at the top level of the checkout that contains directory, and its HEAD. If the
// checkout cannot have a worktree, the error is a [wire.Error].
func (s *Service) openCheckout(ctx context.Context, agentID, directory string) (_ git.Repository, head git.Head, err error) {
	repository, err := s.openRepository(ctx, agentID, directory)
	if err == nil {
		head, err = repository.GetHead(ctx)
	}
	if err != nil {
		return nil, head, err
	}
	checkout, err := s.openRepository(ctx, agentID, repository.GetLocation().TopLevel)
	switch {
	case errors.Is(err, errNoDirectory):
		return nil, head, wire.Errorf(wire.Conflict, "The repository's top level is outside the agent's roots. Add it as a root to use worktrees.")
	case err == nil && head.Commit == "":
		return nil, head, wire.Errorf(wire.Conflict, "The repository has no commits. Make the first commit to use worktrees.")
	}
	return checkout, head, err
}

// GetCheckout describes the git checkout that contains directory, a working directory of the agent agentID.
func (s *Service) GetCheckout(ctx context.Context, p wire.Principal, agentID, directory string) (*wire.Checkout, error) {
	_, directory, err := s.resolveAgentDirectory(p, agentID, directory)
	if err != nil {
		return nil, err
	}
	description, err := s.readRepository(ctx, agentID, directory, func(ctx context.Context, repository git.Repository) (*wire.Checkout, error) {
		checkout, head, err := s.openCheckout(ctx, agentID, directory)
		description := &wire.Checkout{IsRepository: true, Branch: head.Branch}
		if wire.CodeOf(err) == wire.Conflict {
			description.WorktreeError, checkout = err.Error(), repository
		} else if err != nil {
			return nil, err
		}
		description.RunOpen, err = s.hasOpenRun(ctx, checkout)
		return description, err
	})
	if reason, _ := classifyUnavailableChanges(err); reason != "" {
		return &wire.Checkout{}, nil
	}
	return description, translateGitError(err, "The repository cannot be read")
}

// prefersWorktree reports whether a new session of agentID in initial.directory gets a worktree by default. While the agent's machine
// is offline the checkout is unknown, so any open run in an overlapping directory counts.
func (s *Service) prefersWorktree(ctx context.Context, p wire.Principal, agentID string, initial initialState) (bool, error) {
	if !initial.isMachineOffline {
		// GetCheckout also fails for an agent without a directory, and for a repository that git cannot read.
		if checkout, err := s.GetCheckout(ctx, p, agentID, initial.directory); !errors.Is(err, agent.ErrMachineOffline) {
			return err == nil && checkout.PrefersWorktree(), nil
		}
	}
	running, err := s.listOverlappingRunningSessions(ctx, session.GetMachineID(agentID), initial.directory)
	return slices.ContainsFunc(running, func(info *session.Info) bool {
		return info.Worktree == nil || git.IsWithin(initial.directory, info.Worktree.Directory) // A worktree shares no file with its checkout.
	}), err
}

// createSessionInWorktree creates a worktree from the checkout that contains initial.directory, and then a session in it.
func (s *Service) createSessionInWorktree(ctx context.Context, p wire.Principal, spec wire.NewSession, initial initialState) (*session.Info, error) {
	if created, err := s.store.Read(ctx, func(v *store.View) (*session.Info, error) {
		return idempotency.FindResponse[session.Info](ctx, v, p.ID)
	}); created != nil || err != nil {
		return created, err
	}
	if initial.isMachineOffline {
		return nil, newOfflineError(spec.AgentID, "this session cannot get its own worktree, which is the default while another session works in the directory. "+
			"Try again once the runner is connected.")
	}
	const failure = "The worktree cannot be created"
	gitCtx, cancel := git.WithTimeout(context.WithoutCancel(ctx), git.WriteTimeout)
	defer cancel()
	checkout, _, err := s.openCheckout(gitCtx, spec.AgentID, initial.directory)
	if err != nil {
		return nil, translateGitError(err, failure)
	}
	// git fails if it reads a worktree that another process is still adding.
	unlock, err := changes.LockForCommit(gitCtx, checkout)
	if err != nil {
		return nil, translateGitError(err, failure)
	}
	subdirectory := strings.TrimPrefix(initial.directory, checkout.GetLocation().TopLevel)
	initial.directory = filepath.Join(checkout.GetLocation().TopLevel, session.WorktreesPath, randomid.New()[:session.WorktreeNameLength], subdirectory)
	worktree := session.ParseWorktree(initial.directory)
	err = checkout.AddWorktree(gitCtx, worktree, initial.directory)
	unlock()

	var info *session.Info
	if err = translateGitError(err, failure); err == nil {
		info, err = s.createSession(ctx, p, spec, initial)
	}
	// A concurrent retry returns the other request's session. After an error the session may still have been committed.
	if err != nil || info.Folder != initial.directory {
		s.removeUnusedWorktree(ctx, spec.AgentID, worktree, wire.DiscardWorktree)
	}
	return info, err
}

func newNoWorktreeError(id string) error {
	return wire.Errorf(wire.Invalid, "The session %q has no worktree. Create a session with \"worktree\": true to get one.", id)
}

// GetWorktreeStatus returns the work in a session's worktree that its checkout does not have.
func (s *Service) GetWorktreeStatus(ctx context.Context, p wire.Principal, id string) (*wire.WorktreeStatus, error) {
	info, err := s.GetSessionInfo(ctx, p, id)
	if err != nil {
		return nil, err
	}
	if info.Worktree == nil {
		return nil, newNoWorktreeError(id)
	}
	status, err := s.readRepository(ctx, info.AgentID, info.Worktree.Checkout,
		func(ctx context.Context, checkout git.Repository) (git.WorktreeStatus, error) {
			return checkout.GetWorktreeStatus(ctx, info.Worktree)
		})
	if err != nil {
		return nil, translateGitError(err, "The worktree cannot be read")
	}
	sessionCount, err := s.countWorktreeSessions(ctx, info.Worktree)
	return &wire.WorktreeStatus{
		Branch: status.Source.Branch, TargetBranch: status.Target.Branch,
		UncommittedFiles: status.UncommittedFileCount, UnmergedCommits: status.UnmergedCommitCount, Shared: sessionCount > 1,
	}, err
}

func (s *Service) countWorktreeSessions(ctx context.Context, worktree *session.Worktree) (int, error) {
	return s.store.Read(ctx, func(v *store.View) (int, error) { return eventlog.CountSessionsInDirectory(v, worktree.Directory) })
}
