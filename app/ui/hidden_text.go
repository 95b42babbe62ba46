package ui

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on consecutive whitespace that is rendered unchanged. Longer whitespace could push text out of the viewport, so it is
// replaced by a <mark>.
const (
	maxBlankLines = 2
	maxSpaces     = 32
	// tabWidth is the number of spaces that a tab counts as.
	tabWidth = 4
)

// EscapeAndMarkInvisibleText escapes text and makes all of it visible. Each invisible or display-controlling character becomes a
// <mark> with its name, and each long whitespace run becomes a <mark> with its length.
func EscapeAndMarkInvisibleText(text string) HTML {
	var out strings.Builder
	for text != "" {
		n := measureVisiblePrefix(text)
		if n == len(text) && out.Len() == 0 {
			return EscapeText(text)
		}
		out.WriteString(string(EscapeText(text[:n])))
		if text = text[n:]; text == "" {
			break
		}
		if n = measureWhitespacePrefix(text); n > 0 {
			out.WriteString(string(renderWhitespace(text[:n])))
		} else {
			n = len(text) - len(strings.TrimLeftFunc(text, IsHiddenRune))
			if cr := strings.Index(text[:n+min(1, len(text)-n)], "\r\n"); cr > 0 {
				n = cr
			}
			out.WriteString(string(renderHiddenRunes(text[:n])))
		}
		text = text[n:]
	}
	return HTML(out.String())
}

// IsHiddenRune reports whether r is invisible or changes how other text is displayed.
func IsHiddenRune(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	const blankBraille, objectReplacement = 0x2800, 0xFFFC
	return !unicode.IsPrint(r) || r == blankBraille || r == objectReplacement ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// measureVisiblePrefix returns the byte length of the prefix of text that has no hidden runes, and no whitespace that may need a
// mark.
func measureVisiblePrefix(text string) int {
	const emojiStyle = 0xFE0F
	for i := 0; i < len(text); {
		if c := text[i]; ' ' < c && c <= '~' {
			i++
		} else if length := measureWhitespacePrefix(text[i:]); length > 0 {
			run := text[i : i+length]
			if run != " " && (length > maxSpaces/tabWidth || strings.Contains(run, "\r") || strings.Count(run, "\n") > maxBlankLines+1) {
				return i
			}
			i += length
		} else {
			r, size := utf8.DecodeRuneInString(text[i:])
			if previous, _ := utf8.DecodeLastRuneInString(text[:i]); IsHiddenRune(r) && (r != emojiStyle || i == 0 || !unicode.Is(unicode.So, previous)) {
				return i
			}
			i += size
		}
	}
	return len(text)
}

func measureWhitespacePrefix(text string) int {
	for i := range len(text) {
		if c := text[i]; c != ' ' && c != '\t' && c != '\n' && (c != '\r' || !strings.HasPrefix(text[i:], "\r\n")) {
			return i
		}
	}
	return len(text)
}

func renderWhitespace(run string) HTML {
	lines := strings.Split(run, "\n")
	if blank := len(lines) - 2; blank > maxBlankLines {
		return "\n" + RenderMark("gap", FormatCount(blank, "blank line")) + "\n" + renderIntraLineWhitespace(lines[len(lines)-1])
	}
	for i, line := range lines {
		lines[i] = string(renderIntraLineWhitespace(line))
	}
	return HTML(strings.Join(lines, "\n"))
}

// renderIntraLineWhitespace renders consecutive whitespace within one line. The CR of a CRLF gets a <mark> of class "quiet"
// instead of a warning, because a CR is significant to a shell but normal in a file.
func renderIntraLineWhitespace(run string) HTML {
	if run, windows := strings.CutSuffix(run, "\r"); windows {
		return renderIntraLineWhitespace(run) + RenderMark("quiet", "CR")
	}
	tabs := strings.Count(run, "\t")
	switch {
	case len(run)+tabs*(tabWidth-1) <= maxSpaces:
		return HTML(run)
	case tabs == 0:
		return RenderMark("gap", FormatCount(len(run), "space"))
	}
	return RenderMark("gap", fmt.Sprintf("%d spaces and tabs", len(run)))
}

var controlNames = map[rune]string{0: "NUL", '\b': "BACKSPACE", '\r': "CR", 0x1B: "ESC", 0x7F: "DEL"}

func renderHiddenRunes(run string) HTML {
	var names []string
	for run != "" {
		r, size := utf8.DecodeRuneInString(run)
		name, ok := controlNames[r]
		if !ok {
			name = fmt.Sprintf("%U", r)
		}
		rest := strings.TrimLeft(run, run[:size])
		if repeatCount := (len(run) - len(rest)) / size; repeatCount > 1 {
			name += fmt.Sprintf("×%d", repeatCount)
		}
		names, run = append(names, name), rest
	}
	return RenderMark("concealed", strings.Join(names, " "))
}

// RenderMark returns a <mark> element with the given CSS class and label. Untrusted text cannot imitate the element, as it could
// a plain-text marker.
func RenderMark(class, label string) HTML {
	return RenderTag("mark", Attrs{"class", class}, EscapeText(label))
}

// HasHiddenCharacterMark reports whether the output of [EscapeAndMarkInvisibleText] contains a mark for a hidden character.
func HasHiddenCharacterMark(markup HTML) bool {
	return strings.Contains(string(markup), `<mark class="concealed">`)
}

// ContainsHiddenCharacter reports whether [EscapeAndMarkInvisibleText] would mark a hidden character in text.
func ContainsHiddenCharacter(text string) bool {
	for {
		text = text[measureVisiblePrefix(text):]
		length := measureWhitespacePrefix(text)
		if length == 0 {
			return text != ""
		}
		text = text[length:]
	}
}

// RenderUntrustedText returns an element with this tag and class that contains untrusted text, processed by [EscapeAndMarkInvisibleText].
func RenderUntrustedText(tag, class, text string) HTML {
	return RenderElement(tag, class, EscapeAndMarkInvisibleText(text))
}
