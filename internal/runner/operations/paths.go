package operations

import (
	"context"
	"path/filepath"
	"slices"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const maxRequestedPaths = 16_384

// requestedPath is a file that the agent agentID has named in an approval request.
type requestedPath struct{ agentID, path string }

// mayInspect reports whether the server may learn about the file at path, which is absolute or relative to t.directory and has no
// symbolic links. An agent can ask to edit a file outside its roots, and that edit needs its checks too.
func (h *Handler) mayInspect(t target, path string) bool {
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.directory, path)
	}
	_, isRequested := h.requestedPaths.Get(requestedPath{t.agentID, path})
	return isRequested || slices.ContainsFunc(t.agent.Capabilities().Roots, func(root string) bool { return git.IsWithin(path, root) })
}

// newPathError returns the same error for every cause, which reveals nothing about files outside the roots.
func newPathError(path string) error {
	return wire.Errorf(wire.Invalid, "The path %.200q cannot be inspected, or is outside the agent's roots.", path)
}

func (r registrar) registerPathRequests() {
	r.handleAgentRequest(protocol.ListPathTargets, func(_ context.Context, t target, path string) ([]string, error) {
		targets, err := t.agent.ListPathTargets(config.CodingServer, t.directory, path)
		if err != nil || slices.ContainsFunc(targets, func(resolved string) bool { return !r.mayInspect(t, resolved) }) {
			return nil, newPathError(path)
		}
		return targets, nil
	})
	r.handleAgentRequest(protocol.GetFileVersion, func(_ context.Context, t target, path string) (session.FileVersion, error) {
		// path is checked before the file is opened, and version.Path because path may pass through a symbolic link.
		if filepath.IsAbs(path) && path == filepath.Clean(path) && r.mayInspect(t, path) {
			if version, err := t.agent.GetFileVersion(path); err == nil && r.mayInspect(t, version.Path) {
				return version, nil
			}
		}
		return session.FileVersion{}, newPathError(path)
	})
}
