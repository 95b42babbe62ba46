package app

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/chat"
	"example.com/wheelhouse/app/dashboard"
	"example.com/wheelhouse/app/install"
	"example.com/wheelhouse/app/markdown"
	"example.com/wheelhouse/app/settings"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
)

const (
	productName   = "Wheelhouse"
	toastDuration = 8 * time.Second
)

// The page routes other than "/" and "/s/{id}".
const (
	HistoryPath   = "/approvals/history"
	ApprovalsPath = "/approvals"
	SettingsPath  = "/settings"
	// OfflinePath serves the offline app shell; see [BootData.Offline].
	OfflinePath = "/offline"
)

// rootComponent is the signed-in layout and the router. It stays mounted for the lifetime of the tab.
type rootComponent struct {
	app.Compo
	env *ui.Env
	// boot is the page's initial data. Each navigation updates boot.Path and clears boot.RejectedMessage.
	boot   BootData
	recent chat.RecentSessions
	// missingSessionID is the session that the server did not find when it prerendered the page.
	missingSessionID string
	// unlistedSessionID is the open session's ID if the last inbox view did not list it.
	unlistedSessionID string

	// inbox is the inbox view being rendered. cachedInbox is the inbox view last saved to the offline cache.
	inbox, cachedInbox *client.InboxView
	connection         connectionStatus
	tab                browserTab
	// toastCount counts the toasts shown, so that an earlier toast's timer does not dismiss a later one.
	toastCount int
	// agentRequestCount counts the requests for the agents, so that an older response does not replace a newer response.
	agentRequestCount int

	ctx             app.Context
	restoreDOMState func()
	mounted         bool
}

func newRootComponent(env *ui.Env, boot *BootData) *rootComponent {
	env.Me, env.Agents = boot.Me, boot.Agents
	r := &rootComponent{env: env, boot: *boot, connection: connectionStatus{State: client.Connecting}}
	r.recent.AddSnapshot(boot.Session)
	if boot.SessionNotFound {
		r.missingSessionID = r.getSessionID()
	}
	r.boot.Session, r.boot.Inbox = nil, nil
	return r
}

func (r *rootComponent) OnMount(ctx app.Context) {
	r.ctx, r.mounted = ctx, true
	r.restoreDOMState()
	r.restoreDOMState = nil

	r.env.Navigate = func(url string) { ctx.Dispatch(func(ctx app.Context) { ctx.Navigate(url) }) }
	r.env.ShowToast = func(message string) { ctx.Dispatch(func(app.Context) { r.showToast(message) }) }
	r.showToast(r.boot.Notice)

	// Coalesce changes into one render, because go-app's dispatch queue is bounded.
	renderScheduled := false
	changed := func() {
		if !renderScheduled {
			renderScheduled = true
			ctx.Dispatch(func(app.Context) { renderScheduled = false })
		}
	}
	r.env.Inbox.Subscribe(changed)
	r.env.Conn.Subscribe(changed)
	forwardOnlineStatus(r.env.Conn)
	r.watchBrowserStorage(changed)
	r.reloadPermissionsOnReconnect()
	watchVirtualKeyboard()
	ui.AddEventListener(ui.GetDocument(), "keydown", chat.HandleApprovalKey)
}

func (r *rootComponent) OnNav(app.Context) {
	path := strings.TrimPrefix(app.Window().URL().EscapedPath(), r.env.Prefix)
	if path != r.boot.Path {
		r.boot.Path, r.boot.RejectedMessage = path, chat.RejectedMessage{}
	}
}

func (r *rootComponent) showToast(message string) {
	r.toastCount++
	r.boot.Notice = message
	if toastID := r.toastCount; message != "" {
		r.ctx.After(toastDuration, func(app.Context) {
			if r.toastCount == toastID {
				r.boot.Notice = ""
			}
		})
	}
}

// getSessionID returns the session ID in the current route, or "".
func (r *rootComponent) getSessionID() string {
	if id, ok := strings.CutPrefix(r.boot.Path, "/s/"); ok && !strings.Contains(id, "/") {
		return id
	}
	return ""
}

