package dashboard

import (
	"slices"
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
)

const (
	// settledDisplayTime is the minimum time that a settled card shows its outcome before it is removed.
	settledDisplayTime = 2500 * time.Millisecond
	// initialRowCount is the number of rows rendered at first, enough to fill a screen. More are rendered as the end of the list
	// nears the viewport.
	initialRowCount = 2 * chunkSize
)

// Page is the component for /approvals: every pending request, oldest first.
type Page struct {
	app.Compo
	Env *ui.Env
	// Inbox is the data for the first render. After mounting, the page subscribes to Env.Inbox.
	Inbox *client.InboxView

	// ctx is the page's context. Button handlers use it, because go-app drops a dispatch on the context of a dismounted button.
	ctx           app.Context
	view          *client.InboxView
	queue         approvalQueue
	loader        requestLoader
	agents, tools filterOptions
	// renderLimit is the number of leading rows that are rendered.
	renderLimit int

	endObserver      *viewportObserver
	nearEnd          bool
	loadAllPages     bool
	loading          bool
	loadErr          error
	removalScheduled bool
	// usingKeyboard becomes true when the user presses a keyboard shortcut, and false when the pointer moves.
	usingKeyboard bool
	deciding      bool
	// bulkReason is the denial reason typed into the bulk action bar.
	bulkReason string
	cleanups   []func()
	// markReadTimer is the pending timer for markVisibleSessionsRead, or nil.
	markReadTimer *time.Timer
}

// OnMount implements [app.Mounter].
func (p *Page) OnMount(ctx app.Context) {
	p.ctx = ctx
	onInboxChange := func() {
		view := p.Env.Inbox.View()
		ctx.Dispatch(func(ctx app.Context) {
			if view.State != p.view.State {
				p.loadErr = nil
			}
			p.applyInboxView(view)
			p.scheduleMarkSessionsRead()
			p.scheduleRowLoadingAndRemoval(ctx)
		})
	}
	p.endObserver = observeViewportProximity(p.querySelector(".approvals-end"), func(near bool) {
		if p.nearEnd = near; near {
			ctx.Dispatch(p.increaseRenderedRowLimit)
		}
	})
	entry := ui.NewHistoryEntry(p.encodePosition)
	p.cleanups = []func(){
		entry.Close,
		p.Env.Inbox.Subscribe(onInboxChange),
		p.endObserver.disconnect,
		ui.AddEventListener(ui.GetDocument(), "keydown", func(key app.Event) { p.handleKeyDown(ctx, key) }),
		ui.AddEventListener(p.JSValue(), "pointermove", func(app.Event) { p.usingKeyboard = false }),
		ui.AddEventListener(p.JSValue(), "scroll", func(app.Event) { p.restartMarkReadTimer(); entry.Save() }),
		ui.AddEventListener(ui.GetDocument(), "visibilitychange", func(app.Event) { p.scheduleMarkSessionsRead() }),
	}
	onInboxChange()
	savedPosition := entry.Load()
	ctx.Dispatch(func(ctx app.Context) { p.restorePosition(ctx, savedPosition) })
}

// OnDismount implements [app.Dismounter].
func (p *Page) OnDismount() {
	for _, cleanup := range p.cleanups {
		cleanup()
	}
}

func (p *Page) querySelector(selector string) app.Value {
	return p.JSValue().Call("querySelector", selector)
}

func (p *Page) applyInboxView(view *client.InboxView) {
	before := p.view
	p.view = view
	switch {
	case before == nil:
		p.renderLimit = initialRowCount
		p.queue.resetWithFilter(filter{}, view, time.Now())
	case before.MoreApprovals == view.MoreApprovals && slices.Equal(before.Approvals, view.Approvals):
		return // only other inbox data changed, such as a session's run status
	default:
		p.queue.mergeInboxView(view, time.Now())
	}
	for _, w := range view.Approvals {
		p.agents.addOptions(buildCardOrigin(w.Session).GetRequesterName())
		p.tools.addOptions(getToolFilterOption(w.Request.Request))
	}
}

func (p *Page) increaseRenderedRowLimit(ctx app.Context) {
	if p.renderLimit < len(p.queue.rows) {
		p.renderLimit += chunkSize
	}
	p.scheduleRowLoadingAndRemoval(ctx)
}

