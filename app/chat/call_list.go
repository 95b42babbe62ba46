package chat

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
)

// renderCallList renders consecutive calls in order, at the nesting level of the subagent that the call parentID started. parentID
// is empty for the main agent. The result has one element per call, so that the indexes of later elements are stable: a group takes
// the index of its first call, and placeholders take the rest.
func (s *rowContext) renderCallList(calls []session.ToolCall, parentID string) []app.UI {
	elements := make([]app.UI, len(calls))
	for index := range elements {
		elements[index] = ui.RenderNothing()
	}
	var count int
	for index := 0; index < len(calls); index += count {
		rest := calls[index:]
		if count = countLeadingCalls(rest, func(c session.ToolCall) bool { return getParentCallID(c) != parentID && getParentCallID(c) != "" }); count > 0 {
			elements[index] = s.renderSubagentCalls(rest[:count], index == 0 || calls[index-1].ID != getParentCallID(rest[0]))
		} else if count = countFoldableCalls(rest); count > 1 {
			elements[index] = s.renderFoldedCalls(rest[:count])
		} else {
			elements[index], count = &toolCallView{RowContext: s, Call: rest[0]}, 1
		}
	}
	return elements
}

// renderSubagentCalls indents the calls of a subagent. needsLabel means that the call which started the subagent is not directly above.
func (s *rowContext) renderSubagentCalls(calls []session.ToolCall, needsLabel bool) app.UI {
	parent := calls[0].Parent
	label := ui.RenderIf(needsLabel, ui.RenderUntrustedText("div", "subagent-name", "Subagent: "+parent.Title).ToUI)
	return app.Div().Class("subagent").Body(slices.Insert(s.renderCallList(calls, parent.CallID), 0, label)...)
}

// renderFoldedCalls renders reads and searches as one line that expands to a line per call.
func (s *rowContext) renderFoldedCalls(calls []session.ToolCall) app.UI {
	var views []app.UI
	if !s.omitsCallBodies {
		for _, call := range calls {
			views = append(views, &toolCallView{RowContext: s, Call: call})
		}
	}
	warning := s.renderGroupWarning(calls)
	return app.Details().Class("fold call-group").Body(
		app.Summary().Body(ui.RenderIcon("chevron"), s.renderGroupSummary(calls).ToUI(), ui.RenderIf(warning != "", warning.ToUI)),
		app.Div().Body(views...),
	)
}

// renderGroupWarning returns a label if one of calls has its own "ran without asking" label, which the collapsed group hides.
func (s *rowContext) renderGroupWarning(calls []session.ToolCall) ui.HTML {
	labelledCount := 0
	for _, call := range calls {
		if hasRunWithoutRequest(call) && !isHarmlessAction(toolcall.GetLoggedAction(call, s.directory)) {
			labelledCount++
		}
	}
	if labelledCount == 0 {
		return ""
	}
	return ui.RenderUntrustedText("span", "call-caveat", strconv.Itoa(labelledCount)+" ran without asking")
}

// renderGroupSummary returns a line such as "Read 6 files, 2 searches", followed by the names of the files.
func (s *rowContext) renderGroupSummary(calls []session.ToolCall) ui.HTML {
	var paths []string
	var fileCount, searchCount int
	for _, call := range calls {
		switch action := toolcall.GetLoggedAction(call, s.directory); {
		case action.Kind == session.SearchAction:
			searchCount++
		case action.Paths == nil: // The agent has not reported the file's path.
			fileCount++
		default:
			for _, filePath := range action.Paths {
				if !slices.Contains(paths, filePath) {
					paths, fileCount = append(paths, filePath), fileCount+1
				}
			}
		}
	}
	readVerb, searchVerb := "Read ", "Searched "
	if slices.ContainsFunc(calls, func(c session.ToolCall) bool { return c.Result == nil }) {
		readVerb, searchVerb = "Reading ", "Searching "
	}
	text := readVerb + ui.FormatCount(fileCount, "file")
	if fileCount == 0 {
		text = searchVerb + ui.FormatCount(searchCount, "time")
	} else if searchCount > 0 {
		text += ", " + strings.ToLower(searchVerb) + ui.FormatCount(searchCount, "time")
	}
	for index, filePath := range paths {
		paths[index] = path.Base(filePath)
	}
	return ui.RenderElement("span", "call-summary", ui.RenderUntrustedText("span", "call-name", text), " ", ui.RenderUntrustedText("span", "", strings.Join(paths, ", ")))
}
