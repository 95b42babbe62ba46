package runner

import (
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/host"
	"example.com/wheelhouse/internal/host/sandbox"
)

// maxServerPaths limits the paths that a server can hide from a runner's agents.
const maxServerPaths = 64

// Host is the [host.Host] of a runner. Its sandbox hides the runner's state, and the files of a server on the same machine.
type Host struct {
	host.Local

	mu          sync.Mutex
	serverPaths []string
}

// NewHost returns the host for the agents in c. configFile, from which c was loaded, may be empty.
func NewHost(c *config.Config, configFile, stateDirectory string) (*Host, error) {
	paths, err := sandbox.ServerPaths{Hidden: []string{stateDirectory}, ReadOnly: []string{configFile}}.MakeAbsolute()
	paths.ChildWritable = c.ListWritablePaths()
	return &Host{Local: host.Local{ServerPaths: paths}}, err
}

// HideServerPaths hides paths from the processes that start later. The server supplies paths, which is safe because a hidden
// path only removes access. An empty list, from a node on another machine, keeps the previous list.
func (h *Host) HideServerPaths(paths []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(paths) > 0 {
		h.serverPaths = slices.DeleteFunc(paths[:min(len(paths), maxServerPaths)], func(path string) bool { return !filepath.IsAbs(path) })
	}
}

// withServerPaths returns a copy of h.Local that also hides h.serverPaths.
func (h *Host) withServerPaths() host.Local {
	h.mu.Lock()
	defer h.mu.Unlock()
	local := h.Local
	local.ServerPaths.Hidden = slices.Concat(local.ServerPaths.Hidden, h.serverPaths)
	return local
}

func (h *Host) Start(c host.Command) (host.Process, error) { return h.withServerPaths().Start(c) }

func (h *Host) ListHiddenPaths(directory string, policy sandbox.Policy) []string {
	return h.withServerPaths().ListHiddenPaths(directory, policy)
}

// ProbeAgents starts an empty command in the sandbox of each agent, and logs how the agent will run. It fails if no sandbox works.
func (h *Host) ProbeAgents(agents []config.Agent) error {
	for _, settings := range agents {
		coding := settings.Coding
		if _, err := exec.LookPath(coding.Command[0]); err != nil {
			slog.Warn("the agent cannot start until its program is installed", "agent", settings.ID, "error", err)
		}
		if coding.Sandbox.Disabled {
			slog.Warn("offering an agent with sandbox = false, which can read this runner's token", "agent", settings.ID, "roots", coding.Roots)
			continue
		}
		process, err := h.Start(host.Command{Args: []string{"/bin/sh", "-c", ""}, Dir: "/", Sandbox: sandbox.Policy(coding.GetSandbox())})
		if err != nil {
			return fmt.Errorf("agent %q: %w", settings.ID, err)
		}
		process.Stop()
		slog.Info("offering an agent", "agent", settings.ID, "roots", coding.Roots, "sandbox", process.GetSandboxStatus().Mechanism)
	}
	return nil
}
