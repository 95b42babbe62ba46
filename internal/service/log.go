package service

import (
	"context"
	"math"
	"slices"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/search"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func (s *Service) ListEvents(ctx context.Context, p wire.Principal, id string, r eventlog.Range) (wire.EventPage, error) {
	return s.readSession(ctx, p, auth.Read, id, func(v *store.View) (page wire.EventPage, err error) {
		var more bool
		if page.Items, more, err = eventlog.ListEventPage(v, id, r, maxPageBytes); more {
			page.NextCursor = &page.Items[len(page.Items)-1].Seq
		}
		return page, err
	})
}

// SearchEvents returns a page of the events that contain every word of text.
func (s *Service) SearchEvents(ctx context.Context, p wire.Principal, text, cursor string, limit int) (*wire.SearchPage, error) {
	return s.authorizeAndRead(ctx, p, auth.Browse, func(v *store.View) (*wire.SearchPage, error) {
		page, err := search.Find(v, s.buildAudience(p), text, cursor, limit)
		if err == nil {
			page.Items = slices.DeleteFunc(page.Items, func(hit wire.Hit) bool { return s.authorizeSession(v, p, auth.Read, hit.SessionID) != nil })
		}
		return page, err
	})
}

// LogWindow selects a part of an event log. The zero value selects the most recent (active) segments.
type LogWindow struct {
	// AtSeq selects the segment that contains this seq.
	AtSeq int64
	// AfterSeq and AfterID identify the last event that the client already has.
	AfterSeq int64
	AfterID  string
}

// GetSnapshot returns the events that w selects. A snapshot that reaches the end of the log includes the draft and info.
func (s *Service) GetSnapshot(ctx context.Context, p wire.Principal, id string, w LogWindow) (*session.Snapshot, error) {
	readDraft := s.drafts.BeginSnapshotRead(id)
	return s.readSession(ctx, p, auth.Read, id, func(v *store.View) (snapshot *session.Snapshot, err error) {
		active := true
		switch {
		case w.AfterSeq > 0:
			snapshot, err = eventlog.GetResumeSnapshot(v, id, w.AfterSeq, w.AfterID)
		case w.AtSeq > 0:
			snapshot, active, err = eventlog.GetSegment(v, id, w.AtSeq)
		default:
			snapshot, _, err = eventlog.GetSegment(v, id, math.MaxInt64)
		}
		if err != nil || !active {
			return snapshot, err
		}
		info, err := eventlog.GetInfo(v, id)
		if err != nil {
			return nil, err
		}
		info.Approvals = eventlog.SummarizeLargeRequests(info.Approvals) // The log has the whole requests.
		snapshot.Info = s.filterSessionInfo(p, info)
		snapshot.Draft, err = readDraft(v, snapshot.Events)
		return snapshot, err
	})
}

// GetTranscript returns the messages in the log segment that contains w.AtSeq, or in the active segments if that is 0.
func (s *Service) GetTranscript(ctx context.Context, p wire.Principal, id string, w LogWindow) (*wire.TranscriptPage, error) {
	snapshot, err := s.GetSnapshot(ctx, p, id, LogWindow{AtSeq: w.AtSeq})
	if err != nil {
		return nil, err
	}
	fold := snapshot.Fold()
	page := &wire.TranscriptPage{
		Messages: fold.Transcript(), Approvals: fold.PendingApprovals(), IsRunning: fold.IsRunning(),
		NextBeforeSequence: snapshot.NextBeforeSequence,
	}
	if w.AtSeq == 0 {
		return page, nil
	}
	// An earlier segment may end inside a finished run, so Approvals and IsRunning come from the current info.
	info, err := s.GetSessionInfo(ctx, p, id)
	if err != nil {
		return nil, err
	}
	page.Approvals, page.IsRunning = info.Approvals, info.IsRunning
	return page, nil
}

// GetBlob returns the blob that a content block of the session references.
func (s *Service) GetBlob(ctx context.Context, p wire.Principal, id, blobID string) (eventlog.Blob, error) {
	return s.readSession(ctx, p, auth.Read, id, func(v *store.View) (eventlog.Blob, error) { return eventlog.GetBlob(v, id, blobID) })
}
