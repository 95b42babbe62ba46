package client

import (
	"errors"
	"time"

	"example.com/wheelhouse/session/wire"
)

const (
	dialTimeout = 4 * time.Second
	// extendedDialTimeout is the WebSocket dial timeout after earlier dials failed while HTTP requests succeeded, because the
	// network may only be slow.
	extendedDialTimeout = 15 * time.Second
	// blockedDialThreshold is how many dials must fail while HTTP works before ErrBlocked is reported. A single
	// failure may only mean that the server was starting.
	blockedDialThreshold = 2

	// idleTickInterval is the period of the timer that detects an idle socket. Counting ticks avoids a timer reset for every
	// received frame.
	idleTickInterval = wire.HeartbeatInterval / 2
	maxIdleTicks     = 3
	pingTimeout      = 4 * time.Second
	// checkTimeout is shorter than pingTimeout, because a user is waiting for the result of [Conn.Check].
	checkTimeout = 1500 * time.Millisecond
)

var errHeartbeatTimeout = wrapAsUnreachableError(errors.New("heartbeat timed out: no response to a WebSocket ping"))

type connectionPhase int

const (
	connectionDown    connectionPhase = iota // waiting to dial
	connectionDialing                        // waiting for the hello frame
	connectionUp
	connectionRefused
)

// connectionState is the state machine's view of the WebSocket.
type connectionState struct {
	phase                connectionPhase
	socket, timer, probe operationID
	build                string
	err                  error
	offline              bool
	isRetry              bool // the first connection attempt has failed or ended
	retryCount           int  // number of retries since the connection and all topics were last live
	blockedDialCount     int  // consecutive failed dials after which an HTTP probe succeeded

	frameReceived bool // a frame has arrived since the timer last fired
	idleTickCount int  // consecutive idle timer ticks without a received frame
	pingPending   bool // a ping was sent and no heartbeat has arrived yet

	// pendingFrames buffers the events of a transaction until its last frame arrives.
	pendingFrames []pendingFrame
	pendingBytes  int
}

type pendingFrame struct {
	frame wire.Frame
	size  int
}

func (c *syncStateMachine) startDial() {
	c.phase, c.socket = connectionDialing, c.nextOperationID()
	var names []wire.Topic
	for _, t := range c.topics {
		if t.phase != topicRefused {
			t.phase, t.ref = topicSubscribing, 0
			names = append(names, t.name)
		}
	}
	c.enqueueIOEffect(effect{kind: effectDial, operationID: c.socket, topics: names})
	timeout := dialTimeout
	if c.blockedDialCount >= blockedDialThreshold {
		timeout = extendedDialTimeout
	}
	c.timer = c.setTimer(nil, timeout)
}

// disconnect closes the socket, if any, and resets every topic's subscription attempt.
func (c *syncStateMachine) disconnect() {
	c.enqueueIOEffect(effect{kind: effectDisconnect})
	c.phase, c.socket, c.timer, c.isRetry = connectionDown, 0, 0, true
	c.pendingFrames, c.pendingBytes = nil, 0
	for _, t := range c.topics {
		if t.phase != topicRefused {
			t.resetSubscriptionAttempt(topicIdle)
			t.retryCount, t.err = 0, nil
		}
	}
}

func (c *syncStateMachine) reconnectNow() {
	c.disconnect()
	c.retryCount = 0
	c.startDial()
}

// closeAndScheduleReconnect closes the socket and schedules a reconnect, unless cause is an authentication or permission error.
func (c *syncStateMachine) closeAndScheduleReconnect(cause error) {
	if isAuthError(cause) {
		c.closePermanently(cause)
		return
	}
	if errors.As(cause, &connectError{}) {
		c.blockedDialCount, c.err = 0, cause
	} else if c.phase == connectionDialing && c.probe == 0 {
		// Browsers do not expose why a WebSocket upgrade failed, so probe with a plain HTTP request.
		c.probe = c.nextOperationID()
		c.enqueueIOEffect(effect{kind: effectProbe, operationID: c.probe})
	}
	c.disconnect()
	if c.err == nil {
		c.err = cause
	}
	c.timer = c.setTimer(nil, computeRetryDelay(cause, c.retryCount, c.random.Float64()))
	c.retryCount++
}

// connectError wraps a dial failure that occurred before any request was sent. The HTTP probe is skipped for this error, because
// the probe would fail too.
type connectError struct{ error }

func (e connectError) Unwrap() error { return e.error }

func isAuthError(err error) bool {
	return IsSignedOut(err) || wire.CodeOf(err) == wire.Forbidden
}

// closePermanently closes the connection permanently with cause.
func (c *syncStateMachine) closePermanently(cause error) {
	c.disconnect()
	c.phase, c.err, c.probe = connectionRefused, cause, 0
}

// onSocketClosed handles a socket that closed or failed to open.
func (c *syncStateMachine) onSocketClosed(socket operationID, cause error) {
	if socket != c.socket {
		return
	}
	if wire.CodeOf(cause) == "" && !errors.Is(cause, ErrUnreachable) {
		cause = wrapAsUnreachableError(cause)
	}
	c.closeAndScheduleReconnect(cause)
}

