package server

import (
	"os"
	"slices"
	"sync"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/host"
	"example.com/wheelhouse/internal/host/sandbox"
)

// trackingHost is a local host that records which paths its child processes can write.
type trackingHost struct {
	host.Local
	// configPath is the absolute path of the configuration file, or empty.
	configPath string
	// listExtraHiddenPaths is called at each start of a child. It must be set before the first.
	listExtraHiddenPaths func() []string

	// starting is read-locked from before a child starts until the child is in children. It also guards childWritable.
	starting      sync.RWMutex
	childWritable []string
	mu            sync.Mutex
	// children holds the running children, and those that have exited since the last call of checkConfigExposure.
	children []host.Process
}

func newTrackingHost(o Options) (*trackingHost, error) {
	// With PostgreSQL the data directory may not exist yet, and the sandbox cannot keep a child from creating it. If this
	// process cannot create it, neither can a child.
	_ = os.MkdirAll(o.DataDir, 0o700)
	local, err := NewHost(o)
	if err != nil {
		return nil, err
	}
	h := &trackingHost{Local: local, childWritable: o.Config.ListWritablePaths()}
	if o.ConfigFile.Watcher != nil {
		h.configPath, err = sandbox.MakePathAbsolute(o.ConfigFile.Path)
	}
	return h, err
}

// withExtraHiddenPaths returns a copy of h.Local that also hides the result of h.listExtraHiddenPaths.
func (h *trackingHost) withExtraHiddenPaths() host.Local {
	local := h.Local
	local.ServerPaths.Hidden = slices.Concat(local.ServerPaths.Hidden, h.listExtraHiddenPaths())
	return local
}

// listProtectedPaths returns the server's hidden and read-only paths, which a runner on this machine hides from its agents.
func (h *trackingHost) listProtectedPaths() []string {
	paths := h.withExtraHiddenPaths().ServerPaths
	return slices.Concat(paths.Hidden, paths.ReadOnly)
}

func (h *trackingHost) ListHiddenPaths(directory string, policy sandbox.Policy) []string {
	return h.withExtraHiddenPaths().ListHiddenPaths(directory, policy)
}

func (h *trackingHost) Start(c host.Command) (host.Process, error) {
	h.starting.RLock()
	defer h.starting.RUnlock()
	local := h.withExtraHiddenPaths()
	local.ServerPaths.ChildWritable = h.childWritable
	child, err := local.Start(c)
	if err == nil && h.configPath != "" {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.children = append(h.children, child)
	}
	return child, err
}

// addConfiguredPaths keeps the paths of earlier configurations, because the links that their children created remain.
func (h *trackingHost) addConfiguredPaths(c *config.Config) {
	h.starting.Lock()
	defer h.starting.Unlock()
	paths := slices.Concat(h.childWritable, c.ListWritablePaths())
	slices.Sort(paths)
	h.childWritable = slices.Compact(paths)
}

// checkConfigExposure reports whether a child could write to a directory on the way to configPath since the previous call.
func (h *trackingHost) checkConfigExposure() (isExposed bool) {
	h.starting.Lock()
	defer h.starting.Unlock()
	var writable []string
	h.children = slices.DeleteFunc(h.children, func(child host.Process) bool {
		writable = append(writable, child.GetSandboxStatus().Writable...)
		select {
		case <-child.Done():
			return true
		default:
			return false
		}
	})
	return sandbox.PassesThroughAny(h.configPath, writable)
}
