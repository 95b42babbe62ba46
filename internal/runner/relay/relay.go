// Package relay forwards a request to the node that holds a runner's connection. Nodes reach each other only through the database, so
// each request and response is published in the change feed, in parts that other writes can commit between.
package relay

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/machines"
)

const (
	// maxPartBytes limits how long one part holds the global write lock.
	maxPartBytes = 256 << 10
	// messageTimeout ends the work for a message whose sender has died. It is above the timeout of every request to a runner.
	messageTimeout = 4 * time.Minute
)

// LocalCall sends a request over this node's connection to the machine machineID, as [protocol.Caller.CallRaw] does.
type LocalCall func(ctx context.Context, machineID, method string, request json.RawMessage) (json.RawMessage, error)

type messageKind string

const (
	requestKind  messageKind = "request"
	responseKind messageKind = "response"
	cancelKind   messageKind = "cancel"
)

// message is the JSON that the parts with one [store.MessagePart.MessageID] form.
type message struct {
	Kind messageKind `json:"kind"`
	// RequestID is random. A response or a cancel message repeats it.
	RequestID string          `json:"request_id"`
	FromNode  string          `json:"from_node"`
	MachineID string          `json:"machine_id,omitempty"`
	Method    string          `json:"method,omitempty"`
	Body      json.RawMessage `json:"body,omitempty"`
	Error     *protocol.Error `json:"error,omitempty"`
}

// Relay is one node's end of the relay. It is safe for concurrent use.
type Relay struct {
	// ctx ends when the node stops.
	ctx       context.Context
	store     *store.Store
	nodeID    string
	callLocal LocalCall

	mu sync.Mutex
	// incomplete holds the parts received so far, by message id.
	incomplete map[string][]byte
	// responses holds the channel of each unanswered outgoing request, and cancels the cancel function of each incoming one.
	responses map[string]chan message
	cancels   map[string]context.CancelFunc
}

// Start serves other nodes' requests with callLocal until ctx ends.
func Start(ctx context.Context, s *store.Store, nodeID string, callLocal LocalCall) *Relay {
	r := &Relay{
		ctx: ctx, store: s, nodeID: nodeID, callLocal: callLocal,
		incomplete: map[string][]byte{}, responses: map[string]chan message{}, cancels: map[string]context.CancelFunc{},
	}
	s.AddObserver(r.handleCommit)
	return r
}

// CallRaw sends a request to the machine machineID through the other node that holds its connection. It fails with
// [agent.ErrMachineOffline] if there is no such node, or if that node loses the connection or dies before it responds.
func (r *Relay) CallRaw(ctx context.Context, machineID, method string, request json.RawMessage) (json.RawMessage, error) {
	holderID, err := r.findHolder(ctx, machineID)
	if err != nil {
		return nil, err
	} else if holderID == "" || holderID == r.nodeID {
		return nil, agent.ErrMachineOffline
	}
	requestID, responses := randomid.New(), make(chan message, 1)
	r.mu.Lock()
	r.responses[requestID] = responses
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.responses[requestID] != nil {
			delete(r.responses, requestID)
			go func() { _ = r.sendMessage(r.ctx, holderID, message{Kind: cancelKind, RequestID: requestID}) }() // messageTimeout also ends the request.
		}
	}()
	if err := r.sendMessage(ctx, holderID, message{Kind: requestKind, RequestID: requestID, MachineID: machineID, Method: method, Body: request}); err != nil {
		return nil, err
	}
	for {
		select {
		case response := <-responses:
			return response.Body, response.Error.Decode()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(store.HeartbeatInterval):
			if currentID, err := r.findHolder(ctx, machineID); err == nil && currentID != holderID {
				return nil, agent.ErrMachineOffline
			}
		}
	}
}

// findHolder returns the id of the live node that holds the connection of the machine machineID, or "".
func (r *Relay) findHolder(ctx context.Context, machineID string) (string, error) {
	machine, err := r.store.Read(ctx, func(v *store.View) (*machines.Machine, error) { return machines.Find(v, machineID) })
	if machine == nil {
		return "", err
	}
	return machine.NodeID, err
}

// sendMessage publishes m for the node toNodeID. After an error, that node may still have received m.
func (r *Relay) sendMessage(ctx context.Context, toNodeID string, m message) error {
	m.FromNode = r.nodeID
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	messageID, offset := randomid.New(), 0
	for chunk := range slices.Chunk(data, maxPartBytes) {
		part := &store.MessagePart{ToNode: toNodeID, MessageID: messageID, Offset: offset, TotalBytes: len(data), Data: chunk}
		if err := r.store.Write(ctx, func(tx *store.Tx) error {
			tx.Publish(store.Commit{MessagePart: part})
			return nil
		}); err != nil {
			return err
		}
		offset += len(chunk)
	}
	return nil
}

func (r *Relay) handleCommit(commit store.Commit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if commit.Gap { // Any response may have been missed.
		for requestID := range r.responses {
			r.handleMessage(message{Kind: responseKind, RequestID: requestID, Error: protocol.EncodeError(agent.ErrMachineOffline)})
		}
	}
	part := commit.MessagePart
	if part == nil || part.ToNode != r.nodeID || part.Offset != len(r.incomplete[part.MessageID]) {
		return
	}
	r.incomplete[part.MessageID] = append(r.incomplete[part.MessageID], part.Data...)
	data := r.incomplete[part.MessageID]
	if len(data) < part.TotalBytes {
		if part.Offset == 0 {
			time.AfterFunc(messageTimeout, func() {
				r.mu.Lock()
				defer r.mu.Unlock()
				delete(r.incomplete, part.MessageID)
			})
		}
		return
	}
	delete(r.incomplete, part.MessageID)
	var m message
	if err := json.Unmarshal(data, &m); err != nil {
		slog.Error("decode a message from another node", "error", err)
		return
	}
	r.handleMessage(m)
}

// handleMessage does not block. The caller holds r.mu.
func (r *Relay) handleMessage(m message) {
	switch m.Kind {
	case requestKind:
		ctx, cancel := context.WithTimeout(r.ctx, messageTimeout)
		r.cancels[m.RequestID] = cancel
		go func() {
			defer cancel()
			r.serveRequest(ctx, m)
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.cancels, m.RequestID)
		}()
	case responseKind:
		if responses := r.responses[m.RequestID]; responses != nil {
			delete(r.responses, m.RequestID)
			responses <- m
		}
	case cancelKind:
		if cancel := r.cancels[m.RequestID]; cancel != nil {
			cancel()
		}
	}
}

// serveRequest passes request to the runner, and sends the response until a write succeeds or ctx ends. A repeated response is ignored.
func (r *Relay) serveRequest(ctx context.Context, request message) {
	body, err := r.callLocal(ctx, request.MachineID, request.Method, request.Body)
	if err == nil && !json.Valid(body) {
		body, err = nil, protocol.NewViolation("the response to %s is not JSON", request.Method)
	}
	response := message{Kind: responseKind, RequestID: request.RequestID, Error: protocol.EncodeError(err)}
	if err == nil {
		response.Body = body
	}
	for ctx.Err() == nil && r.sendMessage(ctx, request.FromNode, response) != nil {
		select {
		case <-time.After(store.HeartbeatInterval):
		case <-ctx.Done():
		}
	}
}
