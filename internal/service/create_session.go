package service

import (
	"context"
	"errors"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// CreateSession creates a session, and queues its first run if spec has text or attachments.
func (s *Service) CreateSession(ctx context.Context, p wire.Principal, spec wire.NewSession) (*session.Info, error) {
	if err := s.authorizeAgentUse(p, spec.AgentID); err != nil {
		return nil, err
	}
	if spec.Worktree && spec.Continue != "" {
		return nil, wire.Errorf(wire.Invalid, `"worktree" cannot be combined with "continue", because a conversation stays in its directory.`)
	}
	initial, err := s.loadInitialSessionState(ctx, p, spec)
	if err != nil {
		return nil, err
	}
	if spec.WorktreeIfBusy && !spec.Worktree && spec.Continue == "" {
		if spec.Worktree, err = s.prefersWorktree(ctx, p, spec.AgentID, initial); err != nil {
			return nil, err
		}
	}
	if spec.Worktree {
		return s.createSessionInWorktree(ctx, p, spec, initial)
	}
	return s.createSession(ctx, p, spec, initial)
}

func (s *Service) createSession(ctx context.Context, p wire.Principal, spec wire.NewSession, initial initialState) (*session.Info, error) {
	return s.runIdempotentCommand(ctx, p, func(tx *eventlog.Tx) (*session.Info, error) {
		log, err := s.createOrOpenSession(tx, p, spec, initial)
		if err == nil && !isEmptySelection(spec.Settings) {
			err = s.selectSettings(p, log, spec.Settings)
		}
		if err == nil && (spec.Text != "" || len(spec.Attachments) > 0) {
			_, err = s.submitMessage(p, log, spec.Text, spec.Attachments)
		}
		if err != nil {
			return nil, err
		}
		return s.flushAndGetSessionInfo(p, log)
	})
}

// initialState is the working directory and the replayed history with which a coding agent's session starts.
type initialState struct {
	directory string
	history   []agent.Step
	// isMachineOffline means that the agent's machine could not be asked about directory.
	isMachineOffline bool
}

func (s *Service) loadInitialSessionState(ctx context.Context, p wire.Principal, spec wire.NewSession) (initial initialState, err error) {
	if _, isCodingAgent := s.agents.Find(spec.AgentID).(agent.CodingAgent); !isCodingAgent && spec.Folder == "" && spec.Continue == "" && !spec.Worktree {
		return initial, nil
	}
	codingAgent, err := s.getCodingAgent(p, spec.AgentID)
	if err != nil {
		return initial, err
	}
	initial.directory, err = codingAgent.ResolveDirectory(spec.Folder)
	if initial.isMachineOffline = errors.Is(err, agent.ErrMachineOffline); initial.isMachineOffline && spec.Continue == "" {
		initial.directory, err = s.resolveDirectoryOffline(ctx, spec.AgentID, spec.Folder)
	}
	if err != nil || spec.Continue == "" {
		return initial, err
	}
	if err := requireOwnerForNativeSessions(p); err != nil {
		return initial, err
	}
	existingID, err := s.store.Read(ctx, func(v *store.View) (string, error) {
		return eventlog.FindByAgentSessionID(v, spec.AgentID, spec.Continue)
	})
	if err == nil && existingID == "" {
		initial.history, err = codingAgent.ReplaySession(ctx, spec.Continue, initial.directory)
	}
	return initial, err
}

// createOrOpenSession creates a session from spec, unless one already exists for the agent's session id spec.Continue.
func (s *Service) createOrOpenSession(tx *eventlog.Tx, p wire.Principal, spec wire.NewSession, initial initialState) (*eventlog.Log, error) {
	if spec.Continue != "" {
		existingID, err := eventlog.FindByAgentSessionID(tx.View, spec.AgentID, spec.Continue)
		switch {
		case err != nil:
			return nil, err
		case existingID != "":
			if err := s.authorizeSession(tx.View, p, auth.Write, existingID); err != nil {
				return nil, err
			}
			return tx.OpenLog(existingID)
		case initial.history == nil:
			return nil, wire.Errorf(wire.Conflict, "The session that held this conversation was deleted just now. Try again.")
		}
	}
	log, err := tx.CreateSession(eventlog.SessionSpec{Owner: p.Person, AgentID: spec.AgentID, Folder: initial.directory})
	if err != nil {
		return nil, err
	}
	return log, run.ImportHistory(log, initial.history)
}
