package chat

import (
	"slices"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
)

// transcript is the part of a [Page]'s state that determines the mounted rows and the scroll position.
type transcript struct {
	window       rowWindow
	rowPositions rowPositionMap
	callBodies   callBodyScheduler
	scroller     *scroller // nil until the page is mounted
	era          int
	// lastObserved holds the mounted row range and connection state after the last render, so that unchanged renders skip the
	// check for rows to load.
	lastObserved struct {
		window rowWindow
		state  client.State
	}
	// detached means that the mounted rows do not include the latest entry.
	detached         bool
	loading, jumping bool
	loadError        string

	mountedEntries []*session.Entry // the timeline entries whose rows were mounted by the last render
	urlParsed      bool
	parsedURL      string
	historyEntry   *ui.HistoryEntry
	highlight      *matchHighlight  // nil unless the permalink marks words
	target         *permalinkTarget // nil unless a permalink is being resolved
}

// isAutoScrolling reports whether the viewport auto-scrolls to new rows.
func (t *transcript) isAutoScrolling() bool {
	return t.scroller == nil || t.jumping || t.scroller.atBottom && !t.detached
}

func (p *Page) scrollToLatestMessage(app.Context) {
	if p.window.hasLaterRows() {
		p.window.resetToLatestRows()
	}
	p.jumping, p.target = true, nil
}

// mountMoreRows mounts more rows above the mounted rows if earlier is true, and otherwise below them. It fetches the log segment
// that contains those rows if necessary.
func (p *Page) mountMoreRows(ctx app.Context, earlier bool) {
	if p.jumping || p.target != nil {
		return
	}
	p.window.capacity = p.scroller.getRowCapacity()
	missingSeq := p.window.extendRowRange(p.session.View(), earlier)
	if missingSeq == 0 || p.loading {
		return
	}
	p.loading, p.loadError = true, ""
	ctx.Async(func() {
		err := p.session.LoadAt(ctx, missingSeq)
		ctx.Dispatch(func(app.Context) {
			if p.loading = false; err != nil {
				p.loadError = ui.FormatError(err)
			} else {
				p.scroller.observeLoadMoreSentinels()
			}
		})
	})
}

// updateScrollAndEvictSegments runs after each render. It scrolls to the latest message or to a permalink's target if needed,
// observes the load-more sentinels again, and evicts the log segments that the mounted rows do not need.
func (p *Page) updateScrollAndEvictSegments() {
	if p.isAutoScrolling() {
		p.jumping = false
		p.scroller.scrollToBottom()
		p.scroller.observeContentResize()
	}
	if p.target != nil && p.target.entry != nil {
		p.scrollToPermalinkTarget(p.target)
	}
	if !p.urlParsed {
		p.parsePermalinkFromURL()
	}
	if p.target != nil {
		p.lastObserved.state = "" // forces a call to observeLoadMoreSentinels once the permalink is resolved
		return
	}
	if p.lastObserved.window == p.window && p.lastObserved.state == p.view.State {
		return
	}
	p.lastObserved.window, p.lastObserved.state = p.window, p.view.State
	p.scroller.observeLoadMoreSentinels()
	for _, segment := range p.view.Segments {
		if !p.window.needsLogSegment(segment) {
			p.session.Evict(segment.From)
		}
	}
}

