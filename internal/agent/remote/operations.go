// Package remote is the server's proxy for an agent that a runner offers.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session/wire"
)

const (
	// pingDelay is how long a lookup waits before it pings the runner. With pingTimeout, it is below the SDK's timeout of 8s.
	pingDelay   = 2 * time.Second
	pingTimeout = 5 * time.Second
	// lookupTimeout limits a lookup while the runner responds to pings.
	lookupTimeout = 30 * time.Second
	// requestTimeout limits every other request, and is above the timeouts that the runner applies.
	requestTimeout = 3 * time.Minute

	maxPathBytes = 4096
)

// responseLimits limits the JSON of a response. maxElements counts the elements of all arrays, each of which takes far more memory
// when it is decoded than its shortest JSON does.
type responseLimits struct{ maxBytes, maxElements int }

var (
	// smallResponse applies if the size does not depend on the user's files.
	smallResponse   = responseLimits{2 << 20, 50_000}
	contentResponse = responseLimits{protocol.MaxBodyBytes, 1_000_000}
	historyResponse = responseLimits{protocol.MaxBodyBytes, 100_000}
)

// Operations sends the requests about one agent of a runner, besides those of its turns. It validates each response, because a runner
// is not trusted. No method may be called inside a database write, except GetCachedOffer.
type Operations struct {
	caller protocol.Caller
	// agentID is the id in the runner's configuration.
	machineID, agentID string
	offers             *lru.Cache[offerKey, cachedOffer]
}

// NewOperations returns the operations of the agent that has the id agentID in the configuration of the machine that caller reaches.
func NewOperations(caller protocol.Caller, machineID, agentID string) *Operations {
	offers, _ := lru.New[offerKey, cachedOffer](maxCachedOffers) // lru.New fails only for a size below 1.
	return &Operations{caller: caller, machineID: machineID, agentID: agentID, offers: offers}
}

// call sends query about directory, and returns a response within smallResponse.
func (o *Operations) call[Query, Response any](ctx context.Context, method protocol.Method[protocol.AgentRequest[Query], Response], directory string, query Query) (Response, error) {
	return o.callWithLimit(ctx, smallResponse, method, directory, query)
}

// callForContent is like call, for a response within contentResponse.
func (o *Operations) callForContent[Query, Response any](ctx context.Context, method protocol.Method[protocol.AgentRequest[Query], Response], directory string, query Query) (Response, error) {
	return o.callWithLimit(ctx, contentResponse, method, directory, query)
}

// callLookup is like call, for a request that normally takes one round trip. It detects a broken connection without waiting for a timeout.
func (o *Operations) callLookup[Query, Response any](ctx context.Context, method protocol.Method[protocol.AgentRequest[Query], Response], directory string, query Query) (Response, error) {
	ctx, cancel := o.withTimeout(ctx, lookupTimeout)
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer time.AfterFunc(pingDelay, func() {
		if !o.respondsToPing() {
			abort(agent.ErrMachineOffline)
		}
	}).Stop()
	return o.call(ctx, method, directory, query)
}

func (o *Operations) withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, wire.Errorf(wire.Conflict, "The request to the machine %s timed out after %v.", o.machineID, timeout))
}

func (o *Operations) callWithLimit[Query, Response any](ctx context.Context, limits responseLimits, method protocol.Method[protocol.AgentRequest[Query], Response], directory string, query Query) (Response, error) {
	ctx, cancel := o.withTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := method.Call(ctx, limitedCaller{o.caller, limits}, protocol.AgentRequest[Query]{AgentID: o.agentID, Directory: directory, Query: query})
	_, isViolation := errors.AsType[*protocol.ViolationError](err)
	switch {
	case err == nil:
	case errors.Is(err, agent.ErrMachineOffline), errors.Is(ctx.Err(), context.DeadlineExceeded) && !o.respondsToPing():
		err = o.newOfflineError()
	case isViolation:
		err = o.newResponseError("%v", err)
	case !slices.Contains([]wire.Code{"", wire.Invalid, wire.NotFound, wire.Conflict, wire.TooLarge}, wire.CodeOf(err)):
		// A client would take another code for a statement about the server, and might sign out or retry.
		err = wire.Errorf(wire.Conflict, "%v", err)
	}
	return response, err
}

// respondsToPing distinguishes a slow request from a network failure, which leaves the connection open until [protocol.IdleTimeout].
func (o *Operations) respondsToPing() bool {
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	_, err := protocol.Ping.Call(ctx, o.caller, struct{}{})
	return err == nil
}

// limitedCaller fails a request whose response exceeds responseLimits, before the response is decoded.
type limitedCaller struct {
	caller protocol.Caller
	responseLimits
}

func (c limitedCaller) CallRaw(ctx context.Context, method string, request json.RawMessage) (json.RawMessage, error) {
	response, err := c.caller.CallRaw(ctx, method, request)
	if len(response) > c.maxBytes || protocol.CountArrayElements(response) > c.maxElements {
		return nil, wire.Errorf(wire.TooLarge, "The runner's response to %s has more than %d bytes or %d list items.", method, c.maxBytes, c.maxElements)
	}
	return response, err
}

// offlineError is an API error that also matches [agent.ErrMachineOffline].
type offlineError struct{ error }

func (e offlineError) Unwrap() []error { return []error{e.error, agent.ErrMachineOffline} }

func (o *Operations) newOfflineError() error {
	return offlineError{wire.Errorf(wire.Conflict, "The machine %s is offline. Try again once its runner is connected.", o.machineID)}
}

func (o *Operations) newResponseError(format string, args ...any) error {
	return wire.Errorf(wire.Conflict, "The machine %s sent an invalid response: %.500s.", o.machineID, fmt.Sprintf(format, args...))
}

// validateDirectories fails unless each of directories is absolute, clean and within maxPathBytes.
func (o *Operations) validateDirectories(directories ...string) error {
	for _, directory := range directories {
		if !filepath.IsAbs(directory) || directory != filepath.Clean(directory) || len(directory) > maxPathBytes {
			return o.newResponseError("%.200q is not an absolute path", directory)
		}
	}
	return nil
}
