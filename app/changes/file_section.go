package changes

import (
	"slices"
	"strconv"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/diffview"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	// maxAutoLoadedLines is the number of changed lines above which a diff is loaded only on request.
	maxAutoLoadedLines = wire.MaxDiffPageLines
)

// fileSection shows one changed file. It is an empty placeholder until it approaches the viewport, and then loads the diff.
type fileSection struct {
	app.Compo
	File      wire.ChangedFile
	CanRevert bool
	Comments  fileComments

	list    *changeList
	ctx     app.Context
	request requestState
	// requestedVersion is the value of File.Version at the last request.
	requestedVersion string
	// page is the last page that was loaded, with the hunks of all pages so far. pageQuery is the query that returned it.
	page      *wire.FileDiffPage
	pageQuery wire.ChangeQuery

	// hasBeenNearViewport stays true once isNearViewport has been true. The list sets both for its first files.
	isNearViewport, hasBeenNearViewport bool
	// isOnFirstScreen means that the section was visible without scrolling when the list opened.
	isOnFirstScreen bool
	isCollapsed     bool
	// observedElement is the section's element, or nil before OnMount.
	observedElement app.Value
}

// CompoID makes go-app mount a new section for another file.
func (s *fileSection) CompoID() string { return s.File.Path }

func (s *fileSection) OnMount(ctx app.Context) {
	s.ctx = ctx
	ctx.PreventUpdate()
	s.observedElement = s.JSValue()
	// The placeholder has about the diff's height, or every section would be near the viewport at first.
	s.observedElement.Get("style").Call("setProperty", "--line-count", estimateLineCount(&s.File))
	s.list.observer.observeSection(s)
	s.loadDiffIfOutdated()
}

func (s *fileSection) setNearViewport(isNearViewport bool) {
	if s.isNearViewport = isNearViewport; isNearViewport && !s.hasBeenNearViewport {
		s.hasBeenNearViewport = true
		s.ctx.Dispatch(func(app.Context) { s.preventAncestorUpdates() })
	}
	s.loadDiffIfOutdated()
}

// isLargeDiff reports whether the diff of file is loaded only on request.
func isLargeDiff(file *wire.ChangedFile) bool {
	return file.Additions+file.Deletions > maxAutoLoadedLines
}

// estimateLineCount returns the approximate height of the initial content of file's section, in lines.
func estimateLineCount(file *wire.ChangedFile) int {
	const typicalContextLines = 6
	if isLargeDiff(file) {
		return typicalContextLines
	}
	return file.Additions + file.Deletions + typicalContextLines
}

// preventAncestorUpdates limits the render that the current dispatch causes to this section.
func (s *fileSection) preventAncestorUpdates() { s.list.ctx.PreventUpdate() }

func (s *fileSection) OnDismount() {
	if s.observedElement != nil {
		s.list.observer.unobserveSection(s)
	}
}

func (s *fileSection) OnUpdate(app.Context) { s.loadDiffIfOutdated() }

func (s *fileSection) isAwaitingLoadRequest() bool {
	return s.requestedVersion == "" && isLargeDiff(&s.File)
}

// loadDiffIfOutdated keeps an outdated diff while the user edits a comment on it, so that the commented lines stay in place.
func (s *fileSection) loadDiffIfOutdated() {
	isEditing := s.page != nil && s.Comments.EditedID != ""
	if s.observedElement != nil && s.isNearViewport && s.requestedVersion != s.File.Version && !s.isAwaitingLoadRequest() && !isEditing {
		s.loadFirstPage()
	}
}

func (s *fileSection) loadFirstPage() { s.loadPage(0) }

func (s *fileSection) loadPage(offset int) {
	s.requestedVersion = s.File.Version
	request := s.list.earlyPageRequests[s.File.Path]
	delete(s.list.earlyPageRequests, s.File.Path)
	if request == nil || request.fileVersion != s.File.Version || offset != 0 {
		request = s.list.startPageRequest(&s.File, offset)
	}
	s.request.sendRequest(s.ctx, func() (func(), error) {
		page, err := request.waitForResponse()
		return func() {
			s.preventAncestorUpdates()
			switch {
			case err != nil:
				s.list.panel.Env.RetryOnReconnect(s.ctx, err, func(app.Context) { s.loadFirstPage() })
			case offset == 0:
				s.page, s.pageQuery = page, request.query
			case page.Version != s.page.Version: // The file has changed since the previous page.
				s.loadFirstPage()
			default:
				page.Hunks, page.LinesTruncated = slices.Concat(s.page.Hunks, page.Hunks), page.LinesTruncated || s.page.LinesTruncated
				page.Syntax, s.page = s.page.Syntax, page
			}
		}, err
	})
}

func (s *fileSection) openRevertDialog() {
	if list := s.list.list; list != nil {
		s.list.panel.restore = &wire.Restore{Seq: list.RestoreSeq, Paths: []string{s.File.Path}}
	}
}

