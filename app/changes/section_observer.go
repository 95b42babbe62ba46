package changes

import "github.com/maxence-charriere/go-app/v10/pkg/app"

// loadMargin is the distance from the visible part of the list within which a file's diff is loaded.
const loadMargin = "1500px 0px"

// sectionObserver calls [fileSection.setNearViewport] for the sections of one list. The zero value is ready for use.
type sectionObserver struct {
	intersectionObserver app.Value
	callback             app.Func
	sections             map[*fileSection]bool
}

func (o *sectionObserver) observeSection(s *fileSection) {
	if o.sections == nil {
		o.sections, o.callback = map[*fileSection]bool{}, app.FuncOf(o.handleIntersections)
		options := map[string]any{"root": s.observedElement.Call("closest", ".panel-body"), "rootMargin": loadMargin}
		o.intersectionObserver = app.Window().Get("IntersectionObserver").New(o.callback, options)
	}
	o.sections[s] = true
	o.intersectionObserver.Call("observe", s.observedElement)
}

func (o *sectionObserver) unobserveSection(s *fileSection) {
	delete(o.sections, s)
	o.intersectionObserver.Call("unobserve", s.observedElement)
}

func (o *sectionObserver) handleIntersections(_ app.Value, args []app.Value) any {
	for i := range args[0].Length() {
		entry := args[0].Index(i)
		target := entry.Get("target")
		for s := range o.sections {
			if s.observedElement.Equal(target) {
				s.setNearViewport(entry.Get("isIntersecting").Bool())
				break
			}
		}
	}
	return nil
}

func (o *sectionObserver) disconnect() {
	if o.sections != nil {
		o.intersectionObserver.Call("disconnect")
		o.callback.Release()
	}
}
