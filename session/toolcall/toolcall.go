// Package toolcall normalizes tool calls into a [session.Action], and summarizes them in one line. The server logs each call's
// Action, and the readers in this package derive it with the same code for events that have none.
//
// A directory parameter is the session's working directory, [session.Info.Folder]. If it is empty, derived paths stay absolute.
package toolcall

import (
	"slices"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/truncate"
)

// GetRequest returns call as a request, with its edited arguments if an approver changed them. Its Action is the logged Action
// for those arguments, or nil.
func GetRequest(call session.ToolCall) session.Request {
	request := session.Request{Tool: call.Name, Title: call.Title}
	if call.Request != nil {
		request = call.Request.Request
	} else if call.Own && (call.Action == nil || call.Action.Tool == "") { // With Action.Tool set, call.Name is a tool's name instead of a kind.
		request.Server = session.CodingServer
	}
	if request.Arguments, request.Action = call.FinalArguments(), call.Action; call.Edited() {
		request.Action = nil
	}
	return request
}

// GetLoggedAction returns the Action of call, which may be truncated. That suffices for a summary, and costs no diff. The result is
// never nil, and the caller must not modify it.
func GetLoggedAction(call session.ToolCall, directory string) *session.Action {
	return GetLoggedRequestAction(GetRequest(call), directory)
}

// GetActionOutline is like [GetRequestAction], but the diffs of a large edit may have no hunks.
func GetActionOutline(request session.Request, directory string) *session.Action {
	if request.Action != nil && request.Action.Diffs != nil {
		return request.Action
	}
	return GetRequestAction(request, directory)
}

// GetRequestAction returns the complete Action of request. The result is never nil, and the caller must not modify it.
func GetRequestAction(request session.Request, directory string) *session.Action {
	if request.Action != nil && !request.Action.Truncated {
		return request.Action
	}
	return Normalize(request, directory)
}

// GetLoggedRequestAction is like [GetRequestAction], but returns a truncated Action as it is.
func GetLoggedRequestAction(request session.Request, directory string) *session.Action {
	if request.Action != nil {
		return request.Action
	}
	return Normalize(request, directory)
}

const (
	// maxLoggedBytes limits the text of a logged Action, which repeats text of the call's arguments.
	maxLoggedBytes = 32 << 10
	// maxLabelRunes limits a Subject, a Title, and the Command of a truncated Action.
	maxLabelRunes = 200
)

// TruncateForLog returns action, or a copy with Truncated set if its text exceeds 32 KB.
func TruncateForLog(action *session.Action) *session.Action {
	size := len(action.Command) + len(action.Markdown)
	for _, step := range action.Steps {
		size += len(step.Text)
	}
	for _, diff := range action.Diffs {
		for _, hunk := range diff.Hunks {
			for _, line := range hunk.Lines {
				size += len(line) + len(`"",`)
			}
		}
	}
	if size <= maxLoggedBytes {
		return action
	}
	truncated := *action
	truncated.Truncated, truncated.Command = true, truncateLabel(action.Command)
	truncated.Diffs, truncated.Steps, truncated.Markdown = slices.Clone(action.Diffs), nil, ""
	for i := range truncated.Diffs {
		truncated.Diffs[i].Hunks = nil
	}
	return &truncated
}

func truncateLabel(text string) string { return truncate.WithEllipsis(text, maxLabelRunes) }
