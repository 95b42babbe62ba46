package changes

import (
	"strconv"
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/diffview"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session/wire"
)

const (
	// filesPerPage is the number of files that the list mounts initially, and again for each click on "Show more files".
	filesPerPage = 100
	// firstScreenLines is the approximate height of the panel in lines.
	firstScreenLines = 40
	// reloadDelay coalesces the reloads that consecutive events cause.
	reloadDelay = 300 * time.Millisecond
)

// changeList shows the changed files of one scope, and reloads them when the session may have changed a file.
type changeList struct {
	app.Compo
	State viewState
	Query wire.ChangeQuery
	// IsCovered means that the file viewer is in front of the list.
	IsCovered bool

	panel    *Panel
	ctx      app.Context
	request  requestState
	observer sectionObserver
	// requestedQuery and requestedState are the values of Query and State at the last request.
	requestedQuery    wire.ChangeQuery
	requestedState    viewState
	isReloadScheduled bool
	// list is nil until the first response for Query has arrived.
	list *wire.ChangeList
	// slots holds the files in display order. A file keeps its index across reloads, because go-app would otherwise remount the
	// files after it. The slot of a file that has left the list is nil.
	slots           []*wire.ChangedFile
	slotIndexByPath map[string]int
	// earlyPageRequests maps the path of each file on the first screen to its request, until the file's section takes the request.
	earlyPageRequests map[string]*pageRequest
	// firstScreenFileCount, if not 0, limits the sections that are mounted until the first frame of the list has been painted.
	firstScreenFileCount int
	// visibleIndexButtonCount is the number of buttons that filled the file index when the list opened.
	visibleIndexButtonCount int
	maxMountedFiles         int
	removeListener          func()
}

func (l *changeList) OnMount(ctx app.Context) {
	l.ctx = ctx
	ctx.PreventUpdate()
	if early := l.panel.earlyListRequest; early != nil && early.query == l.Query && early.changeSeq == l.State.ChangeSeq {
		l.receiveList(early)
	} else {
		l.loadList()
	}
	l.panel.earlyListRequest = nil
	// The user's own editor changes files without an event.
	l.removeListener = ui.AddEventListener(app.Window(), "focus", func(app.Event) { l.scheduleReload() })
}

func (l *changeList) OnDismount() {
	l.observer.disconnect()
	if l.removeListener != nil {
		l.removeListener()
	}
}

func (l *changeList) OnUpdate(app.Context) {
	switch {
	case l.removeListener == nil: // OnMount has not run yet.
	case l.Query != l.requestedQuery:
		l.list, l.request.errorMessage = nil, ""
		l.loadList()
	case l.State.ChangeSeq != l.requestedState.ChangeSeq || l.State.IsLive && l.request.errorMessage != "" && !l.requestedState.IsLive:
		l.scheduleReload()
	default:
		l.requestedState.IsLive = l.requestedState.IsLive && l.State.IsLive
	}
}

// scheduleReload reloads the list after reloadDelay, and not before the request in progress has ended.
func (l *changeList) scheduleReload() {
	if l.isReloadScheduled {
		return
	}
	l.isReloadScheduled = true
	l.ctx.After(reloadDelay, func(app.Context) {
		if l.isReloadScheduled = false; l.request.isLoading {
			l.scheduleReload()
		} else {
			l.loadList()
		}
	})
}

func (l *changeList) loadList() { l.receiveList(l.panel.startListRequest(l.Query, l.list == nil)) }

// receiveList shows the response to request when it arrives.
func (l *changeList) receiveList(request *listRequest) {
	l.requestedQuery, l.requestedState = request.query, l.State
	l.request.sendRequest(l.ctx, func() (func(), error) {
		list, err := request.waitForResponse()
		return func() {
			l.panel.ctx.PreventUpdate() // Neither the panel nor the chat depends on the response.
			if err != nil {
				return
			}
			isFirstResponse := l.list == nil
			if l.setList(list); isFirstResponse {
				l.requestFirstScreen()
			}
		}, err
	})
}

