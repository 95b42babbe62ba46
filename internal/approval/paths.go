package approval

import (
	"errors"
	"path"
	"slices"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/approval/rules"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// The functions in this file read the file system, which can block. Call them before a write, never inside one.

// ResolveCallPaths returns the files that request may access when a tool of configured runs it. targets is nil if they cannot be
// determined, and no directory rule then covers the call. The only error is one that matches [agent.ErrMachineOffline].
func ResolveCallPaths(configured agent.Agent, sessionDirectory string, request session.Request) (targets rules.PathTargets, _ error) {
	resolver, ok := configured.(agent.PathResolver)
	if !ok {
		return nil, nil
	}
	for _, argument := range rules.ExtractPaths(request.Arguments) {
		resolved, err := resolver.ListPathTargets(request.Server, sessionDirectory, argument)
		if errors.Is(err, agent.ErrMachineOffline) {
			return nil, err
		} else if err != nil {
			return nil, nil
		}
		targets = append(targets, resolved...)
	}
	return targets, nil
}

// ResolveDirectoryGrant prepares the decision r, which creates a directory rule from the request a. It returns the rule with
// the symbolic links in its directory resolved, and the files that the allowed call may access.
func (m *Manager) ResolveDirectoryGrant(a *wire.Approval, r wire.Resolve) (*wire.Grant, rules.PathTargets, error) {
	switch { // Only a terminal agent's machine can resolve its paths, and it has resolved only the original arguments.
	case a.Terminal && r.Arguments == nil:
		return r.Always, a.PathTargets, nil
	case a.Terminal:
		return r.Always, nil, nil
	}
	configured, grant, allowed := m.Agents.Find(a.AgentID), *r.Always, a.Request
	if r.Arguments != nil {
		allowed.Arguments = r.Arguments
	}
	// An offered directory had no links when it was offered. Following a newer link would grant a directory that the user never saw.
	if resolver, ok := configured.(agent.PathResolver); ok && grant.Value != "" && !slices.Contains(a.Grants, grant.Scope) {
		// Resolve a child of the directory, because the targets of a link include the link itself.
		children, err := resolver.ListPathTargets(a.Server, a.Folder, path.Join(grant.Value, "child"))
		if children = slices.Compact(children); err == nil && len(children) == 1 && path.Base(children[0]) == "child" {
			grant.Value = path.Dir(children[0])
		}
	}
	targets, err := ResolveCallPaths(configured, a.Folder, allowed)
	return &grant, targets, err
}
