// Package operations is a runner's end of the server's requests outside a turn: directories, files, choices, the agent's own sessions
// and git. The server is not trusted with the machine: no request names a program, and each directory must be within the roots.
package operations

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// codingAgent lists the interfaces that an agent needs to be served.
type codingAgent interface {
	agent.Agent
	agent.CodingAgent
	agent.Configurable
	agent.RepositoryOpener
	agent.PathResolver
	agent.FileVersionReader
}

// Handler serves the requests about a runner's agents. It is safe for concurrent use.
type Handler struct {
	// agents is keyed by the id in the runner's configuration.
	agents map[string]agent.Agent
	// requestedPaths holds the files that the agents have most recently named in approval requests.
	requestedPaths *lru.Cache[requestedPath, struct{}]
	// listedSessions holds the sessions that the agents have most recently listed with a directory within their roots.
	listedSessions *lru.Cache[listedSession, struct{}]
}

// New returns a handler for agents, which is keyed by the id in the runner's configuration.
func New(agents map[string]agent.Agent) *Handler {
	requestedPaths, _ := lru.New[requestedPath, struct{}](maxRequestedPaths) // lru.New fails only for a size below 1.
	listedSessions, _ := lru.New[listedSession, struct{}](maxListedSessions)
	return &Handler{agents: agents, requestedPaths: requestedPaths, listedSessions: listedSessions}
}

// Register adds every request of this package to handlers.
func (h *Handler) Register(handlers *protocol.Handlers) {
	r := registrar{h, handlers}
	r.registerAgentRequests()
	r.registerSessionRequests()
	r.registerFileRequests()
	r.registerPathRequests()
	r.registerRepositoryRequests()
}

// registrar adds the requests of a Handler to the handlers of one connection.
type registrar struct {
	*Handler
	handlers *protocol.Handlers
}

// target is the agent and the directory that a request names. directory is within the roots and has no symbolic links.
type target struct {
	agentID   string
	agent     codingAgent
	directory string
}

// handleAgentRequest registers serve for method. serve is called only if the request names an agent and a directory within its roots.
func (r registrar) handleAgentRequest[Query, Response any](method protocol.Method[protocol.AgentRequest[Query], Response], serve func(context.Context, target, Query) (Response, error)) {
	method.Handle(r.handlers, func(ctx context.Context, request protocol.AgentRequest[Query]) (zero Response, _ error) {
		configured, ok := r.agents[request.AgentID].(codingAgent)
		if !ok {
			return zero, wire.Errorf(wire.Invalid, "The runner has no coding agent %.80q.", request.AgentID)
		}
		directory, err := configured.ResolveDirectory(request.Directory)
		if err != nil {
			return zero, err
		}
		return serve(ctx, target{request.AgentID, configured, directory}, request.Query)
	})
}

func (r registrar) registerAgentRequests() {
	r.handleAgentRequest(protocol.ResolveDirectory, func(_ context.Context, t target, _ struct{}) (string, error) { return t.directory, nil })
	r.handleAgentRequest(protocol.ListDirectories, func(_ context.Context, t target, _ struct{}) (*wire.Folders, error) {
		return t.agent.ListDirectories(t.directory)
	})
	r.handleAgentRequest(protocol.ListCommands, func(ctx context.Context, t target, _ struct{}) ([]session.Command, error) {
		return t.agent.ListCommands(ctx, t.directory)
	})
	r.handleAgentRequest(protocol.ListChoices, func(ctx context.Context, t target, query protocol.ChoiceQuery) (wire.AgentChoices, error) {
		return t.agent.ListChoices(ctx, agent.ChoiceQuery{Directory: t.directory, Model: query.Model, Refresh: query.Refresh}), nil
	})
}

func (r registrar) registerFileRequests() {
	r.handleFiles(protocol.FindPaths, func(ctx context.Context, files agent.Files, query string) ([]string, error) {
		return files.FindPaths(ctx, query)
	})
	r.handleFiles(protocol.ListFiles, func(ctx context.Context, files agent.Files, _ struct{}) ([]string, error) {
		return files.ListFiles(ctx)
	})
	r.handleFiles(protocol.ReadFile, func(ctx context.Context, files agent.Files, query protocol.FileQuery) (*agent.FileContent, error) {
		if query.MaxBytes < 0 || query.MaxBytes > wire.MaxFileImageBytes {
			return nil, wire.Errorf(wire.Invalid, "max_bytes must be from 0 to %d, not %d.", wire.MaxFileImageBytes, query.MaxBytes)
		}
		return files.ReadFile(ctx, query.Path, query.MaxBytes)
	})
}

// handleFiles is like handleAgentRequest, and passes serve the files of the request's directory.
func (r registrar) handleFiles[Query, Response any](method protocol.Method[protocol.AgentRequest[Query], Response], serve func(context.Context, agent.Files, Query) (Response, error)) {
	r.handleAgentRequest(method, func(ctx context.Context, t target, query Query) (zero Response, _ error) {
		files, err := t.agent.OpenFiles(t.directory)
		if err != nil {
			return zero, err
		}
		return serve(ctx, files, query)
	})
}
