// Package catalog holds the configuration in force and an instance of each agent that it or a machine offers. Other packages read it at
// each use instead of copying from it, so that a reloaded configuration takes effect everywhere at once.
package catalog

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/session"
)

// Catalog is safe for concurrent use. The values that it returns are immutable.
type Catalog struct {
	newAgent func(config.Agent) agent.Agent
	closing  sync.WaitGroup

	mu     sync.RWMutex
	config *config.Config
	// settings is keyed by agent id. It keeps the entry of a removed agent, whose deny rules and access lists must
	// still apply to the agent's open runs.
	settings map[string]*config.Agent
	// instances is keyed by agent id, and has only the agents in config.
	instances map[string]*instance

	newOfferedAgent func(machineID string, offered agent.OfferedAgent) agent.Agent
	machines        []Machine
	// offeredInstances is keyed by agent id, and has only the agents in machines.
	offeredInstances map[string]*instance
	offeredSettings  []config.Agent
}

type instance struct {
	agent.Agent
	// activeRuns counts the runs that use the agent. A replaced agent is closed once the count is zero.
	activeRuns sync.WaitGroup
	// offeredCapabilities are those from which an offered agent was constructed.
	offeredCapabilities agent.Capabilities
}

// New returns a catalog of c's agents, each constructed by newAgent.
func New(c *config.Config, newAgent func(config.Agent) agent.Agent) *Catalog {
	catalog := &Catalog{newAgent: newAgent, settings: map[string]*config.Agent{}}
	catalog.Replace(c)
	return catalog
}

// Config returns the configuration in force.
func (c *Catalog) Config() *config.Config {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.config
}

// ListSettings returns the settings of the configured agents, followed by those of the offered agents.
func (c *Catalog) ListSettings() []config.Agent {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Concat(c.config.Agents, c.offeredSettings)
}

// ListSettingsWithTerminal is like [Catalog.ListSettings], and appends the settings that all terminal agents share.
func (c *Catalog) ListSettingsWithTerminal() []config.Agent {
	return append(c.ListSettings(), c.Config().GetTerminalSettings())
}

// GetSettings returns the latest settings of the agent with this id, or zero settings if it was never configured.
func (c *Catalog) GetSettings(id string) config.Agent {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if settings := c.settings[id]; settings != nil {
		return *settings
	} else if session.ParseTerminalAgentID(id) != "" {
		return c.config.GetTerminalSettings()
	}
	return config.Agent{}
}

// Find returns the agent with this id, or nil if it is not configured. To execute a run, use [Catalog.Acquire].
func (c *Catalog) Find(id string) agent.Agent {
	found, release := c.Acquire(id)
	release()
	return found
}

// Acquire returns the agent with this id, or nil. [Catalog.Replace] does not close the agent before release is called.
func (c *Catalog) Acquire(id string) (_ agent.Agent, release func()) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	found := cmp.Or(c.instances[id], c.offeredInstances[id])
	if found == nil {
		return nil, func() {}
	}
	found.activeRuns.Add(1)
	return found.Agent, found.activeRuns.Done
}

// Replace puts next in force. An agent keeps its instance, and so its processes, if only its rules or access lists
// changed. Any other instance finishes its active runs in the background and is then closed.
func (c *Catalog) Replace(next *config.Config) {
	c.mu.Lock()
	defer c.mu.Unlock()
	previous := c.instances
	c.config, c.instances = next, map[string]*instance{}
	for _, settings := range next.Agents {
		id := settings.ID
		if previous[id] != nil && reflect.DeepEqual(c.settings[id].WithPolicy(settings.GetPolicy()), settings) {
			c.instances[id] = previous[id]
			delete(previous, id)
		} else {
			c.instances[id] = &instance{Agent: c.newAgent(settings)}
		}
		c.settings[id] = &settings
	}
	c.closeAfterActiveRuns(previous)
}

// closeAfterActiveRuns closes each of instances in the background, once its active runs have ended.
func (c *Catalog) closeAfterActiveRuns(instances map[string]*instance) {
	for _, replaced := range instances {
		c.closing.Go(func() {
			replaced.StopIdleProcesses()
			replaced.activeRuns.Wait()
			replaced.Close()
		})
	}
}

// Close closes the configured agents without waiting for their runs, and waits until the replaced agents are closed.
func (c *Catalog) Close() {
	c.mu.RLock()
	instances := slices.AppendSeq(slices.Collect(maps.Values(c.instances)), maps.Values(c.offeredInstances))
	c.mu.RUnlock()
	for _, configured := range instances {
		c.closing.Go(configured.Close)
	}
	c.closing.Wait()
}
