package server

import (
	"log/slog"
	"reflect"

	"example.com/wheelhouse/internal/agent/catalog"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/doctor"
)

// ConfigFile is a configuration file that the server reloads when it changes.
type ConfigFile struct {
	Path    string
	Watcher *config.Watcher
}

// reloader passes each change to the configuration file on to the server's components.
type reloader struct {
	path    string
	agents  *catalog.Catalog
	monitor *doctor.Monitor
	host    *trackingHost
	// reconnectClients makes clients fetch the agents, and the sessions that they may see, again.
	reconnectClients func()
}

func (r reloader) handleChange(change config.Change) {
	switch {
	case change.Err != nil:
		slog.Error("configuration rejected; the previous settings stay in force", "error", change.Err)
		r.monitor.SetLoadError(change.Err)
	case change.Held != nil:
		slog.Warn("configuration held, because the file was replaced while an agent or MCP server could write to its directory; review and apply it in Settings", "file", r.path)
		r.monitor.SetHeldChange(change.Held)
	default:
		previous := r.agents.Config()
		agentsChanged := !reflect.DeepEqual(previous.Agents, change.Config.Agents) || !reflect.DeepEqual(previous.Terminal, change.Config.Terminal)
		r.host.addConfiguredPaths(change.Config)
		r.agents.Replace(change.Config)
		r.monitor.SetConfig(change.Config)
		slog.Info("configuration reloaded", "file", r.path)
		if agentsChanged {
			r.reconnectClients()
		}
	}
}
