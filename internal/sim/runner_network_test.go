package sim

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"
)

// runnerMessage is one message of the runner protocol in transit.
type runnerMessage struct {
	data   []byte
	sentAt time.Time
	// name is the method or notification. sessionID and turnID are empty unless the message refers to a session or a turn.
	name, sessionID, turnID string
}

// parseRunnerMessage decodes the fields that the simulation needs from data: a 4-byte length, a line of JSON, and the body.
func parseRunnerMessage(data []byte) runnerMessage {
	var fields struct {
		Name      string `json:"name"`
		SessionID string `json:"session_id"`
		TurnID    string `json:"turn_id"`
	}
	header, body, _ := bytes.Cut(data[4:], []byte("\n"))
	if _ = json.Unmarshal(header, &fields); fields.Name != "" {
		_ = json.Unmarshal(body, &fields) // a body that is not an object leaves the ids empty
	}
	return runnerMessage{data, time.Now().Truncate(time.Millisecond), fields.Name, fields.SessionID, fields.TurnID}
}

// getSortKey orders the messages of one simulation step. A response has no name, and is last so that it overtakes no notification.
func (m runnerMessage) getSortKey() string {
	if m.name == "" {
		return "\xff"
	}
	return m.sessionID
}

// runnerConn is one end of a simulated connection between the runner and the server. Like TCP, the connection delivers a prefix of
// the written messages.
type runnerConn struct {
	*simulation
	label string
	peer  *runnerConn
	// ctx ends when this end is closed or its process crashes. Messages that were written earlier can still arrive.
	ctx   context.Context
	close context.CancelFunc
	// reader returns what the peer's deliverMessages has written to readerInput.
	reader      *io.PipeReader
	readerInput *io.PipeWriter
	// onDelivery, unless it is nil, is called before this end receives a message.
	onDelivery func(runnerMessage)
	// writeSignal receives a value after an append to unsent.
	writeSignal chan struct{}
	// simulation.mu guards unsent. isLinkDown is set on both ends once no further message can arrive.
	unsent     []runnerMessage
	isLinkDown bool
}

func (w *simulation) newRunnerConn(processCtx context.Context, label string) *runnerConn {
	c := &runnerConn{simulation: w, label: label, writeSignal: make(chan struct{}, 1)}
	c.ctx, c.close = context.WithCancel(processCtx)
	c.reader, c.readerInput = io.Pipe()
	context.AfterFunc(c.ctx, c.failReads)
	return c
}

// dialServer implements [runner.Options.Dial].
func (p *runnerProcess) dialServer(ctx context.Context) (io.ReadWriteCloser, error) {
	p.connectionCount++
	label := p.formatLabel("connection", p.connectionCount)
	f, err := p.waitUntilScheduled(ctx, network, "dial "+label)
	n := p.node
	if err != nil || f.fault || n.handler == nil || n.servingCtx.Err() != nil {
		return nil, errDisconnected
	}
	runnerEnd, serverEnd := p.newRunnerConn(p.processCtx, label+" to server"), p.newRunnerConn(n.processCtx, label+" to runner")
	runnerEnd.peer, serverEnd.peer, runnerEnd.onDelivery = serverEnd, runnerEnd, p.recordAttachment
	go runnerEnd.deliverMessages()
	go serverEnd.deliverMessages()
	n.goroutines.Go(func() { n.gateway.Serve(p.template.runnerToken, serverEnd) })
	return runnerEnd, nil
}

func (c *runnerConn) Read(data []byte) (int, error) { return c.reader.Read(data) }

func (c *runnerConn) Write(data []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, errDisconnected
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsent = append(c.unsent, parseRunnerMessage(data))
	select {
	case c.writeSignal <- struct{}{}:
	default:
	}
	return len(data), nil
}

func (c *runnerConn) Close() error {
	c.close()
	return nil
}

func (c *runnerConn) failReads() { c.readerInput.CloseWithError(errDisconnected) }

// deliverMessages passes c's messages, and then the end of the stream, to c.peer whenever the scheduler allows it.
func (c *runnerConn) deliverMessages() {
	for c.waitForMessageOrClose() {
		f, err := c.waitUntilScheduled(c.peer.ctx, network, c.label)
		if err != nil || c.isLinkDown || f.fault && !c.injectFault(f.randomValue) {
			return
		}
		messages := c.takeMessages(1 + f.randomValue%7)
		if len(messages) == 0 {
			c.peer.failReads()
			return
		}
		for _, m := range messages {
			time.Sleep(time.Nanosecond) // returns once the peer has finished handling the previous message
			if c.peer.onDelivery != nil {
				c.peer.onDelivery(m)
			}
			_, _ = c.peer.readerInput.Write(m.data) // fails only if the peer has closed
		}
		time.Sleep(time.Nanosecond)
	}
}

// waitForMessageOrClose returns true once c has an unsent message or is closed, and false if c.peer closes first.
func (c *runnerConn) waitForMessageOrClose() bool {
	for c.peer.ctx.Err() == nil {
		c.mu.Lock()
		hasMessage := len(c.unsent) > 0
		c.mu.Unlock()
		if hasMessage || c.ctx.Err() != nil {
			return true
		}
		select {
		case <-c.writeSignal:
		case <-c.ctx.Done():
		case <-c.peer.ctx.Done():
		}
	}
	return false
}

// injectFault delays or cuts the connection, and reports whether it still delivers messages. Most faults are short delays, so that a
// connection can last for a whole turn at the highest fault rate.
func (c *runnerConn) injectFault(randomValue int) (isUp bool) {
	switch randomValue % 16 {
	case 0: // neither end detects the cut before its idle timeout
	case 1: // only the sender detects the cut
		c.failReads()
	case 2: // only the receiver detects the cut
		c.peer.failReads()
	case 3, 4, 5:
		c.failReads()
		c.peer.failReads()
	default:
		select {
		case <-time.After(time.Duration(1+randomValue%500) * time.Millisecond):
			_, err := c.waitUntilScheduled(c.peer.ctx, network, c.label+" after a delay")
			return err == nil && !c.isLinkDown
		case <-c.peer.ctx.Done():
			return false
		}
	}
	c.isLinkDown, c.peer.isLinkDown = true, true
	return false
}

// takeMessages removes and returns the messages of the first stepCount simulation steps that have any. A seed does not determine the
// order in which two sessions write within one step, so those messages are sorted by session.
func (c *runnerConn) takeMessages(stepCount int) (taken []runnerMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; stepCount > 0 && len(c.unsent) > 0; stepCount-- {
		end := 1
		for end < len(c.unsent) && c.unsent[end].sentAt.Equal(c.unsent[0].sentAt) {
			end++
		}
		slices.SortStableFunc(c.unsent[:end], func(a, b runnerMessage) int { return cmp.Compare(a.getSortKey(), b.getSortKey()) })
		taken, c.unsent = append(taken, c.unsent[:end]...), c.unsent[end:]
	}
	return taken
}
