package operations

import (
	"context"
	"strings"
	"unicode"

	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// maxListedSessions exceeds the length of one list of an agent's sessions.
const maxListedSessions = 4 * wire.MaxPageSize

// listedSession is one of the agent agentID's own sessions.
type listedSession struct{ agentID, sessionID string }

func (r registrar) registerSessionRequests() {
	r.handleAgentRequest(protocol.ListSessions, func(ctx context.Context, t target, _ struct{}) ([]wire.AgentSession, error) {
		return r.listSessions(ctx, t)
	})
	r.handleAgentRequest(protocol.ReplaySession, func(ctx context.Context, t target, sessionID string) ([]protocol.Step, error) {
		if err := r.requireSessionWithinRoots(ctx, t, sessionID); err != nil {
			return nil, err
		}
		steps, err := t.agent.ReplaySession(ctx, sessionID, t.directory)
		return protocol.EncodeSteps(steps), err
	})
	r.handleAgentRequest(protocol.ForkSession, func(ctx context.Context, t target, source session.AgentState) (*session.AgentState, error) {
		if err := r.requireSessionWithinRoots(ctx, t, source.SessionID); err != nil {
			return nil, err
		}
		return t.agent.ForkSession(ctx, source, t.directory)
	})
}

// listSessions returns the agent's sessions for t.directory, and adds them to h.listedSessions. The list omits a session whose
// directory is outside the roots.
func (h *Handler) listSessions(ctx context.Context, t target) ([]wire.AgentSession, error) {
	found, err := t.agent.ListSessions(ctx, t.directory)
	for _, listed := range found {
		h.listedSessions.Add(listedSession{t.agentID, listed.ID}, struct{}{})
	}
	return found, err
}

// requireSessionWithinRoots fails unless the agent lists sessionID with a directory within its roots. An agent may load a session
// by its id alone, whatever directory the request names.
func (h *Handler) requireSessionWithinRoots(ctx context.Context, t target, sessionID string) error {
	key := listedSession{t.agentID, sessionID}
	if err := validateAgentSessionID(sessionID); err != nil || h.listedSessions.Contains(key) {
		return err
	}
	if _, err := h.listSessions(ctx, t); err != nil || h.listedSessions.Contains(key) {
		return err
	}
	return wire.Errorf(wire.Invalid, "The agent lists no session %q for the directory %s.", sessionID, t.directory)
}

// validateAgentSessionID rejects an id that an agent could take for a path or an option. Some agents name a file after the id, or
// pass the id to a child process.
func validateAgentSessionID(id string) error {
	const maxBytes = 256
	if id == "" || len(id) > maxBytes || id[0] == '-' || id[0] == '.' || strings.ContainsAny(id, `/\`) || strings.ContainsFunc(id, unicode.IsControl) {
		return wire.Errorf(wire.Invalid, "%.80q is not the id of an agent's session.", id)
	}
	return nil
}
