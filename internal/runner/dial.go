package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session/wire"
)

// dialClient follows no redirect, which could send the token to another host.
var dialClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (o Options) dialWebSocket(ctx context.Context) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, protocol.IdleTimeout)
	defer cancel()
	url := fmt.Sprintf("%s%s?version=%d", strings.TrimRight(o.URL, "/"), protocol.Path, protocol.Version)
	socket, response, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: dialClient, HTTPHeader: http.Header{"Authorization": {"Bearer " + o.Token}}})
	if err == nil {
		return protocol.WrapWebSocket(socket), nil
	}
	if response == nil || response.StatusCode == http.StatusSwitchingProtocols {
		return nil, err
	}
	var body wire.ErrorBody
	switch {
	case response.Body == nil || json.NewDecoder(response.Body).Decode(&body) != nil || body.Error == nil:
		return nil, newForeignResponseError(response)
	case body.Error.Code == wire.NotFound:
		return nil, wire.Errorf(wire.NotFound, "The server has no route %s. Check the path in WHEELHOUSE_URL, which must be that of the server's --public-url, "+
			"and that the server's version is not older than this runner's.", response.Request.URL.Path)
	}
	return nil, body.Error
}

// newForeignResponseError names the likely cause of a response that Wheelhouse did not send. The error has no [wire.Code], so the
// runner retries: some proxies respond with 404 or a redirect while the server restarts.
func newForeignResponseError(response *http.Response) error {
	cause := "check that the server is running, its URL and any proxy"
	if response.StatusCode == http.StatusNotFound {
		cause = "the host, port or path in WHEELHOUSE_URL is wrong, or a proxy does not forward that route"
	} else if location, err := response.Location(); err == nil {
		location.RawQuery = "" // A sign-in redirect has a new query each time, and the log skips only identical errors.
		cause = "it redirects to " + location.Redacted() + ", and a runner follows no redirect; correct WHEELHOUSE_URL, or exempt that route from the proxy's sign-in"
	}
	return fmt.Errorf("the response with status %d for %s is not from Wheelhouse: %s", response.StatusCode, response.Request.URL.Path, cause)
}
