package httpapi

import (
	"bufio"
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// credentialRecheckInterval bounds how long a socket stays open after its credential expires.
const credentialRecheckInterval = 5 * time.Minute

// socketSet holds the open sockets. Its zero value is usable, because background jobs read it before the API serves requests.
type socketSet struct {
	mu   sync.Mutex
	open map[*socket]struct{}
}

func (all *socketSet) add(s *socket) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open == nil {
		all.open = map[*socket]struct{}{}
	}
	all.open[s] = struct{}{}
}

func (all *socketSet) remove(s *socket) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.open, s)
}

func (all *socketSet) list() []*socket {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Keys(all.open))
}

func (a *API) CountOpenSockets() int {
	a.sockets.mu.Lock()
	defer a.sockets.mu.Unlock()
	return len(a.sockets.open)
}

// CloseSockets closes every open WebSocket, which makes its client reconnect.
func (a *API) CloseSockets() {
	for _, s := range a.sockets.list() {
		go s.closeWithoutHandshake()
	}
}

// NotifyAgentsChanged makes every connected client fetch the agents again.
func (a *API) NotifyAgentsChanged() {
	for _, s := range a.sockets.list() {
		s.reader.SendFrame(wire.Frame{Mutation: session.Mutation{Type: wire.AgentsChanged}})
	}
}

func IsWebSocketUpgrade(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

// upgradeToWebSocket upgrades the connection and returns while the WebSocket is still open. Returning early frees the HTTP
// request and its goroutine, which reduces the memory of idle sockets.
func (a *API) upgradeToWebSocket(w http.ResponseWriter, r *request) error {
	if a.CountOpenSockets() >= getSocketLimit() {
		return wire.Busy(5*time.Second, "This server has %d sockets open, which is its limit. Close some, or try again later.", getSocketLimit())
	}
	reader, err := a.Service.NewReader(r.principal)
	if err != nil {
		return err
	}
	conn, err := acceptWebSocket(smallBufferHijacker{w}, r)
	if conn == nil {
		return err
	}
	s := &socket{api: a, principal: r.principal, credential: extractCredential(r.Request), conn: conn, reader: reader}
	a.sockets.add(s)
	s.startStreaming(r.query["topic"])
	return nil
}

// acceptWebSocket upgrades the connection. If both results are nil, the upgrade failed and the error response has been written.
func acceptWebSocket(w http.ResponseWriter, r *request) (*websocket.Conn, error) {
	if !IsWebSocketUpgrade(r.Request) {
		return nil, wire.Errorf(wire.Invalid, "This route is a WebSocket, and the request has no Upgrade header. A proxy on the way must pass it on.")
	}
	// InsecureSkipVerify skips the library's Origin check, which BlockCrossSite has already done.
	conn, _ := websocket.Accept(w, r.Request, &websocket.AcceptOptions{InsecureSkipVerify: true, Subprotocols: []string{wire.Subprotocol}})
	return conn, nil
}

// smallBufferHijacker replaces net/http's two 4 KB buffers, which a WebSocket would hold for its lifetime, with smaller buffers
// sized for a typical incoming command and a typical outgoing frame.
type smallBufferHijacker struct{ http.ResponseWriter }

func (w smallBufferHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil || buffers.Reader.Buffered() > 0 {
		return conn, buffers, err
	}
	return conn, bufio.NewReadWriter(bufio.NewReaderSize(conn, 128), bufio.NewWriterSize(conn, 1024)), nil
}

// credential holds the Authorization header, the Cookie header and the device secret that authenticated a request.
type credential struct{ authorization, cookie, deviceSecret string }

func extractCredential(r *http.Request) credential {
	return credential{r.Header.Get("Authorization"), strings.Join(r.Header.Values("Cookie"), "; "), auth.ExtractDeviceSecret(r)}
}

// credentialState is the result of reauthenticateCredential: the principal and their pending announcement text, or an error.
type credentialState struct {
	principal    wire.Principal
	announcement string
	err          error
}

func (a *API) reauthenticateCredential(ctx context.Context, c credential) (current credentialState) {
	r := &http.Request{Header: http.Header{"Authorization": {c.authorization}, "Cookie": {c.cookie}, wire.DeviceSecretHeader: {c.deviceSecret}}}
	if current.principal, current.err = a.Auth.Authenticate(r.WithContext(ctx)); current.err == nil {
		current.announcement, current.err = a.Service.GetAnnouncement(ctx, current.principal)
	}
	return current
}

// runSocketCredentialChecks reauthenticates every open socket after each revocation and every credentialRecheckInterval. It
// closes all sockets at shutdown.
func (a *API) runSocketCredentialChecks(changed <-chan struct{}) {
	for {
		select {
		case <-changed:
		case <-time.After(credentialRecheckInterval):
		case <-a.ShutdownContext.Done():
			a.CloseSockets()
			return
		}
		changed = a.Auth.WatchRevocations()
		checked := map[credential]credentialState{}
		for _, s := range a.sockets.list() {
			if _, done := checked[s.credential]; !done {
				checked[s.credential] = a.reauthenticateCredential(a.ShutdownContext, s.credential)
			}
			s.applyCredentialState(checked[s.credential])
		}
	}
}
