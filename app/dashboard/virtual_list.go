package dashboard

import (
	"slices"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/card"
	"example.com/wheelhouse/app/ui"
)

// chunkSize is the number of approval cards per [virtualListChunk]. It is small enough to render a chunk within one frame.
const chunkSize = 4

// virtualListChunk renders consecutive rows. Far from the viewport it collapses to an empty element of the same
// height, which bounds the DOM size for any list length.
type virtualListChunk struct {
	app.Compo
	Rows [chunkSize]row
	// SummaryStatus is the result of [Page.formatSummaryStatus].
	SummaryStatus string

	page      *Page
	collapsed bool
	observer  *viewportObserver
}

func (s *virtualListChunk) OnMount(ctx app.Context) {
	s.observer = observeViewportProximity(s.JSValue(), func(near bool) {
		if near != s.collapsed || !near && s.hasFocusOrError() {
			return
		}
		// Set the height through the CSSOM, because the Content-Security-Policy blocks style attributes.
		if s.collapsed = !near; s.collapsed {
			s.JSValue().Get("style").Call("setProperty", "--height", app.Window().Call("getComputedStyle", s.JSValue()).Get("height"))
		}
		ctx.Update()
	})
}

// hasFocusOrError reports whether the chunk contains the focused element or an error message. Collapsing the chunk would lose
// either one.
func (s *virtualListChunk) hasFocusOrError() bool {
	return s.JSValue().Call("querySelector", ":focus, .error").Truthy()
}

func (s *virtualListChunk) OnDismount() {
	if s.observer != nil {
		s.observer.disconnect()
	}
}

func (s *virtualListChunk) Render() app.UI {
	if s.collapsed && !slices.ContainsFunc(s.Rows[:], func(r row) bool { return r.current }) {
		return app.Div().Class("parked")
	}
	items := make([]app.UI, chunkSize)
	for i, r := range s.Rows {
		items[i] = ui.RenderIf(!r.isRemoved(), func() app.UI {
			item := &approvalItem{Row: r, page: s.page}
			if isSummary(r.request) {
				item.SummaryStatus = s.SummaryStatus
			}
			return item
		})
	}
	return app.Div().Body(items...)
}

// approvalItem is one approval card with its selection checkbox.
type approvalItem struct {
	app.Compo
	Row           row
	SummaryStatus string

	page *Page
}

func (it *approvalItem) CompoID() string { return it.Row.key }

func (it *approvalItem) OnMount(ctx app.Context) {
	if isSummary(it.Row.request) {
		ctx.Defer(func(app.Context) { it.page.ctx.Dispatch(it.page.loadNextLargeRequest) })
	}
}

func (it *approvalItem) Render() app.UI {
	r := it.Row
	el := app.Div().Class("approval").DataSet("key", r.key).TabIndex(-1).On("focusin", it.handleFocus, app.EventScope(r.key))
	if r.current {
		el = el.Class("current")
	}
	box := app.Input().Type("checkbox").Aria("label", "Select").OnChange(it.handleCheckboxChange, app.EventScope(r.key))
	if app.IsClient {
		box = box.Checked(r.selected)
	}
	if app.IsServer || !r.isSelectable() {
		box = box.Disabled(true)
	}
	return el.Body(
		app.Label().Class("approval-select").Body(box),
		&card.Card{
			Env: it.page.Env, SessionID: r.sessionID, Request: r.request, SummaryStatus: it.SummaryStatus, Outcome: r.outcome, Origin: &r.origin, Directory: r.origin.Directory, StaleFiles: r.origin.StaleFiles[r.request.CallID],
			AgentRunsTool: r.origin.Directory != "", CannotDecide: r.origin.CannotDecide, CannotEdit: r.origin.CannotEdit,
		},
	)
}

func (it *approvalItem) handleFocus(app.Context, app.Event) {
	it.page.queue.setCursor(it.page.queue.findRowIndex(it.Row.key))
}
func (it *approvalItem) handleCheckboxChange(app.Context, app.Event) {
	it.page.queue.toggleSelection(it.Row.key)
}

// viewportObserver reports whether an element is within 1.5 viewport heights of the viewport.
type viewportObserver struct {
	el, observer app.Value
	callback     app.Func
}

func observeViewportProximity(el app.Value, changed func(near bool)) *viewportObserver {
	p := &viewportObserver{el: el}
	p.callback = app.FuncOf(func(_ app.Value, args []app.Value) any {
		changed(args[0].Call("at", -1).Get("isIntersecting").Bool())
		return nil
	})
	options := app.Window().Get("Object").New()
	options.Set("root", el.Call("closest", ".page"))
	options.Set("rootMargin", "150% 0px")
	p.observer = app.Window().Get("IntersectionObserver").New(p.callback, options)
	p.retriggerCallback()
	return p
}

// retriggerCallback makes the IntersectionObserver report the current state even if it has not changed.
func (p *viewportObserver) retriggerCallback() {
	p.observer.Call("unobserve", p.el)
	p.observer.Call("observe", p.el)
}

func (p *viewportObserver) disconnect() {
	p.observer.Call("disconnect")
	p.observer.Call("takeRecords")
	p.callback.Release()
}
