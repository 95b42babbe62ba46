package diffview

import (
	"strconv"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/textdiff"
)

// rowKind is a line's prefix in a unified diff, or gapRow.
type rowKind byte

const (
	unchangedRow rowKind = ' '
	addedRow     rowKind = '+'
	deletedRow   rowKind = '-'
	// gapRow separates two hunks.
	gapRow rowKind = '@'
)

// row is one displayed line of a diff.
type row struct {
	kind rowKind
	// number is the line number in the old version for a deletedRow and otherwise in the new version, or 0 if it is unknown. For
	// a gapRow, number is the count of omitted lines.
	number int
	text   string
	// counterpart is the text of the line that this line replaces or is replaced by, or "".
	counterpart  string
	lacksNewline bool
	// syntax has the syntax class of each byte of text, as in [wire.FileDiffPage.Syntax]. If hasSyntax is false, the row's segment
	// requests the classes from the server.
	syntax    string
	hasSyntax bool
}

func (r row) getLine() Line {
	if r.kind == gapRow {
		return Line{}
	}
	return Line{Number: r.number, IsDeleted: r.kind == deletedRow}
}

func buildRows(hunks []session.Hunk) []row {
	rowCount := 0
	for _, hunk := range hunks {
		rowCount += len(hunk.Lines) + 1
	}
	rows := make([]row, 0, rowCount)
	var oldNumber, newNumber int
	for i, hunk := range hunks {
		// Consecutive pages of one long hunk are adjacent, and need no separator.
		if i > 0 && (hunk.NewStart != newNumber || hunk.NewStart == 0) {
			rows = append(rows, row{kind: gapRow, number: max(hunk.NewStart-newNumber, 0)})
		}
		oldNumber, newNumber = hunk.OldStart, hunk.NewStart
		lastOldIndex, lastNewIndex := -1, -1
		for _, line := range hunk.Lines {
			r := row{kind: unchangedRow, number: newNumber, text: line}
			if line != "" && (line[0] == ' ' || line[0] == '+' || line[0] == '-') {
				r.kind, r.text = rowKind(line[0]), line[1:]
			}
			if r.kind == deletedRow {
				r.number = oldNumber
			}
			if r.kind != addedRow {
				lastOldIndex, oldNumber = len(rows), incrementIfKnown(oldNumber)
			}
			if r.kind != deletedRow {
				lastNewIndex, newNumber = len(rows), incrementIfKnown(newNumber)
			}
			rows = append(rows, r)
		}
		// Without this mark, a change of only the final newline would show two identical lines.
		if hunk.OldLacksNewline != hunk.NewLacksNewline && lastOldIndex >= 0 && lastNewIndex >= 0 {
			rows[lastOldIndex].lacksNewline, rows[lastNewIndex].lacksNewline = hunk.OldLacksNewline, hunk.NewLacksNewline
		}
	}
	pairReplacedRows(rows)
	return rows
}

func incrementIfKnown(lineNumber int) int {
	if lineNumber == 0 {
		return 0
	}
	return lineNumber + 1
}

// pairReplacedRows sets the counterparts of the deleted and added rows of each change. It aligns their first rows, or their last
// rows if those are more similar, as when a line is inserted above a changed line.
func pairReplacedRows(rows []row) {
	for start := 0; start < len(rows); {
		deletedEnd := findRunEnd(rows, start, deletedRow)
		addedEnd := findRunEnd(rows, deletedEnd, addedRow)
		deleted, added := rows[start:deletedEnd], rows[deletedEnd:addedEnd]
		pairCount := min(len(deleted), len(added))
		lastDeleted, lastAdded := deleted[len(deleted)-pairCount:], added[len(added)-pairCount:]
		if pairCount > 0 && countSharedEndBytes(lastDeleted[0].text, lastAdded[0].text) > countSharedEndBytes(deleted[0].text, added[0].text) {
			deleted, added = lastDeleted, lastAdded
		}
		for i := range pairCount {
			deleted[i].counterpart, added[i].counterpart = added[i].text, deleted[i].text
		}
		start = max(addedEnd, start+1)
	}
}

// countSharedEndBytes returns the total length of the common prefix and the common suffix of a and b.
func countSharedEndBytes(a, b string) int {
	limit, prefixLength, suffixLength := min(len(a), len(b)), 0, 0
	for prefixLength < limit && a[prefixLength] == b[prefixLength] {
		prefixLength++
	}
	for prefixLength+suffixLength < limit && a[len(a)-1-suffixLength] == b[len(b)-1-suffixLength] {
		suffixLength++
	}
	return prefixLength + suffixLength
}

// findRunEnd returns the index of the first row at or after start that does not have this kind.
func findRunEnd(rows []row, start int, kind rowKind) int {
	for start < len(rows) && rows[start].kind == kind {
		start++
	}
	return start
}

// rowRange is the half-open range rows[start:end].
type rowRange struct{ start, end int }

// section is a range of rows that is either visible or folded.
type section struct {
	rowRange
	isFolded bool
}

// minFoldedRowCount is the smallest number of unchanged rows that is folded.
const minFoldedRowCount = 4

// splitIntoSections folds the unchanged rows that are further than [textdiff.DefaultContext] from any change.
func splitIntoSections(rows []row) []section {
	var sections []section
	visibleStart := 0
	for start := 0; start < len(rows); {
		end := findRunEnd(rows, start, unchangedRow)
		fold := rowRange{start, end}
		if start > 0 {
			fold.start += textdiff.DefaultContext
		}
		if end < len(rows) {
			fold.end -= textdiff.DefaultContext
		}
		if fold.end-fold.start >= minFoldedRowCount {
			sections = append(sections, section{rowRange{visibleStart, fold.start}, false}, section{fold, true})
			visibleStart = fold.end
		}
		start = end + 1
	}
	return append(sections, section{rowRange{visibleStart, len(rows)}, false})
}

// maxChunkRows and maxChunkBytes limit the work of rendering and highlighting one chunk of rows.
const (
	maxChunkRows  = 32
	maxChunkBytes = 8 << 10
)

// splitIntoChunks divides the rows of r into ranges of at most maxChunkRows rows and about maxChunkBytes bytes.
func (r rowRange) splitIntoChunks(rows []row) []rowRange {
	var chunks []rowRange
	start, byteCount := r.start, 0
	for i := r.start; i < r.end; i++ {
		if byteCount += len(rows[i].text); i+1-start == maxChunkRows || byteCount >= maxChunkBytes || i+1 == r.end {
			chunks = append(chunks, rowRange{start, i + 1})
			start, byteCount = i+1, 0
		}
	}
	return chunks
}

// getRootClass returns the CSS classes of a diff's root element, which set the width of the line number column.
func getRootClass(rows []row) string {
	maxNumber := 0
	for i := range rows {
		if rows[i].kind != gapRow {
			maxNumber = max(maxNumber, rows[i].number)
		}
	}
	if maxNumber == 0 {
		return "diff"
	}
	return "diff numbered digits-" + strconv.Itoa(len(strconv.Itoa(maxNumber)))
}
