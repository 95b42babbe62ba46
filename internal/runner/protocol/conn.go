// Package protocol defines the messages between a runner and the server, and the connection that carries them.
// docs/protocol.md describes them. Each side treats the other's messages as untrusted input.
package protocol

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/wakeup"
	"example.com/wheelhouse/session/wire"
)

const (
	heartbeatInterval = 10 * time.Second
	// IdleTimeout is the time without a received byte after which a connection is closed.
	IdleTimeout = 35 * time.Second
	// closeTimeout limits how long Close keeps writing queued messages.
	closeTimeout = 2 * time.Second
	// maxOpenRequests and maxOpenRequestBytes limit the requests that one side handles at a time.
	maxOpenRequests     = 4096
	maxOpenRequestBytes = 2 * MaxBodyBytes
	// maxQueuedBytes limits the messages that wait for a peer that does not read.
	maxQueuedBytes = 384 << 20
)

var errIdleTimeout = fmt.Errorf("no data was received for %v", IdleTimeout)

// Conn is one side of a connection. Both sides send requests and notifications. It is safe for concurrent use.
type Conn struct {
	stream io.ReadWriteCloser
	// ctx ends when the connection closes. Its cause is the reason.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// queueSignal receives a value after a message is added to queue.
	queueSignal chan struct{}

	mu    sync.Mutex
	queue [][]byte
	// queuedBytes is the length of the messages in queue, and openRequestBytes that of the incoming requests in cancels.
	queuedBytes, openRequestBytes int
	lastID                        int64
	// responses holds the channel of each unanswered outgoing request, and cancels the cancel function of each incoming one.
	responses map[int64]chan message
	cancels   map[int64]context.CancelFunc
}

// NewConn returns a connection over stream, to which it writes one whole message per Write call. Call [Conn.Serve] next.
func NewConn(stream io.ReadWriteCloser) *Conn {
	c := &Conn{stream: stream, queueSignal: make(chan struct{}, 1), responses: map[int64]chan message{}, cancels: map[int64]context.CancelFunc{}}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	return c
}

// Context returns a context that ends when c closes, with the reason as its cause.
func (c *Conn) Context() context.Context { return c.ctx }

// Close closes c, after it has sent the queued messages and reason to the peer. It does not block.
func (c *Conn) Close(reason error) {
	c.sendMessage(message{Kind: closeKind, Error: EncodeError(reason)})
	c.cancel(reason)
}

// Serve passes the peer's messages to handlers until c closes, and returns the reason. It closes the stream.
func (c *Conn) Serve(handlers *Handlers) error {
	var loops sync.WaitGroup
	loops.Go(func() { c.cancel(c.readMessages(handlers)) })
	closeStream := sync.OnceFunc(func() { _ = c.stream.Close() }) // The reason for closing is already known.
	context.AfterFunc(c.ctx, func() { time.AfterFunc(closeTimeout, closeStream) })
	c.cancel(c.writeMessages())
	closeStream()
	loops.Wait()
	return context.Cause(c.ctx)
}

func (c *Conn) writeMessages() error {
	heartbeats := time.NewTicker(heartbeatInterval)
	defer heartbeats.Stop()
	for isOpen := true; isOpen; {
		select {
		case <-c.queueSignal:
		case <-heartbeats.C:
			c.sendMessage(message{Kind: heartbeatKind})
		case <-c.ctx.Done():
			isOpen = false
		}
		for data := c.dequeueMessage(); data != nil; data = c.dequeueMessage() {
			if _, err := c.stream.Write(data); err != nil {
				return err
			}
		}
	}
	return nil
}

// dequeueMessage removes and returns the first queued message, or returns nil.
func (c *Conn) dequeueMessage() (data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) > 0 {
		data, c.queue[0] = c.queue[0], nil
		c.queue, c.queuedBytes = c.queue[1:], c.queuedBytes-len(data)
	}
	return data
}