// setList assigns each file of list to its previous slot, or to a new slot at the end.
func (l *changeList) setList(list *wire.ChangeList) {
	if l.list == nil {
		l.slots, l.slotIndexByPath, l.maxMountedFiles = nil, map[string]int{}, filesPerPage
	}
	l.list = list
	clear(l.slots)
	for i, file := range list.Items {
		if _, hasSlot := l.slotIndexByPath[file.Path]; !hasSlot {
			l.slotIndexByPath[file.Path], l.slots = len(l.slots), append(l.slots, nil)
		}
		l.slots[l.slotIndexByPath[file.Path]] = &list.Items[i]
	}
}

// requestFirstScreen starts loading the diffs that are visible without scrolling, and defers the other sections to a later frame.
func (l *changeList) requestFirstScreen() {
	l.earlyPageRequests = map[string]*pageRequest{}
	l.visibleIndexButtonCount = app.Window().Get("innerHeight").Int()/windowPixelsPerIndexButton + 1
	for i, lineCount := 0, 0; i < len(l.list.Items) && lineCount < firstScreenLines; i++ {
		file := &l.list.Items[i]
		l.firstScreenFileCount = i + 1
		if lineCount += estimateLineCount(file); !isLargeDiff(file) && l.getIncludedPage(file) == nil {
			l.earlyPageRequests[file.Path] = l.startPageRequest(file, 0)
		}
	}
	l.ctx.Defer(func(app.Context) {
		ui.RunAfterNextPaint(func() {
			l.ctx.Dispatch(func(app.Context) {
				l.panel.ctx.PreventUpdate()
				l.firstScreenFileCount = 0
			})
		})
	})
}

// getIncludedPage returns the first page of file if the list's response includes it and the diff is shown without a request, or nil.
func (l *changeList) getIncludedPage(file *wire.ChangedFile) *wire.FileDiffPage {
	if page := l.list.FirstPage; page != nil && page.Path == file.Path && !isLargeDiff(file) {
		return page
	}
	return nil
}

// getVersionedQuery returns the query for one file of the displayed list.
func (l *changeList) getVersionedQuery() wire.ChangeQuery {
	query := l.Query
	if l.list != nil {
		query.Version = l.list.Version
	}
	return query
}

func (l *changeList) Render() app.UI {
	view := app.Div().Class("panel-view")
	if l.IsCovered {
		view = view.Attr("inert", "true")
	}
	return view.Body(
		app.Div().Class("panel-head").Body(app.H2().TabIndex(-1).Text("Changes"), l.renderScopeButtons(), l.panel.renderCloseButton()),
		ui.RenderIf(l.State.HasWorktree && !l.isRepositoryUnreachable(), func() app.UI { return &mergeBar{Env: l.panel.Env, State: l.State.SessionState} }),
		l.request.renderError(l.loadList),
		l.renderIncompleteRestoreNote(),
		app.Div().Class("panel-body").Body(l.renderBody()...),
	)
}

func (l *changeList) renderScopeButtons() app.UI {
	renderScope := func(label string, query wire.ChangeQuery) app.UI {
		return renderButton("button quiet", label, func() { l.panel.selectQuery(query) }).Aria("pressed", strconv.FormatBool(query == l.Query))
	}
	return app.Div().Class("scopes").Role("group").Aria("label", "Scope").Body(
		renderScope("Last turn", wire.ChangeQuery{Scope: wire.ScopeTurn}),
		renderScope("Session", wire.ChangeQuery{Scope: wire.ScopeSession}),
		renderScope("Uncommitted", wire.ChangeQuery{Scope: wire.ScopeUncommitted}),
	)
}

func (l *changeList) renderIncompleteRestoreNote() app.UI {
	return ui.RenderIf(l.list != nil && l.list.IncompleteRestoreSeq != 0, func() app.UI {
		var undoButton ui.HTML
		if l.State.CanDecide {
			undoButton = renderRestoreButton("button", "Undo the restore", l.list.IncompleteRestoreSeq)
		}
		return ui.RenderElement("div", "panel-note", `<span class="error">The last restore did not finish, so only some files may be restored.</span>`, undoButton).ToUI()
	})
}

