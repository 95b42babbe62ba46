package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// ListAgents returns the configured and the offered agents. An agent's ReadOnly field is true if p may not start a session with it.
func (s *Service) ListAgents(p wire.Principal) ([]wire.Agent, error) {
	if err := auth.Authorize(p, auth.Browse, auth.Target{}); err != nil {
		return nil, err
	}
	agents := []wire.Agent{}
	for _, settings := range s.agents.ListSettings() {
		listed := s.getCapabilities(settings.ID)
		listed.ID, listed.Kind, listed.ReadOnly = settings.ID, string(settings.Kind), s.authorizeAgentUse(p, settings.ID) != nil
		_, listed.HasChoices = s.agents.Find(settings.ID).(agent.Configurable)
		machineID := session.GetMachineID(settings.ID)
		listed.Machine, listed.MachineOffline = session.GetMachineName(machineID), machineID != "" && !s.agents.IsMachineConnected(machineID)
		agents = append(agents, listed)
	}
	return agents, nil
}

// getCapabilities returns the public capabilities of the agent with this id, or none if it is not configured.
func (s *Service) getCapabilities(id string) wire.Agent {
	if configured := s.agents.Find(id); configured != nil {
		return configured.Capabilities().Agent
	}
	return wire.Agent{}
}

// authorizeAgentUse returns an error unless the agent id is configured and p may start sessions with that agent.
func (s *Service) authorizeAgentUse(p wire.Principal, id string) error {
	var configuredIDs []string
	for _, settings := range s.agents.ListSettings() {
		configuredIDs = append(configuredIDs, settings.ID)
	}
	switch err := auth.Authorize(p, auth.Write, auth.Target{Agent: s.agents.GetSettings(id).Access}); {
	case err != nil:
		return err
	case id == "":
		return wire.Errorf(wire.Invalid, "The agent_id is missing. This server has: %s.", strings.Join(configuredIDs, ", "))
	case !slices.Contains(configuredIDs, id):
		return wire.Errorf(wire.Invalid, "There is no agent %q. This server has: %s.", id, strings.Join(configuredIDs, ", "))
	}
	return nil
}

func (s *Service) getCodingAgent(p wire.Principal, agentID string) (agent.CodingAgent, error) {
	if err := s.authorizeAgentUse(p, agentID); err != nil {
		return nil, err
	}
	codingAgent, ok := s.agents.Find(agentID).(agent.CodingAgent)
	if !ok {
		return nil, wire.Errorf(wire.Invalid, "%q is not a coding agent, so it has no folders and no sessions of its own.", agentID)
	}
	return codingAgent, nil
}

// resolveAgentDirectory is like getCodingAgent, and also resolves directory within that agent's roots.
func (s *Service) resolveAgentDirectory(p wire.Principal, agentID, directory string) (_ agent.CodingAgent, resolved string, _ error) {
	codingAgent, err := s.getCodingAgent(p, agentID)
	if err == nil {
		resolved, err = codingAgent.ResolveDirectory(directory)
	}
	return codingAgent, resolved, err
}

// ListDirectories returns the subdirectories of path that a coding agent may use as its working directory.
func (s *Service) ListDirectories(p wire.Principal, agentID, path string) (*wire.Folders, error) {
	codingAgent, err := s.getCodingAgent(p, agentID)
	if err != nil {
		return nil, err
	}
	return codingAgent.ListDirectories(path)
}

// requireOwnerForNativeSessions allows only owners to list or continue the sessions that a coding agent stores on disk, because
// those sessions belong to the server's OS account.
func requireOwnerForNativeSessions(p wire.Principal) error {
	if auth.Authorize(p, auth.Administer, auth.Target{}) != nil {
		return wire.Errorf(wire.Forbidden, "Only an owner can see or continue the sessions that an agent keeps on the server.")
	}
	return nil
}

// ListAgentSessions returns the sessions that a coding agent has stored on disk for directory. It omits those that are continued
// in a Wheelhouse session that p may not read.
func (s *Service) ListAgentSessions(ctx context.Context, p wire.Principal, agentID, directory string) ([]wire.AgentSession, error) {
	codingAgent, err := s.getCodingAgent(p, agentID)
	if err = cmp.Or(err, requireOwnerForNativeSessions(p)); err != nil {
		return nil, err
	}
	if directory, err = codingAgent.ResolveDirectory(directory); err != nil {
		return nil, err
	}
	found, err := codingAgent.ListSessions(ctx, directory)
	if err != nil {
		return nil, err
	}
	return s.authorizeAndRead(ctx, p, auth.Browse, func(v *store.View) (_ []wire.AgentSession, err error) {
		for i := range found {
			if found[i].SessionID, err = eventlog.FindByAgentSessionID(v, agentID, found[i].ID); err != nil {
				return nil, err
			}
		}
		return slices.DeleteFunc(found, func(a wire.AgentSession) bool {
			return a.SessionID != "" && s.authorizeSession(v, p, auth.Read, a.SessionID) != nil
		}), nil
	})
}