// sendMessage queues m without blocking. It drops m if c is closed.
func (c *Conn) sendMessage(m message) {
	data := m.encode()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queuedBytes += len(data); c.queuedBytes > maxQueuedBytes {
		c.queue = nil
		c.cancel(fmt.Errorf("the peer has not read %d MB of messages", maxQueuedBytes>>20))
	}
	if c.ctx.Err() != nil {
		return
	}
	c.queue = append(c.queue, data)
	wakeup.Send(c.queueSignal)
}

// activityReader restarts idleTimer after each read, so that a long message on a slow network does not cause an idle timeout.
type activityReader struct {
	io.Reader
	idleTimer *time.Timer
}

func (r activityReader) Read(p []byte) (int, error) {
	defer r.idleTimer.Reset(IdleTimeout)
	return r.Reader.Read(p)
}

func (c *Conn) readMessages(handlers *Handlers) error {
	reader := activityReader{c.stream, time.AfterFunc(IdleTimeout, func() { c.cancel(errIdleTimeout) })}
	defer reader.idleTimer.Stop()
	for {
		m, err := readMessage(reader)
		if err == nil && c.ctx.Err() == nil {
			err = c.handleMessage(handlers, m)
		}
		if _, isViolation := errors.AsType[*ViolationError](err); isViolation {
			c.Close(err)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Conn) handleMessage(handlers *Handlers, m message) (err error) {
	defer recoverAsError(&err)
	switch m.Kind {
	case heartbeatKind:
	case notificationKind:
		return handlers.handleNotification(m.Name, m.body)
	case requestKind:
		return c.startRequest(handlers, m)
	case responseKind:
		c.mu.Lock()
		defer c.mu.Unlock()
		if response := c.responses[m.ID]; response != nil {
			delete(c.responses, m.ID)
			response <- m
		}
	case cancelKind:
		c.mu.Lock()
		defer c.mu.Unlock()
		if cancel := c.cancels[m.ID]; cancel != nil {
			cancel()
		}
	case closeKind:
		return &ClosedByPeerError{Reason: m.Error.Decode()}
	default:
		return NewViolation("the message kind %.40q is unknown", m.Kind)
	}
	return nil
}

// startRequest handles request in a new goroutine.
func (c *Conn) startRequest(handlers *Handlers, request message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancels[request.ID] != nil {
		return NewViolation("the request id %d is in use", request.ID)
	} else if c.openRequestBytes += request.byteCount; len(c.cancels) >= maxOpenRequests || c.openRequestBytes > maxOpenRequestBytes {
		return NewViolation("the open requests exceed the limit of %d requests or %d MB", maxOpenRequests, maxOpenRequestBytes>>20)
	}
	ctx, cancel := context.WithCancel(c.ctx)
	c.cancels[request.ID] = cancel
	go func() {
		defer cancel()
		body, err := handlers.CallRaw(ctx, request.Name, request.body)
		c.mu.Lock()
		delete(c.cancels, request.ID)
		c.openRequestBytes -= request.byteCount
		c.mu.Unlock()
		c.sendMessage(message{Kind: responseKind, ID: request.ID, Error: EncodeError(err), body: body})
	}()
	return nil
}

// CallRaw implements [Caller].
func (c *Conn) CallRaw(ctx context.Context, method string, request json.RawMessage) (json.RawMessage, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	responses := make(chan message, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.responses[id] = responses
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.responses, id)
	}()
	c.sendMessage(message{Kind: requestKind, ID: id, Name: method, body: request})
	select {
	case response := <-responses:
		return response.body, response.Error.Decode()
	case <-ctx.Done():
		c.sendMessage(message{Kind: cancelKind, ID: id})
		return nil, context.Cause(ctx)
	case <-c.ctx.Done():
		return nil, agent.ErrMachineOffline
	}
}

// recoverAsError converts a handler's panic to an error in *err. It must be deferred.
func recoverAsError(err *error) {
	if cause := recover(); cause != nil {
		slog.Error("a handler of the runner protocol panicked", "cause", cause, "stack", string(debug.Stack()))
		*err = wire.Errorf(wire.Internal, "The request failed with an internal error. See the log for details.")
	}
}
