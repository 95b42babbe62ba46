package service

import (
	"context"
	"slices"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/versions"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// maxFamilySessions is the number of a family's most recently updated sessions that ListMessageVersions reads.
const maxFamilySessions = 100

// ListMessageVersions returns the messages of session id that have other versions in sessions that p can read.
func (s *Service) ListMessageVersions(ctx context.Context, p wire.Principal, id string) (wire.List[wire.MessageVersions], error) {
	return s.readSession(ctx, p, auth.Read, id, func(v *store.View) (list wire.List[wire.MessageVersions], err error) {
		current, err := eventlog.GetMetadata(v, id)
		if err != nil {
			return list, err
		}
		relatives, err := eventlog.ListFamily(v, s.buildAudience(p), current.FamilyID, maxFamilySessions)
		if err != nil {
			return list, err
		}
		relatives = slices.DeleteFunc(relatives, func(info *session.Info) bool { return auth.Authorize(p, auth.Read, s.newAuthTarget(info)) != nil })
		list.Items, err = versions.List(v, current, relatives)
		return list, err
	})
}
