// Package hub broadcasts session changes to subscribed readers, and holds drafts (assistant messages still streaming). It keeps
// no history and never blocks: a reader that falls behind gets an overflow frame and must resubscribe.
package hub

import (
	"encoding/json"
	"log/slog"
	"sync"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// Hub broadcasts session changes to readers. It is safe for concurrent use, and its zero value is ready to use.
type Hub struct {
	mu     sync.Mutex
	topics map[wire.Topic]*topic
}

// topic holds the subscribers and state of one session or of the inbox. It is deleted when it has no reader and no draft.
type topic struct {
	readers map[*Reader]struct{}
	head    session.Head
	drafter session.Drafter
}

func (h *Hub) getOrCreateTopic(name wire.Topic) *topic {
	if h.topics == nil {
		h.topics = map[wire.Topic]*topic{}
	}
	if h.topics[name] == nil {
		h.topics[name] = &topic{readers: map[*Reader]struct{}{}}
	}
	return h.topics[name]
}

func (h *Hub) deleteTopicIfUnused(name wire.Topic) {
	if t := h.topics[name]; t != nil && len(t.readers) == 0 && t.drafter.Revision() == 0 {
		delete(h.topics, name)
	}
}

// Publish sends mutations to the session's subscribers. Changes to session.Info also go to the inbox subscribers.
func (h *Hub) Publish(sessionID string, mutations ...session.Mutation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	name := wire.SessionTopic(sessionID)
	t := h.getOrCreateTopic(name)
	defer h.deleteTopicIfUnused(name)
	for i, m := range mutations {
		switch m.Type {
		case session.SessionMutation:
			h.publishSessionInfo(name, t, m)
			continue
		case session.EventMutation:
			t.head.Seq = m.Event.Seq
			t.drafter.Commit(m.Event)
		default:
			t.drafter.Merge(m)
		}
		if len(t.readers) > 0 {
			more := m.Event != nil && i+1 < len(mutations) && mutations[i+1].Event != nil
			frame := encodeFrame(wire.Frame{Mutation: m, More: more, Topic: name})
			for r := range t.readers {
				r.enqueueFrame(frame)
			}
		}
	}
}

// GetDraft returns the partial assistant message that is streaming in the session, or nil if there is none.
func (h *Hub) GetDraft(sessionID string) *session.Draft {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.topics[wire.SessionTopic(sessionID)]; t != nil {
		return t.drafter.Draft()
	}
	return nil
}

// DropDraft discards the session's partial assistant message, for example when the session is deleted mid-stream.
func (h *Hub) DropDraft(sessionID string) { h.SetDraft(sessionID, nil) }

// SetDraft replaces the session's partial assistant message with draft, which may be nil. Subscribers are not notified.
func (h *Hub) SetDraft(sessionID string, draft *session.Draft) {
	h.mu.Lock()
	defer h.mu.Unlock()
	name := wire.SessionTopic(sessionID)
	h.getOrCreateTopic(name).drafter.Reset(draft)
	h.deleteTopicIfUnused(name)
}

// ResyncReaders ends every subscription, which makes clients reload. Call it when this node has missed database commits.
func (h *Hub) ResyncReaders() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, t := range h.topics {
		for r := range t.readers {
			r.dropAllSubscriptions()
		}
		delete(h.topics, name)
	}
}

// encodeFrame returns frame as JSON. An encoding error is only logged: clients detect the missing frame and reload.
func encodeFrame(frame wire.Frame) []byte {
	data, err := json.Marshal(frame)
	if err != nil {
		slog.Error("failed to encode frame", "topic", frame.Topic, "error", err)
	}
	return data
}
