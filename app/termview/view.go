// Package termview renders a tool's text output as a terminal would show it, with its colours and overwritten lines.
package termview

import (
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
)

// An output of more than maxUnfoldedLines lines shows its first headLines and last tailLines lines, and folds the rest.
const (
	headLines        = 8
	tailLines        = 20
	maxUnfoldedLines = 40
)

// View shows one text block of a tool's output. If the block has only the head and the tail of the text, View loads the rest
// when the user expands the fold.
type View struct {
	app.Compo
	Env       *ui.Env
	SessionID string
	Data      session.BlockData
	// IsFromCodingAgent removes a Markdown code fence that encloses the whole output, which Claude adds.
	IsFromCodingAgent bool

	// fullOutput is nil until a blob has been loaded.
	fullOutput *fullOutput
	isLoading  bool
	loadError  error
}

// Render implements [app.Composer].
func (v *View) Render() app.UI {
	head, middle, tail := v.splitOutput()
	return app.Div().Class("terminal").Body(
		renderBlock(head).ToUI(),
		ui.RenderIf(v.Data.Blob != "" || len(middle) > 0, func() app.UI {
			label := "Show " + ui.FormatCount(len(middle), "more line")
			if v.Data.Blob != "" {
				label = "Show all " + ui.FormatByteSize(v.Data.Size)
			}
			return app.Details().On("toggle", v.loadFullText).Body(app.Summary().Text(label), v.renderFoldContent(middle))
		}),
		ui.RenderIf(len(tail) > 0, renderBlock(tail).ToUI),
	)
}

func (v *View) renderFoldContent(middle []ui.HTML) app.UI {
	if v.Data.Blob == "" {
		return renderBlock(middle).ToUI()
	}
	return app.Div().Body(
		ui.RenderIf(v.hasFullOutput(), func() app.UI { return &middleBlock{output: v.fullOutput} }),
		ui.RenderIf(v.isTruncated(), v.renderLoadStatus),
	)
}

func (v *View) hasFullOutput() bool { return v.fullOutput != nil && v.fullOutput.blobID == v.Data.Blob }

func (v *View) isTruncated() bool {
	return v.Data.Blob != "" && (!v.hasFullOutput() || !v.fullOutput.isComplete)
}

// splitOutput returns the lines before, inside and after the fold. middle is nil for a blob.
func (v *View) splitOutput() (head, middle, tail []ui.HTML) {
	text := v.Data.Text
	if v.isTruncated() {
		headText, tailText := text, v.Data.Tail
		if fence, rest := cutOpeningFence(headText); v.IsFromCodingAgent && fence != "" {
			headText, tailText = rest, strings.TrimSuffix(tailText, "\n"+fence)
		}
		head, tail = renderLines(headText), renderLines(tailText)
		return head[:min(len(head), headLines)], nil, tail[max(len(tail)-tailLines, 0):]
	} else if v.Data.Blob != "" {
		return v.fullOutput.head, nil, v.fullOutput.tail
	}
	if v.IsFromCodingAgent {
		text = removeEnclosingFence(text)
	}
	lines := renderLines(text)
	if len(lines) <= maxUnfoldedLines {
		return lines, nil, nil
	}
	return lines[:headLines], lines[headLines : len(lines)-tailLines], lines[len(lines)-tailLines:]
}

func removeEnclosingFence(text string) string {
	if fence, rest := cutOpeningFence(text); fence != "" {
		// An earlier occurrence of fence means that the text is Markdown with several code blocks.
		if content, isClosed := strings.CutSuffix(rest, "\n"+fence); isClosed && !strings.Contains(content, "\n"+fence) {
			return content
		}
	}
	return text
}

// cutOpeningFence splits text after its first line if that line is a code fence for plain text or "console". Otherwise fence is "".
func cutOpeningFence(text string) (fence, rest string) {
	firstLine, rest, _ := strings.Cut(text, "\n")
	if fence = strings.TrimSuffix(firstLine, "console"); len(fence) < 3 || strings.Trim(fence, "`") != "" {
		return "", text
	}
	return fence, rest
}

func renderBlock(lines []ui.HTML) ui.HTML {
	parts := make([]ui.HTML, 0, 2*len(lines))
	for _, line := range lines {
		parts = append(parts, line, "\n")
	}
	return ui.RenderTag("pre", ui.Attrs{"tabindex", "0"}, parts...)
}

func (v *View) renderLoadStatus() app.UI {
	if v.loadError != nil {
		return app.P().Class("error").Text(ui.FormatError(v.loadError) + " Close and open this section to try again.")
	}
	return app.P().Class("muted").Text("Loading…")
}

func (v *View) loadFullText(ctx app.Context, _ app.Event) {
	if !v.isTruncated() || v.isLoading || !ctx.JSSrc().Get("open").Bool() {
		ctx.PreventUpdate()
		return
	}
	v.isLoading, v.loadError = true, nil
	env, sessionID, blobID, isFromCodingAgent := v.Env, v.SessionID, v.Data.Blob, v.IsFromCodingAgent
	ctx.Async(func() {
		content, err := env.Client.Blob(ctx, sessionID, blobID)
		if err != nil {
			ctx.Dispatch(func(app.Context) { v.isLoading, v.loadError = false, err })
			return
		}
		output, yield := newFullOutput(blobID), ui.NewYielder()
		yield()
		text := string(content)
		if yield(); isFromCodingAgent {
			text = removeEnclosingFence(text)
		}
		ctx.Dispatch(func(app.Context) { v.fullOutput = output })
		output.renderText(text, yield)
		ctx.Dispatch(func(app.Context) { v.isLoading = false })
	})
}
