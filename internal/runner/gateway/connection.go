package gateway

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/machines"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/truncate"
	"example.com/wheelhouse/session/wire"
)

const (
	// registerTimeout limits the time from the start of a connection to the end of its registration.
	registerTimeout = time.Minute
	// pingTimeout is how long a connected runner has to respond before another process with its token replaces it.
	pingTimeout = 10 * time.Second
	// contactInterval is how often a connected machine's time of last contact is stored.
	contactInterval    = time.Minute
	storeRetryInterval = time.Second
	maxHostNameRunes   = 255
	maxConcurrentReads = 4
)

var (
	errRevoked  = wire.Errorf(wire.Unauthenticated, "This machine's token has been revoked.")
	errReplaced = wire.Errorf(wire.Unavailable, "A newer connection with this machine's token has replaced this one.")
)

// connection is one runner's connection to this node.
type connection struct {
	gateway            *Gateway
	conn               *protocol.Conn
	machineID, tokenID string
	// machinesChanged receives a value after any stored machine has changed.
	machinesChanged              chan struct{}
	hasSentHello, isShuttingDown atomic.Bool
	// instanceID is set before c is added to Gateway.registered, and registrationDone is closed once c is stored.
	instanceID       string
	registrationDone chan struct{}
	// readSlots has maxConcurrentReads units.
	readSlots *semaphore.Weighted

	mu sync.Mutex
	// turns holds the attached turns.
	turns map[protocol.TurnRef]*attachment
}

func newConnection(g *Gateway, principal wire.Principal, stream io.ReadWriteCloser) *connection {
	return &connection{
		gateway: g, conn: protocol.NewConn(stream), machineID: machines.GetID(principal), tokenID: principal.ID,
		machinesChanged: make(chan struct{}, 1), registrationDone: make(chan struct{}), turns: map[protocol.TurnRef]*attachment{},
		readSlots: semaphore.NewWeighted(maxConcurrentReads),
	}
}

func (c *connection) serve() {
	handlers := protocol.NewHandlers()
	protocol.ListServerPaths.Handle(handlers, c.gateway.listServerPaths)
	protocol.Register.Handle(handlers, c.registerRunner)
	protocol.WriteFrame.Handle(handlers, c.receiveFrame)
	protocol.AnnounceShutdown.Handle(handlers, func(struct{}, int) error {
		c.isShuttingDown.Store(true)
		return nil
	})
	c.addTurnHandlers(handlers)
	c.addSessionHandlers(handlers)

	var supervisor sync.WaitGroup
	supervisor.Go(func() { c.conn.Close(c.superviseRegistration()) })
	err := c.conn.Serve(handlers)
	supervisor.Wait()
	c.gateway.removeConnection(c)
	slog.Info("a runner disconnected", "machine", c.machineID, "reason", err)
	c.storeDisconnect()
}

// registerRunner makes c the machine's connection, and returns the machine's name.
func (c *connection) registerRunner(ctx context.Context, hello protocol.Hello) (string, error) {
	if c.hasSentHello.Swap(true) {
		return "", wire.Errorf(wire.Invalid, "The runner has already registered on this connection.")
	}
	if !protocol.IsValidID(hello.InstanceID) {
		return "", wire.Errorf(wire.Invalid, "The runner's instance id %.80q is invalid.", hello.InstanceID)
	}
	if err := agent.ValidateOfferedAgents(hello.Agents); err != nil {
		return "", wire.Errorf(wire.Invalid, "The server rejected the runner's agents: %v.", err)
	}
	agents, err := json.Marshal(hello.Agents)
	if err != nil {
		return "", err
	}
	g := c.gateway
	c.instanceID = hello.InstanceID
	if err := c.rejectIfTokenIsInUse(ctx); err != nil {
		return "", err
	}
	// c is reachable before it is stored, so that no request fails for a machine that is listed as connected.
	if err := c.replaceRegistered(); err != nil {
		return "", err
	}
	stored := machines.Connection{NodeID: g.store.Node.ID, InstanceID: c.instanceID, HostName: truncate.Runes(hello.HostName, maxHostNameRunes), Agents: agents}
	err = g.store.Store.Write(ctx, func(tx *store.Tx) error {
		if g.findConnection(c.machineID) != c {
			return errReplaced
		}
		return machines.Connect(tx, c.tokenID, stored)
	})
	if err == nil {
		err = g.offers.Refresh(ctx)
	}
	if err == nil {
		err = g.engine.TakeOverRemoteRuns(ctx)
	}
	if err != nil {
		c.conn.Close(err)
		return "", err
	}
	close(c.registrationDone)
	slog.Info("a runner connected", "machine", c.machineID, "host", stored.HostName)
	return session.GetMachineName(c.machineID), nil
}

