package hub

import (
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// Viewer filters session.Info for one reader, because the visible fields depend on the user's permissions.
type Viewer struct {
	// Key identifies the filter: viewers with equal keys get equal results from View, and share encoded frames.
	Key string
	// View returns the part of a session.Info that the viewer may read, or nil if the viewer may read none of it.
	View func(*session.Info) *session.Info
}

func isSessionReadable(view *session.Info) bool { return view != nil && !view.CardsOnly }

// publishSessionInfo sends m to session and inbox subscribers, and unsubscribes readers who lost access to the session.
func (h *Hub) publishSessionInfo(name wire.Topic, t *topic, m session.Mutation) {
	t.head.InfoRevision = m.Session.Revision
	if m.Session.Deleted {
		t.drafter.Reset(nil)
	}
	h.sendInfoToReaders(name, m.Session, func(view *session.Info) (session.Mutation, bool) {
		return session.Mutation{Type: m.Type, Session: view}, isSessionReadable(view)
	})
	h.sendInfoToReaders(wire.InboxTopic, m.Session, func(view *session.Info) (session.Mutation, bool) {
		row := session.Mutation{Type: m.Type, Session: view, Change: m.Change}
		if isSessionReadable(view) {
			return row, true
		}
		row.Change.Sessions = 0
		return row, view != nil && (m.Change.Approvals != 0 || len(view.Settled) > 0)
	})
}

// sendInfoToReaders sends each reader of the topic the mutation that buildMutation returns for that reader's view of info, if
// shouldSend. Otherwise a reader of a session's topic loses its subscription. Equal frames are encoded once.
func (h *Hub) sendInfoToReaders(name wire.Topic, info *session.Info, buildMutation func(view *session.Info) (_ session.Mutation, shouldSend bool)) {
	t := h.topics[name]
	if t == nil {
		return
	}
	type frameKey struct {
		viewer    string
		sentCount int
	}
	frames, isLong := map[frameKey][]byte{}, isLongRequestList(info.Approvals)
	for r := range t.readers {
		key := frameKey{r.viewer.Key, r.countSentRequests(name, info)}
		frame, done := frames[key]
		if !done {
			if m, shouldSend := buildMutation(r.viewer.View(info)); shouldSend {
				frame = encodeFrame(wire.Frame{Mutation: omitSentRequests(m, key.sentCount), Topic: name})
			}
			frames[key] = frame
		}
		switch {
		case frame != nil:
			if name == wire.InboxTopic {
				r.inboxRevision = info.Revision
			}
			r.recordSentRequests(name, info, isLong)
			r.enqueueFrame(frame)
		case name != wire.InboxTopic:
			r.dropSubscription(name) // The client resubscribes, and gets the usual not-found error.
		}
	}
}

// ResyncInboxAfterSharingChange makes a reader reload its inbox if the reader can read the session only while it is shared.
func (h *Hub) ResyncInboxAfterSharingChange(info *session.Info) {
	h.mu.Lock()
	defer h.mu.Unlock()
	private := *info
	private.Shared = false
	if inbox := h.topics[wire.InboxTopic]; inbox != nil {
		for r := range inbox.readers {
			if !isSessionReadable(r.viewer.View(&private)) {
				r.dropSubscription(wire.InboxTopic)
			}
		}
	}
}
