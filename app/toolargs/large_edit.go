package toolargs

import (
	"bytes"
	"strconv"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
)

const (
	// largeEditBytes is the size of the arguments above which an edit is shown by a largeEditView.
	largeEditBytes = 8 << 10
	// maxSynchronousParseBytes is the size of the arguments up to which the first render of a largeEditView shows content.
	maxSynchronousParseBytes = 32 << 10
	// linesPerStep is the number of lines that a largeEditView mounts in one browser task.
	linesPerStep = 320
)

// largeEditView shows the same content as an [ActionView], but parses and mounts it in many short browser tasks.
type largeEditView struct {
	app.Compo
	source ActionView
	id     string

	// content is nil until it has been parsed. Its first lineLimit lines are mounted.
	content   *actionContent
	lineLimit int
}

// renderLargeEdit returns the largeEditView for v.Request. Its id changes only if the edit does.
func (v *ActionView) renderLargeEdit() *largeEditView {
	if last := v.largeEditRequest; last.Tool != v.Request.Tool || !bytes.Equal(last.Arguments, v.Request.Arguments) {
		v.largeEditRequest = v.Request
		v.largeEditCount++
	}
	return &largeEditView{source: ActionView{Request: v.Request, Directory: v.Directory, HasHeading: v.HasHeading}, id: strconv.Itoa(v.largeEditCount) + v.Directory}
}

// CompoID makes go-app mount a new view for another edit.
func (v *largeEditView) CompoID() string { return v.id }

func (v *largeEditView) OnMount(ctx app.Context) {
	ctx.PreventUpdate()
	if v.content != nil {
		v.scheduleNextStep(ctx)
		return
	}
	ctx.Async(func() {
		content := v.source.buildContent(ui.NewYielder())
		ctx.Dispatch(func(ctx app.Context) {
			v.content = content
			v.mountMoreLines(ctx)
		})
	})
}

func (v *largeEditView) mountMoreLines(ctx app.Context) {
	v.lineLimit += linesPerStep
	v.scheduleNextStep(ctx)
}

func (v *largeEditView) scheduleNextStep(ctx app.Context) {
	if v.lineLimit < v.content.lineCount {
		ctx.Defer(func(ctx app.Context) { ui.RunInSeparateTask(func() { ctx.Dispatch(v.mountMoreLines) }) })
	}
}

func (v *largeEditView) Render() app.UI {
	if v.content == nil && len(v.source.Request.Arguments) <= maxSynchronousParseBytes {
		v.content, v.lineLimit = v.source.buildContent(func() {}), linesPerStep
	}
	root, loadingNote := app.Div().Class("arguments large-edit"), app.P().Class("tall-note").Text("Loading the changes…")
	switch {
	case v.content == nil:
		return root.Body(loadingNote)
	case v.content.fallback != "":
		return app.Div().Body(v.content.fallback.ToUI())
	case v.lineLimit < v.content.lineCount:
		return root.Class("mounting").Body(append(v.content.renderParts(v.lineLimit, true), loadingNote)...)
	}
	return root.Body(append(v.content.renderParts(v.lineLimit, true), &largeRawJSON{arguments: v.source.Request.Arguments})...)
}
