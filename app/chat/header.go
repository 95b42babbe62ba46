package chat

import (
	"context"
	"strconv"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// header shows a session's name, details and session-level actions.
type header struct {
	app.Compo
	Env               *ui.Env
	ID, Name, AgentID string
	Info              *session.Info
	// Seq is the sequence number of the session's last event. It is exported so that go-app re-renders the header after each
	// event.
	Seq  int64
	page *Page

	// nameField is the HTML of the rename input, or "" when not renaming. It is built once, so a change to Name does not reset
	// the typed text.
	nameField    ui.HTML
	inspecting   bool
	unread       unreadState
	deleteDialog deleteDialog
	// ctx is the header's context. Button handlers use it, because go-app drops calls deferred on the context of a dismounted
	// button.
	ctx            app.Context
	removeListener func()
}

func (h *header) OnMount(ctx app.Context) {
	h.ctx, h.unread.announcedSeq = ctx, h.Seq
	h.removeListener = ui.AddEventListener(ui.GetDocument(), "visibilitychange", func(app.Event) { h.markSessionRead() })
	h.markSessionRead()
}

func (h *header) OnUpdate(app.Context) {
	if h.removeListener != nil {
		h.markSessionRead()
		h.unread.updateScreenReaderAnnouncement(h.page.view)
	}
}

func (h *header) OnDismount() {
	if h.removeListener != nil {
		h.removeListener()
	}
}

func (h *header) querySelector(selector string) app.Value {
	return h.JSValue().Call("querySelector", selector)
}

// canManageSession reports whether the user may rename, share and delete the session.
func (h *header) canManageSession() bool {
	me := h.Env.Me
	return me.Role == wire.OwnerRole || me.Role == wire.MemberRole && me.Person == h.Info.Owner
}

func (h *header) Render() app.UI {
	// rows.css hides the message action buttons based on the header's CSS classes, so that message rows need not know the
	// agent's capabilities.
	header := app.Header().Class("chat-header")
	if agent := h.Env.FindAgent(h.AgentID); agent.ReadOnly {
		header = header.Class("read-only")
	} else if !agent.Forks {
		header = header.Class("unforkable")
	}
	return header.Body(
		h.renderTitleBar(),
		&messageActions{page: h.page},
		ui.RenderIf(h.inspecting, func() app.UI { return &inspector{Seq: h.Seq, page: h.page, onClose: h.toggleLogInspector} }),
		app.Div().Class("unseen").Aria("live", "polite").Text(h.unread.announcement),
	)
}

func (h *header) renderTitleBar() app.UI {
	if h.nameField != "" {
		return app.Form().Class("rename").OnSubmit(h.submitRename).OnKeyDown(h.handleRenameKeyDown).Body(
			h.nameField.ToUI(),
			app.Button().Class("button primary").Text("Save"),
			app.Button().Type("button").Class("button").Text("Cancel").OnClick(func(app.Context, app.Event) { h.closeRenameForm() }),
		)
	}
	shortcut := func(show bool, icon, label string, onClick app.EventHandler) app.UI {
		return ui.RenderIf(show, func() app.UI {
			return ui.DisableIfPrerendered(renderIconButton(icon, label).Class("shortcut").OnClick(onClick))
		})
	}
	bar := app.Div().Class("bar")
	if h.Info.Folder != "" { // A coding session has too many details to share a line with its name.
		bar = bar.Class("stacked")
	}
	return bar.Body(
		app.H1().Dir("auto").Text(h.Name),
		h.renderSessionDetails(),
		ui.RenderIf(h.Info.HasReadableFiles(), renderChangesButton),
		shortcut(h.canManageSession(), "edit", "Rename", h.openRenameForm),
		shortcut(h.canManageSession(), "trash", "Delete", h.openDeleteConfirmation),
		renderIconButton("more", "Session menu").Attr("popovertarget", menuID),
		h.renderMenu(),
		h.renderDeleteDialog(),
	)
}

func renderIconButton(icon, label string) app.HTMLButton {
	return app.Button().Class("button quiet").Title(label).Aria("label", label).Body(ui.RenderIcon(icon))
}

func (h *header) toggleLogInspector(app.Context, app.Event) {
	if h.inspecting = !h.inspecting; !h.inspecting {
		h.focusElement("[popovertarget=" + menuID + "]")
	}
}

func (h *header) openRenameForm(app.Context, app.Event) {
	h.nameField = ui.RenderTag("input", ui.Attrs{
		"class", "field", "aria-label", "Session name", "dir", "auto",
		"maxlength", strconv.Itoa(wire.MaxDisplayNameRunes), "value", h.Name,
	})
	h.ctx.Defer(func(app.Context) { h.focusElement(".rename input") })
}

func (h *header) handleRenameKeyDown(_ app.Context, key app.Event) {
	if key.Get("key").String() == "Escape" && !ui.IsIMEComposing(key) {
		h.closeRenameForm()
	}
}

func (h *header) closeRenameForm() {
	h.ctx.Dispatch(func(ctx app.Context) {
		h.nameField = ""
		ctx.Defer(func(app.Context) { h.focusElement("[aria-label=Rename]") })
	})
}

// focusElement focuses the element that matches selector and selects its text. It does nothing if no element matches.
func (h *header) focusElement(selector string) {
	for _, el := range ui.QueryAll(h.JSValue(), selector) {
		el.Call("focus")
		if el.Get("select").Truthy() {
			el.Call("select")
		}
	}
}

func (h *header) submitRename(ctx app.Context, e app.Event) {
	e.PreventDefault()
	name := strings.TrimSpace(h.querySelector(".rename input").Get("value").String())
	if name == "" || name == h.Name {
		h.closeRenameForm()
		return
	}
	h.Env.RunAsync(ctx, func(request context.Context) error {
		_, err := h.Env.Client.Rename(request, h.ID, name)
		if err == nil {
			h.closeRenameForm()
		}
		return err
	})
}
