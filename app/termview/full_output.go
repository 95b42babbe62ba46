package termview

import (
	"strings"
	"unicode/utf8"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
)

// The middle of a long output is divided into chunks, and those into groups, so that the browser lays out only the chunks near the
// viewport. terminal.css estimates their heights from maxChunkLines and chunksPerGroup.
const (
	maxChunkLines  = 128
	maxChunkBytes  = 16 << 10
	chunksPerGroup = 32
)

// fullOutput is the rendered content of a blob.
type fullOutput struct {
	blobID string
	// middle is an element with the lines between head and tail. It grows until isComplete is set, together with head and tail.
	middle     app.Value
	head, tail []ui.HTML
	isComplete bool
}

func newFullOutput(blobID string) *fullOutput {
	return &fullOutput{blobID: blobID, middle: createSpan("terminal-middle")}
}

func createSpan(class string) app.Value {
	span := ui.GetDocument().Call("createElement", "span")
	span.Set("className", class)
	return span
}

// renderText fills o with text. It blocks, and calls yield at short intervals.
func (o *fullOutput) renderText(text string, yield func()) {
	group, chunkCount := createSpan("terminal-group"), 0
	o.head, o.tail = splitIntoChunks(text, yield, func(chunk ui.HTML) {
		if chunkCount == chunksPerGroup {
			o.middle.Call("appendChild", group)
			group, chunkCount = createSpan("terminal-group"), 0
		}
		chunkCount++
		group.Call("insertAdjacentHTML", "beforeend", `<span class="terminal-chunk">`+string(chunk)+"</span>")
	})
	o.middle.Call("appendChild", group)
	o.isComplete = true
}

// splitIntoChunks returns the first headLines and the last tailLines lines of text, and calls addChunk with the lines between
// them, in order. It calls yield at short intervals.
func splitIntoChunks(text string, yield func(), addChunk func(ui.HTML)) (head, tail []ui.HTML) {
	const bytesPerStep = 8 << 10
	var chunk []byte
	chunkLineCount := 0
	flushChunk := func() {
		if chunkLineCount > 0 {
			addChunk(ui.HTML(chunk))
			chunk, chunkLineCount = chunk[:0], 0
			yield()
		}
	}
	s := newScreen()
	consumeLinesBeforeTail := func() {
		for ; len(s.finishedLines) > tailLines || len(s.finishedLines) > 0 && len(head) < headLines; s.finishedLines = s.finishedLines[1:] {
			if len(head) < headLines {
				head = append(head, s.finishedLines[0])
				continue
			}
			chunk = append(append(chunk, s.finishedLines[0]...), '\n')
			if chunkLineCount++; chunkLineCount == maxChunkLines || len(chunk) >= maxChunkBytes {
				flushChunk()
			}
		}
	}
	for text = strings.TrimRight(text, "\n"); text != ""; yield() {
		end := min(bytesPerStep, len(text))
		for limit := min(end+utf8.UTFMax, len(text)); end < limit && !utf8.RuneStart(text[end]); {
			end++
		}
		s.printText(text[:end])
		text = text[end:]
		consumeLinesBeforeTail()
	}
	s.finishAllLines()
	consumeLinesBeforeTail()
	flushChunk()
	return head, s.finishedLines
}

// middleBlock shows the middle of output.
type middleBlock struct {
	app.Compo
	output *fullOutput
}

// CompoID makes go-app mount a new block for another output.
func (b *middleBlock) CompoID() string { return b.output.blobID }

func (b *middleBlock) OnMount(ctx app.Context) {
	ctx.PreventUpdate()
	b.JSValue().Call("appendChild", b.output.middle)
}

func (b *middleBlock) Render() app.UI { return renderBlock(nil).ToUI() }
