package diffview

import (
	"slices"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/markdown"
	"example.com/wheelhouse/app/ui"
)

// segment displays consecutive rows. go-app mounts its element once. Later changes are written directly to the DOM, because a
// go-app update would also re-render every ancestor.
type segment struct {
	app.Compo
	Rows []row
	// PrecedingRows are the rows before Rows, as context for syntax highlighting.
	PrecedingRows []row
	Language      string
	// Selected is the range of Rows that is selected.
	Selected     rowRange
	IsSelectable bool
	// IsEager renders the rows on mount. Otherwise the segment has a placeholder until it approaches the viewport: the rows as
	// plain text or, if IsLazy is set, blank lines.
	IsEager, IsLazy bool

	// isInitiallyVisible means that a lazy segment is rendered without waiting for its first intersection.
	isInitiallyVisible bool
	initialMarkup      ui.HTML
	// displayedRows, displayedSelectable and displayedSelection are the values of Rows, IsSelectable and Selected that the DOM shows.
	displayedRows       []row
	displayedSelectable bool
	displayedSelection  rowRange
	hasRowElements      bool
	// isRendered means that renderNearViewport has run for the current content. isReleased means that releaseRowElements has run.
	isRendered, isReleased bool
	// contentVersion increases when the element's content is replaced, which invalidates pending highlighting.
	contentVersion int
	// observerKey is nonzero while viewportObserver observes element.
	observerKey int
	element     app.Value
}

// OnInit implements [app.Initializer]. OnMount is avoided because it costs a dispatch per segment.
func (s *segment) OnInit() {
	if app.IsClient {
		viewportObserver.observeAfterRender(s)
	}
}

// OnDismount implements [app.Dismounter].
func (s *segment) OnDismount() {
	s.contentVersion++
	viewportObserver.unobserve(s)
}

// OnUpdate implements [app.Updater].
func (s *segment) OnUpdate(app.Context) {
	if !slices.Equal(s.Rows, s.displayedRows) || s.IsSelectable != s.displayedSelectable {
		s.replaceContent()
		viewportObserver.unobserve(s) // A new observation reports the current intersection.
		viewportObserver.observeAfterRender(s)
	}
	s.updateSelection()
}

// Render implements [app.Composer].
func (s *segment) Render() app.UI {
	if s.initialMarkup == "" {
		s.hasRowElements = s.IsEager
		s.initialMarkup = ui.RenderElement("div", "diff-segment", s.renderContent())
	}
	return s.initialMarkup.ToUI()
}

func (s *segment) renderContent() ui.HTML {
	s.displayedRows, s.displayedSelectable, s.displayedSelection = s.Rows, s.IsSelectable, rowRange{}
	switch {
	case s.hasRowElements:
		return renderRows(s.Rows, s.IsSelectable)
	case s.isReleased:
		return renderReleasedRows(s.Rows)
	case s.IsLazy && len(s.Rows) == maxChunkRows:
		return `<div class="diff-blank"></div>`
	case s.IsLazy:
		return ui.HTML(strings.Repeat("\n", len(s.Rows)))
	}
	return renderPlainRows(s.Rows)
}

func (s *segment) replaceContent() {
	s.contentVersion++
	s.isRendered = false
	s.JSValue().Set("innerHTML", string(s.renderContent()))
}

// renderNearViewport replaces the placeholder with the rows and requests their syntax highlighting.
func (s *segment) renderNearViewport() {
	if !s.Mounted() || s.isRendered {
		return
	}
	if !s.hasRowElements {
		s.hasRowElements = true
		s.replaceContent()
	}
	s.isRendered = true
	s.updateSelection()
	if s.Language == "" || len(s.Rows) == 0 || s.Rows[len(s.Rows)-1].hasSyntax {
		return
	}
	version := s.contentVersion
	for _, block := range buildCodeBlocks(s.PrecedingRows, s.Rows) {
		markdown.RequestHighlighting(s.JSValue(), s.Language, block.precedingText, block.text, func(html string) {
			ui.RunInSeparateTask(func() {
				if classes := parseSyntaxClasses(html); version == s.contentVersion && len(classes) == len(block.text) {
					s.applySyntaxClasses(block, classes)
				}
			})
		})
	}
}

// releaseRowElements replaces the rows with their text, unless they contain the focus or selected text.
func (s *segment) releaseRowElements() {
	if !s.element.Call("matches", ":focus-within").Bool() && !app.Window().Call("getSelection").Call("containsNode", s.element, true).Bool() {
		s.hasRowElements, s.isReleased = false, true
		s.replaceContent()
	}
}

func (s *segment) applySyntaxClasses(block codeBlock, classes string) {
	rowElements := s.JSValue().Get("children")
	for rowIndex, offset := range block.offsetByRowIndex {
		r := s.Rows[rowIndex]
		r.syntax = classes[offset : offset+len(r.text)]
		if element := rowElements.Index(rowIndex); element.Truthy() && strings.TrimSpace(r.syntax) != "" {
			element.Get("lastElementChild").Set("innerHTML", string(r.renderText()))
		}
	}
}

func (s *segment) updateSelection() {
	if !s.hasRowElements || s.Selected == s.displayedSelection {
		return
	}
	s.displayedSelection = s.Selected
	for i, element := range ui.QueryAll(s.JSValue(), ":scope > *") {
		element.Get("classList").Call("toggle", "selected", s.Selected.start <= i && i < s.Selected.end)
	}
}
