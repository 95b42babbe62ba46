package diffview

import (
	"html"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/internal/highlight"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/textdiff"
	"example.com/wheelhouse/session/wire"
)

var (
	wordTag   = regexp.MustCompile(`<span class="diff-word">(.*?)</span>`)
	markTag   = regexp.MustCompile(`<mark[^>]*>(.*?)</mark>`)
	numberTag = regexp.MustCompile(`<i data-number="(\d+)"></i>`)
	anyTag    = regexp.MustCompile(`<[^>]*>`)
)

// formatMarkup returns diff markup as text, with rows ending in "|", changed words in [] and marks in «».
func formatMarkup(markup string) string {
	markup = numberTag.ReplaceAllString(markTag.ReplaceAllString(wordTag.ReplaceAllString(markup, "[$1]"), "«$1»"), "$1:")
	markup = strings.NewReplacer("<ins>", "+", "<del>", "-", "</div>", "|", "<details>", "(", "</summary>", "|", "</details>", ")").Replace(markup)
	return strings.TrimSuffix(html.UnescapeString(anyTag.ReplaceAllString(markup, "")), "|")
}

func TestRenderHTML(t *testing.T) {
	const tenLines = "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n"
	for _, test := range []struct {
		name, oldText, newText string
		contextLineCount       int
		expected               string
	}{
		{"changed word", "x\nsum = price * 2\n", "x\nsum = cost * 2\n", 1, "1:x|2:-sum = [price] * 2|2:+sum = [cost] * 2|"},
		{"unrelated lines", "one two\n", "three four\n", 1, "1:-one two|1:+three four|"},
		{"Chinese", "请先备份数据\n", "请先删除数据\n", 1, "1:-请先[备份]数据|1:+请先[删除]数据|"},
		{"markup", "", "<b>&amp;\n", 1, "1:+<b>&amp;|"},
		{"hidden character", "if admin {\n", "if admin\u202e {\n", 1, "1:-if admin {|1:+if admin«U+202E» {|"},
		{"long white space", "", "a" + strings.Repeat(" ", 200) + "b\n", 1, "1:+a«200 spaces»b|"},
		{"line ending", "a\r\nb\n", "a\r\nb\r\n", 1, "1:a|2:-b|2:+b«CR»|"},
		{"final newline", "a\n", "a", 1, "1:-a|1:+a«no line break»|"},
		{"gap", tenLines, "0\n" + tenLines + "k\n", 1, "1:+0|2:a|⋯ 8 unchanged lines|11:j|12:+k|"},
		{"fold", tenLines, tenLines + "k\n", textdiff.FullContext, "(7 unchanged lines|1:a|2:b|3:c|4:d|5:e|6:f|7:g|)8:h|9:i|10:j|11:+k|"},
	} {
		if actual := formatMarkup(string(RenderHTML(textdiff.ComputeHunks(test.oldText, test.newText, test.contextLineCount)))); actual != test.expected {
			t.Errorf("%s: diff = %q, expected %q", test.name, actual, test.expected)
		}
	}
}

func TestPrerenderContainsEveryLineUnlessLazy(t *testing.T) {
	const lineCount = 2000
	file := &session.FileDiff{Path: `"><b>.js`, Hunks: textdiff.ComputeHunks("", strings.Repeat("<script>\u200b\n", lineCount), 0)}
	for markup, expected := range map[string]int{
		app.HTMLString(&View{File: file}): lineCount, string(RenderHTML(file.Hunks)): lineCount, app.HTMLString(&View{File: file, IsLazy: true}): 0,
	} {
		if actual := strings.Count(markup, `&lt;script&gt;<mark class="concealed">`); actual != expected || strings.Contains(markup, "<b>") {
			t.Errorf("escaped line count = %d, expected %d, in %.300s", actual, expected, markup)
		}
	}
}

func TestSyntaxClassesFollowEachVersion(t *testing.T) {
	rows := buildRows([]session.Hunk{{Lines: []string{" /* a", " b", "-*/ if", "+<é> if", "+*/"}}})
	actual := make([]string, 4)
	for _, block := range buildCodeBlocks(rows[:1], rows[1:]) {
		chunks := highlight.New().HighlightBlock(wire.CodeBlock{Language: wire.GetFileLanguage("a/b.test.js"), Before: block.precedingText, Chunks: []string{block.text}})
		classes := parseSyntaxClasses(chunks[0].HTML)
		if len(classes) != len(block.text) {
			t.Fatalf("class count = %d, expected %d", len(classes), len(block.text))
		}
		for rowIndex, offset := range block.offsetByRowIndex {
			actual[rowIndex] = classes[offset : offset+len(rows[1+rowIndex].text)]
		}
	}
	if expected := []string{"c", "ccckk", "ccccccc", "cc"}; !slices.Equal(actual, expected) {
		t.Errorf("classes = %q, expected %q", actual, expected)
	}
}

func TestSelectLine(t *testing.T) {
	view := &View{File: &session.FileDiff{Hunks: []session.Hunk{{OldStart: 5, NewStart: 7, Lines: []string{" a", "-b", "+c", " d"}}}}}
	view.Render()
	for i, step := range []struct {
		line         Line
		shouldExtend bool
		expected     []string
	}{
		{Line{8, false}, true, []string{"+c"}},
		{Line{6, true}, true, []string{"-b", "+c"}},
		{Line{7, false}, true, []string{" a", "-b", "+c"}},
		{Line{9, false}, true, []string{"+c", " d"}},
		{Line{7, false}, false, []string{" a"}},
		{Line{7, false}, false, nil},
	} {
		view.Selection = view.selectLine(step.line, step.shouldExtend)
		if actual := QuoteLines(view.File, view.Selection); !slices.Equal(actual, step.expected) {
			t.Errorf("step %d: selected lines = %q, expected %q", i, actual, step.expected)
		}
	}
}

func TestChangedLineIsPairedWithSimilarLine(t *testing.T) {
	const deleted, similar, inserted = "sum += price * count;", "sum += cents * count;", "const cents = toCents(price);"
	for _, added := range [][]string{{"+" + inserted, "+" + similar}, {"+" + similar, "+" + inserted}} {
		if actual := buildRows([]session.Hunk{{Lines: append([]string{"-" + deleted}, added...)}})[0].counterpart; actual != similar {
			t.Errorf("the counterpart among %q is %q, expected %q", added, actual, similar)
		}
	}
}

func TestSyntaxFromThePageIsNotRequestedAgain(t *testing.T) {
	rows := buildRows([]session.Hunk{{Lines: []string{"+if a"}}, {Lines: []string{"+<b>", "+c"}}})
	assignSyntax(rows, []string{"kk  ", `"s"`})
	expected := []string{`<span class="hl-k">if </span>a`, "", `&lt;<span class="hl-s">b</span>&gt;`, "c"}
	for i, r := range rows {
		if actual := string(r.renderText()); actual != expected[i] {
			t.Errorf("row %d = %q, expected %q", i, actual, expected[i])
		}
	}
	if blocks := buildCodeBlocks(nil, rows); len(blocks) != 1 || !maps.Equal(blocks[0].offsetByRowIndex, map[int]int{3: len("<b>\n")}) {
		t.Errorf("code blocks = %v, expected one for row 3", blocks)
	}
}
