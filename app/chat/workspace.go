package chat

import (
	"cmp"
	"context"
	"path"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// workspacePicker lets the user select a coding agent's working directory, or resume one of the agent's existing sessions in
// that directory.
type workspacePicker struct {
	app.Compo
	Env   *ui.Env
	Agent wire.Agent
	// Directory receives the selected path. An empty string means Agent.Roots[0].
	Directory *string

	ctx      app.Context
	panel    panel
	listing  *wire.Folders
	sessions []wire.AgentSession
	// loadingLabel describes the request in progress. requestGeneration is incremented by each request, so that stale responses
	// are ignored.
	loadingLabel, errorMessage string
	requestGeneration          int
}

type panel int

const (
	noPanel panel = iota
	directoryPanel
	sessionPanel
)

// CompoID makes go-app mount a new picker, with empty state, when the agent changes.
func (w *workspacePicker) CompoID() string { return w.Agent.ID }

func (w *workspacePicker) getDirectory() string { return cmp.Or(*w.Directory, w.Agent.Roots[0]) }

// runAsyncWithLoadingLabel shows loadingLabel and calls request in the background. It then calls the returned onSuccess, unless
// request failed or a newer request has started.
func (w *workspacePicker) runAsyncWithLoadingLabel(loadingLabel string, request func(context.Context) (onSuccess func(), err error)) {
	w.requestGeneration++
	w.loadingLabel, w.errorMessage = loadingLabel, ""
	generation := w.requestGeneration
	w.ctx.Async(func() {
		onSuccess, err := request(w.ctx)
		if generation != w.requestGeneration || !w.Mounted() {
			return
		}
		if w.loadingLabel = ""; err != nil {
			w.errorMessage = ui.FormatError(err)
		} else {
			onSuccess()
		}
		w.ctx.Update()
	})
}

func (w *workspacePicker) OnMount(ctx app.Context) { w.ctx = ctx }

func (w *workspacePicker) openDirectory(directory string) {
	w.runAsyncWithLoadingLabel("Loading…", func(ctx context.Context) (func(), error) {
		listing, err := w.Env.Client.Folders(ctx, w.Agent.ID, directory)
		return func() { w.listing, *w.Directory = listing, listing.Path }, err
	})
}

func (w *workspacePicker) listSessions() {
	w.sessions = nil
	w.runAsyncWithLoadingLabel("Asking the agent…", func(ctx context.Context) (func(), error) {
		sessions, err := w.Env.Client.AgentSessions(ctx, w.Agent.ID, w.getDirectory())
		return func() { w.sessions = sessions }, err
	})
}

func (w *workspacePicker) resumeSession(s wire.AgentSession) {
	w.runAsyncWithLoadingLabel("Loading its history…", func(ctx context.Context) (func(), error) {
		info, err := w.Env.Client.CreateSession(ctx, wire.NewSession{AgentID: w.Agent.ID, Folder: s.Folder, Continue: s.ID})
		return func() { w.Env.Navigate(w.Env.BuildSessionURL(info.ID)) }, err
	})
}

func (w *workspacePicker) Render() app.UI {
	tab := func(p panel, icon, label string, open func()) app.HTMLButton {
		expanded := "false"
		if w.panel == p {
			expanded = "true"
		}
		return app.Button().Class("button quiet").Aria("expanded", expanded).Body(ui.RenderIcon(icon), app.Span().Text(label)).
			OnClick(func(app.Context, app.Event) {
				if w.panel == p {
					w.panel = noPanel
				} else {
					w.panel = p
					open()
				}
			}, app.EventScope(icon))
	}
	return app.Div().Class("workspace").Body(
		app.Div().Class("workspace-tabs").Body(
			ui.DisableIfPrerendered(tab(directoryPanel, "folder", session.AppendMachineName(w.getDirectory(), w.Agent.Machine), func() { w.openDirectory(w.getDirectory()) }).Title("Change the working folder")),
			ui.DisableIfPrerendered(tab(sessionPanel, "clock", "Continue a session", w.listSessions)),
		),
		ui.RenderIf(w.panel != noPanel, func() app.UI {
			list := w.renderSessionList
			if w.panel == directoryPanel {
				list = w.renderDirectoryList
			}
			return app.Div().Class("workspace-panel").Body(
				ui.RenderIf(w.panel == directoryPanel, w.renderPathForm),
				app.Div().Class("choices").Body(list()...),
				app.P().Class("muted").Role("status").Text(w.loadingLabel),
				app.P().Class("error").Role("alert").Text(w.errorMessage),
			)
		}),
	)
}

func renderChoiceButton(id, icon, label, detail string, onClick func()) app.UI {
	return app.Button().Class("button quiet").OnClick(func(app.Context, app.Event) { onClick() }, app.EventScope(id)).
		Body(ui.RenderIcon(icon), app.Span().Class("name").Dir("auto").Text(label), app.Span().Text(detail))
}

// renderPathForm returns a form for typing a path, which can open directories that are not listed.
func (w *workspacePicker) renderPathForm() app.UI {
	return app.Form().OnSubmit(func(ctx app.Context, e app.Event) {
		e.PreventDefault()
		w.openDirectory(ctx.JSSrc().Call("querySelector", "input").Get("value").String())
	}).Body(
		ui.RenderTag("input", ui.Attrs{"class", "field", "aria-label", "Working folder", "value", w.getDirectory(), "autocapitalize", "off", "spellcheck", "false"}).ToUI(),
		app.Button().Class("button").Text("Open"),
	)
}

func (w *workspacePicker) renderDirectoryList() (rows []app.UI) {
	add := func(icon, label, directory string) {
		rows = append(rows, renderChoiceButton(directory, icon, label, "", func() { w.openDirectory(directory) }))
	}
	if w.listing == nil {
		return nil
	}
	if w.listing.Parent != "" {
		add("arrow-up", "Up one folder", w.listing.Parent)
	} else {
		for _, root := range w.Agent.Roots {
			if root != w.listing.Path {
				add("chevron", root, root)
			}
		}
	}
	for _, name := range w.listing.Names {
		add("folder", name, path.Join(w.listing.Path, name))
	}
	if w.listing.Truncated {
		rows = append(rows, app.P().Class("muted").Text("There are more. Type the path of one above."))
	}
	return rows
}

func (w *workspacePicker) renderSessionList() (rows []app.UI) {
	for _, s := range w.sessions {
		var detail string
		if s.SessionID != "" {
			detail = "already here"
		} else if !s.UpdatedAt.IsZero() {
			detail = ui.FormatTimeAgo(s.UpdatedAt, w.Env.GetServerTime())
		}
		rows = append(rows, renderChoiceButton(s.ID, "chat", cmp.Or(s.Title, s.ID), detail, func() { w.resumeSession(s) }))
	}
	if len(rows) == 0 && w.loadingLabel == "" && w.errorMessage == "" {
		rows = append(rows, app.P().Class("muted").Text("The agent has no sessions in this folder."))
	}
	return rows
}
