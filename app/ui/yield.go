package ui

import (
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"
)

// RunInSeparateTask calls work in a later browser task. A Go timer is no substitute: the runtime may run an expired timer in the
// current task.
func RunInSeparateTask(work func()) {
	var callback app.Func
	callback = app.FuncOf(func(app.Value, []app.Value) any {
		callback.Release()
		work()
		return nil
	})
	app.Window().Call("setTimeout", callback)
}

// RunAfterNextPaint calls work in a new browser task after the next frame. A hidden tab has no frames.
func RunAfterNextPaint(work func()) {
	var callback app.Func
	callback = app.FuncOf(func(app.Value, []app.Value) any {
		callback.Release()
		RunInSeparateTask(work)
		return nil
	})
	app.Window().Call("requestAnimationFrame", callback)
}

// WaitForNextTask blocks until a later browser task. It must not be called on the UI goroutine or in a JavaScript callback.
func WaitForNextTask() {
	started := make(chan struct{})
	RunInSeparateTask(func() { close(started) })
	<-started
}

// NewYielder returns a function that waits for the next browser task, unless its last wait ended recently. A goroutine in
// WebAssembly is never preempted, so a long computation must call yield regularly, or the page cannot handle input. yield must not
// be called on the UI goroutine or in a JavaScript callback.
func NewYielder() (yield func()) {
	const maxTaskDuration = 12 * time.Millisecond
	var taskStart time.Time
	return func() {
		if time.Since(taskStart) > maxTaskDuration {
			WaitForNextTask()
			taskStart = time.Now()
		}
	}
}
