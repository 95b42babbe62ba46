package runner_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/catalog"
	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/hub"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/runner"
	"example.com/wheelhouse/internal/runner/gateway"
	"example.com/wheelhouse/internal/runner/offers"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/accounts"
	"example.com/wheelhouse/internal/store/database"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/machines"
	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

var must = storetest.Must

// fixture is a real store, engine and gateway, with one machine and one session of its agent. It runs under synctest, so a sleep takes no
// time. The test acts as the agent, through the turns that acceptTurn returns.
type fixture struct {
	t             *testing.T
	dataDirectory string
	principal     wire.Principal
	sessionID     string
	server        atomic.Pointer[server]
	turns         chan *scriptedTurn
	// The network discards each message in a direction while its flag is set.
	dropsToRunner, dropsToServer atomic.Bool
}

type server struct {
	store    *eventlog.Store
	hub      hub.Hub
	engine   *run.Engine
	gateway  *gateway.Gateway
	isKilled atomic.Bool
}

func runWithFixture(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, dataDirectory: t.TempDir(), turns: make(chan *scriptedTurn, 10)}
		f.startServer()
		t.Cleanup(func() {
			f.stopServer()
			time.Sleep(time.Minute) // Lets the remaining timers fire.
		})
		f.principal, f.sessionID = f.addMachine("laptop"), f.createSession("coder@laptop")
		test(t, f)
	})
}

func (f *fixture) startServer() {
	s, ctx := &server{}, f.t.Context()
	var err error
	s.store, err = database.Open(f.dataDirectory)
	must(f.t, err)
	s.store.SetProbe(func(context.Context, store.Point) error {
		if s.isKilled.Load() {
			return wire.Errorf(wire.Unavailable, "The server has been killed.")
		}
		return nil
	})
	s.store.AddObserver(func(c store.Commit) { s.hub.Publish(c.SessionID, c.Mutations...) })
	agents := catalog.New(&config.Config{}, nil)
	s.gateway = gateway.New(ctx, s.store, agents)
	loader, err := offers.Start(ctx, s.store.Store, agents)
	must(f.t, err)
	s.engine, err = run.StartEngine(s.store, &s.hub, agents)
	must(f.t, err)
	s.gateway.Start(s.engine, loader)
	f.server.Store(s)
}

func (f *fixture) stopServer() {
	if s := f.server.Swap(nil); s != nil {
		must(f.t, s.engine.Shutdown(context.Background()))
		s.gateway.Close()
		must(f.t, s.store.Close())
	}
}

// killServer stops the server without another write or message.
func (f *fixture) killServer() {
	f.server.Load().isKilled.Store(true)
	f.dropsToRunner.Store(true)
	f.stopServer()
	f.dropsToRunner.Store(false)
}

func (f *fixture) setNetworkDown(isDown bool) {
	f.dropsToRunner.Store(isDown)
	f.dropsToServer.Store(isDown)
}

// waitUntilQuiet lets a reconnect, and every timeout of a connection, take place.
func waitUntilQuiet() {
	time.Sleep(50 * time.Second)
	synctest.Wait()
}

type lossyConn struct {
	net.Conn
	drops *atomic.Bool
}

func (c lossyConn) Write(message []byte) (int, error) {
	if c.drops.Load() {
		return len(message), nil
	}
	return c.Conn.Write(message)
}

func (f *fixture) dial(principal wire.Principal) (io.ReadWriteCloser, error) {
	s := f.server.Load()
	if s == nil || f.dropsToServer.Load() {
		return nil, errors.New("connection refused")
	}
	runnerEnd, serverEnd := net.Pipe()
	go s.gateway.Serve(principal, lossyConn{serverEnd, &f.dropsToRunner})
	return lossyConn{runnerEnd, &f.dropsToServer}, nil
}

func (f *fixture) write(write func(*eventlog.Tx) error) {
	f.t.Helper()
	must(f.t, f.server.Load().store.Write(f.t.Context(), write))
	synctest.Wait()
}

