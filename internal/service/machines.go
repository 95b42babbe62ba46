package service

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/machines"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const maxMachines = 250

// addMachine stores the machine of the new token runner, which creator made.
func addMachine(tx *store.Tx, runner, creator wire.Principal) error {
	existing, err := machines.List(tx.View)
	if err != nil {
		return err
	}
	if len(existing) >= maxMachines {
		return wire.Errorf(wire.RateLimited, "There are %d machines, which is the limit. Revoke one first.", maxMachines)
	}
	return machines.Add(tx, runner, creator.Person)
}

// ListMachines returns the machines that have a runner token, oldest first.
func (s *Service) ListMachines(ctx context.Context, p wire.Principal) ([]wire.Machine, error) {
	stored, err := s.authorizeAndRead(ctx, p, auth.Administer, machines.List)
	if err != nil {
		return nil, err
	}
	listed := make([]wire.Machine, len(stored))
	for i, m := range stored {
		var offeredAgents []agent.OfferedAgent
		if err := json.Unmarshal(m.Agents, &offeredAgents); err != nil {
			return nil, err
		}
		listed[i] = wire.Machine{
			ID: m.ID, Name: m.Name, TokenID: m.TokenID, AddedBy: m.AddedBy, CreatedAt: m.CreatedAt,
			Connected: m.NodeID != "", HostName: m.HostName, LastContactAt: m.LastContactAt, AgentIDs: []string{},
		}
		for _, offered := range offeredAgents {
			listed[i].AgentIDs = append(listed[i].AgentIDs, session.FormatOfferedAgentID(offered.ID, m.ID))
		}
	}
	return listed, nil
}

// checkAgentStillOffered returns an error if the agent agentID belongs to a machine that was revoked or has withdrawn the agent.
func (s *Service) checkAgentStillOffered(agentID string) error {
	if configuredID, machineID := session.ParseOfferedAgentID(agentID); machineID != "" && s.agents.Find(agentID) == nil {
		return wire.Errorf(wire.Conflict, "The machine %q was revoked or no longer offers the agent %q, so this session can only be read.", session.GetMachineName(machineID), configuredID)
	}
	return nil
}

// newOfflineError returns the error for a request that needs the machine of agentID. consequence completes "… is offline, so".
func newOfflineError(agentID, consequence string) error {
	return wire.Errorf(wire.Conflict, "The machine %s is offline, so %s", session.GetMachineName(session.GetMachineID(agentID)), consequence)
}

// resolveDirectoryOffline returns the directory for a new session of agentID, whose machine is offline. Only the runner can resolve
// symbolic links, so directory must be one that it has resolved before: a root, or the directory of an earlier session.
func (s *Service) resolveDirectoryOffline(ctx context.Context, agentID, directory string) (string, error) {
	roots := s.getCapabilities(agentID).Roots
	if directory == "" && len(roots) > 0 {
		return roots[0], nil
	}
	isUsed, err := s.store.Read(ctx, func(v *store.View) (bool, error) { return eventlog.HasSessionInDirectory(v, agentID, directory) })
	if err == nil && !isUsed && !slices.Contains(roots, directory) {
		return "", newOfflineError(agentID, fmt.Sprintf("the directory %.200q cannot be checked. Select a root or an earlier session's directory, or try again once its runner is connected.", directory))
	}
	return directory, err
}
