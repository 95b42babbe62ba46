package chat

import (
	"context"
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/markdown"
	"example.com/wheelhouse/app/offline"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const stopFormID = "stop-run"

// Page is the chat page of one session.
type Page struct {
	app.Compo
	Env    *ui.Env
	ID     string
	Recent *RecentSessions
	// Agents duplicates Env.Agents as an exported field, so that a change re-renders the page.
	Agents []wire.Agent
	// NotFound means that the server found no such session when it prerendered the page.
	NotFound        bool
	RejectedMessage RejectedMessage
	// IsFirstPage is true while prerendering and while the bundle replaces the prerendered page. Both must have the same elements.
	IsFirstPage bool

	rowContext *rowContext
	session    *client.Session
	// view is the session state used by the last render. Streamed reply text in the DOM may be newer than view.
	view *client.SessionView
	transcript
	cache    cacheState
	versions versionState

	ctx                                  app.Context
	throttle                             *frameThrottle
	renderScheduled, postRenderScheduled bool
	progressTimer                        *time.Timer // nil unless a delayed render is pending
	unsubscribe                          func()
	cleanups                             []func()
}

// CompoID makes go-app mount a new Page for each session.
func (p *Page) CompoID() string { return p.ID }

// OnInit opens the client session, which keeps the page's session state synchronized with the server.
func (p *Page) OnInit() {
	p.session = p.Env.Conn.Session(p.ID, p.Recent.findSnapshot(p.ID))
	p.Recent.open = p.session
	p.cache.restoring = !p.session.View().Loaded
}

// OnMount subscribes to the session and starts observing the scroll position.
func (p *Page) OnMount(ctx app.Context) {
	p.ctx = ctx
	p.throttle = newFrameThrottle(p.writeStreamedTextToDOM)
	p.unsubscribe = p.session.Subscribe(p.handleSessionChange)
	if p.cache.restoring {
		p.restoreFromCache(ctx)
	}
	p.scroller = newScroller(p.JSValue().Call("querySelector", ".viewport"), ctx.Update, func(edge app.Value) {
		earlier := edge.Call("matches", ".earlier").Bool()
		ctx.Dispatch(func(ctx app.Context) { p.mountMoreRows(ctx, earlier) })
	})
	p.cleanups = []func(){p.watchPosition(ctx), p.Env.Inbox.Subscribe(p.refreshMessageVersions)}
}

// OnDismount closes the client session and saves its state in p.Recent, so that the page can be reopened without waiting for the
// server.
func (p *Page) OnDismount() {
	if p.scroller != nil {
		p.unsubscribe()
		p.scroller.close()
		p.throttle.close()
		p.cancelDelayedRender()
	}
	for _, cleanup := range p.cleanups {
		cleanup()
	}
	if p.session.View().State == client.Refused {
		p.Recent.removeSnapshot(p.ID)
	} else {
		p.Recent.AddSnapshot(p.session.Seed())
	}
	p.session.Close()
}

// Render implements [app.Composer]. It renders the latest session state.
func (p *Page) Render() app.UI {
	if p.rowContext == nil {
		p.rowContext = &rowContext{env: p.Env, sessionID: p.ID, stream: streamingBlocks{}}
	}
	if p.session == nil {
		p.view = p.Recent.buildPrerenderedView(p.ID)
	} else {
		p.view, p.renderScheduled = p.session.View(), false
		p.cancelDelayedRender()
	}
	if p.scroller != nil && !p.postRenderScheduled {
		p.schedulePostRenderUpdates()
	}

	view := p.view
	unavailable := p.NotFound && !view.Loaded || wire.CodeOf(view.Err) == wire.NotFound || view.Loaded && view.Info.Deleted
	visible := view.Loaded && !unavailable
	if visible {
		p.rowContext.directory, p.rowContext.hasReadableFiles = view.Info.Folder, view.Info.HasReadableFiles() // constant, and set before the first row renders
	}
	if visible && (view.Info.Onlooker != p.rowContext.cannotDecide || view.Info.Unedited != p.rowContext.cannotEdit) {
		changed := *p.rowContext // modify a copy, because rows re-render only if the rowContext pointer changes
		changed.cannotDecide, changed.cannotEdit, p.rowContext = view.Info.Onlooker, view.Info.Unedited, &changed
	}
	content := p.renderOfflinePlaceholder()
	if content == nil || unavailable {
		content = p.renderTranscript(unavailable)
	}
	viewport, column := "viewport", "column"
	if p.isAutoScrolling() {
		viewport += " following"
	}
	if p.scroller != nil && isLongReply(view.Draft) && p.isAutoScrolling() {
		column += " carried"
	}
	return app.Div().Class("chat").Body(
		ui.RenderIf(visible, func() app.UI {
			return &header{Env: p.Env, ID: p.ID, Name: GetDisplayName(view.Info), AgentID: view.Info.AgentID, Info: view.Info, Seq: view.Seq, page: p}
		}),
		ui.RenderIf(!visible, func() app.UI { return app.H1().Class("unseen").Text("Session") }),
		app.Div().Class(viewport).Body(app.Div().Class(column).Body(content...)),
		app.Div().Class("dock").Body(
			ui.RenderIf(visible && !p.isAutoScrolling(), func() app.UI {
				return app.Button().Class("button jump").OnClick(func(ctx app.Context, _ app.Event) { p.scrollToLatestMessage(ctx) }).
					Body(ui.RenderIcon("arrow-down"), app.Span().Text("Jump to latest"))
			}),
			&outboxView{Env: p.Env, SessionID: p.ID, Editable: visible && p.getReadOnlyReason() == ""},
			ui.RenderIf(visible && view.Info.Machine != "", func() app.UI {
				return renderMachineNotice(p.Env.FindAgent(view.Info.AgentID), "Messages and decisions wait until it reconnects.")
			}),
			ui.RenderIf(visible, p.renderComposer),
			ui.RenderIf(visible && view.IsRunning, func() app.UI {
				return p.rowContext.renderCommandForm(ui.StopAction, "run_id", view.RunID, ui.RenderNothing(), func(ctx context.Context) error {
					_, err := p.Env.Client.Cancel(ctx, p.ID, view.RunID)
					return ui.AddAdviceIfUnreachable(err, "The agent may still be working. Press Stop again when the connection is back")
				}).ID(stopFormID)
			}),
		),
		ui.RenderIf(visible && view.Info.HasReadableFiles(), p.renderSidePanel),
	)
}

// schedulePostRenderUpdates saves the scroll position, and schedules the DOM updates (streamed text, scrolling, highlighting)
// that run right after the render, before the browser paints.
func (p *Page) schedulePostRenderUpdates() {
	p.scroller.detectUserScroll() // a scroll event may not have been delivered yet
	restore := func() {}
	if !p.isAutoScrolling() {
		restore = p.scroller.saveScrollAnchor()
	}
	p.postRenderScheduled = true
	p.ctx.Defer(func(app.Context) {
		p.postRenderScheduled = false
		if p.view.Draft == nil {
			clear(p.rowContext.stream)
		} else {
			p.rowContext.stream.writeStreamingReply(p.view.Draft)
		}
		restore()
		p.updateScrollAndEvictSegments()
		p.updateOfflineCache()
		p.refreshMessageVersions()
		markdown.HighlightCodeBlocks(p.JSValue())
		p.callBodies.scheduleNextRender(p.ctx)
	})
}

// getReadOnlyReason returns the reason why the user cannot send messages in this session, or "".
func (p *Page) getReadOnlyReason() string {
	id, machine := p.view.Info.AgentID, p.view.Info.Machine
	switch agent := p.Env.FindAgent(id); {
	case session.ParseTerminalAgentID(id) != "":
		return "This agent runs in a terminal. Its permission requests appear here, and its messages stay in the terminal."
	case id == "":
		return "These requests come from an outside program, which takes no messages."
	case agent.ID == "" && machine != "":
		return "The machine “" + machine + "” was revoked or no longer offers this agent, so this session can only be read."
	case agent.ReadOnly && machine != "" && p.Env.Me.Role != wire.ViewerRole:
		return "You can read this session, but not write to its agent. The runner’s configuration on “" + machine + "” lists who can."
	case agent.ID == "":
		return "The agent “" + id + "” is no longer on this server, so this session can only be read."
	case agent.ReadOnly:
		return "You can read this session, but not write to its agent. An owner of this server can change that."
	}
	return ""
}

func (p *Page) renderComposer() app.UI {
	if reason := p.getReadOnlyReason(); reason != "" {
		return app.P().Class("footnote").Text(reason)
	}
	c := &composer{
		Env:             p.Env,
		Action:          p.Env.BuildURL("s", p.ID, string(ui.SendAction)),
		Placeholder:     "Write a message…",
		RejectedMessage: p.RejectedMessage,
		Agent:           p.Env.FindAgent(p.view.Info.AgentID),
		Stoppable:       p.view.IsRunning,
		StopCancelsCall: p.isStopWaitingForCall(),
		Host:            p,
		SessionID:       p.ID,
		Directory:       p.view.Info.Folder,
	}
	if state := p.view.Info.Agent; state != nil {
		c.Capabilities = state.Offer
	}
	switch {
	case !p.view.IsRunning:
	case !c.Agent.QueuesInput || c.Capabilities != nil && c.Capabilities.Steers:
		c.Placeholder = "Steer this run…"
	default:
		c.Placeholder = "Queue for next turn…"
	}
	return c
}

func (p *Page) getMessageDestination() offline.Destination {
	return offline.Destination{SessionID: p.ID}
}

// OnMessageQueued scrolls to the message that the composer or the panel has sent.
func (p *Page) OnMessageQueued(ctx app.Context) { p.scrollToLatestMessage(ctx) }
