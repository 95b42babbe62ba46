package ui

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var (
	markTag = regexp.MustCompile(`<mark[^>]*>(.*?)</mark>`)
	anyTag  = regexp.MustCompile(`<pre[^>]*>\n|<[^>]*>`) // HTML parsers drop a line feed after <pre>
)

// extractText returns the text content of markup, with the content of each <mark> enclosed in «».
func extractText(markup HTML) string {
	return html.UnescapeString(anyTag.ReplaceAllString(markTag.ReplaceAllString(string(markup), "«$1»"), ""))
}

func TestRevealHiddenText(t *testing.T) {
	for in, expected := range map[string]string{
		"plain <b> & 'é' 日本 שלום ⚠\ufe0f\n\n\tx": "plain <b> & 'é' 日本 שלום ⚠\ufe0f\n\n\tx",
		"ls \u202egpj.sh":                        "ls «U+202E»gpj.sh",
		"r\u200b\u200b\u200b\u2066m":             "r«U+200B×3 U+2066»m",
		"rm\x1b[2K\rls\x00":                      "rm«ESC»[2K«CR»ls«NUL»",
		"a\u00a0b\u3164c\u2800d\U000E0041\u2028": "a«U+00A0»b«U+3164»c«U+2800»d«U+E0041 U+2028»",
		"a\ufe0f⚠\ufe0f\ufe0f\u0085":             "a«U+FE0F»⚠\ufe0f«U+FE0F U+0085»",
		"a\r\nb\r\r\n":                           "a«CR»\nb«CR»«CR»\n",
		"a\n\n\nb":                               "a\n\n\nb",

		"ls" + strings.Repeat("\n", 501) + "  rm":   "ls\n«500 blank lines»\n  rm",
		"ls" + strings.Repeat(" \t\r\n", 9) + "rm":  "ls\n«8 blank lines»\nrm",
		"ls" + strings.Repeat(" ", 900) + "; rm":    "ls«900 spaces»; rm",
		"ls\n" + strings.Repeat("\t", 90) + "\n rm": "ls\n«90 spaces and tabs»\n rm",
	} {
		if actual := extractText(EscapeAndMarkInvisibleText(in)); actual != expected {
			t.Errorf("RevealHiddenText(%q) has text %q, expected %q", in, actual, expected)
		}
	}
}

func TestRevealHiddenTextPreservesPrintableRunesAndMarksOthers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := rapid.StringOf(rapid.RuneFrom([]rune("ab<&é \t\r\n\x1b\u200b\u202e"))).Draw(t, "text")
		rest := extractText(HTML(markTag.ReplaceAllString(string(EscapeAndMarkInvisibleText(in)), "")))
		if strings.ContainsFunc(rest, IsHiddenRune) {
			t.Fatalf("text outside marks is %q, expected no hidden runes", rest)
		}
		if actual, expected := ContainsHiddenCharacter(in), HasHiddenCharacterMark(EscapeAndMarkInvisibleText(in)); actual != expected {
			t.Fatalf("ContainsHiddenCharacter = %v, expected %v", actual, expected)
		}
		letters := regexp.MustCompile(`[^ab<&é]`)
		if actual, expected := letters.ReplaceAllString(rest, ""), letters.ReplaceAllString(in, ""); actual != expected {
			t.Fatalf("printable text = %q, expected %q", actual, expected)
		}
	})
}
