package runner

import (
	"context"
	"fmt"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/runner/spool"
)

// This file starts, resumes and releases turns. A turn is released once the server has ended it, and only then is its spool deleted.

// checkRetryInterval is the delay before [protocol.IsTurnOpen] is repeated after an error.
const checkRetryInterval = time.Second

func (r *runner) findTurn(turnID string) *remoteTurn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.turns[turnID]
}

func (r *runner) addTurn(s *spool.Spool) *remoteTurn {
	t := newRemoteTurn(r, s)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.turns[t.ref.TurnID] = t
	return t
}

// attachTurn resumes or starts the turn that spec describes. A turn that another process may have started is never started again.
func (r *runner) attachTurn(conn *protocol.Conn, spec protocol.Attachment) error {
	if !protocol.IsValidID(spec.SessionID) || !protocol.IsValidID(spec.TurnID) {
		return protocol.NewViolation("the session id %.80q or the turn id %.80q is invalid", spec.SessionID, spec.TurnID)
	}
	for _, previous := range r.listTurns() {
		if previous.ref.SessionID == spec.SessionID && previous.ref.TurnID != spec.TurnID {
			r.releaseTurn(previous)
		}
	}
	t := r.findTurn(spec.TurnID)
	isNew := t == nil
	if isNew {
		t = r.addTurn(r.spools.Create(spec.TurnRef))
	}
	if spec.IsCancelled {
		t.cancelAgent(agent.ErrStopped)
	}
	t.attach(conn, spec.AfterFrame)
	switch {
	case !isNew:
	case spec.InstanceID != r.hello.InstanceID || spec.AfterFrame > 0:
		t.endTurn(agent.ErrRunnerStopped)
	case r.agents[spec.AgentID] == nil:
		t.endTurn(fmt.Errorf("the agent %q is not in the runner's configuration", spec.AgentID))
	default:
		t.agent, t.spec, t.inputSeq = r.agents[spec.AgentID], spec, spec.StartSeq
		r.startAgent(t)
	}
	return nil
}

// startAgent runs t's agent in a new goroutine, after the session's previous turn has returned.
func (r *runner) startAgent(t *remoteTurn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.agentCtx.Err() != nil {
		t.endTurn(agent.ErrRunnerStopped)
		return
	}
	sessionID, returned := t.ref.SessionID, make(chan struct{})
	previous := r.lastAgentRuns[sessionID]
	r.lastAgentRuns[sessionID] = returned
	r.activeAgents.Go(func() {
		if previous != nil {
			<-previous
		}
		t.endTurn(t.runAgent())
		close(returned)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.lastAgentRuns[sessionID] == returned {
			delete(r.lastAgentRuns, sessionID)
		}
	})
}

func (t *remoteTurn) runAgent() (failure error) {
	defer agent.RecoverPanic(&failure, t.ref.SessionID, "the log of the runner on "+t.runner.hello.HostName)
	defer t.cancelAgent(agent.ErrStopped)
	if t.agentCtx.Err() == nil {
		failure = t.agent.Run(t.agentCtx, t.runner.operations.WrapTurn(t.spec.AgentID, t))
	}
	if cause := context.Cause(t.agentCtx); cause != nil {
		return cause
	}
	return failure
}

// releaseTurnIfClosed releases t if the server has ended it. It returns when conn closes, because the next connection checks again.
func (r *runner) releaseTurnIfClosed(conn *protocol.Conn, t *remoteTurn) {
	for {
		isOpen, err := protocol.IsTurnOpen.Call(conn.Context(), conn, t.ref)
		if err == nil {
			if !isOpen {
				r.releaseTurn(t)
			}
			return
		}
		select {
		case <-time.After(checkRetryInterval):
		case <-conn.Context().Done():
			return
		}
	}
}

// releaseTurn stops t's agent, and discards t's frames.
func (r *runner) releaseTurn(t *remoteTurn) {
	t.release()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.turns, t.ref.TurnID)
	r.notifyStateChanged()
}
