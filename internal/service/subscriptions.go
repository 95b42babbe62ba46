package service

import (
	"context"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/hub"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// NewReader returns a [hub.Reader], which queues the outgoing frames of one WebSocket connection of p.
func (s *Service) NewReader(p wire.Principal) (*hub.Reader, error) {
	if err := auth.Authorize(p, auth.Browse, auth.Target{}); err != nil {
		return nil, err
	}
	return s.hub.NewReader(hub.Viewer{
		Key:  p.Name + " " + p.Person + " " + string(p.Role),
		View: func(info *session.Info) *session.Info { return s.filterSessionInfo(p, info) },
	}), nil
}

// Subscribe authorizes p for topic and subscribes reader to it. After an error, the caller must unsubscribe reader.
func (s *Service) Subscribe(ctx context.Context, p wire.Principal, reader *hub.Reader, topic wire.Topic, ref int64) error {
	head, err := s.getTopicHead(ctx, p, topic)
	if err == nil {
		err = reader.Subscribe(topic, ref, head)
	}
	if err == nil && topic != wire.InboxTopic {
		// Authorize again: the hub misses a loss of access between the first check and the subscription.
		_, err = s.getTopicHead(ctx, p, topic)
	}
	return err
}

func (s *Service) getTopicHead(ctx context.Context, p wire.Principal, topic wire.Topic) (head session.Head, err error) {
	if id, ok := topic.SessionID(); ok {
		return s.readSession(ctx, p, auth.Read, id, func(v *store.View) (session.Head, error) { return eventlog.GetHead(v, id) })
	}
	if topic != wire.InboxTopic {
		return head, wire.Errorf(wire.Invalid, `A topic is "inbox" or "session:" and an id, not %q.`, topic)
	}
	head.InfoRevision, err = s.authorizeAndRead(ctx, p, auth.Browse, eventlog.GetRevision)
	return head, err
}
