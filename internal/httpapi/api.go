// Package httpapi exposes package service over HTTP and WebSocket, as docs/protocol.md describes. Package service
// authorizes each operation, except /v1/highlight and /metrics, which bypass it and are authorized here.
package httpapi

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/highlight"
	"example.com/wheelhouse/internal/httpapi/site"
	"example.com/wheelhouse/internal/service"
	"example.com/wheelhouse/internal/store/idempotency"
	"example.com/wheelhouse/session/wire"
)

// API serves everything under /v1/.
type API struct {
	Service     *service.Service
	Auth        *auth.Auth
	Highlighter *highlight.Highlighter
	Runners     RunnerGateway
	// Build is the build ID of the WebAssembly bundle that this server serves to browsers.
	Build string
	// ShutdownContext is cancelled when shutdown begins. The cancellation ends WebSockets and long polls.
	ShutdownContext context.Context

	sockets   socketSet
	pollCount atomic.Int64
}

// handler serves one route. It may return an error only if it has not written to w.
type handler func(w http.ResponseWriter, r *request) error

// Handler returns the handler for /v1/. Call it once.
func (a *API) Handler() http.Handler {
	go a.runSocketCredentialChecks(a.Auth.WatchRevocations())
	mux := http.NewServeMux()
	mux.Handle("POST /v1/login", convertToHTTPHandler(a.handleLogin))
	mux.Handle("POST /v1/logout", convertToHTTPHandler(a.handleLogout))
	for pattern, serve := range a.buildAuthenticatedRoutes() {
		mux.Handle(pattern, a.requireAuthentication(serve))
	}
	unrouted := a.requireAuthentication(func(w http.ResponseWriter, r *request) error { return buildUnmatchedRouteError(mux, w, r.Request) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if _, pattern := mux.Handler(r); pattern == "" {
			unrouted.ServeHTTP(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

func convertToHTTPHandler(serve handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, newRequest(r)); err != nil {
			WriteJSONError(w, r, err)
		}
	})
}

func (a *API) requireAuthentication(serve handler) http.Handler {
	return convertToHTTPHandler(func(w http.ResponseWriter, r *request) (err error) {
		if r.principal, err = a.Auth.AuthenticateWithRateLimit(r.Request); err != nil {
			return err
		}
		r.Request = r.WithContext(idempotency.WithSecret(r.Context(), a.Auth.ExtractSecret(r.Request)))
		return serve(w, r)
	})
}

// RequirePermission serves next only to a principal who is authorized for action.
func (a *API) RequirePermission(action auth.Action, next http.Handler) http.Handler {
	return a.requireAuthentication(func(w http.ResponseWriter, r *request) error {
		err := auth.Authorize(r.principal, action, auth.Target{})
		if err == nil {
			next.ServeHTTP(w, r.Request)
		}
		return err
	})
}

// BlockCrossSite rejects a request with a foreign Host or Origin. It also sets the headers that stop other sites from
// framing or embedding a response, with policy as the Content-Security-Policy.
func BlockCrossSite(ownSite *site.Site, policy string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		// With the stricter no-referrer policy, browsers would submit this site's forms with "Origin: null".
		header.Set("Referrer-Policy", "same-origin")
		if err := ownSite.CheckHostAndOrigin(r); err != nil {
			WriteJSONError(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// RejectWebSocketUpgrades wraps a handler that has no WebSocket route. A program with a wrong path in its server URL then gets an
// API error instead of a page or a redirect.
func RejectWebSocketUpgrades(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if IsWebSocketUpgrade(r) {
			WriteJSONError(w, r, wire.Errorf(wire.NotFound, "There is no WebSocket route %q. Check the path in the server's URL.", r.URL.Path))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func buildUnmatchedRouteError(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return wire.Errorf(wire.NotFound, "There is no route %q.", r.URL.Path)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return wire.Errorf(wire.NotAllowed, "%q takes %s, not %s.", r.URL.Path, strings.Join(allowed, " or "), r.Method)
}
