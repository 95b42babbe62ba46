package pages

import (
	"encoding/json"
	"html/template"
	"net/http"
	"net/url"

	"example.com/wheelhouse/app"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/internal/httpapi"
	"example.com/wheelhouse/internal/service"
	"example.com/wheelhouse/session/wire"
	"example.com/wheelhouse/web"
)

// newPageHandler returns a handler that serves a page with the HTTP status, or redirects an anonymous user to /login.
func (p *Pages) newPageHandler(status int) http.HandlerFunc {
	serve := func(w http.ResponseWriter, r *http.Request) {
		if principal, ok := p.requireAuthentication(w, r, r.URL.RequestURI()); ok {
			p.servePage(w, r, principal, status, &app.BootData{Path: r.URL.EscapedPath()})
		}
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if p.Auth.HasCookie(r) {
			p.requireDeviceSecret(serve)(w, r)
		} else {
			serve(w, r)
		}
	}
}

// serveOfflineAppShell serves the app's HTML without user data or authentication, for the service worker to cache.
func (p *Pages) serveOfflineAppShell(w http.ResponseWriter, r *http.Request) {
	p.renderPage(w, r, http.StatusOK, &app.BootData{Offline: true})
}

// requireAuthentication returns r's principal, or responds and returns false. next is the route to open after sign-in.
func (p *Pages) requireAuthentication(w http.ResponseWriter, r *http.Request, next string) (wire.Principal, bool) {
	principal, err := p.Auth.AuthenticateWithRateLimit(r)
	isSignedOut := client.IsSignedOut(err)
	switch {
	case isSignedOut && r.Method == http.MethodPost:
		p.renderSignInError(w, r, next, err)
	case isSignedOut && next == "/":
		p.redirectToRoute(w, r, "/login")
	case isSignedOut:
		p.redirectToRoute(w, r, "/login?next="+url.QueryEscape(next))
	case err != nil:
		writePlainTextError(w, r, err)
	}
	return principal, err == nil
}

// servePage fills boot with the data that principal may read, and renders the page.
func (p *Pages) servePage(w http.ResponseWriter, r *http.Request, principal wire.Principal, status int, boot *app.BootData) {
	boot.Me = principal
	var err error
	if id := r.PathValue("id"); id != "" {
		if boot.Session, err = p.loadInitialSessionState(r, principal, id); wire.CodeOf(err) == wire.NotFound {
			status, boot.SessionNotFound, err = http.StatusNotFound, true, nil
			if boot.RejectedMessage.Text != "" {
				boot.Path = "/" // The home page has a message input, which preserves the rejected text.
			}
		}
	}
	if err == nil {
		boot.Agents, err = p.Service.ListAgents(principal)
	}
	if err == nil {
		boot.Inbox, err = p.Service.GetInbox(r.Context(), principal)
	}
	if err == nil {
		err = p.selectEmbeddedRequests(r.Context(), boot)
	}
	if err != nil {
		writePlainTextError(w, r, err)
		return
	}
	p.renderPage(w, r, status, boot)
}

func (p *Pages) loadInitialSessionState(r *http.Request, principal wire.Principal, id string) (*client.SessionSeed, error) {
	snapshot, err := p.Service.GetSnapshot(r.Context(), principal, id, service.LogWindow{})
	if err != nil {
		return nil, err
	}
	seed := &client.SessionSeed{Info: snapshot.Info, Snapshot: snapshot}
	snapshot.Info = nil // seed.Info holds the same value, which would otherwise be encoded twice.
	return seed, nil
}

func (p *Pages) renderPage(w http.ResponseWriter, r *http.Request, status int, boot *app.BootData) {
	data, err := json.Marshal(boot)
	if err != nil {
		writePlainTextError(w, r, err)
		return
	}
	setHTMLHeaders(w)
	w.WriteHeader(status)
	title, body := app.Prerender(p.Site.Prefix(), p.Highlighter, boot)
	// Flushing and writing fail only if the client has disconnected.
	_ = web.Shell{Prefix: p.Site.Prefix(), Title: title, Boot: data, Body: func() template.HTML {
		_ = http.NewResponseController(w).Flush()
		return template.HTML(body())
	}}.Write(w)
}

func setHTMLHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
}

func (p *Pages) redirectToRoute(w http.ResponseWriter, r *http.Request, route string) {
	http.Redirect(w, r, p.Site.Path(route), http.StatusSeeOther)
}

func writePlainTextError(w http.ResponseWriter, r *http.Request, err error) {
	clientErr, status := httpapi.PrepareErrorResponse(w, r, err)
	http.Error(w, clientErr.Message, status)
}
