package settings

import (
	"context"
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
)

// refreshInterval is the time between a [remoteList]'s requests. The WebSocket does not report changes to these lists.
const refreshInterval = 5 * time.Second

// remoteList is a list fetched from the server, with its loading state. It refreshes itself while its section is mounted.
type remoteList[T any] struct {
	items  []T
	loaded bool
	err    error
	// loadGeneration is incremented by each load, so that stale responses are ignored.
	loadGeneration int
	fetch          func(context.Context) ([]T, error)
	// ctx is the section's context. API requests use it, because go-app drops a dispatch on the context of a button that has
	// been dismounted.
	ctx app.Context
	env *ui.Env
}

func (r *remoteList[T]) startLoading(ctx app.Context, env *ui.Env, fetch func(context.Context) ([]T, error)) {
	r.ctx, r.env, r.fetch = ctx, env, fetch
	r.loadItems(ctx)
}

func (r *remoteList[T]) loadItems(app.Context) {
	r.loadGeneration++
	generation := r.loadGeneration
	r.ctx.Async(func() {
		items, err := r.fetch(r.ctx)
		r.ctx.Dispatch(func(app.Context) {
			if generation == r.loadGeneration {
				r.items, r.err, r.loaded = items, err, true
				r.env.RetryOnReconnect(r.ctx, err, r.loadItems)
				r.scheduleRefresh(generation)
			}
		})
	})
}

// scheduleRefresh reloads the list after refreshInterval, unless a load newer than generation has started. It waits longer while
// the page is hidden or disconnected.
func (r *remoteList[T]) scheduleRefresh(generation int) {
	r.ctx.After(refreshInterval, func(ctx app.Context) {
		switch {
		case generation != r.loadGeneration:
		case ui.GetDocument().Get("hidden").Bool() || r.env.Conn.State() != client.Live:
			r.scheduleRefresh(generation)
		default:
			r.loadItems(ctx)
		}
	})
}

// renderRevokeButton returns a button that calls revoke with id and then reloads the list.
func (r *remoteList[T]) renderRevokeButton(label, id string, revoke func(context.Context, string) error) app.UI {
	return app.Button().Class("button danger").Text(label).OnClick(func(ctx app.Context, _ app.Event) {
		r.env.RunButtonCommand(ctx, ctx.JSSrc(), func(background context.Context) error {
			defer r.ctx.Dispatch(r.loadItems)
			return revoke(background, id)
		})
	}, app.EventScope(id))
}

// renderItems shows the items, preceded by any error, loading or empty message.
func (r *remoteList[T]) renderItems(emptyText string, renderItem func(T) app.UI) app.UI {
	var rows []app.UI
	switch {
	case r.err != nil:
		rows = append(rows, app.Li().Body(
			app.P().Class("error").Text(ui.FormatError(r.err)),
			app.Button().Class("button").Text("Try again").OnClick(func(ctx app.Context, _ app.Event) { r.loadItems(ctx) }),
		))
	case !r.loaded:
		rows = append(rows, app.Li().Class("muted").Text("Loading…"))
	case len(r.items) == 0:
		rows = append(rows, app.Li().Class("muted").Text(emptyText))
	}
	for _, item := range r.items {
		rows = append(rows, renderItem(item))
	}
	return app.Ul().Class("settings-list").Body(rows...)
}