func (l *changeList) renderBody() []app.UI {
	switch {
	case l.list == nil:
		return []app.UI{ui.RenderIf(l.request.errorMessage == "", renderLoadingNote)}
	case len(l.list.Items) == 0:
		return []app.UI{renderEmptyList(l.list.Unavailable, l.Query.Scope)}
	}
	mountedSlots := l.slots[:min(len(l.slots), l.maxMountedFiles)]
	sections := make([]app.UI, len(mountedSlots))
	if l.firstScreenFileCount != 0 {
		sections = sections[:min(len(sections), l.firstScreenFileCount)]
	}
	for i, file := range mountedSlots[:len(sections)] {
		sections[i] = ui.RenderIf(file != nil, func() app.UI { return l.newFileSection(file) })
	}
	return []app.UI{
		l.renderTotals(),
		ui.RenderIf(len(l.list.Items) > 1, func() app.UI { return l.renderFileIndex(mountedSlots) }),
		app.Div().Body(sections...),
		ui.RenderIf(len(mountedSlots) < len(l.slots), func() app.UI {
			return app.Div().Class("panel-note").Body(renderButton("button", "Show more files", func() { l.maxMountedFiles += filesPerPage }))
		}),
		ui.RenderIf(len(l.list.Items) < l.list.Total.Files, func() app.UI {
			return app.P().Class("panel-note").Text("The list is limited to the first " + ui.FormatCount(len(l.list.Items), "file") + ". Use git to see the others.")
		}),
	}
}

func (l *changeList) newFileSection(file *wire.ChangedFile) *fileSection {
	section := &fileSection{
		list: l, File: *file, CanRevert: l.State.CanDecide && l.list.RestoreSeq != 0 && !file.Submodule, Comments: l.panel.getFileComments(file.Path),
	}
	if section.page = l.getIncludedPage(file); section.page != nil {
		section.pageQuery, section.requestedVersion = l.getVersionedQuery(), section.page.Version
	}
	section.isOnFirstScreen = section.page != nil || l.earlyPageRequests[file.Path] != nil
	section.isNearViewport, section.hasBeenNearViewport = section.isOnFirstScreen, section.isOnFirstScreen
	return section
}

func (l *changeList) renderTotals() app.UI {
	total := l.list.Total
	label := ui.FormatCount(total.Files, "file") + " changed "
	if l.Query.Seq != 0 {
		label += "in an earlier turn "
	}
	return app.Div().Class("change-totals").Body(
		ui.RenderElement("p", "", ui.EscapeText(label), diffview.RenderCounts(total.Additions, total.Deletions)).ToUI(),
		ui.RenderIf(l.State.CanDecide, func() app.UI { return renderButton("button", "Commit…", l.openCommitDialog) }),
	)
}

func (l *changeList) openCommitDialog() {
	if l.list == nil {
		return
	}
	l.panel.commitPaths = map[string]bool{}
	for _, file := range l.list.Items {
		l.panel.commitPaths[file.Path] = true
	}
}

// isRepositoryUnreachable reports whether the list is showing that the server or the session's machine cannot be reached. The merge
// bar would only repeat that error.
func (l *changeList) isRepositoryUnreachable() bool {
	return !l.State.IsLive && l.request.errorMessage != "" || l.list != nil && l.list.Unavailable == wire.NoMachine
}

func renderEmptyList(reason wire.ChangesUnavailable, scope wire.ChangeScope) app.UI {
	title, description := "No changes in this session", "Files that the agent changes appear here while it works."
	switch {
	case reason == wire.NoRepository:
		title, description = "This directory is not in a git repository", "Reviewing, restoring and committing need one. Run git init there, and changes are recorded from the next message."
	case reason == wire.NoGit:
		title, description = "git is not installed", "Reviewing, restoring and committing need git on the machine where the agent works. The chat works without it."
	case reason == wire.NoMachine:
		title, description = "The machine is no longer available", "It was revoked or no longer offers this agent. The files are still on it, so review them there with git."
	case reason == wire.NoDirectory:
		title, description = "The working directory is not available", "It was removed, or is no longer within the agent's roots."
	case reason == wire.NoCheckpoint:
		title, description = "There is no checkpoint to compare with", "The next message records one. Select Uncommitted to compare with the last commit."
	case scope == wire.ScopeTurn:
		title = "No changes in the last turn"
	case scope == wire.ScopeUncommitted:
		title, description = "Nothing to commit", "The files are the same as in the last commit."
	}
	return ui.RenderEmptyState("diff", title, description)
}
