package markdown

import (
	"github.com/maxence-charriere/go-app/v10/pkg/app"
)

// EnableHighlightingAndCopyButtons activates syntax highlighting and the Copy buttons of code blocks. Call it once. post sends
// the highlighting requests; a failed request is retried with exponential backoff.
func EnableHighlightingAndCopyButtons(post HighlightRequestFunc) { startHighlighter(post) }

// RetryFailedHighlighting immediately resends the failed highlighting requests, and loads the maths and diagram renderers
// if that has failed. Call it when the connection is restored.
func RetryFailedHighlighting() {
	retryHighlighting()
	retryRenderers()
}

// HighlightCodeBlocks applies syntax highlighting to the code blocks under the mounted element el, without blocking. Cached
// results are applied immediately, and the rest after a batched server request. Code that is already highlighted is skipped.
// Code that contains the user's text selection is updated once the selection changes. It also renders the formulas and
// diagrams under el.
func HighlightCodeBlocks(el app.Value) { highlightElement(el) }

// RequestHighlighting highlights code, which follows precedingCode in its file, and calls applyHTML with the result once element
// contains no text selection. applyHTML is not called if the server does not know language.
func RequestHighlighting(element app.Value, language, precedingCode, code string, applyHTML func(html string)) {
	requestHighlighting(element, &codeBlock{lang: language, before: precedingCode}, code, applyHTML)
}

// WarmUp renders a sample and discards the result. Browsers compile each WebAssembly function on its first call,
// which would otherwise delay the start of the first reply.
func WarmUp() {
	const sample = "# a\n\n- *b* `c` [d](http://e.f)\n\n| g |\n| - |\n\n```h\ni\n```\n\nj"
	var s stream
	s.setText(sample[:len(sample)/2])
	s.setText(sample)
}

// CopyToClipboard writes text to the clipboard and reports whether it succeeded. Call it from a click or key handler.
func CopyToClipboard(text string) bool { return copyText(text) }

// A Writer incrementally renders streaming markdown as the children of one DOM element. It never forces a browser layout, and
// does not need to be closed.
type Writer struct {
	stream  stream
	patcher domPatcher
}

// NewWriter returns a Writer for el. Existing children of el, such as a prerendered draft, stay until the Writer's
// first output.
func NewWriter(el app.Value) *Writer { return &Writer{patcher: newDOMPatcher(el)} }

// SetText renders text, the complete markdown received so far. If text only appends to the previous text, the cost is
// proportional to the appended part. Call it at most once per frame.
func (w *Writer) SetText(text string) { w.applyPatches(w.stream.setText(text)) }

// FinishStreaming updates the DOM to equal the [RenderHTML] output for the last text. It changes only the nodes that differ, so
// a text selection survives. A later SetText resumes streaming.
func (w *Writer) FinishStreaming() {
	w.applyPatches(w.stream.finishStreaming(maxReparseBytes))
	w.patcher.flushHighlighting()
}

func (w *Writer) applyPatches(patches []patch) {
	if len(patches) > 0 && !w.patcher.applyPatches(patches) {
		// The DOM was modified externally, for example by a translation extension, so rebuild all of it.
		w.patcher.applyPatches([]patch{{op: opTruncate}, {op: opAppendHTML, text: serializeNodes(w.stream.rendered.children)}})
	}
}