// renderTranscript returns the content of the transcript's scroll container. unavailable means that the session is deleted or
// inaccessible.
func (p *Page) renderTranscript(unavailable bool) []app.UI {
	view := p.view
	switch {
	case unavailable:
		return []app.UI{ui.RenderEmptyState("trash", "This session was deleted, or is private", "If it is a colleague’s, ask them to share it with the team.",
			app.A().Class("button").Href(p.Env.BuildURL()).Text("Start a new chat"))}
	case !view.Loaded && view.Err != nil:
		return []app.UI{ui.RenderEmptyState("alert", "This session cannot be loaded", ui.FormatSentence(view.Err.Error()))}
	case !view.Loaded:
		return []app.UI{app.P().Class("footnote late").Text("Loading…")}
	}
	if view.Era != p.era {
		p.era, p.jumping = view.Era, p.scroller != nil
		p.window.resetToLatestRows()
	}
	if p.target != nil {
		p.resolvePermalinkTarget(p.target)
	}
	p.mountedEntries = removeRepeatedForkNotes(p.window.updateMountedEntries(view, p.isAutoScrolling()))

	var draft *session.Draft
	var waiting []app.UI
	p.detached = p.window.hasLaterRows()
	attached := !p.detached
	entries := p.mountedEntries
	if attached {
		draft = view.Draft
		var undelivered []*session.Entry
		entries, undelivered = splitUndeliveredEntries(entries)
		p.mountedEntries = slices.Concat(entries, undelivered)
		for _, entry := range undelivered {
			waiting = append(waiting, &row{RowContext: p.rowContext, Item: positionedEntry{Entry: entry}})
		}
		for _, queued := range view.Waiting {
			waiting = append(waiting, &queuedRow{RowContext: p.rowContext, Event: queued, Withdrawable: p.getReadOnlyReason() == ""})
		}
	}
	items := p.rowPositions.assignRowPositions(entries, draft)
	p.versions.attachVersions(items)
	p.callBodies.markOmittedBodies(items, p.IsFirstPage && p.scroller == nil || p.target != nil)
	if n := len(items); n > 0 && attached && !view.IsRunning && !session.IsExternalAgentID(view.Info.AgentID) {
		items[n-1].Retryable = draft == nil && items[n-1].Entry.Event.Type == session.RunFailed && (view.Info.Machine == "" || p.getReadOnlyReason() == "")
		markForkPoint(items, view.Info.Agent)
	}
	return []app.UI{
		ui.RenderIf(p.window.hasEarlierRows(), func() app.UI { return p.renderLoadMoreSentinel(true) }),
		// aria-live is off, or screen readers would announce every token. The run status below is announced instead.
		app.Div().Role("log").Aria("label", "Transcript").Aria("live", "off").Body(
			&virtualListChunk{RowContext: p.rowContext, Width: rootChunkWidth, Items: items},
			app.Div().Body(waiting...),
		),
		ui.RenderIf(len(items) == 0 && !view.IsRunning && !p.window.hasEarlierRows(), func() app.UI {
			return ui.RenderEmptyState("chat", "Nothing here yet", "What is said and done in this session will appear here.")
		}),
		ui.RenderIf(!attached, func() app.UI { return p.renderLoadMoreSentinel(false) }),
		ui.RenderIf(attached, p.renderRunStatus),
	}
}

// renderLoadMoreSentinel returns the element placed above (earlier is true) or below the mounted rows. More rows are loaded when
// this element nears the viewport.
func (p *Page) renderLoadMoreSentinel(earlier bool) app.UI {
	side := "later"
	if earlier {
		side = "earlier"
	}
	edge := app.Div().Class("edge " + side)
	if p.loadError == "" {
		return edge.Body(app.Span().Text("Loading " + side + " messages…"))
	}
	return edge.Body(
		app.Span().Text(p.loadError),
		app.Button().Class("button quiet").Text("Load "+side+" messages").
			OnClick(func(ctx app.Context, _ app.Event) { p.mountMoreRows(ctx, earlier) }, app.EventScope(side)),
	)
}

// renderRunStatus renders the status line of the current run. The line is not animated, because an animation would repaint every
// frame for the whole run.
func (p *Page) renderRunStatus() app.UI {
	status := app.Div().Class("status").Role("status")
	switch view := p.view; {
	case p.isStopWaitingForCall():
		return status.Class("working").Text("Stopping after the tool call ends. Press Stop again to cancel it.")
	case view.Cancelling:
		return status.Class("working").Text("Stopping…")
	case len(view.Approvals) > 0 && view.Info.Onlooker:
		return status.Class("asking").Text("Waiting for a decision")
	case len(view.Approvals) > 0:
		return status.Class("asking").Text("Waiting for your decision")
	case view.IsRunning && p.Env.FindAgent(view.Info.AgentID).MachineOffline:
		return status.Text("Waiting for " + view.Info.Machine)
	case view.IsRunning:
		return status.Class("working").Text("Working…")
	}
	return status
}

// isStopWaitingForCall reports whether the run has a cancel request and a running tool call that a second request would cancel.
func (p *Page) isStopWaitingForCall() bool {
	return p.view.Cancelling && slices.ContainsFunc(p.view.Timeline, func(entry *session.Entry) bool {
		return slices.ContainsFunc(entry.ToolCalls, session.ToolCall.IsCancellable)
	})
}
