package catalog

import (
	"reflect"
	"slices"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/session"
)

// everyMember, in the users list of a runner's agent, allows every member.
const everyMember = "*"

// Machine is a computer whose runner offers agents. Its agents stay in the catalog while the runner is not connected.
type Machine struct {
	ID string
	// AddedBy is the user who created the machine's token.
	AddedBy   string
	Connected bool
	Agents    []agent.OfferedAgent
}

// SetOfferedAgentConstructor sets the function that constructs the proxy of each offered agent. Call it before [Catalog.ReplaceMachines].
func (c *Catalog) SetOfferedAgentConstructor(newOfferedAgent func(machineID string, offered agent.OfferedAgent) agent.Agent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.newOfferedAgent = newOfferedAgent
}

// ReplaceMachines replaces the offered agents with those of machines, and reports whether machines differs from the previous
// list. An agent keeps its instance unless its capabilities changed.
func (c *Catalog) ReplaceMachines(machines []Machine) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.newOfferedAgent == nil || reflect.DeepEqual(c.machines, machines) {
		return false
	}
	previous := c.offeredInstances
	c.machines, c.offeredInstances, c.offeredSettings = machines, map[string]*instance{}, nil
	for _, machine := range machines {
		for _, offered := range machine.Agents {
			settings := buildOfferedSettings(machine, offered)
			id := settings.ID
			if previous[id] != nil && reflect.DeepEqual(previous[id].offeredCapabilities, offered.Capabilities) {
				c.offeredInstances[id] = previous[id]
				delete(previous, id)
			} else {
				c.offeredInstances[id] = &instance{Agent: c.newOfferedAgent(machine.ID, offered), offeredCapabilities: offered.Capabilities}
			}
			c.settings[id], c.offeredSettings = &settings, append(c.offeredSettings, settings)
		}
	}
	c.closeAfterActiveRuns(previous)
	return true
}

// buildOfferedSettings returns the settings that the server enforces for an agent of machine. The agent runs commands on
// someone's own computer, so without a users list only the user who added machine may use the agent.
func buildOfferedSettings(machine Machine, offered agent.OfferedAgent) config.Agent {
	policy := offered.Policy
	switch {
	case len(policy.Users) == 0:
		policy.Users = []string{machine.AddedBy}
	case slices.Contains(policy.Users, everyMember):
		policy.Users = nil
	}
	return config.Agent{ID: session.FormatOfferedAgentID(offered.ID, machine.ID), Kind: config.KindACP}.WithPolicy(policy)
}

// IsMachineConnected reports whether the runner of the machine machineID is connected to any node.
func (c *Catalog) IsMachineConnected(machineID string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.ContainsFunc(c.machines, func(machine Machine) bool { return machine.ID == machineID && machine.Connected })
}
