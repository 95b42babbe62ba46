package service

import (
	"cmp"
	"context"
	"slices"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/archive"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// forkPoint identifies the session that a fork copies and the message at which the copy ends.
type forkPoint struct {
	origin  *session.Info
	message *session.Event
	// beforeSeq is the first seq that is not copied.
	beforeSeq int64
}

// ForkSession creates a session from a copy of the log of session id, up to the message at fork.Seq. The source is
// unchanged, and the copy has no open tool call that a run could execute.
func (s *Service) ForkSession(ctx context.Context, p wire.Principal, id string, fork wire.Fork) (*session.Info, error) {
	fork.Mode = cmp.Or(fork.Mode, wire.Branch)
	point, err := s.readSession(ctx, p, auth.Write, id, func(v *store.View) (forkPoint, error) { return s.findForkPoint(v, id, fork) })
	if err != nil {
		return nil, err
	}
	agentState, err := s.forkAgentSession(ctx, point.origin)
	if err != nil {
		return nil, err
	}
	unpublishedID, err := archive.CopyToUnpublishedSession(ctx, s.store, id, point.beforeSeq, eventlog.SessionSpec{Owner: p.Person, AgentID: point.origin.AgentID})
	if err != nil {
		return nil, err
	}
	defer s.store.Purge(ctx, unpublishedID) // Deletes the copy if it is still unpublished: after an error or an idempotent retry.
	info, err := s.runIdempotentCommand(ctx, p, func(tx *eventlog.Tx) (*session.Info, error) {
		log, err := tx.OpenUnpublishedLog(unpublishedID)
		if err != nil {
			return nil, err
		}
		run.CloseStateCopiedByFork(log)
		log.Append(session.Event{Type: session.SessionForked, OriginID: id, OriginSeq: fork.Seq})
		if err := cmp.Or(log.MarkImported(min(point.origin.ImportedThrough, point.beforeSeq-1)), log.PublishSession()); err != nil {
			return nil, err
		}
		if err := cmp.Or(joinFamily(tx, log, id), copyNameToFork(log, id)); err != nil {
			return nil, err
		}
		if agentState != nil {
			// The agent copied its whole conversation, so a run that started meanwhile may be in that copy but not in log.
			if queued, err := eventlog.FindLastEvent(tx.View, id, session.RunQueued); err != nil {
				return nil, err
			} else if queued != nil && queued.Seq >= point.beforeSeq {
				return nil, errForkDuringRun
			}
			log.Append(session.Event{Type: session.AgentChanged, Agent: agentState})
		}
		s.copySettingsToFork(p, log, point.origin)
		switch fork.Mode {
		case wire.Edit:
			if err := log.CopyBlobs(id, point.message); err != nil {
				return nil, err
			}
			attached := slices.DeleteFunc(slices.Clone(point.message.Blocks()), func(b session.Block) bool { return b.Data.Blob == "" })
			if _, err := run.SubmitMessage(log, p.Person, fork.Text, attached...); err != nil {
				return nil, err
			}
		case wire.Regenerate:
			run.QueueRunWithoutMessage(log)
		}
		return s.flushAndGetSessionInfo(p, log)
	})
	if err == nil && info.ID == unpublishedID {
		s.copyCheckpoints(ctx, point.origin, info.ID)
	}
	return info, err
}

var errForkDuringRun = wire.Errorf(wire.Conflict, "A coding agent's session cannot be forked during a run. Wait for the run to end, or stop it.")

// forkAgentSession makes origin's coding agent copy its conversation, and returns the copy's state. It returns nil for other
// kinds of agent, whose conversation is the log.
func (s *Service) forkAgentSession(ctx context.Context, origin *session.Info) (*session.AgentState, error) {
	codingAgent, isCodingAgent := s.agents.Find(origin.AgentID).(agent.CodingAgent)
	if !isCodingAgent || origin.Agent == nil {
		return nil, nil
	}
	return codingAgent.ForkSession(ctx, *origin.Agent, origin.Folder)
}

func (s *Service) findForkPoint(v *store.View, id string, fork wire.Fork) (point forkPoint, err error) {
	if point.origin, err = eventlog.GetInfo(v, id); err != nil {
		return point, err
	}
	_, isCodingAgent := s.agents.Find(point.origin.AgentID).(agent.CodingAgent)
	state := point.origin.Agent
	forksOnlyAtEnd := isCodingAgent && state != nil && state.Offer != nil && state.Offer.Forks
	if !forksOnlyAtEnd && !s.getCapabilities(point.origin.AgentID).Forks {
		return point, wire.Errorf(wire.Invalid, "This session cannot be forked: its agent keeps the conversation itself and cannot copy it, or is no longer configured.")
	}
	if point.message, err = eventlog.FindEvent(v, id, fork.Seq); err != nil {
		return point, err
	}
	expectedTypes, known := map[wire.ForkMode][]session.Type{
		wire.Branch:     {session.MessageUser, session.MessageAssistant},
		wire.Edit:       {session.MessageUser},
		wire.Regenerate: {session.MessageAssistant},
	}[fork.Mode]
	switch {
	case !known:
		return point, wire.Errorf(wire.Invalid, `The mode must be "fork", "edit" or "regenerate", not %q.`, fork.Mode)
	case point.message == nil || !slices.Contains(expectedTypes, point.message.Type):
		return point, wire.Errorf(wire.Invalid, "To %s, seq must be that of a %s, and %d is not.", fork.Mode, expectedTypes, fork.Seq)
	case fork.Text != "" && fork.Mode != wire.Edit:
		return point, wire.Errorf(wire.Invalid, `Only the mode "edit" takes a text.`)
	}
	point.beforeSeq = fork.Seq
	if fork.Mode == wire.Branch {
		point.beforeSeq, err = eventlog.FindNextMessageSeq(v, id, fork.Seq)
	}
	if err == nil && forksOnlyAtEnd {
		err = validateForkAtEnd(v, point, fork.Mode)
	}
	return point, err
}

// validateForkAtEnd returns an error unless point is the end of an idle session. ACP's session/fork copies a whole conversation.
func validateForkAtEnd(v *store.View, point forkPoint, mode wire.ForkMode) error {
	head, err := eventlog.GetHead(v, point.origin.ID)
	switch {
	case err != nil:
		return err
	case mode != wire.Branch:
		return wire.Errorf(wire.Invalid, `A coding agent's session supports only the mode "fork", not %q.`, mode)
	case point.beforeSeq <= head.Seq:
		return wire.Errorf(wire.Invalid, "A coding agent's session can be forked only at its last message, and seq %d is an earlier one.", point.message.Seq)
	case point.origin.IsRunning:
		return errForkDuringRun
	}
	return nil
}

// joinFamily puts fork and its source, the session originID, in one family.
func joinFamily(tx *eventlog.Tx, fork *eventlog.Log, originID string) error {
	origin, err := tx.OpenLog(originID)
	if err != nil {
		return err
	}
	familyID := cmp.Or(origin.Session().FamilyID, originID)
	return cmp.Or(origin.SetFamilyID(familyID), fork.SetFamilyID(familyID))
}

// copyNameToFork gives fork the current name of the session originID, if that session was renamed after the copied events.
func copyNameToFork(fork *eventlog.Log, originID string) error {
	renamed, err := eventlog.FindLastEvent(fork.View, originID, session.DisplayNameChanged)
	if renamed != nil && renamed.DisplayName != fork.Session().DisplayName {
		fork.Append(session.Event{Type: session.DisplayNameChanged, DisplayName: renamed.DisplayName, Code: renamed.Code})
	}
	return err
}
