package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/idempotency"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// This file has what the reads of changes, restores, commits, merges and worktrees share.

var (
	errNoDirectory = errors.New("the session has no working directory")
	errNoMachine   = errors.New("no machine offers the session's agent")
)

// openRepository returns the repository of directory, a working directory of the agent agentID.
func (s *Service) openRepository(ctx context.Context, agentID, directory string) (git.Repository, error) {
	if s.checkAgentStillOffered(agentID) != nil {
		return nil, errNoMachine
	}
	opener, hasDirectory := s.agents.Find(agentID).(agent.RepositoryOpener)
	if !hasDirectory {
		return nil, errNoDirectory
	}
	repository, err := opener.OpenRepository(ctx, directory)
	if wire.CodeOf(err) == wire.Invalid {
		return nil, errNoDirectory
	}
	return repository, err
}

// classifyUnavailableChanges returns the reason for which err means that a session has no changes, and a message. The reason is
// empty for any other error.
func classifyUnavailableChanges(err error) (_ wire.ChangesUnavailable, message string) {
	switch {
	case errors.Is(err, errNoDirectory):
		return wire.NoDirectory, "This session has no working directory, or the directory no longer exists within the agent's roots."
	case errors.Is(err, errNoMachine):
		return wire.NoMachine, "The session's machine was revoked or no longer offers its agent, so its files cannot be reached."
	case errors.Is(err, git.ErrNoRepository):
		return wire.NoRepository, "The session's directory is not in a git repository. Run git init there."
	case errors.Is(err, git.ErrNotInstalled):
		return wire.NoGit, "git is not installed on the agent's machine."
	case errors.Is(err, git.ErrMissingCommit):
		return wire.NoCheckpoint, "The checkpoint was not recorded, or is no longer in the repository."
	}
	return "", ""
}

// translateGitError converts an error from package git to an API error. failure completes the sentence "… : <cause>".
func translateGitError(err error, failure string) error {
	if err == nil || wire.CodeOf(err) != "" {
		return err
	}
	if reason, message := classifyUnavailableChanges(err); reason != "" {
		return wire.Errorf(wire.Conflict, "%s", message)
	}
	return wire.Errorf(wire.Conflict, "%s: %v", failure, err)
}

// readRepository calls read with the result of openRepository, within the limits on time and concurrency.
func (s *Service) readRepository[T any](ctx context.Context, agentID, directory string, read func(context.Context, git.Repository) (T, error)) (zero T, err error) {
	ctx, cancel := git.WithTimeout(ctx, git.ReadTimeout)
	defer cancel()
	slots, _ := s.changeReader.slotsByMachineID.LoadOrStore(session.GetMachineID(agentID), make(chan struct{}, maxConcurrentGitReads))
	select {
	case slots.(chan struct{}) <- struct{}{}:
		defer func() { <-slots.(chan struct{}) }()
	case <-ctx.Done():
		return zero, wire.Busy(5*time.Second, "The agent's machine is running git for %d requests, which is its limit. Try again later.", maxConcurrentGitReads)
	}
	repository, err := s.openRepository(ctx, agentID, directory)
	if err != nil {
		return zero, err
	}
	return read(ctx, repository)
}

// authorizeFileChange returns the session's info if p may both read the session and decide its requests. An approver may decide
// in a private session without reading it.
func (s *Service) authorizeFileChange(ctx context.Context, p wire.Principal, id string) (*session.Info, error) {
	return s.readSession(ctx, p, auth.Read, id, func(v *store.View) (*session.Info, error) {
		if err := s.authorizeSession(v, p, auth.Decide, id); err != nil {
			return nil, err
		}
		return eventlog.GetMetadata(v, id)
	})
}

// runFileCommand authorizes p, acquires lock, and calls change unless the request's idempotency key has a response. change must
// store its response with runIdempotentCommand. Its context does not end when the client disconnects, so git is not interrupted.
func (s *Service) runFileCommand[T any](ctx context.Context, p wire.Principal, id string,
	lock func(context.Context, git.Repository) (unlock func(), err error), change func(context.Context, git.Repository) (*T, error),
) (*T, error) {
	info, err := s.authorizeFileChange(ctx, p, id)
	if err != nil {
		return nil, err
	}
	ctx, cancel := git.WithTimeout(context.WithoutCancel(ctx), git.WriteTimeout)
	defer cancel()
	repository, err := s.openRepository(ctx, info.AgentID, info.Folder)
	if err != nil {
		return nil, err
	}
	unlock, err := lock(ctx, repository)
	if err != nil {
		return nil, err
	}
	defer unlock()
	response, err := s.store.Read(ctx, func(v *store.View) (*T, error) { return idempotency.FindResponse[T](ctx, v, p.ID) })
	if err != nil || response != nil {
		return response, err
	}
	return change(ctx, repository)
}

// logFileCommand appends events, and stores the response that buildResponse returns for the first event's seq. The files have
// already changed, so it checks neither the authorization, the quotas nor the deadline of ctx.
func (s *Service) logFileCommand[T any](ctx context.Context, p wire.Principal, id string, events []session.Event, buildResponse func(seq int64) *T) (response *T, err error) {
	ctx = context.WithoutCancel(ctx)
	err = s.store.Write(ctx, func(tx *eventlog.Tx) (err error) {
		response, err = idempotency.RunOnce(ctx, tx, p.ID, func(tx *eventlog.Tx) (*T, error) {
			log, err := tx.OpenLog(id)
			if err != nil {
				return nil, err
			}
			seq := log.Seq() + 1
			for _, e := range events {
				log.Append(e)
			}
			return buildResponse(seq), nil
		})
		return err
	})
	return response, err
}

// listOverlappingRunningSessions returns the running sessions of the machine machineID whose directory contains directory or is within it.
func (s *Service) listOverlappingRunningSessions(ctx context.Context, machineID, directory string) ([]*session.Info, error) {
	running, err := s.store.Read(ctx, eventlog.ListRunningSessions)
	return slices.DeleteFunc(running, func(info *session.Info) bool {
		overlaps := git.IsWithin(info.Folder, directory) || git.IsWithin(directory, info.Folder)
		return info.Folder == "" || !overlaps || session.GetMachineID(info.AgentID) != machineID
	}), err
}

// hasOpenRun reports whether any session has an open run in a directory that overlaps that of repository, in the same work tree.
func (s *Service) hasOpenRun(ctx context.Context, repository git.Repository) (bool, error) {
	location := repository.GetLocation()
	running, err := s.listOverlappingRunningSessions(ctx, location.MachineID, location.Directory)
	for _, info := range running {
		// A session's worktree lies beneath its checkout, but shares no file with it.
		if other, err := s.openRepository(ctx, info.AgentID, info.Folder); err != nil || other.GetLocation().TopLevel == location.TopLevel {
			return true, nil
		}
	}
	return false, err
}
