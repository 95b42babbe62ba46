package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// CheckConnectivity starts the agent, creates a session and sets its mode, without sending a prompt. It fails if the agent's own
// settings let commands or edits run without a permission request.
func (a *Agent) CheckConnectivity(ctx context.Context, _ []agent.Tool) (string, error) {
	p, err := a.startProcess(ctx, a.config.Roots[0])
	if err != nil {
		return "", fmt.Errorf("%s: %w", a.config.Command[0], err)
	}
	defer p.closeSessionAndStop()
	note, err := a.checkProcess(ctx, p)
	if err != nil {
		return "", fmt.Errorf("%s: %w", a.config.Command[0], err)
	}
	return strings.TrimSpace(a.config.Command[0] + " starts and opens a session. " + note), nil
}

// checkProcess runs the checks of CheckConnectivity. note describes a check that could not be run, and is otherwise empty.
func (a *Agent) checkProcess(ctx context.Context, p *process) (note string, err error) {
	overrides, err := a.inspectAgentSettings(ctx, p)
	if err == nil && overrides != nil {
		err = fmt.Errorf("the agent's own settings allow calls without a permission request, and a run stops at the first such call. "+
			"Remove these, and use Wheelhouse's rules instead: %.2000s", strings.Join(overrides, "; "))
	}
	if err = cmp.Or(err, p.checkMCPSupport()); err != nil {
		return "", err
	}
	if err := p.createSession(ctx); err != nil {
		return "", err
	}
	if err := p.syncSettings(ctx, session.AgentState{}, true); err != nil {
		return "", err
	}
	return a.verifyOpencodePermissions(ctx, p, "")
}

// withTemporaryProcess starts an agent process, which counts toward max_processes, calls operation, and stops the process.
func (a *Agent) withTemporaryProcess(ctx context.Context, directory string, operation func(*process) error) error {
	if _, err := a.pool.acquireProcessSlot(ctx, "", func() error {
		return wire.Errorf(wire.Conflict, "All %d of this agent's processes are busy (max_processes). Try again when one is free.", a.config.MaxProcesses)
	}); err != nil {
		return err
	}
	defer a.pool.releaseProcessSlot(nil, nil)
	p, err := a.startProcess(ctx, directory)
	if err == nil {
		defer p.closeSessionAndStop()
		err = operation(p)
	}
	if _, isWireError := errors.AsType[*wire.Error](err); err != nil && !isWireError {
		return wire.Errorf(wire.Conflict, "The agent's sessions cannot be read: %v", err)
	}
	return err
}

var errCannotImport = wire.Errorf(wire.Invalid, "This agent cannot load its earlier sessions. Start a new one.")

