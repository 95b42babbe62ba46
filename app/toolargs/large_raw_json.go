package toolargs

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
)

// maxRawChunkBytes limits one chunk of a large edit's raw JSON. card.css estimates a chunk's height from this value.
const maxRawChunkBytes = 4 << 10

// largeRawJSON shows the same content as [renderRawJSON]. It renders the JSON when it is first opened, in chunks, so that the
// browser lays out only the chunks near the viewport.
type largeRawJSON struct {
	app.Compo
	// arguments must be valid JSON.
	arguments json.RawMessage

	hasBeenOpened bool
	// content is empty until it has been rendered.
	content ui.HTML
}

func (r *largeRawJSON) Render() app.UI {
	return app.Details().Class("arguments-raw").On("toggle", r.renderContentOnce).Body(
		app.Summary().Text(rawJSONLabel),
		ui.RenderIf(r.content != "", r.content.ToUI),
	)
}

func (r *largeRawJSON) renderContentOnce(ctx app.Context, _ app.Event) {
	if ctx.PreventUpdate(); r.hasBeenOpened {
		return
	}
	r.hasBeenOpened = true
	ctx.Async(func() {
		content := renderChunkedJSON(r.arguments, ui.NewYielder())
		ctx.Dispatch(func(app.Context) { r.content = content })
	})
}

// renderChunkedJSON returns one element with the indented arguments, which must be valid JSON. It calls yield between the steps.
func renderChunkedJSON(arguments json.RawMessage, yield func()) ui.HTML {
	yield()
	var indented bytes.Buffer
	_ = json.Indent(&indented, arguments, "", "  ") // Fails only for invalid JSON.
	source := indented.String()
	var chunks []ui.HTML
	for rest := source; rest != ""; {
		yield()
		length := measureRawChunk(rest)
		chunks, rest = append(chunks, ui.RenderUntrustedText("span", "raw-chunk", rest[:length])), rest[length:]
	}
	yield()
	markup := ui.RenderElement("pre", "", chunks...)
	yield()
	markup = wrapInScrollBox(markup, source)
	yield()
	return ui.RenderElement("div", "", markup)
}

// measureRawChunk returns the byte length of the first chunk of source. Each chunk starts on a new line of the page, so a chunk
// ends after an escaped line break if its second half has one.
func measureRawChunk(source string) int {
	if len(source) <= maxRawChunkBytes {
		return len(source)
	}
	if index := strings.LastIndex(source[:maxRawChunkBytes], `\n`); index > maxRawChunkBytes/2 {
		return index + len(`\n`)
	}
	length := maxRawChunkBytes
	for length > maxRawChunkBytes-utf8.UTFMax && !utf8.RuneStart(source[length]) {
		length--
	}
	return length
}