func (c *connection) findMachine(ctx context.Context) (*machines.Machine, error) {
	machine, err := c.gateway.store.Read(ctx, func(v *store.View) (*machines.Machine, error) { return machines.Find(v, c.machineID) })
	if err == nil && (machine == nil || machine.TokenID != c.tokenID) {
		return nil, errRevoked
	}
	return machine, err
}

// rejectIfTokenIsInUse fails if another process is connected with c's token, on any node, and still responds.
func (c *connection) rejectIfTokenIsInUse(ctx context.Context) error {
	machine, err := c.findMachine(ctx)
	if err != nil || machine.NodeID == "" || machine.InstanceID == c.instanceID {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if instanceID, err := protocol.Ping.Call(ctx, Machine{c.gateway, c.machineID}, struct{}{}); err == nil && instanceID != c.instanceID {
		return wire.Errorf(wire.Conflict, "Another runner, on the host %q, is connected with this token. Stop that runner, or add a machine in Settings to get a token for this one.", machine.HostName)
	}
	return nil
}

// replaceRegistered makes c its machine's entry in Gateway.registered, and closes the previous entry.
func (c *connection) replaceRegistered() error {
	g := c.gateway
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := context.Cause(c.conn.Context()); err != nil {
		return err
	}
	if previous := g.registered[c.machineID]; previous != nil {
		previous.conn.Close(errReplaced)
	}
	g.registered[c.machineID] = c
	close(g.registeredChanged)
	g.registeredChanged = make(chan struct{})
	return nil
}

// superviseRegistration stores the time of last contact, and returns the reason once c must close or has closed.
func (c *connection) superviseRegistration() error {
	ctx, s := c.conn.Context(), c.gateway.store
	select {
	case <-c.registrationDone:
	case <-time.After(registerTimeout):
		return wire.Errorf(wire.Unavailable, "The runner did not register within %v.", registerTimeout)
	case <-ctx.Done():
	}
	contactTicker := time.NewTicker(contactInterval)
	defer contactTicker.Stop()
	for ctx.Err() == nil {
		var retry <-chan time.Time
		switch machine, err := c.findMachine(ctx); {
		case wire.CodeOf(err) == wire.Unauthenticated:
			return err
		case err != nil:
			retry = time.After(storeRetryInterval)
		case machine.NodeID != s.Node.ID:
			return errReplaced
		}
		select {
		case <-contactTicker.C:
			_ = s.Store.Write(ctx, func(tx *store.Tx) error { return machines.RecordContact(tx, c.tokenID) }) // The next tick retries.
		case <-c.machinesChanged:
		case <-retry:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// storeDisconnect stores that the machine is offline, unless it has a newer connection. It retries until the gateway closes.
func (c *connection) storeDisconnect() {
	g := c.gateway
	for c.hasSentHello.Load() {
		err := g.store.Store.Write(context.Background(), func(tx *store.Tx) error {
			if g.findConnection(c.machineID) != nil {
				return nil
			}
			return machines.Disconnect(tx, c.tokenID, g.store.Node.ID)
		})
		g.mu.Lock()
		isClosed := g.isClosed
		g.mu.Unlock()
		if wire.CodeOf(err) != wire.Unavailable || isClosed {
			return
		}
		time.Sleep(storeRetryInterval)
	}
}
