package toolcall

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"example.com/wheelhouse/session"
)

// The argument names that well-known tools use, each list in order of preference.
var (
	CommandKeys = []string{"command", "cmd", "script"}
	PathKeys    = []string{"path", "file_path", "filePath", "filepath", "file", "filename", "notebook_path"}
	ContentKeys = []string{"content", "contents", "file_text", "text"}
	patchKeys   = []string{"diff", "patch", "patchText", "input"}
	patternKeys = []string{"pattern", "query"}
	EditKeys    = [][2]string{{"old_string", "new_string"}, {"oldString", "newString"}, {"old_str", "new_str"}, {"old_text", "new_text"}, {"oldText", "newText"}}
)

// arguments is a JSON object of tool arguments. Its keys are case-sensitive, unlike the fields of a decoded struct.
type arguments map[string]json.RawMessage

// decodeOrZero decodes data as T. A value of another JSON type gives the zero value.
func decodeOrZero[T any](data json.RawMessage) (value T) {
	if len(data) > 0 {
		_ = json.Unmarshal(data, &value)
	}
	return value
}

func (a arguments) isString(key string) bool { return len(a[key]) > 0 && a[key][0] == '"' }

// findString returns the first argument among keys whose value is a string.
func (a arguments) findString(keys ...string) (text string, found bool) {
	for _, key := range keys {
		if a.isString(key) {
			return decodeOrZero[string](a[key]), true
		}
	}
	return "", false
}

func (a arguments) getString(keys ...string) string {
	text, _ := a.findString(keys...)
	return text
}

// getMainString returns the value of the most descriptive string argument, or "".
func (a arguments) getMainString() string {
	for _, key := range slices.Concat(CommandKeys, patternKeys, PathKeys, []string{"url"}, slices.Sorted(maps.Keys(a))) {
		if text := a.getString(key); text != "" {
			return text
		}
	}
	return ""
}

func (a arguments) listPaths() []string {
	if path := a.getString(PathKeys...); path != "" {
		return []string{path}
	}
	return decodeOrZero[[]string](a["paths"])
}

// formatCommandLine returns the command, or "". The elements of an argument vector are quoted, so that their boundaries are visible.
func (a arguments) formatCommandLine() string {
	for _, key := range CommandKeys {
		if line := a.getString(key); line != "" {
			return line
		}
		var words []string
		if json.Unmarshal(a[key], &words) != nil || len(words) == 0 {
			continue
		}
		return JoinShellWords(words)
	}
	return ""
}

// JoinShellWords returns an argument vector as a command line. It quotes each word whose boundaries would otherwise be unclear.
func JoinShellWords(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"'`\\$&|;<>()[]{}*?!#~") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// listTodos returns the steps of a todo list in the format of opencode, Claude or Gemini.
func (a arguments) listTodos() (steps []session.PlanStep) {
	for _, todo := range decodeOrZero[[]arguments](a["todos"]) {
		steps = append(steps, session.PlanStep{Text: todo.getString("content", "description"), Status: todo.getString("status")})
	}
	return steps
}
