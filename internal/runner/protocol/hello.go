package protocol

import "example.com/wheelhouse/internal/agent"

const (
	// Version changes with every incompatible change to this package's messages. Both sides must have the same value.
	Version = 1
	// Path is the route of the WebSocket, relative to the server's URL. Its query parameter "version" holds the runner's Version.
	Path = "/v1/runner"
)

// Hello describes a runner's process.
type Hello struct {
	// InstanceID is random, and regenerated at each start of the runner.
	InstanceID string               `json:"instance_id"`
	HostName   string               `json:"host_name"`
	Agents     []agent.OfferedAgent `json:"agents"`
}

const (
	// ListServerPaths takes the runner's host name. If the server has the same host name, it returns the server's files, which the
	// runner hides from its agents. The runner sends it before Register, after which an agent may start.
	ListServerPaths Method[string, []string] = "list_server_paths"
	// Register makes the connection its machine's current connection. It returns the machine's name.
	Register Method[Hello, string] = "register"
	// Ping is the server's test of whether a runner is still connected. It returns the runner's InstanceID.
	Ping Method[struct{}, string] = "ping"
)

// AnnounceShutdown tells the server to begin no more turns on this connection.
const AnnounceShutdown Notification[struct{}] = "announce_shutdown"
