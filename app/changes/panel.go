package changes

import (
	"strconv"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// openAttribute is set on the page element while the panel is open, so that CSS makes room for the panel.
const openAttribute = "data-side-panel"

// Host is the page that contains a [Panel].
type Host interface {
	// OnMessageQueued is called after the panel has added a message to the outbox.
	OnMessageQueued(app.Context)
}

// Panel shows a session's changes or one of its files. It must be a direct child of the page's root element.
type Panel struct {
	app.Compo
	Env  *ui.Env
	Host Host
	SessionState

	ctx         app.Context
	pageElement app.Value
	// opener is the button that receives the focus when the panel closes.
	opener app.Value
	// The panel is open if showsChanges is true or filePath is not empty. The file viewer covers the list of changes.
	showsChanges bool
	filePath     string
	query        wire.ChangeQuery
	// earlyListRequest was started when the list was opened. It is nil once the list has mounted.
	earlyListRequest *listRequest
	comments         commentStore
	// restore is the restore that is being previewed, or nil.
	restore *wire.Restore
	// commitPaths holds the paths that the commit dialog selects initially. It is nil while that dialog is closed.
	commitPaths   map[string]bool
	commitMessage string
	// closedDialogCount gives each dialog a new CompoID, in case a dialog closes and the next opens within one frame.
	closedDialogCount int
	cleanups          []func()
}

// SessionState is the part of a session's state that a [Panel] displays.
type SessionState struct {
	SessionID string
	// CanWrite means that the user may send messages. CanDecide means that the user may restore and commit files.
	CanWrite, CanDecide bool
	IsLive              bool
	HasPendingApproval  bool
	HasWorktree         bool
	// ChangeSeq is the seq of the last event that may have changed a file.
	ChangeSeq int64
	// LastTurnSeq is the seq of the last run's changes_summarized event, or 0 if that run has none yet.
	LastTurnSeq int64
}

// FindChangeSeqs returns [SessionState.ChangeSeq] and [SessionState.LastTurnSeq] for the latest events of a session.
func FindChangeSeqs(events []*session.Event) (changeSeq, lastTurnSeq int64) {
	for _, e := range events {
		if e.Type.MayChangeFiles() {
			changeSeq = e.Seq
		}
		switch e.Type {
		case session.ChangesSummarized:
			lastTurnSeq = e.Seq
		case session.CheckpointRecorded:
			lastTurnSeq = 0
		}
	}
	return changeSeq, lastTurnSeq
}

// OnMount loads the unsent comments and starts handling clicks on the page.
func (p *Panel) OnMount(ctx app.Context) {
	p.ctx, p.pageElement, p.query.Scope = ctx, p.JSValue().Get("parentElement"), wire.ScopeSession
	p.comments = commentStore{device: p.Env.Device, storageKey: "comments " + p.SessionID}
	p.comments.loadComments()
	scheduleFirstGarbageCollection()
	p.cleanups = []func(){
		ui.AddEventListener(p.pageElement, "click", p.handlePageClick),
		ui.AddEventListener(p.JSValue(), "keydown", p.handleKeyDown),
		ui.AddEventListener(app.Window(), "storage", func(e app.Event) {
			if p.comments.isStorageEventRelevant(e) {
				ctx.Dispatch(func(app.Context) { p.comments.loadComments() })
			}
		}),
		func() { p.pageElement.Call("removeAttribute", openAttribute) },
	}
}

// OnDismount implements [app.Dismounter].
func (p *Panel) OnDismount() {
	for _, cleanup := range p.cleanups {
		cleanup()
	}
}

// handlePageClick implements the attributes that the package documentation lists.
func (p *Panel) handlePageClick(click app.Event) {
	button := click.Get("target").Call("closest", "[data-changes], [data-file], [data-restore]")
	if !button.Truthy() {
		return
	}
	click.PreventDefault() // The button may be inside a <summary>.
	dataset := button.Get("dataset")
	p.ctx.Dispatch(func(app.Context) {
		if seqText := dataset.Get("restore"); seqText.Truthy() {
			p.restore = &wire.Restore{Seq: parseSeq(seqText)}
			return
		}
		p.opener = button
		switch {
		case dataset.Get("file").Truthy():
			p.showContent(p.showsChanges, dataset.Get("file").String())
		case dataset.Get("changes").String() != "toggle":
			if p.query = (wire.ChangeQuery{Scope: wire.ScopeTurn, Seq: parseSeq(dataset.Get("changes"))}); p.query.Seq == p.LastTurnSeq {
				p.query.Seq = 0
			}
			p.showContent(true, "")
		default:
			p.showContent(!p.showsChanges || p.filePath != "", "")
		}
	})
}

func parseSeq(attribute app.Value) int64 {
	seq, _ := strconv.ParseInt(attribute.String(), 10, 64) // The page writes only integers into these attributes.
	return seq
}

func (p *Panel) handleKeyDown(key app.Event) {
	if key.Get("key").String() == "Escape" && !key.Get("target").Call("closest", "dialog, textarea").Truthy() {
		p.ctx.Dispatch(func(app.Context) { p.closePanel() })
	}
}

func (p *Panel) isOpen() bool { return p.showsChanges || p.filePath != "" }

func (p *Panel) closePanel() { p.showContent(false, "") }

// showContent sets the fields of the same names, and moves the focus to the panel's heading, or to p.opener if the panel closes.
func (p *Panel) showContent(showsChanges bool, filePath string) {
	if showsChanges && !p.showsChanges {
		p.earlyListRequest = p.startListRequest(p.query, true)
	}
	p.showsChanges, p.filePath = showsChanges, filePath
	p.comments.finishEditing()
	p.ctx.Defer(func(app.Context) {
		p.pageElement.Call("toggleAttribute", openAttribute, p.isOpen())
		if p.isOpen() {
			p.focusHeading()
		} else {
			p.opener.Call("focus")
		}
	})
}

func (p *Panel) focusHeading() {
	if heading := p.JSValue().Call("querySelector", ".panel-view:not([inert]) h2"); heading.Truthy() {
		heading.Call("focus")
	}
}

func (p *Panel) selectQuery(query wire.ChangeQuery) {
	p.comments.finishEditing()
	p.query = query
}

// Render implements [app.Composer].
func (p *Panel) Render() app.UI {
	dialogID := strconv.Itoa(p.closedDialogCount)
	return app.Div().Class("side").Body(
		ui.RenderIf(p.isOpen(), func() app.UI {
			// A change of the exported field re-renders a child, and the children's handlers re-render the panel.
			state := viewState{p.SessionState, p.comments.revision}
			return app.Aside().Class("side-panel").Aria("label", "Changes and files").Body(
				ui.RenderIf(p.showsChanges, func() app.UI { return &changeList{panel: p, State: state, Query: p.query, IsCovered: p.filePath != ""} }),
				ui.RenderIf(p.filePath != "", func() app.UI { return &fileViewer{panel: p, State: state, Path: p.filePath} }),
				p.renderUnsentComments(),
				ui.RenderIf(p.HasPendingApproval && p.CanDecide, func() app.UI {
					return renderButton("panel-attention", "The agent is waiting for your decision", p.closePanel)
				}),
			)
		}),
		ui.RenderIf(p.restore != nil, func() app.UI { return &restoreDialog{panel: p, id: dialogID, ChangeSeq: p.ChangeSeq} }),
		ui.RenderIf(p.commitPaths != nil, func() app.UI { return &commitDialog{panel: p, id: dialogID} }),
	)
}

// viewState holds the values whose change re-renders the list of changes and the file viewer.
type viewState struct {
	SessionState
	CommentRevision int
}

func (p *Panel) renderCloseButton() app.UI {
	return renderIconButton("close", "Close the panel", p.closePanel)
}
