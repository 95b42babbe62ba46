package diffview

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
)

const (
	// maxIndentBytes is the longest indentation that is shown as white space instead of as a mark with its length.
	maxIndentBytes = 80
	// maxStaticRows is the number of rows to which [RenderHTML] gives line numbers and word highlighting.
	maxStaticRows = 512
)

// RenderHTML returns hunks as static markup, without syntax highlighting. Use it where a [View] cannot be mounted.
func RenderHTML(hunks []session.Hunk) ui.HTML {
	rows := buildRows(hunks)
	var parts []ui.HTML
	remainingCount := maxStaticRows
	for _, s := range splitIntoSections(rows) {
		plainStart := min(s.start+remainingCount, s.end)
		markup := renderRows(rows[s.start:plainStart], false) + renderPlainRows(rows[plainStart:s.end])
		if s.isFolded {
			markup = ui.RenderElement("details", "", s.renderFoldSummary(), markup)
		} else {
			remainingCount -= plainStart - s.start
		}
		parts = append(parts, markup)
	}
	return ui.RenderElement("div", getRootClass(rows), parts...)
}

// RenderCounts returns the numbers of added and deleted lines, as in "+2 −1". A count of zero is omitted.
func RenderCounts(additions, deletions int) ui.HTML {
	var counts []string
	if additions > 0 {
		counts = append(counts, `<span class="diff-additions">+`+strconv.Itoa(additions)+"</span>")
	}
	if deletions > 0 {
		counts = append(counts, `<span class="diff-deletions">−`+strconv.Itoa(deletions)+"</span>")
	}
	return ui.RenderElement("span", "diff-counts", ui.HTML(strings.Join(counts, " ")))
}

func (s section) renderFoldSummary() ui.HTML {
	return ui.RenderUntrustedText("summary", "", ui.FormatCount(s.end-s.start, "unchanged line"))
}

func (k rowKind) getTagName() string {
	switch k {
	case addedRow:
		return "ins"
	case deletedRow:
		return "del"
	}
	return "span"
}

// renderRows returns one element per row, whose last child holds the row's text. The style sheet generates line numbers and
// signs, so that copied text excludes them.
func renderRows(rows []row, isSelectable bool) ui.HTML {
	var out strings.Builder
	for _, r := range rows {
		if r.kind == gapRow {
			out.WriteString(`<div class="diff-gap">` + r.formatGapLabel() + "</div>")
			continue
		}
		tagName, number := r.kind.getTagName(), strconv.Itoa(r.number)
		class := "diff-row diff-" + tagName
		if utf8.RuneCountInString(r.text) != len(r.text) {
			class += " diff-non-ascii"
		}
		out.WriteString(`<div class="` + class + `">`)
		switch {
		case r.number > 0 && isSelectable:
			label := "Select line "
			if r.kind == deletedRow {
				label = "Select deleted line "
			}
			out.WriteString(`<button type="button" tabindex="-1" data-number="` + number + `" aria-label="` + label + number + `"></button>`)
		case r.number > 0:
			out.WriteString(`<i data-number="` + number + `"></i>`)
		}
		out.WriteString("<" + tagName + ">" + string(r.renderText()) + "</" + tagName + "></div>")
	}
	return ui.HTML(out.String())
}

func (r row) formatGapLabel() string {
	if r.number == 0 {
		return "⋯"
	}
	return "⋯ " + ui.FormatCount(r.number, "unchanged line")
}

// renderPlainRows returns rows as the text of a unified diff in a single element, which is much cheaper than [renderRows].
func renderPlainRows(rows []row) ui.HTML {
	if len(rows) == 0 {
		return ""
	}
	var out strings.Builder
	for _, r := range rows {
		if r.kind == gapRow {
			out.WriteString(r.formatGapLabel() + "\n")
			continue
		}
		r.counterpart, r.syntax = "", ""
		out.WriteString(string(rune(r.kind)) + " " + string(r.renderText()) + "\n")
	}
	return ui.RenderElement("div", "diff-plain", ui.HTML(out.String()))
}

// renderReleasedRows returns the text of rows in a single element that has the height of [renderRows], for the browser's find command.
func renderReleasedRows(rows []row) ui.HTML {
	var out strings.Builder
	for _, r := range rows {
		r.counterpart, r.syntax = "", ""
		out.WriteString(string(r.renderText()) + "\n")
	}
	return ui.RenderElement("div", "diff-released", ui.HTML(out.String()))
}

// renderText returns the row's text with its syntax, changed words and hidden characters marked.
func (r row) renderText() ui.HTML {
	text, hasCarriageReturn := strings.CutSuffix(r.text, "\r")
	indentLength := min(len(text)-len(strings.TrimLeft(text, " \t")), maxIndentBytes)
	markup := ui.HTML(text[:indentLength]) + ui.EscapeAndMarkInvisibleText(text[indentLength:])
	// A line with a mark gets no other highlighting, because a span boundary could split the sequence that the mark replaces.
	if isChanged := r.findChangedBytes(); (isChanged != nil || r.syntax != "") && !strings.Contains(string(markup), "<mark") {
		markup = renderHighlightedText(text, r.syntax, isChanged)
	}
	if hasCarriageReturn && r.kind != unchangedRow {
		markup += ui.RenderMark("quiet", "CR")
	}
	if r.lacksNewline {
		markup += ui.RenderMark("quiet", "no line break")
	}
	return markup
}

// renderHighlightedText wraps each run of bytes that have the same syntax class and change status in a <span>. isChanged is nil
// or has an element for every byte of text.
func renderHighlightedText(text, syntax string, isChanged []bool) ui.HTML {
	if len(syntax) < len(text) {
		syntax = strings.Repeat(" ", len(text))
	}
	if isChanged == nil {
		isChanged = make([]bool, len(text))
	}
	var out strings.Builder
	out.Grow(4 * len(text))
	for start, end := 0, 0; start < len(text); start = end {
		// A space has no visible colour, so it joins the current run whatever its class.
		for end < len(text) && (syntax[end] == syntax[start] || text[end] == ' ') && isChanged[end] == isChanged[start] {
			end++
		}
		escaped := string(ui.EscapeText(text[start:end]))
		switch class := syntax[start]; {
		case isChanged[start]:
			out.WriteString(`<span class="diff-word">` + escaped + "</span>")
		case 'a' <= class && class <= 'z':
			out.WriteString(`<span class="hl-` + syntax[start:start+1] + `">` + escaped + "</span>")
		default:
			out.WriteString(escaped)
		}
	}
	return ui.HTML(out.String())
}
