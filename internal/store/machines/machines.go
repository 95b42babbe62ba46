// Package machines stores the computers that offer agents through a runner. A machine is a token with the runner role, and is
// deleted with that token.
package machines

import (
	"encoding/json"
	"strings"
	"time"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/session/wire"
)

// Connection describes a runner's latest connection.
type Connection struct {
	// NodeID is the node that holds the connection. In a [Machine], it is empty if the connection or that node has ended.
	NodeID string
	// InstanceID identifies the runner's process.
	InstanceID string
	HostName   string
	// Agents is the JSON of a validated []agent.OfferedAgent.
	Agents json.RawMessage
}

// Machine is a stored machine. See [wire.Machine] for its fields.
type Machine struct {
	ID, Name, TokenID, AddedBy string
	CreatedAt, LastContactAt   time.Time
	Connection
}

// GetID returns the id of the machine whose token authenticated runner. The id is the token's identity, in a form that needs no
// escaping in a URL, so a new token inherits a revoked machine's sessions and rules only with [wire.NewToken.KeepSessions].
func GetID(runner wire.Principal) string {
	return strings.Replace(strings.TrimPrefix(runner.Person, "token:"), "#", "~", 1)
}

const selectMachines = `SELECT m.id, c.name, m.token_id, m.added_by, c.created_at, m.last_contact_at, coalesce(n.id, ''), m.instance_id, m.host_name, m.agents
	FROM machines m JOIN credentials c ON c.id = m.token_id LEFT JOIN nodes n ON n.id = m.node `

func scanMachine(scan store.Scanner) (*Machine, error) {
	m := &Machine{}
	return m, scan(&m.ID, &m.Name, &m.TokenID, &m.AddedBy, store.ScanTime(&m.CreatedAt), store.ScanTime(&m.LastContactAt),
		&m.NodeID, &m.InstanceID, &m.HostName, store.JSON{Data: &m.Agents})
}

// List returns every machine, oldest first.
func List(v *store.View) ([]*Machine, error) {
	return v.Query(scanMachine, selectMachines+`ORDER BY c.created_at, m.id`)
}

// Find returns the machine with this id, or nil if it has been revoked or never existed.
func Find(v *store.View, id string) (*Machine, error) {
	return v.QueryOptional(scanMachine, selectMachines+`WHERE m.id = ?`, id)
}

// Add stores the machine of a new runner token, which the user addedBy created.
func Add(tx *store.Tx, runner wire.Principal, addedBy string) error {
	tx.Publish(store.Commit{MachinesChanged: true})
	return tx.Exec(`INSERT INTO machines (id, token_id, added_by) VALUES (?, ?, ?)`, GetID(runner), runner.ID, addedBy)
}

// Delete removes the machine of the token tokenID.
func Delete(tx *store.Tx, tokenID string) error {
	tx.Publish(store.Commit{MachinesChanged: true})
	return tx.Exec(`DELETE FROM machines WHERE token_id = ?`, tokenID)
}

// Connect records connection as the current connection of the token tokenID. It fails if that token has been revoked.
func Connect(tx *store.Tx, tokenID string, connection Connection) error {
	tx.Publish(store.Commit{MachinesChanged: true})
	_, err := tx.QueryValue[string](`UPDATE machines SET node = ?, instance_id = ?, host_name = ?, agents = ?, last_contact_at = ? WHERE token_id = ? RETURNING id`,
		connection.NodeID, connection.InstanceID, connection.HostName, store.JSON{Data: connection.Agents}, store.EncodeTime(tx.Now), tokenID)
	return store.ReplaceNoRows(err, wire.Errorf(wire.Unauthenticated, "This machine's token has been revoked."))
}

// Disconnect records that the node nodeID lost the connection of the token tokenID. It changes nothing if the runner has since
// connected to another node.
func Disconnect(tx *store.Tx, tokenID, nodeID string) error {
	tx.Publish(store.Commit{MachinesChanged: true})
	return tx.Exec(`UPDATE machines SET node = '', last_contact_at = ? WHERE token_id = ? AND node = ?`, store.EncodeTime(tx.Now), tokenID, nodeID)
}

// RecordContact sets the time of the last contact with the runner of the token tokenID, so that the time stays accurate after a crash.
func RecordContact(tx *store.Tx, tokenID string) error {
	return tx.Exec(`UPDATE machines SET last_contact_at = ? WHERE token_id = ?`, store.EncodeTime(tx.Now), tokenID)
}
