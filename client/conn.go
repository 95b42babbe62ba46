package client

import (
	"context"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"net/url"
	"sync"
	"time"

	"example.com/wheelhouse/session/wire"
)

// Conn keeps sessions and the inbox in sync over one WebSocket, and reconnects automatically. Conn performs all I/O on behalf of
// syncStateMachine, which implements the protocol.
type Conn struct {
	client *Client

	mu      sync.Mutex
	core    *syncStateMachine
	socket  Socket
	drivers map[*topic]*topicDriver
	root    topicDriver // the connection-level timer, probe request and listeners

	// clockOffset is the server's time minus the local time at the last hello frame, or nil before the first.
	clockOffset *time.Duration
}

// Connect starts connecting in the background and returns immediately. Close the connection when done.
func (c *Client) Connect() *Conn {
	conn := &Conn{client: c, core: newSyncStateMachine(newJitterSeed()), drivers: map[*topic]*topicDriver{}}
	conn.stepStateMachine(func() {})
	return conn
}

// Close closes the connection. Session and inbox views stay readable, in state [Refused] with [ErrClosed].
func (c *Conn) Close() {
	c.stepStateMachine(func() {
		c.core.closePermanently(ErrClosed)
		c.root.cancelOperations()
	})
}

// Check reconnects immediately if the socket is down, and otherwise pings it. Call it when the network is restored and
// when the app returns to the foreground.
func (c *Conn) Check() { c.stepStateMachine(c.core.pingOrReconnect) }

// SetOnline passes the device's network status, such as navigator.onLine, to the connection.
func (c *Conn) SetOnline(online bool) { c.stepStateMachine(func() { c.core.setOnline(online) }) }

// State returns the connection's state, which is [Live] when the socket is connected and every open topic is in sync. Topics in
// state [Refused], such as deleted sessions, are ignored.
func (c *Conn) State() State { return readUnderLock(c, func() State { return c.core.reported.state }) }

// Err returns the reason that the connection is not live, or nil if unknown.
func (c *Conn) Err() error { return readUnderLock(c, func() error { return c.core.reported.err }) }

// Build returns the server version from the most recent hello frame, or "".
func (c *Conn) Build() string { return readUnderLock(c, func() string { return c.core.build }) }

// ClockOffset returns the server's time minus the local time, measured when the last hello frame arrived. ok is false until a
// server has reported its time.
func (c *Conn) ClockOffset() (offset time.Duration, ok bool) {
	if measured := readUnderLock(c, func() *time.Duration { return c.clockOffset }); measured != nil {
		return *measured, true
	}
	return 0, false
}

// Announcement returns the security notice about a new sign-in or token on the user's account. It returns "" if there is no
// notice or the user has dismissed it.
func (c *Conn) Announcement() string {
	return readUnderLock(c, func() string { return c.core.announcement })
}

// AgentChangeCount increases whenever the server reports that the result of [Client.Agents] may have changed. A change made while
// the socket is down is not counted.
func (c *Conn) AgentChangeCount() int {
	return readUnderLock(c, func() int { return c.core.agentChangeCount })
}

// Subscribe calls changed whenever State, Err, Announcement or AgentChangeCount changes, until cancel is called. changed must not block.
func (c *Conn) Subscribe(changed func()) (cancel func()) { return c.addListener(&c.root, changed) }

func readUnderLock[T any](c *Conn, read func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return read()
}

// stepStateMachine calls input, which updates the state machine, and executes the resulting I/O effects. Listeners are called
// last and outside the lock, so that they can call methods of Conn.
func (c *Conn) stepStateMachine(input func()) {
	due := make([][]*listener, 0, 4)
	c.mu.Lock()
	input()
	for _, e := range c.core.drainIOEffects() {
		f := &c.root
		if e.topic != nil {
			f = c.drivers[e.topic]
		}
		if e.kind != effectNotify {
			c.executeSyncIO(e, f)
			continue
		}
		f.sessionView, f.inboxView = nil, nil
		due = append(due, f.listeners)
		if e.topic != nil && f.handleCount == 0 {
			f.cancelOperations()
			delete(c.drivers, e.topic)
		}
	}
	c.mu.Unlock()
	for _, listeners := range due {
		for _, l := range listeners {
			l.notifyIfActive()
		}
	}
}

func (c *Conn) executeSyncIO(e effect, driver *topicDriver) {
	id, t := e.operationID, e.topic
	switch e.kind {
	case effectDial:
		c.dialSocket(id, e.topics)
	case effectDisconnect:
		if c.socket != nil {
			c.socket.Close()
			c.socket = nil
		}
		for _, driver := range c.drivers {
			driver.cancelOperations()
		}
	case effectSend:
		data, _ := json.Marshal(e.command) // marshaling strings and an integer cannot fail
		c.socket.Send(data)
	case effectSetTimer:
		driver.setTimer(e.delay, func() { c.stepStateMachine(func() { c.core.onTimerExpired(t, id) }) })
	case effectLoad:
		after := Page{After: e.after}
		driver.startRequest(func(ctx context.Context) {
			s, err := c.client.loadSnapshot(ctx, t.name, after)
			c.stepStateMachine(func() { c.core.onSnapshotLoaded(t, id, s, err) })
		})
	case effectProbe:
		driver.startRequest(func(ctx context.Context) {
			_, err := decodeResponse[wire.Principal](c.client.fetchBody(ctx, Request{Method: "GET", Path: mePath}, dialTimeout))
			c.stepStateMachine(func() { c.core.onHTTPProbeResult(id, err) })
		})
	case effectNotify:
	}
}

// frameDecodingOptions are those of [json.Unmarshal] without its separate validation pass, which is slow for a large frame.
var frameDecodingOptions = jsonv2.JoinOptions(json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false))

func (c *Conn) dialSocket(id operationID, topics []wire.Topic) {
	path := "/v1/stream"
	values := url.Values{}
	for _, name := range topics {
		values.Add("topic", string(name))
	}
	if len(values) > 0 {
		path += "?" + values.Encode()
	}
	onClose := func(cause error) { c.stepStateMachine(func() { c.core.onSocketClosed(id, cause) }) }
	var frame wire.Frame
	c.socket = c.client.transport.Dial(path, func(data []byte) {
		frame = wire.Frame{}
		if err := jsonv2.Unmarshal(data, &frame, frameDecodingOptions); err != nil {
			onClose(err)
			return
		}
		c.stepStateMachine(func() {
			if frame.ServerTime != nil && id == c.core.socket {
				c.clockOffset = new(time.Until(*frame.ServerTime))
			}
			c.core.onFrame(id, &frame, len(data))
		})
	}, onClose)
}

// loadSnapshot fetches the snapshot of a session topic or of the inbox topic.
func (c *Client) loadSnapshot(ctx context.Context, name wire.Topic, page Page) (s snapshot, err error) {
	id, ok := name.SessionID()
	if !ok {
		s.inbox, err = c.Inbox(ctx)
		return s, err
	}
	s.active, err = c.Snapshot(ctx, id, page)
	return s, err
}
