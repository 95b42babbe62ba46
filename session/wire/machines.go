package wire

import "time"

// Machine is a computer that offers coding agents through `wheelhouse runner`: an item of GET /v1/machines. POST /v1/tokens with
// [RunnerRole] adds one, and DELETE /v1/tokens/{id} with TokenID revokes it.
type Machine struct {
	// ID follows the "@" in the ids of the machine's agents.
	ID      string `json:"id"`
	Name    string `json:"name"`
	TokenID string `json:"token_id"`
	// AddedBy is the user who created the token. By default, only that user may use the machine's agents.
	AddedBy   string    `json:"added_by"`
	CreatedAt time.Time `json:"created_at"`
	Connected bool      `json:"connected"`
	// HostName is reported by the runner, and is not verified. HostName and LastContactAt are empty until the runner first connects.
	HostName      string    `json:"host_name,omitempty"`
	LastContactAt time.Time `json:"last_contact_at,omitzero"`
	// AgentIDs lists the agents that the runner offered when it last connected.
	AgentIDs []string `json:"agent_ids"`
}
