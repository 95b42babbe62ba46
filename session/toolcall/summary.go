package toolcall

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/truncate"
)

// Tense selects the form of a [Summary]'s verb.
type Tense int

// The values of [Tense].
const (
	// Imperative ("Edit") is for a call that has not run, or that failed.
	Imperative Tense = iota
	// Progressive ("Editing") is for a running call.
	Progressive
	// Past ("Edited") is for a call that succeeded, or a command that exited.
	Past
)

// GetTense returns the tense that is true of call.
func GetTense(call session.ToolCall) Tense {
	switch result := call.Result; {
	case result == nil && (call.Dispatched || call.MayBeRunning || call.Progress != nil):
		return Progressive
	case result != nil && (result.ExitStatus != nil || !result.IsError):
		return Past
	}
	return Imperative
}

// Summary is a one-line description of a tool call, in parts that a page can style. Its text is untrusted.
type Summary struct {
	// Verb is the tool's name if the call has no known kind. It is empty if Object is the agent's own title for the call.
	Verb   string
	Object string
	// IsPath means that Object is one file's path, and IsCode that it is a command, a pattern or a URL.
	IsPath, IsCode       bool
	Additions, Deletions int
}

// String returns a line such as "Edited src/invoice.js +2 −1".
func (s Summary) String() string {
	return joinWords(s.Verb, s.Object, formatLineCount("+", s.Additions), formatLineCount("−", s.Deletions))
}

// formatLineCount returns lineCount with the prefix sign, or "" if lineCount is 0.
func formatLineCount(sign string, lineCount int) string {
	if lineCount == 0 {
		return ""
	}
	return sign + strconv.Itoa(lineCount)
}

func joinWords(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// verbForms holds a verb in each [Tense].
type verbForms [3]string

var (
	verbsByKind = map[session.ActionKind]verbForms{
		session.ReadAction:     {"Read", "Reading", "Read"},
		session.SearchAction:   {"Search for", "Searching for", "Searched for"},
		session.EditAction:     {"Edit", "Editing", "Edited"},
		session.ExecuteAction:  {"Run", "Running", "Ran"},
		session.FetchAction:    {"Fetch", "Fetching", "Fetched"},
		session.SubagentAction: {"Subagent:", "Subagent:", "Subagent:"},
	}
	verbsByFileStatus = map[session.FileStatus]verbForms{
		session.FileAdded:    {"Write", "Writing", "Wrote"},
		session.FileModified: verbsByKind[session.EditAction],
		session.FileDeleted:  {"Delete", "Deleting", "Deleted"},
		session.FileRenamed:  {"Move", "Moving", "Moved"},
	}
)

// maxObjectRunes limits a Summary's Object, except a path. The limit is longer than a displayed line.
const maxObjectRunes = 120

// Summarize describes action in tense.
func Summarize(action *session.Action, tense Tense) Summary {
	s := Summary{Verb: verbsByKind[action.Kind][tense]}
	for _, diff := range action.Diffs {
		s.Additions, s.Deletions = s.Additions+diff.Additions, s.Deletions+diff.Deletions
	}
	switch kind := action.Kind; {
	case kind == session.PlanAction && action.Title == "":
		return Summary{Verb: "Plan", Object: SummarizePlan(action.Steps)}
	case len(action.Diffs) == 1:
		s.Verb, s.Object, s.IsPath = cmp.Or(verbsByFileStatus[action.Diffs[0].Status][tense], s.Verb), action.Diffs[0].Path, true
	case kind == session.SubagentAction:
		s.Object = TruncateToLine(cmp.Or(action.Subject, action.Title))
	case (kind == session.SearchAction || kind == session.FetchAction) && action.Subject != "":
		s.Object, s.IsCode = TruncateToLine(action.Subject), true
	case (kind == session.ReadAction || kind == session.EditAction) && len(action.Paths) == 1:
		s.Object, s.IsPath = action.Paths[0], true
	case (kind == session.ReadAction || kind == session.EditAction) && len(action.Paths) > 1:
		s.Object = formatCount(len(action.Paths), "file")
	case action.Command != "":
		s.Verb, s.Object, s.IsCode = verbsByKind[session.ExecuteAction][tense], TruncateToLine(action.Command), true
	case kind == session.SearchAction && len(action.Paths) > 0:
		s.Verb, s.Object, s.IsPath = strings.TrimSuffix(s.Verb, " for"), action.Paths[0], true
	case action.Tool == "" && action.Title == "":
		s.Verb = cmp.Or(strings.TrimSuffix(s.Verb, " for"), "Tool call")
	default:
		s.Verb, s.Object = action.Tool, TruncateToLine(action.Title)
	}
	return s
}

// SummarizeCall returns a line such as "Edited src/invoice.js +2 −1" or "Ran npm test · exit 1".
func SummarizeCall(call session.ToolCall, directory string) string {
	line := Summarize(GetLoggedAction(call, directory), GetTense(call)).String()
	if call.Result != nil && call.Result.IsError && call.Result.ExitStatus != nil {
		line += " · exit " + strconv.Itoa(*call.Result.ExitStatus)
	}
	return line
}

// SummarizeRequest returns a line such as "Edit src/invoice.js +2 −1". The line may omit arguments, so it is never a sufficient
// basis for a decision.
func SummarizeRequest(request session.Request, directory string) string {
	return Summarize(GetLoggedRequestAction(request, directory), Imperative).String()
}

// FormatRequestName returns a short name for request. It returns the summary for a coding agent, whose tool name is
// only a kind, and otherwise the tool name, because a named tool may do something other than its arguments suggest.
func FormatRequestName(request session.Request, directory string) string {
	if request.Server == session.CodingServer {
		return SummarizeRequest(request, directory)
	}
	return request.ToolName()
}

// SummarizePlan returns a line such as "1 of 3 done · Run the tests", or "" if steps is empty.
func SummarizePlan(steps []session.PlanStep) string {
	if len(steps) == 0 {
		return ""
	}
	for _, step := range steps {
		if step.Status == "in_progress" {
			return FormatPlanProgress(steps) + " · " + TruncateToLine(step.Text)
		}
	}
	return FormatPlanProgress(steps)
}

// FormatPlanProgress returns a line such as "1 of 3 done".
func FormatPlanProgress(steps []session.PlanStep) string {
	completedCount := 0
	for _, step := range steps {
		if step.Status == "completed" {
			completedCount++
		}
	}
	return strconv.Itoa(completedCount) + " of " + strconv.Itoa(len(steps)) + " done"
}

func formatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

// TruncateToLine returns the start of text as one line, with each run of white space replaced by one space.
func TruncateToLine(text string) string {
	return strings.Join(strings.Fields(truncate.WithEllipsis(text, maxObjectRunes)), " ")
}
