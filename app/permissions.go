package app

import (
	"slices"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/markdown"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// reloadPermissionsOnReconnect refetches the agents and the user's role after each reconnect. Both may have changed: a restarted
// server can have other agents, and the server closes the WebSocket when a role changes. If the role changed, the page reloads.
// Each reconnect also retries failed syntax highlighting. The agents are also refetched when the server reports a change.
func (r *rootComponent) reloadPermissionsOnReconnect() {
	// A machine may have connected or disconnected between the prerendering and the first connection.
	isStale := slices.ContainsFunc(r.env.Agents, func(agent wire.Agent) bool { return agent.Machine != "" })
	wasDisconnected, handledChangeCount := false, 0
	handleConnectionChange := func() {
		if changeCount := r.env.Conn.AgentChangeCount(); changeCount != handledChangeCount {
			isStale, handledChangeCount = true, changeCount
		}
		switch state := r.env.Conn.State(); {
		case state == client.Reconnecting || state == client.Offline:
			wasDisconnected = true
		case state == client.Live && (wasDisconnected || isStale):
			wasDisconnected, isStale = false, false
			r.ctx.Async(r.reloadPermissions)
			markdown.RetryFailedHighlighting()
		}
	}
	r.env.Conn.Subscribe(handleConnectionChange)
	handleConnectionChange()
}

func (r *rootComponent) reloadPermissions() {
	r.agentRequestCount++
	requestNumber := r.agentRequestCount
	agents, err := r.env.Client.Agents(r.ctx)
	if err != nil || requestNumber != r.agentRequestCount {
		return
	}
	r.ctx.Dispatch(func(app.Context) { r.env.Agents, r.cachedInbox = agents, nil })
	if me, err := r.env.Client.Me(r.ctx); err == nil {
		r.ctx.Dispatch(func(ctx app.Context) {
			if (me.Role != r.env.Me.Role || me.ID != r.env.Me.ID) && !r.boot.Offline {
				ctx.Reload()
			}
		})
	}
}

// reloadIfAccessGranted reloads the page if the user was denied access to the open session and that session has since appeared
// in the inbox.
func (r *rootComponent) reloadIfAccessGranted() {
	id := r.getSessionID()
	if r.inbox.State != client.Live {
		return
	}
	if !slices.ContainsFunc(r.inbox.Sessions, func(row *session.Info) bool { return row.ID == id }) {
		r.unlistedSessionID = id
	} else if r.unlistedSessionID == id {
		if r.unlistedSessionID = ""; r.recent.IsAccessDenied(id) {
			r.ctx.Reload()
		}
	}
}
