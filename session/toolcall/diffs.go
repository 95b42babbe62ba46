package toolcall

import (
	"cmp"
	"slices"
	"strings"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/textdiff"
)

// listDiffs returns the file changes that a describes.
func (a arguments) listDiffs(yield func()) (diffs []session.FileDiff) {
	path, patch := a.getString(PathKeys...), a.getString(patchKeys...)
	yield()
	if diffs = parsePatch(patch, path, yield); diffs != nil {
		return diffs
	}
	if diff, found := a.findSingleDiff(path); found {
		return []session.FileDiff{diff}
	}
	for _, edit := range decodeOrZero[[]arguments](a["edits"]) {
		yield()
		diff, found := edit.findSingleDiff(cmp.Or(edit.getString(PathKeys...), path))
		if !found {
			return nil // A partial list would understate the change.
		}
		if last := len(diffs) - 1; last >= 0 && diffs[last].Path == diff.Path {
			diffs[last] = NewFileDiff(diff.Path, diffs[last].Status, append(diffs[last].Hunks, diff.Hunks...))
		} else {
			diffs = append(diffs, diff)
		}
	}
	return diffs
}

// findSingleDiff returns the replacement or the whole-file write that a describes for path.
func (a arguments) findSingleDiff(path string) (_ session.FileDiff, found bool) {
	if path == "" {
		return session.FileDiff{}, false
	}
	for _, keys := range EditKeys {
		oldText, hasOld := a.findString(keys[0])
		newText, hasNew := a.findString(keys[1])
		if hasOld && hasNew {
			return NewFileDiff(path, session.FileModified, computeExcerptHunks(oldText, newText)), true
		}
	}
	content, found := a.findString(ContentKeys...)
	return NewFileDiff(path, session.FileAdded, textdiff.ComputeHunks("", content, 0)), found
}

// computeExcerptHunks compares two excerpts of a file, whose position is unknown.
func computeExcerptHunks(oldText, newText string) []session.Hunk {
	// Excerpts that both end inside a line do not end the file, so they get no "missing newline" mark.
	if !strings.HasSuffix(oldText, "\n") && !strings.HasSuffix(newText, "\n") {
		oldText, newText = terminateLine(oldText), terminateLine(newText)
	}
	return textdiff.ClearPositions(textdiff.ComputeHunks(oldText, newText, textdiff.DefaultContext))
}

func terminateLine(text string) string {
	if text == "" {
		return ""
	}
	return text + "\n"
}

// NewFileDiff returns a diff with the line counts of hunks.
func NewFileDiff(path string, status session.FileStatus, hunks []session.Hunk) session.FileDiff {
	additions, deletions := textdiff.CountChanges(hunks)
	return session.FileDiff{Path: path, Status: status, Additions: additions, Deletions: deletions, Hunks: hunks}
}

// parsePatch returns the changes in patch, or nil if any part of it is not understood. The patch of a single file applies to
// path, unless path is empty. It calls yield before each file.
func parsePatch(patch, path string, yield func()) (diffs []session.FileDiff) {
	if strings.HasPrefix(patch, "*** Begin Patch") {
		return parseApplyPatch(patch, yield)
	}
	sections := splitPatchByFile(patch)
	for _, section := range sections {
		yield()
		hunks, err := textdiff.ParseHunks(section)
		header, _, _ := strings.Cut(section, "\n@@")
		diff := NewFileDiff(path, session.FileModified, hunks)
		if path == "" || len(sections) > 1 {
			diff.Path = findHeaderPath(header)
		}
		if err != nil || len(hunks) == 0 || diff.Path == "" {
			return nil
		}
		if strings.Contains(header, "\n+++ /dev/null") {
			diff.Status = session.FileDeleted
		} else if strings.Contains(section, "\n@@ -0,0 ") {
			diff.Status = session.FileAdded
		}
		diffs = append(diffs, diff)
	}
	return diffs
}

// splitPatchByFile splits a unified patch before each "Index:" or "diff --git" line.
func splitPatchByFile(patch string) (sections []string) {
	start, offset := 0, 0
	for line := range strings.Lines(patch) {
		if offset > 0 && (strings.HasPrefix(line, "Index: ") || strings.HasPrefix(line, "diff --git ")) {
			sections, start = append(sections, patch[start:offset]), offset
		}
		offset += len(line)
	}
	return append(sections, patch[start:])
}

// findHeaderPath returns the file that the header of a unified patch names, or "".
func findHeaderPath(header string) (path string) {
	for line := range strings.SplitSeq(header, "\n") {
		if name, _, _ := strings.Cut(line, "\t"); (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")) && name[4:] != "/dev/null" {
			path = name[4:]
		}
	}
	if strings.HasPrefix(header, "diff --git ") && (strings.HasPrefix(path, "a/") || strings.HasPrefix(path, "b/")) {
		return path[2:]
	}
	return path
}

var applyPatchStatuses = map[string]session.FileStatus{"*** Add File": session.FileAdded, "*** Update File": session.FileModified, "*** Delete File": session.FileDeleted}

// parseApplyPatch parses the format of OpenAI's apply_patch tool, which has no line numbers.
func parseApplyPatch(patch string, yield func()) (diffs []session.FileDiff) {
	for line := range strings.SplitSeq(strings.TrimSpace(patch), "\n") {
		directive, path, _ := strings.Cut(line, ": ")
		if status := applyPatchStatuses[directive]; status != "" {
			yield()
			diffs = append(diffs, session.FileDiff{Path: path, Status: status})
			continue
		} else if line == "*** Begin Patch" || line == "*** End Patch" || line == "*** End of File" {
			continue
		} else if diffs == nil {
			return nil
		}
		switch diff, line := &diffs[len(diffs)-1], cmp.Or(line, " "); {
		case directive == "*** Move to" && diff.Status == session.FileModified && diff.Hunks == nil:
			diff.OldPath, diff.Path, diff.Status = diff.Path, path, session.FileRenamed
		case strings.HasPrefix(line, "@@"):
			diff.Hunks = append(diff.Hunks, session.Hunk{})
		case !strings.ContainsAny(line[:1], " +-"):
			return nil
		case diff.Hunks == nil:
			diff.Hunks = []session.Hunk{{Lines: []string{line}}}
		default:
			hunk := &diff.Hunks[len(diff.Hunks)-1]
			hunk.Lines = append(hunk.Lines, line)
		}
	}
	for i := range diffs {
		diffs[i].Hunks = slices.DeleteFunc(diffs[i].Hunks, func(hunk session.Hunk) bool { return hunk.Lines == nil })
		diffs[i].Additions, diffs[i].Deletions = textdiff.CountChanges(diffs[i].Hunks)
	}
	return diffs
}
