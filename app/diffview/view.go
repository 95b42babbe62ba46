package diffview

import (
	"slices"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// View shows the hunks of one file. It has no heading and no height limit.
type View struct {
	app.Compo
	// File must not be modified after it is passed. To show more hunks, pass a new value.
	File *session.FileDiff
	// Syntax is the [wire.FileDiffPage.Syntax] of File, if any. It must change only together with File.
	Syntax []string
	// IsLazy leaves all but the first rows blank until they approach the viewport, so that a large diff is cheap to mount.
	// Rows that were scrolled far out of the viewport become plain text. Without IsLazy, all text is in the DOM from the start, as
	// an approval card, a prerendered page and the browser's find command require.
	IsLazy bool
	// IsOffscreen means that the view is probably mounted outside the viewport. Its first rows then wait until they approach the
	// viewport, as the other rows do.
	IsOffscreen bool
	// RowLimit, if not 0, omits the rows after about this many, so that the caller can mount a long diff in steps.
	RowLimit int
	// IsUnfolded shows long runs of unchanged lines instead of folding them. It must not change while the view is mounted.
	IsUnfolded bool

	// OnSelect, if set, makes the line numbers buttons, and is called on the UI goroutine with the range that the user selects.
	// The zero Range clears the selection. The caller passes the range back as Selection.
	OnSelect  func(Range)
	Selection Range
	// RenderAnnotation returns the content that is shown below each of AnnotatedLines, such as its comments.
	AnnotatedLines   []Line
	RenderAnnotation func(Line) app.UI

	// rows, sections and rootClass are derived from renderedFile.
	renderedFile *session.FileDiff
	rows         []row
	sections     []section
	rootClass    string

	// anchor is the line from which the selection is extended.
	anchor   Line
	cleanups []func()
}

// Render implements [app.Composer].
func (v *View) Render() app.UI {
	if v.renderedFile != v.File {
		v.renderedFile, v.rows = v.File, buildRows(v.File.Hunks)
		assignSyntax(v.rows, v.Syntax)
		v.sections, v.rootClass = splitIntoSections(v.rows), getRootClass(v.rows)
		if v.IsUnfolded {
			v.sections = []section{{rowRange: rowRange{0, len(v.rows)}}}
		}
	}
	selected := findRowRange(v.rows, v.Selection)
	isEager := !v.IsLazy && !v.IsOffscreen // Only the first rows are rendered on mount.
	var children []app.UI
	for _, s := range v.sections {
		if v.isBeyondRowLimit(s.start) {
			break
		}
		var chunks []app.UI
		for _, chunk := range s.splitIntoChunks(v.rows) {
			if v.isBeyondRowLimit(chunk.start) {
				break
			}
			chunks = append(chunks, v.renderChunk(chunk, selected, isEager && !s.isFolded))
			isEager = isEager && chunk.end < maxStaticRows && (s.isFolded || chunk.end-s.start < maxChunkRows)
		}
		if s.isFolded {
			chunks = []app.UI{app.Details().Body(append([]app.UI{s.renderFoldSummary().ToUI()}, chunks...)...)}
		}
		children = append(children, chunks...)
	}
	root := app.Div().Class(v.rootClass)
	if v.OnSelect != nil {
		root = root.TabIndex(0).Role("group").Aria("label", "Diff. Arrow keys move between lines, Enter selects a line, and Shift+Enter selects a range.")
	}
	return root.Body(children...)
}

func (v *View) isBeyondRowLimit(rowIndex int) bool { return v.RowLimit != 0 && rowIndex >= v.RowLimit }

// renderChunk renders the rows of chunk as one segment, or as several with annotations between them. The enclosing element
// keeps the positions of later chunks stable when an annotation is added.
func (v *View) renderChunk(chunk, selected rowRange, isEager bool) app.UI {
	var children []app.UI
	start := chunk.start
	addSegment := func(end int) {
		children = append(children, &segment{
			Rows: v.rows[start:end], PrecedingRows: v.rows[max(start-2*maxChunkRows, 0):start], Language: wire.GetFileLanguage(v.File.Path),
			Selected: selected.clampToSegment(start, end), IsSelectable: v.OnSelect != nil, IsEager: isEager || start > chunk.start, IsLazy: v.IsLazy,
			isInitiallyVisible: v.IsLazy && !v.IsOffscreen && start == 0,
		})
		start = end
	}
	for i := chunk.start; i < chunk.end && len(v.AnnotatedLines) > 0; i++ {
		if line := v.rows[i].getLine(); line.Number > 0 && slices.Contains(v.AnnotatedLines, line) {
			addSegment(i + 1)
			children = append(children, app.Div().Class("diff-annotation").Body(v.RenderAnnotation(line)))
		}
	}
	addSegment(chunk.end)
	return app.Div().Body(children...)
}

// OnMount implements [app.Mounter].
func (v *View) OnMount(ctx app.Context) {
	ctx.PreventUpdate()
	if !v.Mounted() {
		return
	}
	// Native listeners are required because go-app runs its handlers too late for preventDefault.
	v.cleanups = []func(){
		ui.AddEventListener(v.JSValue(), "click", func(click app.Event) { v.handleClick(ctx, click) }),
		ui.AddEventListener(v.JSValue(), "keydown", v.handleKeyDown),
	}
}

// OnDismount implements [app.Dismounter].
func (v *View) OnDismount() {
	for _, cleanup := range v.cleanups {
		cleanup()
	}
}
