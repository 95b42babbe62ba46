package highlight

import (
	"bytes"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v3"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// HighlightHunks returns the [wire.FileDiffPage.Syntax] of hunks, which belong to the file at path. The result covers the lines
// that fit in maxLineCount and maxBlockBytes, and ends early after about diffTimeout.
func (h *Highlighter) HighlightHunks(path string, hunks []session.Hunk, maxLineCount int) (syntax []string) {
	lexer := findLexer(wire.GetFileLanguage(path))
	if lexer == nil {
		return nil
	}
	remainingBytes, deadline := maxBlockBytes, time.Now().Add(h.diffTimeout)
	for _, hunk := range hunks {
		lines := hunk.Lines[:min(len(hunk.Lines), maxLineCount-len(syntax))]
		for i, line := range lines {
			if remainingBytes -= len(line); remainingBytes < 0 {
				lines = lines[:i]
				break
			}
		}
		// The two versions are lexed separately, because their interleaved lines are not valid code.
		oldLines := lines
		for len(oldLines) > 0 && oldLines[len(oldLines)-1][0] != '-' {
			oldLines = oldLines[:len(oldLines)-1]
		}
		hunkSyntax := make([]string, len(lines))
		if !highlightVersion(hunkSyntax, lexer, oldLines, '+', deadline) || !highlightVersion(hunkSyntax, lexer, lines, '-', deadline) {
			break
		}
		if syntax = append(syntax, hunkSyntax...); remainingBytes < 0 || len(syntax) == maxLineCount {
			break
		}
	}
	return syntax
}

// highlightVersion sets syntax[i] for each lines[i] that does not start with excludedPrefix. It reports whether the lexer finished
// before deadline.
func highlightVersion(syntax []string, lexer chroma.Lexer, lines []string, excludedPrefix byte, deadline time.Time) bool {
	var indexes []int
	var texts []string
	for i, line := range lines {
		if line[0] != excludedPrefix && len(line)-1 <= wire.MaxHighlightedLineBytes {
			// Like JSON encoding, the conversion to runes replaces each invalid byte with U+FFFD.
			indexes, texts = append(indexes, i), append(texts, string([]rune(line[1:])))
		}
	}
	if texts == nil {
		return true
	}
	code := strings.Join(texts, "\n")
	classes := computeTokenClassPerByte(lexer, code, time.Until(deadline))
	if len(classes) < len(code) {
		return false
	}
	classes = bytes.ReplaceAll(classes, []byte{0}, []byte{' '})
	offset := 0
	for i, text := range texts {
		syntax[indexes[i]] = string(classes[offset : offset+len(text)])
		offset += len(text) + 1
	}
	return true
}
