package chat

import (
	"slices"
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
)

func (p *Page) writeStreamedTextToDOM() {
	if draft := p.session.View().Draft; draft != nil && hasSameBlockStructure(draft, p.view.Draft) {
		p.scroller.detectUserScroll()
		p.rowContext.stream.writeStreamingReply(draft)
		if p.isAutoScrolling() {
			p.scroller.scrollAfterStreamedText()
		}
	}
}

// frameDuration is the duration of one frame at 60 Hz.
const frameDuration = time.Second / 60

// frameThrottle calls write at most once per frame, and never while the tab is hidden. If a full frame has passed since the last
// write, it calls write immediately, because requestAnimationFrame would only add latency.
type frameThrottle struct {
	write     func()
	lastWrite time.Time
	document  app.Value
	onFrame   app.Func
	frame     app.Value // ID of the pending requestAnimationFrame, or nil
}

func newFrameThrottle(write func()) *frameThrottle {
	p := &frameThrottle{write: write, document: ui.GetDocument()}
	p.onFrame = app.FuncOf(func(app.Value, []app.Value) any {
		p.frame = nil
		p.writeNow()
		return nil
	})
	return p
}

func (p *frameThrottle) scheduleWrite() {
	switch {
	case p.frame != nil:
	case time.Since(p.lastWrite) >= frameDuration && !p.document.Get("hidden").Bool():
		p.writeNow()
	default:
		p.frame = app.Window().Call("requestAnimationFrame", p.onFrame)
	}
}

func (p *frameThrottle) writeNow() {
	p.write()
	p.lastWrite = time.Now()
}

func (p *frameThrottle) close() {
	if p.frame != nil {
		app.Window().Call("cancelAnimationFrame", p.frame)
	}
	p.onFrame.Release()
}

// streamingBlocks maps a block index in the streaming reply to the component that displays it.
type streamingBlocks map[int]*textBlock

// writeStreamingReply writes the text of each block in draft to that block's mounted component. It skips components that belong
// to the previous reply.
func (s streamingBlocks) writeStreamingReply(draft *session.Draft) {
	for i, block := range s {
		if block.Stream != nil && block.Mounted() && i < len(draft.Content) {
			block.setText(draft.Content[i].Data.Text)
		}
	}
}

// hasSameBlockStructure reports whether two streaming replies have the same ID, block types and tool names, so that no
// render is needed.
func hasSameBlockStructure(a, b *session.Draft) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ID == b.ID && slices.EqualFunc(a.Content, b.Content, func(a, b session.Block) bool {
		return a.Type == b.Type && a.Data.Name == b.Data.Name
	})
}