func (s *fileSection) Render() app.UI {
	section := app.Div().Class("changed-file").TabIndex(-1)
	if !s.hasBeenNearViewport {
		return section
	}
	return section.Body(
		app.Div().Class("file-head").Body(
			app.Button().Type("button").Class("file-toggle").Aria("expanded", strconv.FormatBool(!s.isCollapsed)).
				OnClick(func(app.Context, app.Event) { s.isCollapsed = !s.isCollapsed }).
				Body(ui.RenderIcon("chevron"), renderFileLabel(&s.File).ToUI()),
			ui.RenderIf(s.File.Status != session.FileDeleted && !s.File.Submodule, func() app.UI {
				return renderIconButton("file", "View file", func() { s.list.panel.showContent(true, s.File.Path) })
			}),
			ui.RenderIf(s.CanRevert, func() app.UI { return renderIconButton("undo", "Revert file", s.openRevertDialog) }),
		),
		ui.RenderIf(!s.isCollapsed, func() app.UI { return app.Div().Body(s.request.renderError(s.loadFirstPage), s.renderContent()) }),
	)
}

func (s *fileSection) renderContent() app.UI {
	page := s.page
	switch {
	case s.isAwaitingLoadRequest():
		return app.Div().Class("panel-note").Body(app.Span().Text("This diff is large."), renderButton("button", "Show the diff", s.loadFirstPage))
	case page == nil:
		return ui.RenderIf(s.request.errorMessage == "", func() app.UI { return app.Div().Class("diff-placeholder").Body(renderLoadingNote()) })
	}
	return app.Div().Body(
		ui.RenderIf(describeFileChange(page) != "", func() app.UI { return app.P().Class("panel-note").Text(describeFileChange(page)) }),
		ui.RenderIf(page.Image, s.renderImages),
		ui.RenderIf(len(page.Hunks) > 0, func() app.UI {
			view := s.list.panel.newCommentableView(&page.FileDiff, s.Comments)
			view.Syntax, view.IsOffscreen = page.Syntax, !s.isOnFirstScreen
			return view
		}),
		ui.RenderIf(page.NextOffset != 0, func() app.UI {
			return app.Div().Class("panel-note").Body(renderButton("button", "Show more lines", func() { s.loadPage(s.page.NextOffset) }))
		}),
	)
}

func (s *fileSection) renderImages() app.UI {
	renderSide := func(side wire.DiffSide, caption string, size int64) ui.HTML {
		if size == 0 {
			return ""
		}
		url := s.list.panel.Env.Prefix + client.BuildChangedImagePath(s.list.State.SessionID, s.pageQuery, s.File.Path, side)
		return renderImageFigure(url, caption+" · "+ui.FormatByteSize(size))
	}
	return ui.RenderElement("div", "file-images", renderSide(wire.OldSide, "Before", s.page.OldSize), renderSide(wire.NewSide, "After", s.page.NewSize)).ToUI()
}

func renderImageFigure(url, caption string) ui.HTML {
	return ui.RenderElement("figure", "", ui.RenderAuthenticatedImage(url, caption), ui.RenderElement("figcaption", "", ui.EscapeText(caption)))
}

// describeFileChange returns the facts about a changed file that its hunks and images do not show, or "".
func describeFileChange(page *wire.FileDiffPage) (description string) {
	sizes := ui.FormatByteSize(max(page.OldSize, page.NewSize))
	if page.OldSize != 0 && page.NewSize != 0 && page.OldSize != page.NewSize {
		sizes = ui.FormatByteSize(page.OldSize) + " → " + ui.FormatByteSize(page.NewSize)
	}
	switch {
	case page.TooLarge:
		description = "Too large to compare: " + sizes + ". The limit is " + ui.FormatByteSize(wire.MaxDiffFileBytes) + ". "
	case page.Image:
	case page.Binary:
		description = "Binary file, " + sizes + ". "
	case page.Submodule:
		description = "A nested repository, whose files are not listed. "
	case page.LinesTruncated:
		description = "Lines over " + ui.FormatByteSize(wire.MaxDiffLineBytes) + " are truncated. "
	case len(page.Hunks) > 0:
	case page.Status == session.FileRenamed:
		description = "Renamed, with the same content. "
	case page.Status != session.FileModified:
		description = "Empty file. "
	}
	if page.NewMode != "" {
		description += "File mode changed from " + page.OldMode + " to " + page.NewMode + "."
	}
	return description
}

var statusLabels = map[session.FileStatus]ui.HTML{session.FileAdded: "new", session.FileDeleted: "deleted"}

// renderFileLabel returns one element with the path, the status and the line counts of file.
func renderFileLabel(file *wire.ChangedFile) ui.HTML {
	return renderFileLabelWithStatus(file, statusLabels[file.Status])
}

func renderFileLabelWithStatus(file *wire.ChangedFile, status ui.HTML) ui.HTML {
	path := ui.EscapeAndMarkInvisibleText(file.Path)
	if file.OldPath != "" {
		path = ui.EscapeAndMarkInvisibleText(file.OldPath) + " → " + path
	}
	return ui.RenderElement("span", "file-label",
		ui.RenderElement("span", "path", path), " ", ui.RenderElement("span", "muted", status), " ", diffview.RenderCounts(file.Additions, file.Deletions))
}
