package hub

import (
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	// maxBacklogBytes limits the size of a reader's queued frames. A reader over the limit loses all its subscriptions.
	maxBacklogBytes = 4 << 20
	MaxTopics       = 64
)

// Reader is the outgoing side of one socket: its subscriptions and its queue of encoded frames.
type Reader struct {
	hub    *Hub
	viewer Viewer

	// hub.mu guards the fields below. Holding that one lock also gives all frames a total order.
	topics map[wire.Topic]subscription
	queue  [][]byte
	// inlineQueue backs queue, which avoids an allocation in the common case of a single frame.
	inlineQueue  [1][]byte
	backlogBytes int
	onReady      func()
	// draining is true from the call of onReady until TakeFrames returns an empty slice.
	draining bool
	// inboxRevision is the last inbox revision sent to this reader. It is per reader because inbox updates are filtered by user.
	inboxRevision int64
}

// NewReader returns a reader with no subscriptions. The caller must call Close.
func (h *Hub) NewReader(viewer Viewer) *Reader {
	return &Reader{hub: h, viewer: viewer, onReady: func() {}, topics: map[wire.Topic]subscription{}}
}

// SetFramesReadyCallback sets the function that is called when a frame is queued on an idle reader. ready must not block, and
// must cause TakeFrames to be called until it returns no frames.
func (r *Reader) SetFramesReadyCallback(ready func()) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	r.onReady = ready
}

// IsIdle reports whether the consumer has taken and finished with every queued frame.
func (r *Reader) IsIdle() bool {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	return !r.draining
}

// TakeFrames removes and returns the queued frames, which are read-only. The slice is valid until the next call.
func (r *Reader) TakeFrames() [][]byte {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	frames := r.queue
	r.queue, r.backlogBytes, r.draining = nil, 0, len(frames) > 0
	if !r.draining { // The caller has finished with the previous slice, so inlineQueue is reusable.
		r.inlineQueue[0] = nil
		r.queue = r.inlineQueue[:0]
	}
	return frames
}

// Subscribe subscribes r to the topic and queues an acknowledgement. storedHead is the topic's latest stored position.
func (r *Reader) Subscribe(name wire.Topic, ref int64, storedHead session.Head) error {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	if _, again := r.topics[name]; !again && len(r.topics) >= MaxTopics {
		return wire.Errorf(wire.RateLimited, "A socket can follow %d topics. Unsubscribe from one first.", MaxTopics)
	}
	t := r.hub.getOrCreateTopic(name)
	t.head.Seq, t.head.InfoRevision = max(t.head.Seq, storedHead.Seq), max(t.head.InfoRevision, storedHead.InfoRevision)
	if name == wire.InboxTopic {
		r.inboxRevision = storedHead.InfoRevision
	}
	t.readers[r], r.topics[name] = struct{}{}, subscription{}
	r.enqueueFrame(encodeFrame(wire.Frame{Mutation: session.Mutation{Type: wire.Subscribed}, Topic: name, Ref: ref}))
	return nil
}

func (r *Reader) Unsubscribe(name wire.Topic) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	r.removeSubscription(name)
}

func (r *Reader) Close() {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	for name := range r.topics {
		r.removeSubscription(name)
	}
}

func (r *Reader) removeSubscription(name wire.Topic) {
	if t := r.hub.topics[name]; t != nil {
		delete(t.readers, r)
	}
	delete(r.topics, name)
	r.hub.deleteTopicIfUnused(name)
}

func (r *Reader) SendFrame(frame wire.Frame) {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	r.enqueueFrame(encodeFrame(frame))
}

// SendHeartbeat queues a frame with the latest position of each subscribed topic, after all changes up to that position.
func (r *Reader) SendHeartbeat() {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	heads := make(map[wire.Topic]session.Head, len(r.topics))
	for name := range r.topics {
		t := r.hub.topics[name]
		head := t.head
		if name == wire.InboxTopic {
			head.InfoRevision = r.inboxRevision
		}
		if draft := t.drafter.Draft(); draft != nil {
			head.DraftID, head.DraftRevision = draft.ID, draft.Revision
		}
		heads[name] = head
	}
	r.enqueueFrame(encodeFrame(wire.Frame{Mutation: session.Mutation{Type: wire.Heartbeat}, Heads: heads}))
}

func (r *Reader) enqueueFrame(frame []byte) {
	if r.backlogBytes > maxBacklogBytes {
		r.dropAllSubscriptions()
		return
	}
	r.queue, r.backlogBytes = append(r.queue, frame), r.backlogBytes+len(frame)
	if !r.draining {
		r.draining = true
		r.onReady()
	}
}

// dropAllSubscriptions discards the queued frames, and ends each subscription with an overflow frame.
func (r *Reader) dropAllSubscriptions() {
	r.queue, r.backlogBytes = nil, 0
	for name := range r.topics {
		r.dropSubscription(name)
	}
}

// dropSubscription ends a subscription and queues an overflow frame, which makes the client resubscribe.
func (r *Reader) dropSubscription(name wire.Topic) {
	r.removeSubscription(name)
	r.enqueueFrame(encodeFrame(wire.Frame{Mutation: session.Mutation{Type: wire.Overflowed}, Topic: name}))
}
