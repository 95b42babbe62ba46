package sim

import (
	"context"
	"errors"
	"math"
	"net/http"
	"path"
	"runtime"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent/catalog/catalogtest"
	"example.com/wheelhouse/internal/agent/llm/loop"
	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/httpapi"
	"example.com/wheelhouse/internal/httpapi/site"
	"example.com/wheelhouse/internal/hub"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/runner/gateway"
	"example.com/wheelhouse/internal/runner/offers"
	"example.com/wheelhouse/internal/service"
	"example.com/wheelhouse/internal/store"
	storedb "example.com/wheelhouse/internal/store/database"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	agentID    = "agent"
	ownerToken = "the owner's token"
)

var errDiskFull = wire.Errorf(wire.Unavailable, "The disk is full.")

// node simulates one server process, from start to crash. After processCtx is cancelled, the node's goroutines can no longer
// access the database, the network or a tool.
type node struct {
	*simulation
	processCtx, servingCtx context.Context
	kill, stop             context.CancelFunc
	store                  *eventlog.Store
	hub                    hub.Hub
	gateway                *gateway.Gateway
	// handler is nil until crash recovery has finished.
	handler    http.Handler
	goroutines sync.WaitGroup
}

func (w *simulation) startServer() {
	n := &node{simulation: w}
	var err error
	n.store, err = storedb.Open(w.dataDirectory)
	requireNoError(w.t, err)
	n.processCtx, n.kill = context.WithCancel(w.ctx)
	n.servingCtx, n.stop = context.WithCancel(n.processCtx)
	n.store.SetProbe(n.blockAtStoreProbePoint)
	w.node = n
	n.goroutines.Go(func() {
		if err := n.runServer(); err != nil && n.processCtx.Err() == nil {
			w.recordViolation("the server failed to start: %v", err)
		}
	})
}

func (n *node) runServer() error {
	serverSite, err := site.New("127.0.0.1:1", "")
	if err != nil {
		return err
	}
	credentials, err := auth.New(n.processCtx, n.store.Store, serverSite, ownerToken)
	if err != nil {
		return err
	}
	n.store.AddObserver(func(c store.Commit) { n.hub.Publish(c.SessionID, c.Mutations...) })
	settings := config.Agent{
		ID: agentID, MaxSteps: math.MaxInt, Allow: []string{"*.safe", "*.banned"}, Deny: []string{"*.banned"}, ApprovalTimeout: n.approvalTimeout,
	}
	agents := catalogtest.New(settings, loop.New(settings, fakeModel{n}, fakeToolbox{n}))
	n.gateway = gateway.New(n.servingCtx, n.store, agents)
	machineLoader, err := offers.Start(n.processCtx, n.store.Store, agents)
	if err != nil {
		return err
	}
	engine, err := run.StartEngine(n.store, &n.hub, agents)
	for errors.Is(err, errDiskFull) { // restart, as a process supervisor would
		time.Sleep(time.Millisecond)
		engine, err = run.StartEngine(n.store, &n.hub, agents)
	}
	if err != nil {
		return err
	}
	n.gateway.Start(engine, machineLoader)
	svc := service.New(n.store, &n.hub, serverSite, agents)
	n.mu.Lock()
	n.handler = (&httpapi.API{Service: svc, Auth: credentials, ShutdownContext: n.processCtx}).Handler()
	n.mu.Unlock()
	approval.RunExpiryJob(n.servingCtx, n.store)
	n.goroutines.Go(n.gateway.Close)
	return engine.Shutdown(context.Background())
}

// crashServer simulates a crash: it cancels the node's context, waits for the node's goroutines, and closes the store. A write
// in progress is aborted at its current [store.Point].
func (n *node) crashServer() {
	n.kill()
	n.goroutines.Wait()
	requireNoError(n.t, n.store.Close())
}

// requestLabelKey is the context key of an HTTP request's scheduler label.
type requestLabelKey struct{}

// blockAtStoreProbePoint is the store's test hook. It blocks until the scheduler resumes the caller, at every stage of a
// database write and before each read made by an HTTP request. It may inject errDiskFull before a commit.
func (n *node) blockAtStoreProbePoint(ctx context.Context, point store.Point) error {
	label, isRequest := ctx.Value(requestLabelKey{}).(string)
	switch {
	case point == store.BeforeRead && !isRequest:
		return n.processCtx.Err()
	case point == store.BeforeWrite && !isRequest:
		label = getCallerNames()
	}
	f, err := n.waitUntilScheduled(n.processCtx, database, string(point)+" "+label)
	switch {
	case err != nil:
		return err
	case f.fault && point == store.BeforeCommit:
		return errDiskFull
	}
	return context.Cause(ctx) // fail now if ctx is cancelled, because a later select on ctx.Done would be nondeterministic
}

// getCallerNames returns the names of the functions on the call stack that started the current database write. The scheduler
// uses the result to label the blocked goroutine.
func getCallerNames() (names string) {
	var callers [4]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(4, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names += path.Ext(frame.Function)
	}
	return names
}

// readEvents returns the session's committed events whose sequence number is greater than after. It returns nil if the server
// has crashed.
func (n *node) readEvents(sessionID string, after int64) []*session.Event {
	events, err := n.store.Read(context.Background(), func(v *store.View) ([]*session.Event, error) {
		return eventlog.ListEvents(v, sessionID, eventlog.Range{After: after, Limit: math.MaxInt})
	})
	if err != nil && n.processCtx.Err() == nil {
		n.recordViolation("the log cannot be read: %v", err)
	}
	return events
}
