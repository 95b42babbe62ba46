package service

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/audit"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// The inbox's first page holds this many recent sessions and sessions awaiting approval, enough to fill a screen.
const (
	inboxRecentCount  = 40
	inboxWaitingCount = 20
)

// GetInbox returns the session and approval counts, and the first pages of recent sessions and of those awaiting approval.
func (s *Service) GetInbox(ctx context.Context, p wire.Principal) (*session.InboxSnapshot, error) {
	return s.authorizeAndRead(ctx, p, auth.Browse, func(v *store.View) (_ *session.InboxSnapshot, err error) {
		audience, inbox := s.buildAudience(p), &session.InboxSnapshot{}
		if inbox.Revision, err = eventlog.GetRevision(v); err != nil {
			return nil, err
		}
		if inbox.Counts, err = eventlog.CountInbox(v, audience); err != nil {
			return nil, err
		}
		if inbox.Recent, err = eventlog.ListRecentSessions(v, audience, false, "", inboxRecentCount); err != nil {
			return nil, err
		}
		if inbox.Waiting, err = eventlog.ListSessionsAwaitingApproval(v, audience, "", inboxWaitingCount); err != nil {
			return nil, err
		}
		pinned, err := eventlog.ListPinnedSessions(v, audience)
		pinned = slices.DeleteFunc(pinned, func(row *session.Info) bool {
			return slices.ContainsFunc(inbox.Recent.Items, func(listed *session.Info) bool { return listed.ID == row.ID })
		})
		inbox.Recent.Items, inbox.Waiting.Items = s.filterSessionInfos(p, append(inbox.Recent.Items, pinned...)), s.filterSessionInfos(p, inbox.Waiting.Items)
		return inbox, err
	})
}

// SessionFilter selects a list of sessions. The zero value selects all that are not archived.
type SessionFilter struct{ Waiting, Archived bool }

// ListSessions returns a page of the sessions that filter selects and p may see.
func (s *Service) ListSessions(ctx context.Context, p wire.Principal, filter SessionFilter, cursor string, limit int) (session.InfoPage, error) {
	return s.authorizeAndRead(ctx, p, auth.Browse, func(v *store.View) (page session.InfoPage, err error) {
		if filter.Waiting {
			page, err = eventlog.ListSessionsAwaitingApproval(v, s.buildAudience(p), cursor, limit)
		} else {
			page, err = eventlog.ListRecentSessions(v, s.buildAudience(p), filter.Archived, cursor, limit)
		}
		page.Items = s.filterSessionInfos(p, page.Items)
		return page, err
	})
}

func (s *Service) GetSessionInfo(ctx context.Context, p wire.Principal, id string) (*session.Info, error) {
	info, err := s.readSession(ctx, p, auth.Read, id, func(v *store.View) (*session.Info, error) { return eventlog.GetInfo(v, id) })
	if err != nil {
		return nil, err
	}
	return s.filterSessionInfo(p, info), nil
}

// submitMessage submits a user message from p that consists of text and the uploads in uploadIDs.
func (s *Service) submitMessage(p wire.Principal, log *eventlog.Log, text string, uploadIDs []string) (wire.Receipt, error) {
	attached, err := s.attachUploads(p, log, uploadIDs)
	if err != nil {
		return wire.Receipt{}, err
	}
	return run.SubmitMessage(log, p.Person, text, attached...)
}

func (s *Service) RenameSession(ctx context.Context, p wire.Principal, id string, rename wire.Rename) (*session.Info, error) {
	name := strings.Join(strings.Fields(rename.DisplayName), " ")
	return s.updateSession(ctx, p, auth.Manage, id, func(log *eventlog.Log) (*session.Info, error) {
		if length := utf8.RuneCountInString(name); length == 0 || length > wire.MaxDisplayNameRunes {
			return nil, wire.Errorf(wire.Invalid, "A display_name is 1 to %d characters long, and this one has %d.", wire.MaxDisplayNameRunes, length)
		}
		log.Append(session.Event{Type: session.DisplayNameChanged, DisplayName: name})
		return s.flushAndGetSessionInfo(p, log)
	})
}

