package dashboard

import (
	"slices"
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	historyPageSize = 50
	// filterDebounce is the delay between the last filter change and the request.
	filterDebounce = 200 * time.Millisecond
)

// History is the component for /approvals/history: a paginated list of settled requests, newest first.
type History struct {
	app.Compo
	Env *ui.Env

	query          client.HistoryQuery
	agents, states filterOptions
	// previousCursors holds the cursors of the pages before the current one.
	previousCursors []string
	page            *wire.HistoryPage
	err             error
	// loadGeneration is incremented by each load or filter change, so that stale responses are ignored.
	loadGeneration int
	loading        bool
	// openRecordIDs holds the element ids of the records that start expanded.
	openRecordIDs  []string
	entry          *ui.HistoryEntry
	removeListener func()
	// ctx is the page's context. API requests use it, because go-app drops a dispatch on the context of a button that has been
	// dismounted.
	ctx app.Context
}

// OnMount implements [app.Mounter].
func (h *History) OnMount(ctx app.Context) {
	h.ctx, h.entry = ctx, ui.NewHistoryEntry(h.encodeState)
	h.states.addOptions(string(session.Allowed), string(session.Denied), string(session.Voided))
	for _, agent := range h.Env.Agents {
		h.agents.addOptions(agent.ID)
	}
	h.removeListener = ui.AddEventListener(h.JSValue(), "scroll", func(app.Event) { h.entry.Save() })
	h.restoreState()
}

// OnNav implements [app.Navigator].
func (h *History) OnNav(app.Context) {
	if h.entry != nil && !h.entry.IsCurrent() && app.Window().URL().EscapedPath() == h.Env.BuildURL("approvals", "history") {
		h.restoreState()
	}
}

// OnDismount implements [app.Dismounter].
func (h *History) OnDismount() {
	if h.entry != nil {
		h.entry.Close()
		h.removeListener()
	}
}

func (h *History) loadPage(app.Context) { h.loadPageAt(historyPosition{}) }

// loadPageAt loads the page of records that h.query selects, and then moves to position.
func (h *History) loadPageAt(position historyPosition) {
	h.loadGeneration++
	h.loading = true
	generation, query := h.loadGeneration, h.query
	query.Limit = historyPageSize
	h.ctx.Async(func() {
		page, err := h.Env.Client.History(h.ctx, query)
		h.ctx.Dispatch(func(ctx app.Context) {
			if generation == h.loadGeneration {
				h.page, h.err, h.loading, h.openRecordIDs = page, err, false, position.OpenRecords
				h.addTerminalAgentOptions()
				ctx.Defer(func(app.Context) {
					h.JSValue().Set("scrollTop", position.ScrollTop)
					h.entry.Save()
				})
				h.Env.RetryOnReconnect(h.ctx, err, h.loadPage)
			}
		})
	})
}

// addTerminalAgentOptions adds the terminal agents of the loaded records to the agent filter, since no list of agents has them.
func (h *History) addTerminalAgentOptions() {
	for i := 0; h.page != nil && i < len(h.page.Items); i++ {
		if a := h.page.Items[i]; a.Terminal && !a.Imported {
			h.agents.addOptions(a.AgentID)
		}
	}
}

// newFilterHandler returns a handler that stores its value in field, which points into h.query. After filterDebounce, the
// handler reloads the history from the first page.
func newFilterHandler[T ~string](h *History, field *T) filterHandler {
	return func(ctx app.Context, value string) {
		*field, h.query.Cursor, h.previousCursors, h.loading = T(value), "", nil, true
		h.entry.Save()
		h.loadGeneration++
		generation := h.loadGeneration
		ctx.After(filterDebounce, func(ctx app.Context) {
			if generation == h.loadGeneration {
				h.loadPage(ctx)
			}
		})
	}
}

func (h *History) showOlderPage(ctx app.Context, _ app.Event) {
	if !h.loading && h.page.NextCursor != nil {
		h.previousCursors, h.query.Cursor = append(h.previousCursors, h.query.Cursor), *h.page.NextCursor
		h.loadPage(ctx)
	}
}

func (h *History) showNewerPage(ctx app.Context, _ app.Event) {
	if last := len(h.previousCursors) - 1; last >= 0 {
		h.previousCursors, h.query.Cursor = h.previousCursors[:last], h.previousCursors[last]
		h.loadPage(ctx)
	}
}

// renderExportLink returns a link that downloads all records matching the filters, not only the current page.
func (h *History) renderExportLink(label, format string) app.UI {
	query := h.encodeFilters()
	query.Set("format", format)
	return app.A().Class("button quiet").Href(h.Env.BuildURL("v1", "history")+"?"+query.Encode()).Download("approvals."+format).
		Body(ui.RenderIcon("download"), app.Span().Text(label))
}

// Render implements [app.Composer].
func (h *History) Render() app.UI {
	return app.Div().Class("page dashboard history").Body(
		renderHeader(h.Env, historyTab, 0),
		app.Div().Class("filters").Body(
			renderTextFilter("Search", newFilterHandler(h, &h.query.Text)),
			renderTextFilter("Tool", newFilterHandler(h, &h.query.Tool)),
			h.agents.renderSelect("Agent", "All agents", newFilterHandler(h, &h.query.Agent)),
			h.states.renderSelect("Decision", "All decisions", newFilterHandler(h, &h.query.State)),
		),
		h.renderRecords(),
		ui.RenderIf(h.page != nil && (len(h.page.Items) > 0 || len(h.previousCursors) > 0), func() app.UI {
			return app.Div().Class("history-foot").Body(
				h.renderExportLink("Export CSV", "csv"),
				h.renderExportLink("Export JSON Lines", "jsonl"),
				app.Div().Class("history-pages").Body(
					app.Button().Class("button").Text("Newer").Attr(ui.RepeatableAttribute, true).Disabled(len(h.previousCursors) == 0).OnClick(h.showNewerPage),
					app.Button().Class("button").Text("Older").Attr(ui.RepeatableAttribute, true).Disabled(h.page.NextCursor == nil).OnClick(h.showOlderPage),
				),
			)
		}),
	)
}

func (h *History) renderRecords() app.UI {
	switch {
	case h.err != nil:
		return ui.RenderEmptyState("alert", "Could not load the history", ui.FormatError(h.err),
			app.Button().Class("button").Text("Try again").OnClick(func(ctx app.Context, _ app.Event) { h.loadPage(ctx) }))
	case h.page == nil:
		return app.P().Class("approvals-end muted").Text("Loading…")
	case len(h.page.Items) == 0 && h.query == client.HistoryQuery{}:
		return ui.RenderEmptyState("clock", "No decisions yet", "Each decision is kept here, with who made it and what came of it.")
	case len(h.page.Items) == 0:
		return ui.RenderEmptyState("search", "No decision matches", "Change or clear the filters.")
	}
	records := make([]app.UI, len(h.page.Items))
	for i, approval := range h.page.Items {
		records[i] = &historyRecord{Env: h.Env, Approval: approval, startsOpen: slices.Contains(h.openRecordIDs, formatRecordID(approval)), entry: h.entry}
	}
	return app.Div().Class("records").Body(records...)
}
