package diffview

import (
	"slices"
	"strings"
	"unicode"

	"example.com/wheelhouse/session/wire"
)

// assignSyntax copies syntax, a [wire.FileDiffPage.Syntax], to the first rows.
func assignSyntax(rows []row, syntax []string) {
	for i := 0; i < len(rows) && len(syntax) > 0; i++ {
		if rows[i].hasSyntax = true; rows[i].kind != gapRow {
			rows[i].syntax, syntax = syntax[0], syntax[1:]
		}
	}
}

// codeBlock is consecutive lines of one version of a file, which the server highlights together.
type codeBlock struct {
	// precedingText gives the lexer its state at the start of text.
	precedingText, text string
	// offsetByRowIndex has the offset in text of each row that takes its highlighting from this block.
	offsetByRowIndex map[int]int
}

// buildCodeBlocks returns the code of rows for syntax highlighting. The old and the new version are separate blocks, because
// their interleaved lines are not valid code. precedingRows are the rows before rows[0].
func buildCodeBlocks(precedingRows, rows []row) []codeBlock {
	var blocks []codeBlock
	for _, excludedKind := range []rowKind{addedRow, deletedRow} {
		block := codeBlock{precedingText: buildLexerContext(precedingRows, excludedKind), offsetByRowIndex: map[int]int{}}
		var text strings.Builder
		finishBlock := func() {
			if block.text = text.String(); len(block.offsetByRowIndex) > 0 {
				blocks = append(blocks, block)
			}
			block = codeBlock{offsetByRowIndex: map[int]int{}}
			text.Reset()
		}
		for i, r := range rows {
			switch {
			case r.kind == excludedKind:
			case r.kind == gapRow || len(r.text) > wire.MaxHighlightedLineBytes:
				finishBlock()
			default:
				if !r.hasSyntax && (r.kind == deletedRow || excludedKind == deletedRow) {
					block.offsetByRowIndex[i] = text.Len()
				}
				text.WriteString(r.text + "\n")
			}
		}
		finishBlock()
	}
	return blocks
}

// buildLexerContext returns the text of precedingRows from the last line that starts with a letter. Such a line is probably a
// top-level declaration, outside any comment or string.
func buildLexerContext(precedingRows []row, excludedKind rowKind) string {
	text := ""
	for _, r := range slices.Backward(precedingRows) {
		if r.kind == gapRow || len(text)+len(r.text) > wire.MaxHighlightedLineBytes {
			break
		}
		if r.kind == excludedKind {
			continue
		}
		if text = r.text + "\n" + text; unicode.IsLetter(rune(text[0])) {
			break
		}
	}
	return text
}

// parseSyntaxClasses returns the syntax class of each byte of the text in highlightedHTML, which is a [wire.CodeChunk.HTML]. The
// class is the letter after "hl-", or a space. Only classes are read, so a response cannot alter the displayed text.
func parseSyntaxClasses(highlightedHTML string) string {
	var classes []byte
	class := byte(' ')
	for rest := highlightedHTML; rest != ""; {
		switch rest[0] {
		case '<':
			class = ' '
			if name, isOpeningTag := strings.CutPrefix(rest, `<span class="hl-`); isOpeningTag && name != "" {
				class = name[0]
			}
			_, rest, _ = strings.Cut(rest, ">")
			continue
		case '&': // Each character reference stands for one ASCII character.
			_, rest, _ = strings.Cut(rest, ";")
		default:
			rest = rest[1:]
		}
		classes = append(classes, class)
	}
	return string(classes)
}