// DeleteSession deletes a session and stops its run. action applies to the session's worktree.
func (s *Service) DeleteSession(ctx context.Context, p wire.Principal, id string, action wire.WorktreeAction) error {
	actionErr := s.checkWorktreeAction(ctx, p, id, action)
	var deleted session.Info
	_, err := s.updateSession(ctx, p, auth.Manage, id, func(log *eventlog.Log) (struct{}, error) {
		if actionErr != nil { // Returned here, so that a retry of a completed deletion gets its stored response.
			return struct{}{}, actionErr
		}
		deleted = log.Session()
		return struct{}{}, errors.Join(approvals.CopyDecisionsToAuditLog(log, s.agents.Config().Retention), approvals.RedactRuleAuditRecords(log),
			audit.Add(log.Tx, wire.AuditRecord{Actor: p.ActorName(), Action: wire.SessionDeleted, Subject: id}), log.SoftDelete())
	})
	if err == nil {
		s.deleteCheckpoints(ctx, deleted)
		s.removeUnusedWorktree(ctx, deleted.AgentID, deleted.Worktree, action)
		s.store.Purge(ctx, id)
	}
	return err
}

// SubmitInput submits or withdraws a message, retries a run, or compacts the history, according to input.Type.
func (s *Service) SubmitInput(ctx context.Context, p wire.Principal, id string, input wire.Input) (wire.Receipt, error) {
	return s.updateSession(ctx, p, auth.Write, id, func(log *eventlog.Log) (wire.Receipt, error) {
		if session.IsExternalAgentID(log.Session().AgentID) {
			return wire.Receipt{}, wire.Errorf(wire.Invalid, "This session holds a program's requests, and has no agent to talk to.")
		}
		if err := s.checkAgentStillOffered(log.Session().AgentID); err != nil && input.Type != wire.Withdraw {
			return wire.Receipt{}, err
		}
		switch input.Type {
		case wire.Say:
			return s.submitMessage(p, log, input.Text, input.Attachments)
		case wire.Withdraw:
			return run.WithdrawInput(log, input.InputID)
		case wire.Retry:
			return run.RetryFailedRun(log, input.RunID)
		case wire.Compact:
			if !s.getCapabilities(log.Session().AgentID).Compacts {
				return wire.Receipt{}, wire.Errorf(wire.Invalid, "This agent keeps its own history, which cannot be summarised from here.")
			}
			return run.QueueCompactionRun(log)
		}
		return wire.Receipt{}, wire.Errorf(wire.Invalid, `The type must be "input", "withdraw", "retry" or "compact", not %q. Only the server writes other events.`, input.Type)
	})
}

func (s *Service) CancelRun(ctx context.Context, p wire.Principal, id string, cancel wire.Cancel) (wire.Receipt, error) {
	return s.updateSession(ctx, p, auth.Write, id, func(log *eventlog.Log) (wire.Receipt, error) { return run.CancelRun(log, cancel.RunID), nil })
}

// UpdateMarks updates p's read position, pinned flag and archived flag for a session.
func (s *Service) UpdateMarks(ctx context.Context, p wire.Principal, id string, mark wire.Mark) (*session.Info, error) {
	return s.updateSession(ctx, p, auth.Read, id, func(log *eventlog.Log) (*session.Info, error) {
		previous, err := eventlog.GetMarks(log.View, id, p.Person)
		if err != nil {
			return nil, err
		}
		marks := previous
		marks.ReadSeq = max(marks.ReadSeq, min(mark.ReadSeq, log.Seq()))
		if mark.Pinned != nil {
			marks.Pinned = *mark.Pinned
		}
		if mark.Archived != nil {
			marks.Archived = *mark.Archived
		}
		if marks.Pinned && marks.Archived { // The two flags are exclusive, and the newly set one wins.
			marks.Pinned, marks.Archived = !previous.Pinned && previous.Archived, !previous.Archived
		}
		if marks != previous {
			if err := log.SetMarks(p.Person, marks); err != nil {
				return nil, err
			}
		}
		return s.flushAndGetSessionInfo(p, log)
	})
}

// ShareSession shares a session with the team, or makes it private. Users who lose access lose it immediately.
func (s *Service) ShareSession(ctx context.Context, p wire.Principal, id string, share wire.Share) (*session.Info, error) {
	return s.updateSession(ctx, p, auth.Manage, id, func(log *eventlog.Log) (*session.Info, error) {
		if log.Session().Shared != share.Shared {
			action := wire.SessionUnshared
			if share.Shared {
				action = wire.SessionShared
			}
			if err := audit.Add(log.Tx, wire.AuditRecord{Actor: p.ActorName(), Action: action, Subject: id}); err != nil {
				return nil, err
			}
			if err := log.SetShared(share.Shared); err != nil {
				return nil, err
			}
		}
		return s.flushAndGetSessionInfo(p, log)
	})
}
