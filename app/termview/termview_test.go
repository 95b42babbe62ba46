package termview

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
)

// formatLines joins lines with "|", and shortens <span class="ansi-red">a</span> to {red:a}.
func formatLines(lines []ui.HTML) string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = string(line)
	}
	return strings.NewReplacer(`<span class="`, "{", `">`, ":", "</span>", "}", "ansi-", "").Replace(strings.Join(texts, "|"))
}

func TestRenderLines(t *testing.T) {
	for text, expected := range map[string]string{
		"a\tb\r\n\n<é>\n":       "a\tb||&lt;é&gt;",
		"10%\r55%\r100%\ndone":  "100%|done",
		"downloading\r\x1b[Kok": "ok",
		"ab\bc":                 "ac",
		"a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n":    "a 2|b 2",
		"a\nb\nc\x1b[1F\x1b[Jd":                        "a|d",
		"a\n\x1b[2J\x1b[H\x1b[?25lb":                   "a|b",
		"\x1b[31m✖ a\nb\x1b[39m c":                     "{red:✖ a}|{red:b} c",
		"\x1b[1;92ma\x1b[22mb\x1b[mc":                  "{green bold:a}{green:b}c",
		"\x1b[30;41m FAIL \x1b[0m":                     "{red inverse: FAIL }",
		"\x1b[30ma\x1b[97mb\x1b[8mc\x1b[90md":          "abc{gray:d}",
		"\x1b[38;5;196;1ma\x1b[0;38;2;20;200;210mb":    "{red bold:a}{cyan:b}",
		"\x1b[38:2::0:0:255ma\x1b[>4;1mb":              "{blue:ab}",
		"\x1b]8;;javascript:é\x1b\\link\x1b]8;;\x07 a": "link a",
		"\x1b]0;unterminated\nb":                       "|b",
		"\x1b[999999999Ca":                             strings.Repeat(" ", maxCursorColumn) + "a",
	} {
		if actual := formatLines(renderLines(text)); actual != expected {
			t.Errorf("lines of %q = %q, expected %q", text, actual, expected)
		}
	}
}

func TestRenderLinesEmitsNoMarkupFromInput(t *testing.T) {
	tokens := strings.Split("\x1b[ \x1b] \x1b 38 5 2 1 99999999999999999999 ; : m A B C D E F G J K \r \n \b < \" é "+strings.Repeat("x\n", maxEditableLines), " ")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(tokens)).Draw(t, "tokens"), "")
		if actual := formatLines(renderLines(text)); strings.ContainsAny(actual, "<\"\x1b\r") {
			t.Fatalf("lines of %q = %q, expected no markup or control characters", text, actual)
		}
	})
}

func TestChunksHaveTheSameLinesAsTheWholeText(t *testing.T) {
	for name, text := range map[string]string{
		"short":      "a\nb\n\n",
		"many lines": strings.Repeat("\x1b[31m<é>\x1b[0m 10%\r20%\n界\x1b[1Aup\n\n", 5000) + "end\n",
		"long lines": strings.Repeat(strings.Repeat("界", 3000)+"\n", 200),
	} {
		var middle []ui.HTML
		head, tail := splitIntoChunks(text, func() {}, func(chunk ui.HTML) {
			lines := strings.Split(strings.TrimSuffix(string(chunk), "\n"), "\n")
			if len(lines) > maxChunkLines || len(chunk)-len(lines[len(lines)-1]) > maxChunkBytes {
				t.Fatalf("%s: a chunk has %d lines and %d bytes", name, len(lines), len(chunk))
			}
			for _, line := range lines {
				middle = append(middle, ui.HTML(line))
			}
		})
		expected := renderLines(text)
		if actual := slices.Concat(head, middle, tail); !slices.Equal(actual, expected) || len(head) != min(headLines, len(expected)) || len(tail) > tailLines {
			t.Errorf("%s: head, middle and tail have %d, %d and %d lines, expected the %d lines of renderLines", name, len(head), len(middle), len(tail), len(expected))
		}
	}
}

func TestSplitOutput(t *testing.T) {
	formatNumbers := func(first, last int, separator string) string {
		var numbers []string
		for number := first; number <= last; number++ {
			numbers = append(numbers, fmt.Sprint(number))
		}
		return strings.Join(numbers, separator)
	}
	truncated := session.BlockData{Text: "```console\n" + formatNumbers(1, 30, "\n"), Tail: formatNumbers(70, 100, "\n") + "\n```", Blob: "id"}
	for name, test := range map[string]struct {
		view     *View
		expected [3]string
	}{
		"fence":             {&View{Data: session.BlockData{Text: "````console\n```\n````"}, IsFromCodingAgent: true}, [3]string{"```"}},
		"two code blocks":   {&View{Data: session.BlockData{Text: "```\na\n```\n```\nb\n```"}, IsFromCodingAgent: true}, [3]string{"```|a|```|```|b|```"}},
		"fence of MCP tool": {&View{Data: session.BlockData{Text: "```\na\n```"}}, [3]string{"```|a|```"}},
		"truncated":         {&View{Data: truncated, IsFromCodingAgent: true}, [3]string{formatNumbers(1, 8, "|"), "", formatNumbers(81, 100, "|")}},
	} {
		head, middle, tail := test.view.splitOutput()
		if actual := [3]string{formatLines(head), formatLines(middle), formatLines(tail)}; actual != test.expected {
			t.Errorf("%s: head, middle and tail = %q, expected %q", name, actual, test.expected)
		}
	}
}