func (r *rootComponent) Render() app.UI {
	if r.env.Conn != nil {
		r.inbox = r.env.Inbox.View()
	}
	if r.mounted {
		r.connection = getConnectionStatus(r.env.Conn)
		r.ctx.Defer(func(app.Context) {
			if r.connection.SignedOut {
				r.tab.updateTitleFaviconAndState("Signed out · "+productName, 0, r.connection.State)
				return
			}
			r.tab.updateTitleFaviconAndState(r.getDocumentTitle(), r.inbox.ToDecide(), r.connection.State)
			r.cacheInbox()
			r.reloadIfAccessGranted()
			if r.connection.State == client.Live {
				scheduleMarkdownWarmUp()
			}
		})
	}
	if r.connection.SignedOut {
		return r.renderSignedOutPage()
	}
	if r.boot.Offline && r.env.Me.Person == "" {
		return app.Main().Class("alone").Body(ui.RenderEmptyState("wheel", "The server cannot be reached",
			"This device has kept nothing to read meanwhile. The page will load when the connection is back."))
	}
	return app.Div().Class("app").Body(
		&sidebar{
			Env: r.env, Path: r.boot.Path, Connection: r.connection,
			ApprovalCount: r.inbox.ToDecide(), Sessions: r.inbox.Sessions, HasMore: r.inbox.MoreSessions, HasMoreArchived: r.inbox.MoreArchived, Loaded: r.inbox.Loaded,
		},
		app.Main().Body(
			renderTopBar(r.inbox.ToDecide()),
			r.renderPage(),
			app.Div().Class("banners").Role("status").Body(
				r.connection.renderBanner(),
				r.renderOutboxBanner(),
				&install.Banner{Env: r.env},
				ui.RenderIf(r.boot.Notice != "", func() app.UI {
					return app.Div().Class("banner").Body(
						ui.RenderIcon("alert"),
						app.Span().Text(r.boot.Notice),
						app.Button().Class("button quiet").Aria("label", "Dismiss").Body(ui.RenderIcon("close")).
							OnClick(func(app.Context, app.Event) { r.showToast("") }),
					)
				}),
			),
		),
	)
}

// scheduleMarkdownWarmUp initializes the markdown parser once, after the next frame is painted.
var scheduleMarkdownWarmUp = sync.OnceFunc(func() { ui.RunAfterNextPaint(markdown.WarmUp) })

func (r *rootComponent) renderPage() app.UI {
	switch id := r.getSessionID(); {
	case id != "":
		return &chat.Page{Env: r.env, ID: id, Agents: r.env.Agents, Recent: &r.recent, NotFound: id == r.missingSessionID, RejectedMessage: r.boot.RejectedMessage, IsFirstPage: !r.mounted}
	case r.boot.Path == "/":
		return &chat.StartPage{Env: r.env, Agents: r.env.Agents, RejectedMessage: r.boot.RejectedMessage}
	case r.boot.Path == ApprovalsPath:
		return &dashboard.Page{Env: r.env, Inbox: r.inbox}
	case r.boot.Path == HistoryPath:
		return &dashboard.History{Env: r.env}
	case r.boot.Path == SettingsPath:
		return &settings.Page{Env: r.env}
	}
	return app.Div().Class("page").Body(app.H1().Class("unseen").Text("Not found"), ui.RenderEmptyState("search", "There is no such page", "Check the address, or pick a session from the list.",
		app.A().Class("button").Href(r.env.BuildURL()).Text("Start a new chat")))
}

// getDocumentTitle returns the document title, prefixed with the number of approvals that the user can decide.
func (r *rootComponent) getDocumentTitle() string {
	title := productName
	switch info := r.recent.FindSessionInfo(r.getSessionID()); {
	case info != nil && !r.recent.IsAccessDenied(info.ID):
		title = chat.GetDisplayName(info) + " · " + title
	case r.boot.Path == ApprovalsPath:
		title = "Approvals · " + title
	case r.boot.Path == HistoryPath:
		title = "History · " + title
	case r.boot.Path == SettingsPath:
		title = "Settings · " + title
	}
	if n := r.inbox.ToDecide(); n > 0 {
		title = "(" + strconv.Itoa(n) + ") " + title
	}
	return title
}