func (a *Agent) ListSessions(ctx context.Context, directory string) ([]wire.AgentSession, error) {
	const maxPages = 20
	found := []wire.AgentSession{}
	err := a.withTemporaryProcess(ctx, directory, func(p *process) error {
		if !p.handshake.AgentCapabilities.LoadSession {
			return errCannotImport
		}
		if p.handshake.AgentCapabilities.SessionCapabilities.List == nil {
			return wire.Errorf(wire.Invalid, "This agent does not list its sessions. Start a new one.")
		}
		params := sdk.ListSessionsRequest{Cwd: &directory}
		for range maxPages {
			page, err := sendRequest[sessionPage](ctx, p, sdk.AgentMethodSessionList, params)
			for _, s := range page.Sessions {
				if cwd, err := a.ResolveDirectory(s.Cwd); err == nil {
					updatedAt, _ := time.Parse(time.RFC3339, s.UpdatedAt) // A missing or malformed time stays zero.
					found = append(found, wire.AgentSession{ID: s.SessionID, Folder: cwd, Title: truncateLabel(s.Title), UpdatedAt: updatedAt})
				}
			}
			if params.Cursor = &page.NextCursor; err != nil || page.NextCursor == "" || len(found) >= wire.MaxPageSize {
				return err
			}
		}
		return nil
	})
	slices.SortStableFunc(found, func(a, b wire.AgentSession) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	return found, err
}

func (a *Agent) ReplaySession(ctx context.Context, sessionID, directory string) (steps []agent.Step, err error) {
	err = a.withTemporaryProcess(ctx, directory, func(p *process) error {
		if !p.handshake.AgentCapabilities.LoadSession {
			return errCannotImport
		}
		s := newUpdateTranslator(directory, true)
		p.mu.Lock()
		p.translator = s
		p.mu.Unlock()
		if err := p.loadSession(ctx, sessionID); err != nil {
			return err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.translator = nil
		state := p.diffAgentState(session.AgentState{})
		state.Mode = cmp.Or(a.config.Mode, state.Mode) // The first run will switch to the configured mode, if any.
		state.ReportedCost = p.cost.total
		s.endMessage()
		s.appendEvent(session.Event{Type: session.DisplayNameChanged, DisplayName: p.unloggedTitle})
		s.appendEvent(session.Event{Type: session.Notice, Code: session.HistoryImported, Text: "The conversation so far was held elsewhere, and is shown as the agent retold it."})
		s.appendEvent(session.Event{Type: session.AgentChanged, Agent: &state})
		steps = s.drainSteps(true)
		redactToolOutput(steps, p.mcpSecrets)
		return nil
	})
	return steps, err
}

func (a *Agent) ForkSession(ctx context.Context, source session.AgentState, directory string) (*session.AgentState, error) {
	directory, err := a.ResolveDirectory(directory)
	if err != nil {
		return nil, err
	}
	// A user's choice of mode applies to one session. The caller selects the effort and the options again.
	fork := session.AgentState{
		Mode: cmp.Or(a.config.Mode, source.Mode), Model: source.Model, Offer: source.Offer,
		ContextUsed: source.ContextUsed, ContextWindow: source.ContextWindow, ReportedCost: source.ReportedCost,
	}
	err = a.withTemporaryProcess(ctx, directory, func(p *process) error {
		if p.handshake.AgentCapabilities.SessionCapabilities.Fork == nil {
			return wire.Errorf(wire.Invalid, "This agent no longer supports forking a session.")
		}
		if err := p.forkSession(ctx, source.SessionID); err != nil {
			return wire.Errorf(wire.Conflict, "The session could not be forked: %v", err)
		}
		fork.SessionID = p.sessionID
		return nil
	})
	return &fork, err
}

func (a *Agent) ResolveDirectory(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(a.config.Roots[0], path)
	}
	resolved, err := a.host.ResolveDirectory(path)
	if err != nil || !a.isWithinRoots(resolved) {
		// Missing, non-directory and out-of-root paths get the same error, which reveals nothing outside the roots.
		return "", wire.Errorf(wire.Invalid, "There is no folder %q within this agent's roots: %s. Pick another, or add a root with --root.", path, strings.Join(a.config.Roots, ", "))
	}
	return resolved, nil
}

func (a *Agent) isWithinRoots(path string) bool {
	return slices.ContainsFunc(a.config.Roots, func(root string) bool { return git.IsWithin(path, root) })
}

func (a *Agent) ListDirectories(path string) (*wire.Folders, error) {
	path, err := a.ResolveDirectory(path)
	if err != nil {
		return nil, err
	}
	entries, err := a.host.ReadDir(path)
	if err != nil {
		return nil, wire.Errorf(wire.Invalid, "The folder cannot be read: %v.", err)
	}
	listing := &wire.Folders{Path: path, Names: []string{}}
	if parent := filepath.Dir(path); parent != path && a.isWithinRoots(parent) {
		listing.Parent = parent
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.Type().IsRegular() {
			continue
		}
		if _, err := a.ResolveDirectory(filepath.Join(path, entry.Name())); err != nil {
			continue
		}
		if listing.Truncated = len(listing.Names) == wire.MaxPageSize; listing.Truncated {
			break
		}
		listing.Names = append(listing.Names, entry.Name())
	}
	return listing, nil
}
