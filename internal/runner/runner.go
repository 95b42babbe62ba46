// Package runner executes coding agents for a server on another machine. It keeps one outbound connection to that server, and spools
// its agents' output on disk while that connection is down, so that a turn outlives the server.
package runner

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/acp"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/host"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/runner/operations"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/runner/spool"
)

const (
	// DefaultSpoolBytes is the default of [Options.SpoolBytes].
	DefaultSpoolBytes = 256 << 20
	// shutdownTimeout limits the wait for cancelled turns to end and to reach the server. It exceeds an ACP agent's grace period.
	shutdownTimeout = 15 * time.Second
)

type Options struct {
	// URL is the server's URL, with its path prefix. Token has the role runner.
	URL, Token string
	// StateDirectory holds the spool. Only one runner at a time can use it.
	StateDirectory string
	// Agents are validated agents of the kind acp, which run on Host.
	Agents []config.Agent
	Host   host.Host
	// HideServerPaths, if not nil, receives the response to [protocol.ListServerPaths] at each connection.
	HideServerPaths func(paths []string)

	// The remaining fields let tests replace the WebSocket, the ACP agents and the spool's limit.
	Dial       func(context.Context) (io.ReadWriteCloser, error)
	NewAgent   func(config.Agent) agent.Agent
	SpoolBytes int64
}

type runner struct {
	options Options
	hello   protocol.Hello
	// agents is keyed by the id in the configuration.
	agents     map[string]agent.Agent
	operations *operations.Handler
	spools     *spool.Directory
	// agentCtx is the parent of every agent's context, and ends when the shutdown begins. ctx ends when the shutdown stops waiting.
	agentCtx, ctx context.Context
	// activeAgents counts the calls of [agent.Agent.Run].
	activeAgents sync.WaitGroup

	mu sync.Mutex
	// conn is the latest registered connection, or nil. stateChanged is closed and replaced after conn changes or a turn is released.
	conn         *protocol.Conn
	stateChanged chan struct{}
	// turns holds the turns that the server may still need, by turn id.
	turns map[string]*remoteTurn
	// lastAgentRuns holds, by session id, a channel that closes when the session's latest call of [agent.Agent.Run] has returned.
	lastAgentRuns map[string]chan struct{}
	// watchers holds the results of WatchSession, by session id.
	watchers map[string]chan struct{}
}

// Run serves the server until ctx ends, and then stops its agents and returns nil. It returns an error, also after stopping its agents,
// if the server refuses the runner for a reason that a reconnect cannot change, such as a revoked token.
func Run(ctx context.Context, options Options) error {
	spools, recovered, err := spool.OpenDirectory(options.StateDirectory, cmp.Or(options.SpoolBytes, DefaultSpoolBytes))
	if err != nil {
		return err
	}
	defer spools.Close()
	r := newRunner(options, spools)
	var stopAgents, stopWaiting context.CancelCauseFunc
	r.ctx, stopWaiting = context.WithCancelCause(context.WithoutCancel(ctx))
	r.agentCtx, stopAgents = context.WithCancelCause(r.ctx)
	for _, s := range recovered {
		r.addTurn(s).endTurn(agent.ErrRunnerStopped)
	}

	refusals := make(chan error, 1)
	connectionCtx, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	go func() { refusals <- r.maintainConnection(connectionCtx) }()
	select {
	case refusal := <-refusals:
		refusals <- refusal
	case <-ctx.Done():
	}

	r.mu.Lock()
	if r.conn != nil {
		protocol.AnnounceShutdown.Send(r.conn, struct{}{})
	}
	stopAgents(agent.ErrRunnerStopped) // With r.mu held, so that attachTurn starts no agent after this.
	r.mu.Unlock()
	r.waitForTurnsToBeLogged()
	stopWaiting(agent.ErrRunnerStopped)
	disconnect()
	err = <-refusals
	r.activeAgents.Wait()
	var closing sync.WaitGroup
	for _, instance := range r.agents {
		closing.Go(instance.Close)
	}
	closing.Wait()
	for _, t := range r.listTurns() {
		t.closeSpool()
	}
	return err
}

func newRunner(options Options, spools *spool.Directory) *runner {
	hostName, _ := os.Hostname() // An empty name is valid.
	r := &runner{
		options: options, hello: protocol.Hello{InstanceID: randomid.New(), HostName: hostName, Agents: []agent.OfferedAgent{}},
		agents: map[string]agent.Agent{}, spools: spools, stateChanged: make(chan struct{}),
		turns: map[string]*remoteTurn{}, lastAgentRuns: map[string]chan struct{}{}, watchers: map[string]chan struct{}{},
	}
	for _, settings := range options.Agents {
		if options.NewAgent != nil {
			r.agents[settings.ID] = options.NewAgent(settings)
		} else {
			r.agents[settings.ID] = acp.New(settings.Coding, options.Host)
		}
		r.hello.Agents = append(r.hello.Agents, agent.NewOfferedAgent(settings, r.agents[settings.ID]))
	}
	r.operations = operations.New(r.agents)
	return r
}

// waitForTurnsToBeLogged returns once the server has ended every turn, there is no connection, or shutdownTimeout has passed.
func (r *runner) waitForTurnsToBeLogged() {
	for timeout := time.After(shutdownTimeout); ; {
		r.mu.Lock()
		conn, changed, turnCount := r.conn, r.stateChanged, len(r.turns)
		r.mu.Unlock()
		if conn == nil || turnCount == 0 {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			return
		}
	}
}

// notifyStateChanged wakes the waiters on r.stateChanged. The caller holds r.mu.
func (r *runner) notifyStateChanged() {
	close(r.stateChanged)
	r.stateChanged = make(chan struct{})
}

// listTurns returns r.turns in a fixed order, so that a simulation is reproducible.
func (r *runner) listTurns() []*remoteTurn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.turns), func(a, b *remoteTurn) int { return cmp.Compare(a.ref.TurnID, b.ref.TurnID) })
}
