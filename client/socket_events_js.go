//go:build js

package client

import "syscall/js"

const (
	// largeFrameBytes is the size above which decoding a frame takes long enough to need its own browser task.
	largeFrameBytes = 64 << 10
	// largeFrameDelayMs lets the render that an earlier frame has scheduled run first. The Go runtime would otherwise run that timer
	// in the task that decodes the large frame.
	largeFrameDelayMs = 20
)

// socketEventQueue delivers the events of a WebSocket in order, and each large frame in a separate browser task.
type socketEventQueue struct {
	// pending is empty, or starts with a large frame whose delivery is scheduled.
	pending []socketEvent
}

type socketEvent struct {
	byteCount int
	deliver   func()
}

// deliverEvent calls deliver, at once unless byteCount exceeds largeFrameBytes or an earlier event is pending. A hidden tab
// delays no frame for its size, because the browser can postpone that tab's timeouts by a minute.
func (q *socketEventQueue) deliverEvent(byteCount int, deliver func()) {
	if len(q.pending) == 0 && (byteCount <= largeFrameBytes || js.Global().Get("document").Get("hidden").Bool()) {
		deliver()
	} else if q.pending = append(q.pending, socketEvent{byteCount, deliver}); len(q.pending) == 1 {
		q.scheduleDelivery()
	}
}

// scheduleDelivery delivers the pending events up to the second large frame after largeFrameDelayMs.
func (q *socketEventQueue) scheduleDelivery() {
	var callback js.Func
	callback = js.FuncOf(func(js.Value, []js.Value) any {
		callback.Release()
		for isFirst := true; len(q.pending) > 0; isFirst = false {
			event := q.pending[0]
			if !isFirst && event.byteCount > largeFrameBytes {
				q.scheduleDelivery()
				return nil
			}
			q.pending = q.pending[1:]
			event.deliver()
		}
		q.pending = nil // Frees the delivered frames.
		return nil
	})
	js.Global().Call("setTimeout", callback, largeFrameDelayMs)
}