func (f *fixture) writeLog(write func(*eventlog.Log) error) {
	f.t.Helper()
	must(f.t, f.server.Load().store.WriteLog(f.t.Context(), f.sessionID, write))
	synctest.Wait()
}

func (f *fixture) addMachine(name string) wire.Principal {
	token := &accounts.Credential{Name: name, Role: wire.RunnerRole, Person: "token:" + name, Kind: accounts.TokenCredential}
	f.write(func(tx *eventlog.Tx) error {
		_, err := auth.IssueCredential(tx.Tx, token, 0)
		return errors.Join(err, machines.Add(tx.Tx, token.Principal, "owner"))
	})
	return token.Principal
}

func (f *fixture) createSession(agentID string) (id string) {
	f.write(func(tx *eventlog.Tx) error {
		_, err := tx.CreateSession(eventlog.SessionSpec{Owner: "owner", AgentID: agentID, Folder: "/project"})
		id = tx.FirstSessionID()
		return err
	})
	return id
}

func (f *fixture) sendMessage(text string) {
	f.writeLog(func(log *eventlog.Log) error {
		_, err := run.SubmitMessage(log, "owner", text)
		return err
	})
}

func (f *fixture) cancelRun() {
	f.writeLog(func(log *eventlog.Log) error {
		run.CancelRun(log, "")
		return nil
	})
}

// decide decides the session's only pending request.
func (f *fixture) decide(decision wire.Resolve) {
	f.t.Helper()
	synctest.Wait()
	f.writeLog(func(log *eventlog.Log) error {
		pending := log.Fold().PendingApprovals()
		if len(pending) != 1 {
			return errors.New("the session does not have exactly one pending request")
		}
		_, err := approval.ResolveRequest(log, pending[0].CallID, "owner", decision, nil)
		return err
	})
}

// expectLogEnd checks the types of the session's last events, and returns those events.
func (f *fixture) expectLogEnd(expectedTypes string) []*session.Event {
	f.t.Helper()
	synctest.Wait()
	events := storetest.ListEvents(f.t, f.server.Load().store, f.sessionID)
	var types []string
	for _, e := range events {
		types = append(types, string(e.Type))
	}
	if actual := strings.Join(types, " "); !strings.HasSuffix(actual, expectedTypes) {
		f.t.Fatalf("the log is %s (last error %q), expected it to end with %s", actual, events[len(events)-1].Error, expectedTypes)
	}
	return events[len(events)-len(strings.Fields(expectedTypes)):]
}

func (f *fixture) expectDraft(expected string) {
	f.t.Helper()
	synctest.Wait()
	var actual string
	if draft := f.server.Load().hub.GetDraft(f.sessionID); draft != nil {
		actual = session.TextOf(draft.Content)
	}
	if actual != expected {
		f.t.Fatalf("the draft is %.200q, expected %.200q", actual, expected)
	}
}

func expectContains(t *testing.T, actual, expected string) {
	t.Helper()
	if !strings.Contains(actual, expected) {
		t.Fatalf("got %.300q, expected it to contain %q", actual, expected)
	}
}

// runnerProcess is one call of [runner.Run].
type runnerProcess struct {
	fixture *fixture
	options runner.Options
	cancel  context.CancelFunc
	exited  chan struct{}
	err     error
}

// startRunner fills in the zero fields of options, and starts a runner.
func (f *fixture) startRunner(options runner.Options) *runnerProcess {
	if options.StateDirectory == "" {
		options.StateDirectory = f.t.TempDir()
	}
	options.Agents = []config.Agent{{ID: "coder"}}
	options.NewAgent = func(config.Agent) agent.Agent { return scriptedAgent{turns: f.turns} }
	options.Dial = func(context.Context) (io.ReadWriteCloser, error) { return f.dial(f.principal) }
	ctx, cancel := context.WithCancel(context.Background())
	p := &runnerProcess{fixture: f, options: options, cancel: cancel, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		p.err = runner.Run(ctx, options)
	}()
	f.t.Cleanup(p.stop)
	synctest.Wait()
	return p
}

