package service

import (
	"slices"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func (s *Service) newAuthTarget(info *session.Info) auth.Target {
	return auth.Target{Session: info, Agent: s.agents.GetSettings(info.AgentID).Access}
}

func (s *Service) buildAudience(p wire.Principal) eventlog.Audience {
	return auth.BuildAudience(p, s.agents.ListSettingsWithTerminal())
}

// authorizeSession returns an error unless p may perform action on the session. A missing session and another user's private
// session give the same error, so that the error does not reveal which sessions exist.
func (s *Service) authorizeSession(v *store.View, p wire.Principal, action auth.Action, sessionID string) error {
	info, err := eventlog.GetMetadata(v, sessionID)
	if wire.CodeOf(err) == wire.NotFound {
		info = &session.Info{ID: sessionID, AgentID: "?"}
	} else if err != nil {
		return err
	}
	if wireErr := auth.Authorize(p, action, s.newAuthTarget(info)); wireErr != nil {
		return wireErr
	}
	return err
}

// filterSessionInfo returns the parts of info that p may see, or nil if there are none.
func (s *Service) filterSessionInfo(p wire.Principal, info *session.Info) *session.Info {
	return auth.FilterSessionInfo(p, s.newAuthTarget(info))
}

func (s *Service) filterSessionInfos(p wire.Principal, rows []*session.Info) []*session.Info {
	for i, row := range rows {
		rows[i] = s.filterSessionInfo(p, row)
	}
	return slices.DeleteFunc(rows, func(row *session.Info) bool { return row == nil })
}

// flushAndGetSessionInfo flushes log and returns its session's info, filtered for p, as a command's response.
func (s *Service) flushAndGetSessionInfo(p wire.Principal, log *eventlog.Log) (*session.Info, error) {
	info, err := log.FlushAndGetInfo()
	if err != nil {
		return nil, err
	}
	if visible := s.filterSessionInfo(p, info); visible != nil {
		return visible, nil
	}
	return &session.Info{ID: info.ID, Revision: info.Revision}, nil // p lost access by making another user's session private.
}

// filterVisibleApprovals keeps the approvals that p may see, and masks the names of sessions that p may not read.
func (s *Service) filterVisibleApprovals(v *store.View, p wire.Principal, approvals ...*wire.Approval) ([]*wire.Approval, error) {
	visible := approvals[:0]
	infoBySessionID := map[string]*session.Info{}
	for _, a := range approvals {
		row, known := infoBySessionID[a.SessionID]
		if !known {
			info, err := eventlog.GetMetadata(v, a.SessionID)
			if err != nil {
				return nil, err
			}
			if row = s.filterSessionInfo(p, info); row == nil && auth.Authorize(p, auth.ReadRequest, s.newAuthTarget(info)) == nil {
				row = info // p is the external program that made the request.
			}
			infoBySessionID[a.SessionID] = row
		}
		if row != nil {
			a.SessionName, a.CardsOnly, visible = row.DisplayName, row.CardsOnly, append(visible, a)
		}
	}
	return visible, nil
}
