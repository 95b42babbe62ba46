package toolargs

import (
	"slices"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/diffview"
	"example.com/wheelhouse/app/markdown"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
)

// ActionView shows what a tool call would do: the diffs, command or plan of its Action, and every argument that the Action does
// not represent. The raw JSON follows in a collapsed <details>.
type ActionView struct {
	app.Compo
	Request session.Request
	// Directory is the session's working directory, if it has one.
	Directory string
	// HasHeading means that the caller shows [RenderActionHeading] for the Action, so a single path is not repeated.
	HasHeading bool

	// largeEditRequest is the last Request that was a large edit. largeEditCount counts its changes.
	largeEditRequest session.Request
	largeEditCount   int
}

// Render implements [app.Composer].
func (v *ActionView) Render() app.UI {
	root := app.Div().Class("arguments")
	if action := v.Request.Action; len(v.Request.Arguments) > largeEditBytes && action != nil && action.Diffs != nil {
		if app.IsClient {
			return app.Div().Body(v.renderLargeEdit())
		}
		root = root.Class("large-edit")
	}
	content := v.buildContent(func() {})
	if content.fallback != "" {
		return app.Div().Body(content.fallback.ToUI())
	}
	return root.Body(append(content.renderParts(content.lineCount, false), renderRawJSON(v.Request.Arguments).ToUI())...)
}

// actionContent is the parsed content of an [ActionView].
type actionContent struct {
	// fallback shows the plain arguments. If it is set, the Action cannot replace them, and the other fields are empty.
	fallback ui.HTML
	// leadingElements precede the files.
	leadingElements []ui.HTML
	files           []fileContent
	// lineCount is the sum of the lineCount of files.
	lineCount int
}

type fileContent struct {
	diff *session.FileDiff
	// heading is empty if the caller shows it. sizeNote is empty if the diff needs no scroll box.
	heading, sizeNote ui.HTML
	// lineCount is the number of lines in diff plus fileOverheadLines.
	lineCount int
}

// fileOverheadLines is the approximate cost of mounting a file without lines, in lines.
const fileOverheadLines = 40

// buildContent parses the request, and calls yield between the steps.
func (v *ActionView) buildContent(yield func()) *actionContent {
	arguments, action := v.Request.Arguments, v.Request.Action
	if yield(); action == nil || action.Truncated {
		action = toolcall.NormalizeInSteps(v.Request, v.Directory, yield)
	}
	yield()
	describedKeys := toolcall.ListDescribedKeys(action, arguments, yield)
	yield()
	root := parseJSON(arguments)
	yield()
	remaining := root
	remaining.children = slices.DeleteFunc(slices.Clone(root.children), func(field jsonValue) bool { return slices.Contains(describedKeys, field.key) })
	// The counts differ if a described key occurs twice.
	if describedKeys == nil || len(root.children)-len(remaining.children) != len(describedKeys) || action.Kind == session.ReadAction && !v.HasHeading {
		return &actionContent{fallback: renderArguments(arguments)}
	}

	var elements []ui.HTML
	if root.hasHiddenCharacter(yield) {
		elements = append(elements, hiddenCharacterWarning)
	}
	switch action.Kind {
	case session.ExecuteAction:
		elements = append(elements, ui.RenderUntrustedText("pre", "command", action.Command))
	case session.PlanAction:
		markup := markdown.RenderHTMLWithTextRenderer(action.Markdown, func(text string) string { return string(ui.EscapeAndMarkInvisibleText(text)) })
		elements = append(elements, ui.RenderElement("div", "md proposed-plan", ui.HTML(markup)))
	}
	if len(remaining.children) > 0 {
		elements = append(elements, renderValue(remaining))
	}
	content := &actionContent{leadingElements: elements}
	for i := range action.Diffs {
		yield()
		file := buildFileContent(&action.Diffs[i])
		if !v.HasHeading || len(action.Diffs) > 1 {
			file.heading = ui.RenderElement("p", "diff-heading", RenderActionHeading(&session.Action{Kind: session.EditAction, Diffs: action.Diffs[i : i+1]}))
		}
		content.files, content.lineCount = append(content.files, file), content.lineCount+file.lineCount
	}
	return content
}

func buildFileContent(diff *session.FileDiff) fileContent {
	var lineCount, byteCount int
	for _, hunk := range diff.Hunks {
		for _, line := range hunk.Lines {
			lineCount, byteCount = lineCount+1, byteCount+len(line)
		}
	}
	return fileContent{diff: diff, sizeNote: renderSizeNote(lineCount, byteCount), lineCount: lineCount + fileOverheadLines}
}

// renderParts renders the leading elements, and the files as far as they fit in lineLimit. A long file is in a scroll box.
// If isLargeEdit is true, the files after the first one start as plain text.
func (c *actionContent) renderParts(lineLimit int, isLargeEdit bool) (parts []app.UI) {
	for _, element := range c.leadingElements {
		parts = append(parts, element.ToUI())
	}
	for i, file := range c.files {
		if lineLimit <= 0 {
			break
		}
		if file.heading != "" {
			parts = append(parts, file.heading.ToUI())
		}
		view := &diffview.View{File: file.diff, IsOffscreen: isLargeEdit && i > 0}
		if lineLimit < file.lineCount {
			view.RowLimit = lineLimit
		}
		if lineLimit -= file.lineCount; file.sizeNote == "" {
			parts = append(parts, view)
		} else {
			parts = append(parts, app.Div().Class("tall").TabIndex(0).Body(view), file.sizeNote.ToUI())
		}
	}
	return parts
}

// RenderActionHeading returns a line such as "Edit src/invoice.js +2 −1". It omits a command, because a summary truncates commands.
func RenderActionHeading(action *session.Action) ui.HTML {
	summary := toolcall.Summarize(action, toolcall.Imperative)
	switch {
	case action.Kind == session.ExecuteAction:
		return "Run a command"
	case action.Kind == session.PlanAction && action.Markdown != "":
		return "Proceed with this plan"
	}
	heading := ui.EscapeAndMarkInvisibleText(summary.Verb) + " "
	if len(action.Diffs) == 1 && action.Diffs[0].OldPath != "" {
		heading += ui.RenderUntrustedText("code", "", action.Diffs[0].OldPath) + " to "
	}
	if summary.IsPath || summary.IsCode {
		heading += ui.RenderUntrustedText("code", "", summary.Object)
	} else {
		heading += ui.EscapeAndMarkInvisibleText(summary.Object)
	}
	return heading + " " + diffview.RenderCounts(summary.Additions, summary.Deletions)
}
