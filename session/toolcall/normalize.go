package toolcall

import (
	"cmp"
	"slices"
	"strings"

	"example.com/wheelhouse/session"
)

// Normalize derives an Action from the Server, Tool, Title, Hints, Question and Arguments of request. It ignores request.Action.
func Normalize(request session.Request, directory string) *session.Action {
	return NormalizeInSteps(request, directory, func() {})
}

// NormalizeInSteps is like [Normalize], and calls yield between the steps whose duration grows with the size of the arguments.
func NormalizeInSteps(request session.Request, directory string, yield func()) *session.Action {
	fields := decodeOrZero[arguments](request.Arguments)
	yield()
	var action *session.Action
	switch {
	case request.Question:
		action = &session.Action{Kind: session.OtherAction}
	case request.Server == session.CodingServer:
		action = normalizeCodingAgentCall(request.Tool, request.Title, fields, yield)
	default:
		action = normalizeNamedToolCall(request, fields, yield)
	}
	if request.Server != session.CodingServer {
		action.Tool = request.ToolName()
	}
	for i := range action.Diffs {
		diff := &action.Diffs[i]
		diff.Path, diff.OldPath = MakeRelative(diff.Path, directory), MakeRelative(diff.OldPath, directory)
	}
	for i, path := range action.Paths {
		action.Paths[i] = MakeRelative(path, directory)
	}
	if action.Diffs != nil {
		action.Paths = listDiffPaths(action.Diffs)
	}
	if action.Subject == "" && action.Command == "" && action.Paths == nil && action.Kind != session.PlanAction {
		action.Title = cmp.Or(request.Title, fields.getMainString())
		if directory != "" {
			action.Title = strings.ReplaceAll(action.Title, " "+directory+"/", " ")
		}
	}
	action.Subject, action.Title = truncateLabel(action.Subject), truncateLabel(action.Title)
	return action
}

func listDiffPaths(diffs []session.FileDiff) (paths []string) {
	seen := map[string]bool{"": true}
	for _, diff := range diffs {
		for _, path := range []string{diff.Path, diff.OldPath} {
			if !seen[path] {
				paths, seen[path] = append(paths, path), true
			}
		}
	}
	return paths
}

// normalizeCodingAgentCall classifies a call by toolKind, its kind in the Agent Client Protocol.
func normalizeCodingAgentCall(toolKind, title string, fields arguments, yield func()) *session.Action {
	action := &session.Action{Kind: session.ActionKind(toolKind)}
	switch toolKind {
	case "read":
		action.Paths, action.Command = fields.listPaths(), fields.formatCommandLine()
	case "search":
		action.Paths, action.Command, action.Subject = fields.listPaths(), fields.formatCommandLine(), fields.getString(patternKeys...)
	case "execute":
		action.Command = fields.formatCommandLine()
	case "fetch":
		if action.Subject = fields.getString("url"); action.Subject == "" && fields["query"] != nil { // Web search has this kind too.
			action.Kind, action.Subject = session.SearchAction, fields.getString("query")
		}
	case "edit", "move":
		action.Kind, action.Paths, action.Diffs = session.EditAction, fields.listPaths(), fields.listDiffs(yield)
	case "delete":
		action.Kind = session.EditAction
		for _, path := range fields.listPaths() {
			action.Diffs = append(action.Diffs, session.FileDiff{Path: path, Status: session.FileDeleted})
		}
	default:
		return normalizeUnclassifiedCall(toolKind, title, fields)
	}
	return action
}

// normalizeUnclassifiedCall recognizes plans and subagents, for which the Agent Client Protocol has no kind.
func normalizeUnclassifiedCall(toolKind, title string, fields arguments) *session.Action {
	isTodoTool := toolKind == "think" || slices.Contains([]string{"todowrite", "write_todos"}, fields.getString("tool")) ||
		strings.HasSuffix(fields.getString("tool"), " todos") // opencode titles a finished call "3 todos".
	switch {
	case toolKind == "switch_mode" && fields.getString("plan") != "":
		return &session.Action{Kind: session.PlanAction, Markdown: fields.getString("plan")}
	case toolKind == "switch_mode" && title == "EnterPlanMode": // Claude's title is the tool's name.
		return &session.Action{Kind: session.PlanAction, Title: "Switch to plan mode"}
	case isTodoTool && fields["todos"] != nil:
		return &session.Action{Kind: session.PlanAction, Steps: fields.listTodos()}
	case toolKind == "think" && fields["prompt"] != nil:
		return &session.Action{Kind: session.SubagentAction, Subject: fields.getString("description")}
	}
	return &session.Action{Kind: session.OtherAction}
}

// normalizeNamedToolCall classifies the call of an MCP tool or an external program by the shape of its arguments. A read, search
// or fetch also needs a read-only annotation or a matching tool name, because a tool that deletes has the same arguments.
func normalizeNamedToolCall(request session.Request, fields arguments, yield func()) *session.Action {
	name, isReadOnly := strings.ToLower(request.Tool), slices.Contains(request.Hints, "read-only")
	isNamed := func(verbs ...string) bool {
		return slices.ContainsFunc(verbs, func(verb string) bool { return name == verb || strings.HasPrefix(name, verb+"_") })
	}
	paths, command, pattern, url := fields.listPaths(), fields.formatCommandLine(), fields.getString(patternKeys...), fields.getString("url")
	switch diffs := fields.listDiffs(yield); {
	case command != "" && paths == nil:
		return &session.Action{Kind: session.ExecuteAction, Command: command}
	case diffs != nil && !isReadOnly:
		return &session.Action{Kind: session.EditAction, Diffs: diffs}
	case slices.Contains(request.Hints, "destructive"):
	case pattern != "" && (isReadOnly || isNamed("search", "grep", "glob")):
		return &session.Action{Kind: session.SearchAction, Subject: pattern, Paths: paths}
	case url != "" && (isReadOnly || isNamed("fetch")):
		return &session.Action{Kind: session.FetchAction, Subject: url}
	case paths != nil && (isReadOnly || isNamed("read")):
		return &session.Action{Kind: session.ReadAction, Paths: paths}
	}
	return &session.Action{Kind: session.OtherAction}
}

// MakeRelative returns path relative to directory if it is inside directory. It returns any other path unchanged, including a path
// with a ".." element, whose target depends on symbolic links.
func MakeRelative(path, directory string) string {
	if directory == "" {
		return path
	} else if path == directory {
		return "."
	}
	relative, isInside := strings.CutPrefix(path, strings.TrimSuffix(directory, "/")+"/")
	if !isInside || relative == "" || relative[0] == '/' || slices.Contains(strings.Split(relative, "/"), "..") {
		return path
	}
	return relative
}
