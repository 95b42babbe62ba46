package diffview

import (
	"slices"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
)

const (
	// viewportMargin is the distance from the viewport within which segments are rendered.
	viewportMargin = "600px 0px"
	// observerKeyProperty is the property of a segment's element that holds its key in segmentObserver.segmentByKey.
	observerKeyProperty = "diffSegmentKey"
	// maxDistantSegments is the number of lazy segments that keep their row elements after leaving viewportMargin. The pauses of the
	// browser's garbage collector grow with the number of elements.
	maxDistantSegments = 48
)

// viewportObserver is the page's only segmentObserver. It needs no lock: only the single-threaded browser build uses it.
var viewportObserver segmentObserver

// segmentObserver calls [segment.renderNearViewport] when a segment approaches the viewport, and [segment.releaseRowElements] for
// the lazy segments that left the viewport longest ago.
type segmentObserver struct {
	intersectionObserver app.Value
	startCallback        app.Func
	// queued holds the segments whose elements may not exist yet.
	queued       []*segment
	segmentByKey map[int]*segment
	lastKey      int
	// approaching holds the segments in viewportMargin that wait to be rendered. Those in the window come first.
	approaching []*segment
	// isRenderScheduled means that a call of renderApproachingSegments is scheduled.
	isRenderScheduled bool
	// distant holds the lazy segments with row elements outside viewportMargin, in the order in which they left it.
	distant []*segment
}

// observeAfterRender starts observing s in a microtask, which runs after go-app has mounted the element of s.
func (o *segmentObserver) observeAfterRender(s *segment) {
	if o.segmentByKey == nil {
		o.segmentByKey = map[int]*segment{}
		o.startCallback = app.FuncOf(o.observeQueuedSegments)
		// rootMargin applies to the window, and scrollMargin to the scroll containers inside it.
		options := map[string]any{"rootMargin": viewportMargin, "scrollMargin": viewportMargin}
		o.intersectionObserver = app.Window().Get("IntersectionObserver").New(app.FuncOf(o.handleIntersections), options)
	}
	if o.queued = append(o.queued, s); len(o.queued) == 1 {
		app.Window().Call("queueMicrotask", o.startCallback)
	}
}

func (o *segmentObserver) observeQueuedSegments(app.Value, []app.Value) any {
	for _, s := range o.queued {
		if !s.Mounted() || s.observerKey != 0 {
			continue
		}
		o.lastKey++
		s.observerKey, o.segmentByKey[o.lastKey] = o.lastKey, s
		s.element = s.JSValue()
		s.element.Set(observerKeyProperty, o.lastKey)
		o.intersectionObserver.Call("observe", s.element)
		if s.isInitiallyVisible {
			// Waiting for the intersection would delay the first rows of a diff and their highlighting by two frames.
			s.renderNearViewport()
		}
	}
	o.queued = nil
	return nil
}

func (o *segmentObserver) unobserve(s *segment) {
	if s.observerKey != 0 {
		delete(o.segmentByKey, s.observerKey)
		s.observerKey = 0
		o.intersectionObserver.Call("unobserve", s.element)
		o.removeFromQueues(s)
	}
}

func (o *segmentObserver) removeFromQueues(s *segment) {
	isSame := func(other *segment) bool { return other == s }
	o.approaching, o.distant = slices.DeleteFunc(o.approaching, isSame), slices.DeleteFunc(o.distant, isSame)
}

func (o *segmentObserver) handleIntersections(_ app.Value, args []app.Value) any {
	for i := range args[0].Length() {
		entry := args[0].Index(i)
		s := o.segmentByKey[entry.Get("target").Get(observerKeyProperty).Int()]
		if s == nil {
			continue
		}
		o.removeFromQueues(s)
		switch {
		case !entry.Get("isIntersecting").Bool():
			if s.IsLazy && s.hasRowElements {
				o.distant = append(o.distant, s)
			}
		case s.isRendered:
		case s.hasRowElements: // Only the highlighting is missing.
			ui.RunInSeparateTask(func() { o.renderSegment(s) })
		case isInWindow(entry):
			o.approaching = append([]*segment{s}, o.approaching...)
		default:
			o.approaching = append(o.approaching, s)
		}
	}
	for len(o.distant) > maxDistantSegments {
		o.distant[0].releaseRowElements()
		o.distant = slices.Delete(o.distant, 0, 1)
	}
	if len(o.approaching) > 0 && !o.isRenderScheduled {
		o.isRenderScheduled = true
		ui.RunInSeparateTask(o.renderApproachingSegments)
	}
	return nil
}

// isInWindow reports whether the target of an IntersectionObserverEntry overlaps the window vertically.
func isInWindow(entry app.Value) bool {
	bounds := entry.Get("boundingClientRect")
	return bounds.Get("bottom").Float() > 0 && bounds.Get("top").Float() < app.Window().Get("innerHeight").Float()
}

// renderApproachingSegments renders the segments of o.approaching, one per frame. Style, layout and paint of several segments in one
// frame would be a long task.
func (o *segmentObserver) renderApproachingSegments() {
	if o.isRenderScheduled = len(o.approaching) > 0; o.isRenderScheduled {
		o.renderSegment(o.approaching[0])
		ui.RunAfterNextPaint(o.renderApproachingSegments)
	}
}

func (o *segmentObserver) renderSegment(s *segment) {
	o.approaching = slices.DeleteFunc(o.approaching, func(other *segment) bool { return other == s })
	if s.renderNearViewport(); !s.IsLazy {
		o.unobserve(s)
	}
}