// scheduleRowLoadingAndRemoval starts rendering more rows, loading the next page or large request, and removing settled
// rows, each only if needed.
func (p *Page) scheduleRowLoadingAndRemoval(ctx app.Context) {
	p.loadNextLargeRequest(ctx)
	if p.nearEnd && p.renderLimit < len(p.queue.rows) {
		ctx.Defer(func(app.Context) { p.endObserver.retriggerCallback() })
	}
	needsMore := p.loadAllPages || p.queue.hasUnverifiedRows || p.renderLimit+initialRowCount > len(p.queue.rows)
	if needsMore && p.view.MoreApprovals && p.view.State == client.Live && !p.loading && p.loadErr == nil {
		p.loading = true
		ctx.Async(func() {
			err := p.Env.Inbox.LoadMoreApprovals(ctx)
			ctx.Dispatch(func(ctx app.Context) {
				p.loading, p.loadErr = false, err
				p.scheduleRowLoadingAndRemoval(ctx)
			})
		})
	}
	if !p.removalScheduled && slices.ContainsFunc(p.queue.rows, row.isAwaitingRemoval) {
		p.removalScheduled = true
		ctx.After(settledDisplayTime/5, func(ctx app.Context) {
			p.removalScheduled = false
			p.queue.removeSettledRows(p.findFirstRemovableRowIndex(), time.Now().Add(-settledDisplayTime))
			p.scheduleRowLoadingAndRemoval(ctx)
		})
	}
}

// findFirstRemovableRowIndex returns the lowest index of a row whose removal would not shift another pending request's card to
// the position of the mouse pointer.
func (p *Page) findFirstRemovableRowIndex() int {
	hovered := p.querySelector(".approval:hover")
	switch {
	case !hovered.Truthy() || p.usingKeyboard || !slices.ContainsFunc(p.queue.rows, row.isPending):
		return 0
	case p.JSValue().Get("scrollTop").Truthy(): // shortening a scrolled list can change scrollTop, which shifts every row
		return len(p.queue.rows)
	}
	return p.queue.findRowIndex(hovered.Get("dataset").Get("key").String()) + 1
}

// loadAllApprovalPages starts loading every remaining page of pending approval requests. The filters run in the browser, so they
// need the complete list.
func (p *Page) loadAllApprovalPages(app.Context, app.Event) {
	p.loadAllPages, p.loadErr = true, nil
	p.scheduleRowLoadingAndRemoval(p.ctx)
}

func (p *Page) updateFilter(ctx app.Context, change func(*filter)) {
	f := p.queue.filter
	change(&f)
	p.queue.resetWithFilter(f, p.view, time.Now())
	p.renderLimit = initialRowCount
	p.loadAllApprovalPages(ctx, app.Event{})
}

// Render implements [app.Composer].
func (p *Page) Render() app.UI {
	if p.view == nil {
		p.applyInboxView(p.Inbox)
	}
	rows := p.queue.rows[:min(p.renderLimit, len(p.queue.rows))]
	var chunks []app.UI
	for chunk := range slices.Chunk(rows, chunkSize) {
		s := &virtualListChunk{SummaryStatus: p.formatSummaryStatus(), page: p}
		copy(s.Rows[:], chunk)
		chunks = append(chunks, s)
	}
	return app.Div().Class("page dashboard").Body(
		renderHeader(p.Env, waitingTab, p.view.Counts.Approvals),
		app.Div().Class("filters").On("focusin", p.loadAllApprovalPages).Body(
			renderTextFilter("Search", func(ctx app.Context, text string) { p.updateFilter(ctx, func(f *filter) { f.text = text }) }),
			p.agents.renderSelect("Agent", "All agents", func(ctx app.Context, agent string) { p.updateFilter(ctx, func(f *filter) { f.agent = agent }) }),
			p.tools.renderSelect("Tool", "All tools", func(ctx app.Context, tool string) { p.updateFilter(ctx, func(f *filter) { f.tool = tool }) }),
			renderShortcutHelpButton(),
		),
		app.Div().Class("approvals").Body(chunks...),
		app.Div().Class("approvals-end").Body(p.renderListStatus()),
		p.renderBulkActionBar(),
	)
}

// renderListStatus returns the error, loading or empty state shown after the last card.
func (p *Page) renderListStatus() app.UI {
	switch {
	case p.loadErr != nil:
		return ui.RenderEmptyState("alert", "Could not load the rest", ui.FormatError(p.loadErr),
			app.Button().Class("button").Text("Try again").OnClick(p.loadAllApprovalPages))
	case !p.view.Loaded || p.view.MoreApprovals || p.renderLimit < len(p.queue.rows) || p.loader.isBusy && p.queue.filter.text != "":
		return app.P().Class("muted").Text("Loading…")
	case len(p.queue.rows) > 0:
		return ui.RenderNothing()
	case p.view.Counts.Approvals > 0:
		return ui.RenderEmptyState("search", "No request matches", "Change or clear the filters to see the "+ui.FormatCount(p.view.Counts.Approvals, "request")+" waiting.")
	}
	return ui.RenderEmptyState("check", "Nothing needs you", "When an agent or a script asks for approval, the request appears here at once.")
}
