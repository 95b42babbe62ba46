package runner

import (
	"context"
	"errors"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
)

// callServer sends a request that needs no open turn, and repeats it on each new connection until it gets a response.
func (r *runner) callServer[Request, Response any](ctx context.Context, method protocol.Method[Request, Response], request Request) (Response, error) {
	return callUntilResponse(ctx, method, request, func() (*protocol.Conn, <-chan struct{}) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.conn, r.stateChanged
	})
}

// callTurn sends a request that the server handles after the frames written so far, and repeats it after each new attachment until it
// gets a response. It fails once the turn is cancelled.
func (t *remoteTurn) callTurn[Query, Response any](ctx context.Context, method protocol.Method[protocol.TurnRequest[Query], Response], query Query) (Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(t.agentCtx, func() { cancel(context.Cause(t.agentCtx)) })()
	request := protocol.TurnRequest[Query]{TurnRef: t.ref, Seq: t.getLastFrame(), Query: query}
	return callUntilResponse(ctx, method, request, func() (*protocol.Conn, <-chan struct{}) {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.conn, t.attachmentChanged
	})
}

// callUntilResponse sends request until it gets a response or ctx ends. getConn returns the connection for an attempt, which may be
// nil, and a channel that closes when the next attempt is due.
func callUntilResponse[Request, Response any](ctx context.Context, method protocol.Method[Request, Response], request Request,
	getConn func() (*protocol.Conn, <-chan struct{}),
) (response Response, err error) {
	for {
		conn, changed := getConn()
		if conn != nil {
			if response, err = method.Call(ctx, conn, request); !errors.Is(err, agent.ErrMachineOffline) {
				return response, err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return response, context.Cause(ctx)
		}
	}
}
