package httpapi

import (
	"io"
	"net/http"
	"strconv"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session/wire"
)

// RunnerGateway serves the connections of runners.
type RunnerGateway interface {
	// Serve blocks until stream closes.
	Serve(runner wire.Principal, stream io.ReadWriteCloser)
}

// acceptRunner upgrades a runner's connection, and returns while the WebSocket is still open.
func (a *API) acceptRunner(w http.ResponseWriter, r *request) error {
	if err := auth.Authorize(r.principal, auth.ConnectRunner, auth.Target{}); err != nil {
		return err
	}
	if version, _ := strconv.Atoi(r.query.Get("version")); version != protocol.Version {
		outdated := "this machine, and start its runner again"
		if version > protocol.Version {
			outdated = "the server, and then start this runner again"
		}
		return wire.Errorf(wire.Conflict, "The runner uses protocol version %d, and the server uses version %d. Upgrade Wheelhouse on %s.", version, protocol.Version, outdated)
	}
	socket, err := acceptWebSocket(w, r)
	if socket != nil {
		go a.Runners.Serve(r.principal, protocol.WrapWebSocket(socket))
	}
	return err
}
