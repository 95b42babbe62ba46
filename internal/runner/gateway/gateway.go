// Package gateway is the server's end of the runners' connections. It registers runners, routes requests to them, and applies the
// frames of their turns to the run engine. Everything that a runner sends is untrusted.
package gateway

import (
	"context"
	"io"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/catalog"
	"example.com/wheelhouse/internal/agent/remote"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/runner/offers"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/runner/relay"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/wakeup"
	"example.com/wheelhouse/session/wire"
)

// Limits on the connections to one node. A machine has more than one only until the newest has registered.
const (
	maxConnections           = 256
	maxConnectionsPerMachine = 4
)

var (
	errShutdown      = wire.Errorf(wire.Unavailable, "The server is stopping.")
	errMissedCommits = wire.Errorf(wire.Unavailable, "The server has missed changes to the database.")
)

// Gateway is safe for concurrent use.
type Gateway struct {
	// ListProtectedPaths, if set before [Gateway.Serve], returns the files that a runner on the server's machine must hide.
	ListProtectedPaths func() []string

	store  *eventlog.Store
	engine *run.Engine
	offers *offers.Loader
	relay  *relay.Relay
	// serving counts the Serve calls in progress.
	serving sync.WaitGroup

	mu       sync.Mutex
	isClosed bool
	// open holds every connection, and registered those that have sent their Hello, by machine id.
	open       map[*connection]struct{}
	registered map[string]*connection
	// registeredChanged is closed and replaced after each addition to registered.
	registeredChanged chan struct{}
	// watchers holds, by session id, the connection that receives [protocol.SessionChanged].
	watchers map[string]*connection
}

// New returns a gateway, and makes agents construct the offered agents as its proxies. Call it before [offers.Start].
// The gateway serves other nodes' requests until ctx ends.
func New(ctx context.Context, s *eventlog.Store, agents *catalog.Catalog) *Gateway {
	g := &Gateway{
		store: s, open: map[*connection]struct{}{}, registered: map[string]*connection{},
		registeredChanged: make(chan struct{}), watchers: map[string]*connection{},
	}
	g.relay = relay.Start(ctx, s.Store, s.Node.ID, g.callConnectedRunner)
	agents.SetOfferedAgentConstructor(func(machineID string, offered agent.OfferedAgent) agent.Agent {
		return remote.New(machineID, offered, Machine{g, machineID})
	})
	return g
}

// Start must be called once, before [Gateway.Serve].
func (g *Gateway) Start(engine *run.Engine, loader *offers.Loader) {
	g.engine, g.offers = engine, loader
	g.store.AddObserver(g.handleCommit)
}

// Serve serves the runner that principal has authenticated on stream, until the connection closes. It closes stream.
func (g *Gateway) Serve(principal wire.Principal, stream io.ReadWriteCloser) {
	c := newConnection(g, principal, stream)
	if err := g.addConnection(c); err != nil {
		c.conn.Close(err)
		_ = c.conn.Serve(protocol.NewHandlers()) // Serve only sends err.
		return
	}
	defer g.serving.Done()
	c.serve()
}

func (g *Gateway) addConnection(c *connection) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	machineConnectionCount := 0
	for other := range g.open {
		if other.machineID == c.machineID && other.conn.Context().Err() == nil {
			machineConnectionCount++
		}
	}
	switch {
	case g.isClosed:
		return errShutdown
	case machineConnectionCount >= maxConnectionsPerMachine:
		return wire.Busy(time.Minute, "%d connections with this machine's token are open, which is the limit.", maxConnectionsPerMachine)
	case len(g.open) >= maxConnections:
		return wire.Busy(time.Minute, "%d runners are connected to this server, which is its limit.", maxConnections)
	}
	g.open[c] = struct{}{}
	g.serving.Add(1)
	return nil
}

func (g *Gateway) removeConnection(c *connection) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.open, c)
	if g.registered[c.machineID] == c {
		delete(g.registered, c.machineID)
	}
	for sessionID, watcher := range g.watchers {
		if watcher == c {
			delete(g.watchers, sessionID)
		}
	}
}

// Close closes every connection, and waits until the machines are stored as offline. Their turns continue on the runners.
func (g *Gateway) Close() {
	g.mu.Lock()
	g.isClosed = true
	for c := range g.open {
		c.conn.Close(errShutdown)
	}
	g.mu.Unlock()
	g.serving.Wait()
}

// findConnection returns the machine's open connection to this node, or nil.
func (g *Gateway) findConnection(machineID string) *connection {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c := g.registered[machineID]; c != nil && c.conn.Context().Err() == nil {
		return c
	}
	return nil
}

func (g *Gateway) waitForConnection(ctx context.Context, machineID string) (*connection, error) {
	for ctx.Err() == nil {
		g.mu.Lock()
		changed := g.registeredChanged
		g.mu.Unlock()
		if c := g.findConnection(machineID); c != nil {
			return c, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// waitForAvailableRunner is like waitForConnection, but skips a runner that is shutting down.
func (g *Gateway) waitForAvailableRunner(ctx context.Context, machineID string) (*connection, error) {
	for {
		c, err := g.waitForConnection(ctx, machineID)
		if err != nil || !c.isShuttingDown.Load() {
			return c, err
		}
		select {
		case <-c.conn.Context().Done():
		case <-ctx.Done():
		}
	}
}

// watchSession makes c receive the later changes of a session that belongs to its machine.
func (g *Gateway) watchSession(c *connection, sessionID string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.registered[c.machineID] == c {
		g.watchers[sessionID] = c
	}
}

func (g *Gateway) handleCommit(commit store.Commit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if commit.Gap || commit.MachinesChanged {
		for c := range g.open {
			if wakeup.Send(c.machinesChanged); commit.Gap { // A runner reads its sessions again after a reconnect.
				c.conn.Close(errMissedCommits)
			}
		}
	}
	watcher := g.watchers[commit.SessionID]
	if watcher == nil {
		return
	}
	hasEvent, mayEndTurn := false, false
	for _, m := range commit.Mutations {
		if m.Event != nil {
			hasEvent, mayEndTurn = true, mayEndTurn || m.Event.Type.EndsRun()
		} else if m.Session != nil && m.Session.Deleted {
			mayEndTurn = true
			delete(g.watchers, commit.SessionID)
		}
	}
	if hasEvent || mayEndTurn {
		protocol.SessionChanged.Send(watcher.conn, protocol.SessionChange{SessionID: commit.SessionID, MayEndTurn: mayEndTurn})
	}
}
