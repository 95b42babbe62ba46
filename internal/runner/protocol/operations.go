package protocol

import (
	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// AgentRequest is the server's request about one of a runner's agents, outside a turn.
type AgentRequest[Query any] struct {
	// AgentID is the id in the runner's configuration.
	AgentID string `json:"agent_id"`
	// Directory must be within the agent's roots. An empty Directory is the first root.
	Directory string `json:"directory,omitempty"`
	Query     Query  `json:"query"`
}

// Requests from the server that call the method of the same name of a runner's agent, or of its [agent.Files].
const (
	ResolveDirectory Method[AgentRequest[struct{}], string]               = "resolve_directory"
	ListDirectories  Method[AgentRequest[struct{}], *wire.Folders]        = "list_directories"
	ListCommands     Method[AgentRequest[struct{}], []session.Command]    = "list_commands"
	ListChoices      Method[AgentRequest[ChoiceQuery], wire.AgentChoices] = "list_choices"

	ListSessions Method[AgentRequest[struct{}], []wire.AgentSession] = "list_sessions"
	// ReplaySession and ForkSession take the agent's own id of a session, which the agent must list with a directory within the roots.
	ReplaySession Method[AgentRequest[string], []Step]                          = "replay_session"
	ForkSession   Method[AgentRequest[session.AgentState], *session.AgentState] = "fork_session"

	// FindPaths takes the text to match.
	FindPaths Method[AgentRequest[string], []string]              = "find_paths"
	ListFiles Method[AgentRequest[struct{}], []string]            = "list_files"
	ReadFile  Method[AgentRequest[FileQuery], *agent.FileContent] = "read_file"

	// ListPathTargets and GetFileVersion take a path. It must lead to a file within the roots, or to one that the agent has named in
	// an approval request.
	ListPathTargets Method[AgentRequest[string], []string]            = "list_path_targets"
	GetFileVersion  Method[AgentRequest[string], session.FileVersion] = "get_file_version"
)

// ChoiceQuery holds the fields of [agent.ChoiceQuery] besides the directory.
type ChoiceQuery struct {
	Model   string `json:"model,omitempty"`
	Refresh bool   `json:"refresh,omitempty"`
}

// FileQuery holds the parameters of [agent.Files.ReadFile].
type FileQuery struct {
	Path     string `json:"path"`
	MaxBytes int64  `json:"max_bytes"`
}
