package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
)

const (
	// maxListedEvents limits the inspector's event list. maxHistoricalRows limits the rows in the transcript of a past session
	// state.
	maxListedEvents   = 50
	maxHistoricalRows = 20
	// inspectingAttr is set on the page element so that CSS leaves room for the log inspector. A CSS class would not work,
	// because go-app overwrites classes on each render.
	inspectingAttr = "data-inspecting"
)

// inspector shows the session's raw events beside the transcript. When the user selects an earlier event, the inspector also
// shows the transcript as of that event. At most two log segments are held in memory.
type inspector struct {
	app.Compo
	// Seq is the sequence number of the last event in the session log.
	Seq int64

	page    *Page
	onClose app.EventHandler
	// selectedSeq is the sequence number of the selected event, or 0 to always show the latest event.
	selectedSeq int64
	loaded      logExcerpt
	// renderedSeq is the sequence number of the displayed event. It differs from selectedSeq while a log segment loads.
	renderedSeq  int64
	rowContext   *rowContext
	callBodies   callBodyScheduler
	loading      bool
	errorMessage string
	ctx          app.Context
	pageElement  app.Value
}

// logExcerpt holds the events with sequence numbers in [from, to], plus the earlier events needed to compute the session state
// in that range.
type logExcerpt struct {
	open, events []*session.Event
	from, to     int64
}

// computeSessionStateAtSeq returns the session state after applying the events up to and including seq.
func (x logExcerpt) computeSessionStateAtSeq(seq int64) *session.Fold {
	return session.NewFold(slices.Concat(x.open, x.events[:countEventsUpToSeq(x.events, seq)]))
}

// countEventsUpToSeq returns the number of events whose sequence number is at most seq. The sequence numbers in events must be
// consecutive.
func countEventsUpToSeq(events []*session.Event, seq int64) int {
	if len(events) == 0 {
		return 0
	}
	return min(len(events), max(0, int(seq-events[0].Seq+1)))
}

func (in *inspector) getSlider() app.Value { return in.JSValue().Call("querySelector", "input") }

func (in *inspector) OnMount(ctx app.Context) {
	in.ctx, in.pageElement = ctx, in.page.JSValue()
	in.getSlider().Call("focus")
}

func (in *inspector) OnDismount() {
	if in.pageElement != nil {
		in.pageElement.Call("removeAttribute", inspectingAttr)
	}
}

func (in *inspector) selectEventBySeq(seq int64) {
	if in.selectedSeq, in.errorMessage = seq, ""; seq >= in.Seq {
		in.selectedSeq = 0
	}
	in.loadSelectedLogSegment()
}

// loadSelectedLogSegment fetches the part of the event log that contains the selected event. At most one request is in flight.
func (in *inspector) loadSelectedLogSegment() {
	seq := in.selectedSeq
	if seq == 0 || in.loading || in.loaded.from <= seq && seq <= in.loaded.to {
		return
	}
	in.loading = true
	in.ctx.Async(func() {
		x, err := in.fetchLogExcerpt(seq)
		in.ctx.Dispatch(func(app.Context) {
			if in.loading = false; err != nil {
				in.errorMessage = ui.FormatError(err)
				in.page.Env.RetryOnReconnect(in.ctx, err, func(app.Context) { in.selectEventBySeq(cmp.Or(in.selectedSeq, in.Seq)) })
				return
			}
			in.loaded, in.renderedSeq = x, seq
			if in.selectedSeq != seq {
				in.loadSelectedLogSegment()
			}
		})
	})
}

func (in *inspector) fetchLogExcerpt(seq int64) (logExcerpt, error) {
	api, id := in.page.Env.Client, in.page.ID
	part, err := api.Snapshot(in.ctx, id, client.Page{AtSeq: seq})
	if err != nil || len(part.Events) == 0 {
		return logExcerpt{}, err
	}
	x := logExcerpt{open: part.Open, events: part.Events, from: part.Events[0].Seq, to: part.Events[len(part.Events)-1].Seq}
	if part.NextBeforeSequence == nil {
		return x, nil
	}
	// Also fetch the previous segment, or the transcript would be empty at the start of each segment.
	earlier, err := api.Snapshot(in.ctx, id, client.Page{BeforeSequence: *part.NextBeforeSequence})
	if err == nil {
		x.open, x.events = earlier.Open, append(earlier.Events, x.events...)
	}
	return x, err
}

