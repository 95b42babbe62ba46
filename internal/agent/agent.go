// Package agent defines the contract between the run engine and every kind of
// agent: the [Agent] that a kind implements, and the [Turn] through which it
// reads and writes a run. Package registry constructs the kinds.
package agent

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/truncate"
	"example.com/wheelhouse/session/wire"
)

// Agent responds to user input. It is safe for concurrent use by many sessions.
type Agent interface {
	// Run responds to a run's input, which it obtains from [Turn.ConsumeQueuedInput]. Run is called again if more input is queued when
	// it returns. ctx ends when the run is cancelled or the server stops. An error fails the run and is shown to the user.
	Run(ctx context.Context, turn Turn) error
	Capabilities() Capabilities
	// CheckConnectivity contacts the agent's model or program without running a tool, and describes the result.
	// tools holds the tools of the agent's MCP servers, which the caller has listed.
	CheckConnectivity(ctx context.Context, tools []Tool) (summary string, err error)
	// StopIdleProcesses is called once the agent will get no new run. Active runs continue.
	StopIdleProcesses()
	// Close stops the processes that the agent started.
	Close()
}

// Capabilities lists the features that an agent supports, so that no caller infers them from the agent's kind.
type Capabilities struct {
	// Agent holds the fields that GET /v1/agents returns. Package service sets ID, Kind and ReadOnly.
	wire.Agent
	// Resumable means that the log holds all of a run's state, so a run survives a restart.
	Resumable bool
	// SandboxedServers names the tool servers whose processes are confined.
	SandboxedServers []string
	// HasOwnSandbox means that the agent itself confines each call for which it requests no approval.
	HasOwnSandbox bool
	// HasUnlistedTools means that the agent has tools whose names are unknown until it calls them.
	HasUnlistedTools bool
	// CanSkipApproval means that the agent decides which calls need approval, so no rule applies to its other calls.
	CanSkipApproval bool
}

// AddProcess records whether the child process that runs the tools of server is sandboxed.
func (c *Capabilities) AddProcess(server string, isSandboxed bool) {
	if isSandboxed {
		c.SandboxedServers = append(c.SandboxedServers, server)
	} else {
		c.UnsandboxedServers = append(c.UnsandboxedServers, server)
	}
}

// CodingAgent is an [Agent] that works in a directory and keeps sessions of its own.
type CodingAgent interface {
	// ResolveDirectory resolves the symbolic links in path, which must be inside a configured root. An empty path is the first
	// root.
	ResolveDirectory(path string) (string, error)
	ListDirectories(path string) (*wire.Folders, error)
	// OpenFiles gives read access to directory, which must be valid for ResolveDirectory.
	OpenFiles(directory string) (Files, error)
	// ListCommands returns the slash commands of a new session in directory. Unless they are cached, it starts the agent's program.
	ListCommands(ctx context.Context, directory string) ([]session.Command, error)
	// ListSessions returns the sessions that the coding agent itself has stored for directory, newest first.
	ListSessions(ctx context.Context, directory string) ([]wire.AgentSession, error)
	// ReplaySession returns the history of a session from ListSessions as steps. The next run resumes that session.
	ReplaySession(ctx context.Context, sessionID, directory string) ([]Step, error)
	// ForkSession copies the whole conversation that source identifies, and returns the state of the copy.
	ForkSession(ctx context.Context, source session.AgentState, directory string) (*session.AgentState, error)
}

// Configurable is an [Agent] whose sessions accept [wire.Settings]. Its Run reads the selected settings from [session.Info.Agent].
type Configurable interface {
	// ListChoices returns the settings that a session can select. Unless the result is cached, it requests them from the provider
	// or the agent's program. A failure is reported in [wire.AgentChoices.Error].
	ListChoices(ctx context.Context, query ChoiceQuery) wire.AgentChoices
	// GetCachedOffer returns the offer that ListChoices last loaded for directory, for model if possible, or nil. It never
	// blocks. fresh is false if the offer has expired, or the last request failed.
	GetCachedOffer(directory, model string) (offer *session.Offer, fresh bool)
}

// ChoiceQuery holds the parameters of [Configurable.ListChoices].
type ChoiceQuery struct {
	// Directory is a coding agent's resolved working directory. Model is empty for the agent's default model.
	Directory, Model string
	// Refresh bypasses the cache.
	Refresh bool
}

var (
	// ErrStopped means that the run was cancelled, has ended, or belongs to another node.
	ErrStopped = errors.New("the run was stopped")
	// ErrPromptRefused means that the agent refused and discarded the prompt. The run fails with the code prompt_refused.
	ErrPromptRefused = errors.New("the agent refused this request, and will not remember it")
)

// FormatChoiceIDs lists the ids of choices for an error message.
func FormatChoiceIDs(choices []session.Choice) string {
	const maxLength = 500
	ids := make([]string, len(choices))
	for i, choice := range choices {
		ids[i] = choice.ID
	}
	return truncate.WithEllipsis(cmp.Or(strings.Join(ids, ", "), "none"), maxLength)
}
