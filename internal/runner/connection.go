package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"example.com/wheelhouse/client/retry"
	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session/wire"
)

var reconnectBackoff = retry.Backoff{Initial: 100 * time.Millisecond, Max: 5 * time.Second, Jitter: 0.5}

// stableDuration is the age at which a connection resets reconnectBackoff.
const stableDuration = 5 * time.Second

// maintainConnection reconnects until ctx ends, or until the server refuses the runner permanently.
func (r *runner) maintainConnection(ctx context.Context) error {
	var loggedFailure string
	jitter := rand.New(rand.NewPCG(uint64(time.Now().UnixNano()), 0)) // The clock is the seed, so that a simulation is reproducible.
	for retryCount := 0; ; retryCount++ {
		registeredAt, err := r.connectAndServe(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if isPermanentRefusal(err) {
			return fmt.Errorf("the server refused this runner: %w", err)
		}
		if !registeredAt.IsZero() {
			if loggedFailure = ""; time.Since(registeredAt) >= stableDuration {
				retryCount = 0
			}
		}
		if err.Error() != loggedFailure {
			loggedFailure = err.Error()
			slog.Warn("no connection to the server; retrying while the agents continue", "error", err)
		}
		select {
		case <-time.After(reconnectBackoff.Delay(retryCount, jitter.Float64())):
		case <-ctx.Done():
			return nil
		}
	}
}

// isPermanentRefusal reports whether err is a refusal of the token, the version or the agents. Only the server's own errors have a
// code, so a proxy's response never stops a runner.
func isPermanentRefusal(err error) bool {
	switch wire.CodeOf(err) {
	case wire.Unauthenticated, wire.Forbidden, wire.Invalid, wire.Conflict, wire.NotFound:
		return true
	}
	return false
}

// connectAndServe serves one connection, and returns the reason why it ended. registeredAt is zero if the server did not accept it.
func (r *runner) connectAndServe(ctx context.Context) (registeredAt time.Time, _ error) {
	dial := r.options.Dial
	if dial == nil {
		dial = r.options.dialWebSocket
	}
	stream, err := dial(ctx)
	if err != nil {
		return registeredAt, err
	}
	conn := protocol.NewConn(stream)
	defer context.AfterFunc(ctx, func() { conn.Close(errors.New("the runner is stopping")) })()
	served := make(chan error)
	go func() { served <- conn.Serve(r.newHandlers(conn)) }()
	name, err := r.registerConnection(ctx, conn)
	if err != nil {
		conn.Close(err)
		if closeReason := <-served; errors.Is(err, agent.ErrMachineOffline) {
			err = closeReason
		}
		return registeredAt, err
	}
	slog.Info("connected to the server", "machine", name)
	registeredAt = time.Now()
	r.setConnection(conn)
	<-conn.Context().Done()
	r.setConnection(nil)
	return registeredAt, <-served
}

func (r *runner) registerConnection(ctx context.Context, conn *protocol.Conn) (machineName string, _ error) {
	if r.options.HideServerPaths != nil {
		paths, err := protocol.ListServerPaths.Call(ctx, conn, r.hello.HostName)
		if err != nil {
			return "", err
		}
		r.options.HideServerPaths(paths)
	}
	return protocol.Register.Call(ctx, conn, r.hello)
}

func (r *runner) newHandlers(conn *protocol.Conn) *protocol.Handlers {
	h := protocol.NewHandlers()
	r.operations.Register(h)
	protocol.Ping.Handle(h, func(context.Context, struct{}) (string, error) { return r.hello.InstanceID, nil })
	protocol.AttachTurn.Handle(h, func(spec protocol.Attachment, _ int) error { return r.attachTurn(conn, spec) })
	protocol.AcknowledgeFrames.Handle(h, func(ref protocol.FrameRef, _ int) error {
		if t := r.findTurn(ref.TurnID); t != nil {
			t.acknowledgeFrames(ref.Seq)
		}
		return nil
	})
	protocol.CancelTurn.Handle(h, func(ref protocol.TurnRef, _ int) error {
		if t := r.findTurn(ref.TurnID); t != nil {
			t.cancelAgent(agent.ErrStopped)
		}
		return nil
	})
	protocol.SessionChanged.Handle(h, func(change protocol.SessionChange, _ int) error {
		r.handleSessionChange(conn, change)
		return nil
	})
	return h
}

// setConnection replaces r.conn. Any session may have changed before a new connection, so every watcher is notified.
func (r *runner) setConnection(conn *protocol.Conn) {
	r.mu.Lock()
	if r.conn = conn; conn != nil && r.agentCtx.Err() != nil {
		protocol.AnnounceShutdown.Send(conn, struct{}{})
	}
	r.notifyStateChanged()
	if conn == nil {
		r.mu.Unlock()
		return
	}
	for sessionID := range r.watchers {
		r.notifyWatcher(sessionID)
	}
	r.mu.Unlock()
	for _, t := range r.listTurns() {
		go r.releaseTurnIfClosed(conn, t)
	}
}

func (r *runner) handleSessionChange(conn *protocol.Conn, change protocol.SessionChange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notifyWatcher(change.SessionID)
	if !change.MayEndTurn {
		return
	}
	for _, t := range r.turns {
		if t.ref.SessionID == change.SessionID {
			go r.releaseTurnIfClosed(conn, t)
		}
	}
}

// notifyWatcher closes the session's watch channel. The caller holds r.mu.
func (r *runner) notifyWatcher(sessionID string) {
	if watcher := r.watchers[sessionID]; watcher != nil {
		close(watcher)
		delete(r.watchers, sessionID)
	}
}

func (r *runner) watchSession(sessionID string) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watchers[sessionID] == nil {
		r.watchers[sessionID] = make(chan struct{})
	}
	return r.watchers[sessionID]
}