func (in *inspector) Render() app.UI {
	view := in.page.view
	if in.selectedSeq == 0 || in.loaded.from <= in.selectedSeq && in.selectedSeq <= in.loaded.to {
		in.renderedSeq = in.selectedSeq
	}
	seq, events, past := view.Seq, view.Events, ui.RenderNothing()
	running, approvals, waiting := view.IsRunning, view.Approvals, view.Waiting
	if in.renderedSeq > 0 {
		fold := in.loaded.computeSessionStateAtSeq(in.renderedSeq)
		seq, events, past = in.renderedSeq, in.loaded.events, in.renderHistoricalTranscript(fold.Timeline())
		running, approvals, waiting = fold.IsRunning(), fold.PendingApprovals(), fold.Waiting()
	}
	if in.pageElement != nil {
		in.ctx.Defer(in.syncDOMAfterRender)
	}
	state := "Idle"
	if running {
		state = "Running"
	}
	state += " · " + ui.FormatCount(len(approvals), "pending approval") + " · " + ui.FormatCount(len(waiting), "queued message")
	return app.Div().OnKeyDown(in.handleKeyDown).Body(past, app.Section().Class("inspector").Aria("label", "Log inspector").Body(
		app.Div().Class("inspector-head").Body(
			app.H2().Text("Event "+strconv.FormatInt(seq, 10)+" of "+strconv.FormatInt(view.Seq, 10)),
			ui.RenderIf(in.selectedSeq > 0, func() app.UI {
				return app.Button().Class("button quiet").Text("Back to now").OnClick(func(app.Context, app.Event) {
					in.selectEventBySeq(in.Seq)
					in.getSlider().Call("focus")
				})
			}),
			renderIconButton("close", "Close the inspector").OnClick(in.onClose),
		),
		app.Input().Type("range").Min(1).Max(view.Seq).Aria("label", "Position in the log").
			OnInput(func(app.Context, app.Event) { in.selectEventBySeq(int64(in.getSlider().Get("valueAsNumber").Float())) }),
		app.P().Class("muted").Role("status").Text(cmp.Or(in.errorMessage, state)),
		in.renderEventList(events, seq),
		renderLastEventJSON(events[:countEventsUpToSeq(events, seq)]).ToUI(),
	))
}

// syncDOMAfterRender sets inspectingAttr and the slider value, and scrolls the selected event into view.
func (in *inspector) syncDOMAfterRender(app.Context) {
	mode := "now"
	if in.renderedSeq > 0 {
		mode = "past"
	}
	in.pageElement.Call("setAttribute", inspectingAttr, mode)
	in.getSlider().Set("value", cmp.Or(in.selectedSeq, in.Seq))
	if current := in.JSValue().Call("querySelector", "[aria-current]"); current.Truthy() {
		current.Call("scrollIntoView", map[string]any{"block": "nearest"})
	}
}

func (in *inspector) handleKeyDown(ctx app.Context, key app.Event) {
	if key.Get("key").String() == "Escape" {
		in.onClose(ctx, key)
	}
}

func (in *inspector) renderHistoricalTranscript(entries []*session.Entry) app.UI {
	if in.rowContext == nil {
		in.rowContext = &rowContext{env: in.page.Env, sessionID: in.page.ID, directory: in.page.rowContext.directory, historical: true}
	}
	entries = mergeEntriesIntoRows(entries)
	entries = entries[max(0, len(entries)-maxHistoricalRows):]
	items := new(rowPositionMap).assignRowPositions(entries, nil)
	in.callBodies.markOmittedBodies(items, false)
	in.callBodies.scheduleNextRender(in.ctx)
	return app.Section().Class("past").TabIndex(0).Aria("label", "The session as it stood").Body(app.Div().Class("column").Body(
		&virtualListChunk{RowContext: in.rowContext, Width: rootChunkWidth, Items: items},
		app.P().Class("footnote").Text("As it stood at event "+strconv.FormatInt(in.renderedSeq, 10)),
	))
}

// renderEventList renders the events around sequence number seq. The listed range moves in steps of half its length, so that a
// clicked event usually stays under the pointer.
func (in *inspector) renderEventList(events []*session.Event, seq int64) app.UI {
	const step = maxListedEvents / 2
	end := min(len(events), (countEventsUpToSeq(events, seq)/step+1)*step+step/2)
	var lines []app.UI
	for _, e := range events[max(0, end-maxListedEvents):end] {
		line := app.Button().Class("event").OnClick(func(app.Context, app.Event) { in.selectEventBySeq(e.Seq) }, app.EventScope(e.Seq))
		if e.Seq == seq {
			line = line.Aria("current", "step")
		}
		lines = append(lines, line.Body(
			app.Span().Text(strconv.FormatInt(e.Seq, 10)),
			app.Span().Text(string(e.Type)),
			app.Span().Text(toolcall.TruncateToLine(cmp.Or(session.TextOf(e.Blocks()), e.ToolName(), e.Text, e.Error, e.DisplayName, string(e.Decision)))),
		))
	}
	return app.Div().Class("events").Body(lines...)
}

// renderLastEventJSON shows the last element of events as indented JSON.
func renderLastEventJSON(events []*session.Event) ui.HTML {
	var text bytes.Buffer
	if n := len(events); n > 0 {
		raw, _ := events[n-1].MarshalJSON() // The event was parsed from JSON, so neither call can fail.
		_ = json.Indent(&text, raw, "", "  ")
	}
	return ui.RenderTag("pre", ui.Attrs{"tabindex", "0"}, ui.EscapeAndMarkInvisibleText(text.String()))
}
