package changes

import (
	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session/wire"
)

// windowPixelsPerIndexButton is a lower bound for the window height that makes one more button of the file index visible. In
// changes.css, the index has 30% of the window's height, and a button has more than 24 pixels.
const windowPixelsPerIndexButton = 80

// renderFileIndex returns a button for each file in slots, which scrolls to the file's diff. The first frame of the list omits the
// buttons that are hidden by scrolling.
func (l *changeList) renderFileIndex(slots []*wire.ChangedFile) app.UI {
	visibleCount := min(len(slots), l.visibleIndexButtonCount)
	return app.Div().Class("file-index").Role("group").Aria("label", "Changed files").OnClick(l.scrollToClickedFile).Body(
		renderIndexButtons(slots[:visibleCount]),
		ui.RenderIf(l.firstScreenFileCount == 0, func() app.UI { return renderIndexButtons(slots[visibleCount:]) }),
	)
}

func renderIndexButtons(slots []*wire.ChangedFile) app.UI {
	var buttons []ui.HTML
	for _, file := range slots {
		if file != nil {
			buttons = append(buttons, ui.RenderTag("button", ui.Attrs{"type", "button"}, renderFileLabel(file)))
		}
	}
	return ui.RenderElement("div", "", buttons...).ToUI()
}

func (l *changeList) scrollToClickedFile(ctx app.Context, click app.Event) {
	l.firstScreenFileCount = 0 // The file's section may not be mounted yet.
	ctx.Defer(func(app.Context) {
		sections := ui.QueryAll(l.JSValue(), ".changed-file")
		for i, button := range ui.QueryAll(l.JSValue(), ".file-index button") {
			if i < len(sections) && button.Call("contains", click.Get("target")).Bool() {
				sections[i].Call("scrollIntoView")
				sections[i].Call("focus", map[string]any{"preventScroll": true})
			}
		}
	})
}
