package chat

import (
	"path"
	"path/filepath"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/diffview"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
)

// renderCallSummary returns a line such as "Edited invoice.js +2 −1 src". The file's directory and the MCP tool's name come last, so
// that a narrow screen cuts them off first.
func (s *rowContext) renderCallSummary(action *session.Action, tense toolcall.Tense) ui.HTML {
	summary := toolcall.Summarize(action, tense)
	line := ui.RenderUntrustedText("span", "call-name", summary.Verb) + " "
	switch {
	case summary.IsPath:
		line += s.renderFilePath(action, summary.Object)
	case summary.IsCode:
		line += ui.RenderUntrustedText("code", "call-object", summary.Object)
	case summary.Verb == "" || action.Kind == session.SubagentAction || len(action.Paths) > 1:
		line += ui.RenderUntrustedText("span", "call-object", summary.Object)
	default:
		line += ui.RenderUntrustedText("span", "call-gist", summary.Object)
	}
	if summary.Additions+summary.Deletions > 0 {
		line += " " + diffview.RenderCounts(summary.Additions, summary.Deletions)
	}
	if directory, _ := path.Split(summary.Object); summary.IsPath && directory != "" {
		line += " " + ui.RenderUntrustedText("span", "call-detail", directory)
	}
	if action.Tool != "" && action.Tool != summary.Verb {
		line += " " + ui.RenderUntrustedText("span", "call-detail", action.Tool)
	}
	return ui.RenderElement("span", "call-summary", line)
}

// canViewFile reports whether filePath, which is one of the paths of action, can be opened in the file viewer. An MCP tool's
// relative path may refer to another directory.
func (s *rowContext) canViewFile(action *session.Action, filePath string) bool {
	return s.hasReadableFiles && !s.historical && action.Tool == "" && action.Kind != session.SearchAction && filepath.IsLocal(filePath)
}

// renderFilePath renders the name of the file filePath for a <summary>, which must not contain a button. A click on the name opens
// the file viewer, and [rowContext.renderFileButtons] gives keyboard access.
func (s *rowContext) renderFilePath(action *session.Action, filePath string) ui.HTML {
	attrs := ui.Attrs{"class", "call-object call-path", "title", filePath}
	if s.canViewFile(action, filePath) {
		attrs = append(attrs, "data-file", filePath)
	}
	return ui.RenderTag("span", attrs, ui.EscapeAndMarkInvisibleText(path.Base(filePath)))
}

// renderFileButtons renders a button for each path of action that the file viewer can open.
func (s *rowContext) renderFileButtons(action *session.Action) app.UI {
	var buttons []ui.HTML
	for _, filePath := range action.Paths {
		if s.canViewFile(action, filePath) {
			buttons = append(buttons, ui.RenderTag("button", ui.Attrs{"type", "button", "data-file", filePath}, "View "+ui.EscapeAndMarkInvisibleText(filePath)))
		}
	}
	return ui.RenderIf(buttons != nil, ui.RenderElement("div", "file-links", buttons...).ToUI)
}