func (p *runnerProcess) stop() {
	p.cancel()
	<-p.exited
}

// kill stops the runner without another message, and returns a copy of its state directory from before that.
func (p *runnerProcess) kill() (stateDirectory string) {
	f := p.fixture
	synctest.Wait()
	stateDirectory = f.t.TempDir()
	must(f.t, os.CopyFS(stateDirectory, os.DirFS(p.options.StateDirectory)))
	f.setNetworkDown(true)
	p.stop()
	f.setNetworkDown(false)
	return stateDirectory
}

func (p *runnerProcess) expectExit(expectedError string) {
	t := p.fixture.t
	t.Helper()
	waitUntilQuiet()
	select {
	case <-p.exited:
	default:
		t.Fatal("the runner has not exited")
	}
	if p.err == nil {
		t.Fatal("the runner exited without an error")
	}
	expectContains(t, p.err.Error(), expectedError)
}

// scriptedAgent passes each turn to the test. Its Run returns the test's result, or else 10 seconds after it is cancelled.
type scriptedAgent struct {
	agent.Agent
	turns chan *scriptedTurn
}

func (scriptedAgent) Capabilities() agent.Capabilities { return agent.Capabilities{} }
func (scriptedAgent) Close()                           {}

func (a scriptedAgent) Run(ctx context.Context, turn agent.Turn) error {
	scripted := &scriptedTurn{Turn: turn, ctx: ctx, results: make(chan error, 1)}
	a.turns <- scripted
	defer context.AfterFunc(ctx, func() { time.AfterFunc(10*time.Second, func() { scripted.end(ctx.Err()) }) })()
	return <-scripted.results
}

type scriptedTurn struct {
	agent.Turn
	t       *testing.T
	ctx     context.Context
	results chan error
}

func (f *fixture) acceptTurn() *scriptedTurn {
	f.t.Helper()
	select {
	case turn := <-f.turns:
		turn.t = f.t
		return turn
	case <-time.After(time.Minute):
		f.t.Fatal("the runner started no turn")
		return nil
	}
}

func (f *fixture) expectNoNewTurn() {
	f.t.Helper()
	if waitUntilQuiet(); len(f.turns) > 0 {
		f.t.Fatal("the runner started another turn")
	}
}

// startTurn starts a runner and a run.
func (f *fixture) startTurn() (*runnerProcess, *scriptedTurn) {
	p := f.startRunner(runner.Options{})
	f.sendMessage("Work")
	return p, f.acceptTurn()
}

func (s *scriptedTurn) end(result error) {
	select {
	case s.results <- result:
	default:
	}
}

func newMessageStep(content ...session.Block) agent.Step {
	return agent.Step{Type: session.MessageAssistant, Message: &session.Message{ID: "m", Role: session.Assistant, Content: content}}
}

func newCallBlock(callID string) session.Block {
	return session.Block{Type: session.ToolCallBlock, Data: session.BlockData{ID: callID, Own: true, Name: "execute", Arguments: json.RawMessage(callArguments)}}
}

const callArguments = `{"command":"make"}`

// requestCall logs a call with its approval request, and returns a channel for the arguments that DispatchWhenAllowed returns.
func (s *scriptedTurn) requestCall(callID string) <-chan string {
	must(s.t, s.RecordSteps(newMessageStep(newCallBlock(callID))))
	must(s.t, s.RequestApprovals(agent.ApprovalRequest{CallID: callID, Server: session.CodingServer, Tool: "execute", Arguments: json.RawMessage(callArguments)}))
	dispatched := make(chan string, 1)
	go func() {
		arguments, _ := s.DispatchWhenAllowed(s.ctx, callID)
		dispatched <- string(arguments)
	}()
	synctest.Wait()
	return dispatched
}
