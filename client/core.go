package client

import (
	"errors"
	"math/rand/v2"
	"time"

	"example.com/wheelhouse/client/retry"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// State is the synchronization state of a connection or view.
type State string

// Values of [State]. In every state but Live, a view may be stale.
const (
	// Connecting means that the first connection attempt is in progress.
	Connecting State = "connecting"
	Live       State = "live"
	// Reconnecting means that an earlier attempt failed or the connection was lost.
	Reconnecting State = "reconnecting"
	// Offline replaces Connecting and Reconnecting while the device reports that it has no network.
	Offline State = "offline"
	// Refused means that syncing has stopped permanently: the user is signed out, the session is deleted, the protocol version
	// differs, or Close was called.
	Refused State = "refused"
)

// Errors that a view's Err can hold, besides a [*wire.Error] and [ErrUnreachable].
var (
	ErrBlocked  = errors.New("the server answers, but its live connection is blocked: let the proxy in front of it pass WebSocket upgrades")
	ErrProtocol = errors.New("the server speaks another version of the protocol: reload the page, or update this program")
	ErrClosed   = errors.New("the connection was closed")
)

// syncStateMachine implements the sync protocol without I/O or clocks. Each input is a method call, after which drainIOEffects
// returns the I/O to perform.
//
// Each operation (socket, timer, snapshot load, HTTP probe) has an operationID, which is passed back with the operation's
// result. A result with an outdated operationID belongs to an abandoned attempt and is ignored.
type syncStateMachine struct {
	connectionState
	topics []*topic

	// announcement is the server's current notice about the user's account, such as a new sign-in.
	announcement string
	// agentChangeCount is the number of [wire.AgentsChanged] frames received.
	agentChangeCount int

	reported        syncStatus
	lastOperationID operationID
	random          *rand.Rand
	effects         []effect
}

type operationID int64

// syncStatus is the state and error reported for a topic or for the whole connection.
type syncStatus struct {
	state State
	err   error
}

// update sets s to next and reports whether the state or the error message changed.
func (s *syncStatus) update(next syncStatus) bool {
	if s.state == next.state && (s.err == nil) == (next.err == nil) && (s.err == nil || s.err.Error() == next.err.Error()) {
		return false
	}
	*s = next
	return true
}

type effectKind int

const (
	effectDial       effectKind = iota // open a WebSocket that subscribes to effect.topics
	effectDisconnect                   // close the socket and cancel snapshot loads in progress
	effectSend                         // write effect.command to the socket
	effectSetTimer                     // replace the timer of effect.topic, or the connection's timer if that is nil
	effectLoad                         // load the snapshot of effect.topic, resuming from effect.after if set
	effectProbe                        // check whether plain HTTP requests succeed
	effectNotify                       // notify the listeners of effect.topic, or of the connection if that is nil
)

// effect is an I/O action for [Conn] to perform. Its kind determines which fields are set.
type effect struct {
	kind        effectKind
	operationID operationID
	topic       *topic
	topics      []wire.Topic
	command     wire.Command
	delay       time.Duration
	after       *session.Event
}

func newSyncStateMachine(seed uint64) *syncStateMachine {
	c := &syncStateMachine{random: rand.New(rand.NewPCG(seed, 0)), reported: syncStatus{state: Connecting}}
	// Dial from a zero-delay timer, so that topics opened right after Connect are included in the WebSocket URL.
	c.timer = c.setTimer(nil, 0)
	return c
}

func (c *syncStateMachine) enqueueIOEffect(e effect) { c.effects = append(c.effects, e) }

func (c *syncStateMachine) nextOperationID() operationID {
	c.lastOperationID++
	return c.lastOperationID
}

func (c *syncStateMachine) setTimer(t *topic, delay time.Duration) operationID {
	id := c.nextOperationID()
	c.enqueueIOEffect(effect{kind: effectSetTimer, operationID: id, topic: t, delay: delay})
	return id
}

// drainIOEffects returns the effects queued since the last call. The next input to the state machine overwrites the returned
// slice.
func (c *syncStateMachine) drainIOEffects() []effect {
	overallStatus := c.connectionStatus()
	for _, t := range c.topics {
		if t.reported.update(c.topicStatus(t)) || t.changed {
			t.changed = false
			c.enqueueIOEffect(effect{kind: effectNotify, topic: t})
		}
		if overallStatus.state == Live && t.reported.state != Refused {
			overallStatus = t.reported
		}
	}
	if overallStatus.state == Live {
		c.retryCount = 0
	}
	if c.reported.update(overallStatus) {
		c.enqueueIOEffect(effect{kind: effectNotify})
	}
	effects := c.effects
	c.effects = c.effects[:0]
	return effects
}

func (c *syncStateMachine) connectionStatus() syncStatus {
	switch c.phase {
	case connectionUp:
		return syncStatus{state: Live}
	case connectionRefused:
		return syncStatus{Refused, c.err}
	default:
		return c.buildOutOfSyncStatus(c.isRetry, c.err)
	}
}

func (c *syncStateMachine) topicStatus(t *topic) syncStatus {
	switch {
	case t.phase == topicRefused:
		return syncStatus{Refused, t.err}
	case c.phase != connectionUp:
		return c.connectionStatus()
	case t.phase == topicLive:
		return syncStatus{state: Live}
	}
	return c.buildOutOfSyncStatus(t.isRetry, t.err)
}

func (c *syncStateMachine) buildOutOfSyncStatus(isRetry bool, cause error) syncStatus {
	switch {
	case c.offline:
		return syncStatus{Offline, cause}
	case isRetry:
		return syncStatus{Reconnecting, cause}
	}
	return syncStatus{state: Connecting}
}

// onTimerExpired handles the expiry of t's timer, or of the connection's timer if t is nil.
func (c *syncStateMachine) onTimerExpired(t *topic, id operationID) {
	switch {
	case t == nil && id == c.timer:
		c.handleConnectionTimer()
	case t != nil && id == t.operationID:
		c.handleTopicTimer(t)
	}
}

// backoff sets the delay between retries. Its maximum is low, because the client detects that the server has recovered only by
// retrying.
var backoff = retry.Backoff{Initial: 100 * time.Millisecond, Max: 2 * time.Second, Jitter: 0.5}

// maxRetryAfter bounds how long a Retry-After can delay a retry that has no deadline, such as a reconnect.
const maxRetryAfter = time.Minute

// computeRetryDelay returns the delay before retrying after cause, given retryCount earlier retries. random is from 0 to 1.
func computeRetryDelay(cause error, retryCount int, random float64) time.Duration {
	// Adding the backoff spreads out clients that received the same Retry-After.
	return min(RetryAfter(cause), maxRetryAfter) + backoff.Delay(retryCount, random)
}
