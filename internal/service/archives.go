package service

import (
	"cmp"
	"context"
	"io"

	"example.com/wheelhouse/internal/archive"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func (s *Service) ExportSession(ctx context.Context, p wire.Principal, id string, w io.Writer) error {
	head, err := s.readSession(ctx, p, auth.Read, id, func(v *store.View) (session.Head, error) { return eventlog.GetHead(v, id) })
	if err != nil {
		return err
	}
	return archive.Export(ctx, s.store, id, head.Seq, w)
}

func (s *Service) ExportMarkdown(ctx context.Context, p wire.Principal, id string, w io.Writer) error {
	info, err := s.GetSessionInfo(ctx, p, id)
	if err != nil {
		return err
	}
	return archive.ExportMarkdown(ctx, s.store, info, w)
}

// ImportSession atomically creates a session from an event log in JSON Lines. If agentID is empty, it uses the agent
// in the log's session_created event.
func (s *Service) ImportSession(ctx context.Context, p wire.Principal, agentID string, r io.Reader) (*session.Info, error) {
	if err := auth.Authorize(p, auth.Write, auth.Target{}); err != nil {
		return nil, err
	}
	unpublishedID, err := archive.ImportUnpublishedSession(ctx, s.store, r, func(first *session.Event) (eventlog.SessionSpec, error) {
		spec := eventlog.SessionSpec{Owner: p.Person, AgentID: agentID}
		if agentID == "" && first.Type == session.SessionCreated {
			if session.IsExternalAgentID(first.AgentID) {
				return spec, nil // A session that holds an external program's approval requests has no agent.
			}
			spec.AgentID = first.AgentID
		}
		return spec, s.authorizeAgentUse(p, spec.AgentID)
	})
	if err != nil {
		return nil, err
	}
	// Deletes the imported session if it is still unpublished: after an error or an idempotent retry.
	defer s.store.Purge(ctx, unpublishedID)
	return s.runIdempotentCommand(ctx, p, func(tx *eventlog.Tx) (*session.Info, error) {
		log, err := tx.OpenUnpublishedLog(unpublishedID)
		if err != nil {
			return nil, err
		}
		if err := run.FailOpenRuns(log, "This run was still open when its log was exported."); err != nil {
			return nil, err
		}
		if err := cmp.Or(log.MarkImported(log.Seq()), log.PublishSession()); err != nil {
			return nil, err
		}
		return s.flushAndGetSessionInfo(p, log)
	})
}