// onHTTPProbeResult handles the result of the HTTP probe that follows a failed dial.
func (c *syncStateMachine) onHTTPProbeResult(id operationID, err error) {
	if id != c.probe {
		return
	}
	c.probe = 0
	switch {
	case isAuthError(err):
		c.closePermanently(err)
	case err != nil:
		c.blockedDialCount, c.err = 0, err
		if c.phase == connectionDown && RetryAfter(err) > 0 {
			c.timer = c.setTimer(nil, computeRetryDelay(err, c.retryCount, c.random.Float64()))
		}
	case c.blockedDialCount+1 >= blockedDialThreshold:
		c.blockedDialCount, c.err = blockedDialThreshold, ErrBlocked
	default:
		c.blockedDialCount++
		if c.phase == connectionDown {
			c.startDial()
		}
	}
}

// onFrame handles the WebSocket frame f, whose encoded length is size bytes. It does not retain f. The events of one transaction
// are applied together, so that an approval request decided by a rule is never shown as pending.
func (c *syncStateMachine) onFrame(socket operationID, f *wire.Frame, size int) {
	if socket != c.socket {
		return
	}
	c.frameReceived = true
	if f.More && c.pendingBytes < maxBufferBytes {
		c.pendingFrames, c.pendingBytes = append(c.pendingFrames, pendingFrame{*f, size}), c.pendingBytes+size
		return
	}
	held := c.pendingFrames
	c.pendingFrames, c.pendingBytes = nil, 0
	for i := range held {
		c.dispatchFrame(&held[i].frame, held[i].size)
	}
	c.dispatchFrame(f, size)
}

func (c *syncStateMachine) dispatchFrame(f *wire.Frame, size int) {
	switch {
	case f.Type == wire.Hello:
		c.handleHelloFrame(f)
	case f.Type == wire.Refused && f.Topic == "":
		c.closeAndScheduleReconnect(extractFrameError(f))
	case c.phase != connectionUp:
	case f.Type == wire.Announced:
		c.announcement = f.Announcement
		c.enqueueIOEffect(effect{kind: effectNotify})
	case f.Type == wire.AgentsChanged:
		c.agentChangeCount++
		c.enqueueIOEffect(effect{kind: effectNotify})
	case f.Type == wire.Heartbeat:
		c.pingPending = false
		for _, t := range c.topics {
			if head, ok := f.Heads[t.name]; ok && t.phase == topicLive && t.replica.isBehind(head) {
				c.resyncTopic(t, nil)
			}
		}
	default:
		c.handleTopicFrame(f, size)
	}
}

func extractFrameError(f *wire.Frame) error {
	if f.Error == nil {
		return wire.Errorf(wire.Internal, "The server refused without giving a reason.")
	}
	return f.Error
}

func (c *syncStateMachine) handleHelloFrame(f *wire.Frame) {
	if c.phase != connectionDialing {
		return
	}
	c.build, c.announcement = f.Build, ""
	if f.Protocol != wire.Protocol {
		c.closePermanently(ErrProtocol)
		return
	}
	c.phase, c.err, c.probe, c.blockedDialCount = connectionUp, nil, 0, 0
	c.frameReceived, c.idleTickCount, c.pingPending = false, 0, false
	c.timer = c.setTimer(nil, idleTickInterval)
	for _, t := range c.topics {
		switch t.phase {
		case topicIdle:
			c.subscribe(t)
		case topicSubscribing:
			t.operationID = c.setTimer(t, ackTimeout)
		default:
		}
	}
}

func (c *syncStateMachine) handleConnectionTimer() {
	switch {
	case c.phase == connectionDown:
		c.startDial()
	case c.phase == connectionDialing:
		c.closeAndScheduleReconnect(wrapAsUnreachableError(errTimeout))
	case c.pingPending && !c.frameReceived:
		c.closeAndScheduleReconnect(errHeartbeatTimeout)
	case c.pingPending: // ping again: the received frames may have been sent before a connection failure
		c.sendPing(checkTimeout)
	case c.frameReceived:
		c.frameReceived, c.idleTickCount = false, 0
		c.timer = c.setTimer(nil, idleTickInterval)
	case c.idleTickCount+1 < maxIdleTicks:
		c.idleTickCount++
		c.timer = c.setTimer(nil, idleTickInterval)
	default:
		c.sendPing(pingTimeout)
	}
}

func (c *syncStateMachine) sendPing(timeout time.Duration) {
	c.frameReceived, c.pingPending = false, true
	c.enqueueIOEffect(effect{kind: effectSend, command: wire.Command{Type: wire.Ping}})
	c.timer = c.setTimer(nil, timeout)
}

// pingOrReconnect pings the socket if it is connected, and otherwise dials again without waiting for the backoff.
func (c *syncStateMachine) pingOrReconnect() {
	switch {
	case c.phase == connectionUp:
		c.sendPing(checkTimeout)
		for _, t := range c.topics {
			if t.phase == topicBackingOff {
				c.subscribe(t)
			}
		}
	case c.phase == connectionRefused:
	case c.retryCount > 0:
		c.reconnectNow()
	case c.phase == connectionDialing:
		c.timer = c.setTimer(nil, checkTimeout)
	default:
		c.startDial()
	}
}

// setOnline records the device's network status. Retries continue while offline, because a server on loopback is
// reachable without a network.
func (c *syncStateMachine) setOnline(online bool) {
	if c.offline != online {
		return
	}
	c.offline = !online
	switch {
	case c.phase == connectionRefused:
	case c.phase == connectionUp && online:
		c.pingOrReconnect()
	default:
		c.reconnectNow()
	}
}
