package toolcall

import (
	"encoding/json"
	"slices"
	"strings"

	"example.com/wheelhouse/session"
)

// ListDescribedKeys returns the names of the arguments that action, which is derived from rawArguments, represents without loss.
// An approval card may show action in place of these arguments, and must show all others. The result is nil if action omits
// part of an argument that it is derived from. yield is called as in [NormalizeInSteps].
func ListDescribedKeys(action *session.Action, rawArguments json.RawMessage, yield func()) []string {
	fields := decodeOrZero[arguments](rawArguments)
	yield()
	switch {
	case action.Kind == session.EditAction && len(action.Diffs) > 0:
		return fields.listDiffKeys(yield)
	case action.Kind == session.PlanAction && action.Markdown != "":
		return []string{"plan"}
	case action.Kind == session.ExecuteAction && action.Command != "" && action.Command == fields.getString(CommandKeys...):
		return fields.findStringKey(CommandKeys)
	case action.Kind == session.ReadAction && len(action.Paths) == 1 && fields.getString(PathKeys...) != "":
		return fields.findStringKey(PathKeys)
	}
	return nil
}

// findStringKey returns the key that [arguments.findString] selects as a list of one element, or nil.
func (a arguments) findStringKey(keys []string) []string {
	for _, key := range keys {
		if a.isString(key) {
			return []string{key}
		}
	}
	return nil
}

// listDiffKeys returns the keys that [arguments.listDiffs] reads, or nil if its result omits part of their values.
func (a arguments) listDiffKeys(yield func()) []string {
	path, patch := a.getString(PathKeys...), a.getString(patchKeys...)
	yield()
	if diffs := parsePatch(patch, path, yield); diffs != nil {
		switch {
		case !isPatchFullyParsed(patch, diffs, yield):
			return nil
		case diffs[0].Path == path:
			return append(a.findStringKey(PathKeys), a.findStringKey(patchKeys)...)
		}
		return a.findStringKey(patchKeys)
	}
	if keys, isLossless := a.listSingleDiffKeys(); keys != nil && path != "" {
		if !isLossless {
			return nil
		}
		return keys
	}
	edits, usesPath := decodeOrZero[[]arguments](a["edits"]), false
	for _, edit := range edits {
		yield()
		if keys, isLossless := edit.listSingleDiffKeys(); !isLossless || len(keys) != len(edit) {
			return nil
		}
		usesPath = usesPath || slices.Contains([]string{"", path}, edit.getString(PathKeys...))
	}
	if len(edits) == 0 {
		return nil
	} else if usesPath {
		return append(a.findStringKey(PathKeys), "edits")
	}
	return []string{"edits"}
}

// listSingleDiffKeys returns the keys that [arguments.findSingleDiff] reads, or nil if it finds no diff. isLossless is false if the
// diff is empty, and so shows neither the texts nor that a file is emptied.
func (a arguments) listSingleDiffKeys() (keys []string, isLossless bool) {
	for _, pair := range EditKeys {
		oldText, hasOld := a.findString(pair[0])
		newText, hasNew := a.findString(pair[1])
		if hasOld && hasNew {
			keys = append(a.findStringKey(PathKeys), pair[:]...)
			if string(a["replace_all"]) == "false" { // The diff shows a single replacement.
				keys = append(keys, "replace_all")
			}
			return keys, oldText != newText
		}
	}
	if keys = a.findStringKey(ContentKeys); keys == nil {
		return nil, false
	}
	return append(a.findStringKey(PathKeys), keys...), a.getString(ContentKeys...) != ""
}

// isPatchFullyParsed reports whether each line of patch is either in a hunk of diffs, or a header that only repeats a path of
// diffs. Other lines, such as a mode change or the name of another file, could change what a tool does.
func isPatchFullyParsed(patch string, diffs []session.FileDiff, yield func()) bool {
	if strings.HasPrefix(patch, "*** Begin Patch") {
		// Text after "@@" selects where the hunk applies.
		return strings.Count(patch, "\n@@") == strings.Count(patch, "\n@@\n")
	}
	for i, section := range splitPatchByFile(patch) {
		yield()
		header, body, _ := strings.Cut("\n"+section, "\n@@")
		path := diffs[i].Path
		allowedLines := []string{"", "Index: " + path, "--- " + path, "+++ " + path, "--- /dev/null", "+++ /dev/null"}
		for line := range strings.SplitSeq(header, "\n") {
			if !slices.Contains(allowedLines, line) && strings.Trim(line, "=") != "" {
				return false
			}
		}
		unparsedCount := 0
		for line := range strings.Lines(strings.TrimRight("@@"+body, "\n")) {
			if line[0] != '\\' {
				unparsedCount++
			}
		}
		for _, hunk := range diffs[i].Hunks {
			unparsedCount -= 1 + len(hunk.Lines)
		}
		if unparsedCount > 0 {
			return false
		}
	}
	return true
}
