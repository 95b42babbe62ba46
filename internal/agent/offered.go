package agent

import (
	"encoding/json"
	"fmt"

	"example.com/wheelhouse/internal/config"
)

// Limits on what one runner offers: the number of agents, and the size of each one's JSON.
const (
	maxOfferedAgents     = 32
	maxOfferedAgentBytes = 32 << 10
)

// OfferedAgent describes a coding agent that a runner offers to the server. It holds no command and no secret.
type OfferedAgent struct {
	// ID is the id in the runner's configuration.
	ID           string        `json:"id"`
	Capabilities Capabilities  `json:"capabilities"`
	Policy       config.Policy `json:"policy"`
}

// NewOfferedAgent describes instance, which was constructed from settings.
func NewOfferedAgent(settings config.Agent, instance Agent) OfferedAgent {
	return OfferedAgent{ID: settings.ID, Capabilities: instance.Capabilities(), Policy: settings.GetPolicy()}
}

// ValidateOfferedAgents checks the untrusted list of agents that one runner offers.
func ValidateOfferedAgents(offeredAgents []OfferedAgent) error {
	if len(offeredAgents) > maxOfferedAgents {
		return fmt.Errorf("the runner offers %d agents, and the limit is %d", len(offeredAgents), maxOfferedAgents)
	}
	seenIDs := map[string]bool{}
	for _, offered := range offeredAgents {
		encoded, err := json.Marshal(offered)
		if err != nil {
			return err
		}
		if len(encoded) > maxOfferedAgentBytes {
			return fmt.Errorf("the roots, rules and lists of the agent %.40q take %d bytes, and the limit is %d", offered.ID, len(encoded), maxOfferedAgentBytes)
		}
		if err := config.ValidateCodingAgentPolicy(offered.ID, offered.Policy); err != nil {
			return err
		}
		if seenIDs[offered.ID] {
			return fmt.Errorf("the runner offers two agents with the id %q", offered.ID)
		}
		seenIDs[offered.ID] = true
	}
	return nil
}
