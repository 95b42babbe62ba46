package markdown

import (
	"slices"
	"strings"
	"testing"
)

func TestTableInContainerStreamsAsItRenders(t *testing.T) {
	const table = "Above\n| a | b |\n|:-|-:|\n| `c|d` | \\(e\n| f\\) | 2*3*4 | __g__ |\n---\nBelow"
	for first, prefix := range map[string]string{"": "", "> ": "> ", ">\t": ">\t", "1. ": "   ", "-\t": "\t"} {
		text := first + strings.ReplaceAll(table, "\n", "\n"+prefix)
		if actual := RenderHTML(text); strings.Count(actual, "</td>") != 4 || !strings.Contains(actual, "2*3*4 | __g__</td>") || !strings.Contains(actual, "<hr>") {
			t.Errorf("%q renders as %s, expected two rows above a rule", text, actual)
		}
		assertStreamedRenderMatchesHTML(t, text, func() int { return 1 })
	}
}

func TestTableRowLosesNoText(t *testing.T) {
	for row, expected := range map[string][]string{
		"| `ls | wc` | b |":         {"ls | wc", "b"},
		"| ``a`|`` | `b || c` |":    {"a`|", "b || c"},
		`| $P(A|B)$ | \(|x|\) |`:    {"$P(A|B)$", `\(|x|\)`},
		"| a | string | null | d |": {"a", "string | null | d"},
		"| $5 | $10 | ` |":          {"$5", "$10 | `"},
		"| ` | ` |":                 {"`", "`"},
		`a | b \|`:                  {"a", "b |"},
		`| C:\a\.b | D:\_c |`:       {`C:\a\.b`, `D:\_c`},
		"| a |":                     {"a", ""},
		"||b|":                      {"", "b"},
	} {
		text := "| `x|y` | z |\n|-|-|\n" + row
		var actual []string
		for n := range parseHTML(t, RenderHTML(text)).Descendants() {
			if n.Data == "td" {
				actual = append(actual, extractText(n))
			}
		}
		if !slices.Equal(actual, expected) {
			t.Errorf("%q has the cells %q, expected %q", row, actual, expected)
		}
		assertStreamedRenderMatchesHTML(t, text, func() int { return 1 })
	}
}

func TestLongTableIsSplitIntoRowGroups(t *testing.T) {
	for cellBytes, expectedGroupCount := range map[int]int{1: 3, splitThresholdBytes / 4: 13} {
		text := "| a |\n|-|\n" + strings.Repeat("| "+strings.Repeat("x", cellBytes)+" |\n", 2*groupRows+1)
		if actual := strings.Count(RenderHTML(text), "<tbody>"); actual != expectedGroupCount {
			t.Errorf("cells of %d bytes give %d row groups, expected %d", cellBytes, actual, expectedGroupCount)
		}
		assertStreamedRenderMatchesHTML(t, text, func() int { return 3 + cellBytes/3 })
	}
}
