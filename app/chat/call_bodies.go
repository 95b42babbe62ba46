package chat

import (
	"slices"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
)

// callBodiesPerRender is the number of collapsed calls whose bodies one render mounts. A row's calls are mounted together, so one
// row may exceed it.
const callBodiesPerRender = 3

// callBodyScheduler spreads the bodies of collapsed calls over several renders. They are most of a coding session's elements, and are
// not visible, but the browser's find-in-page searches them.
type callBodyScheduler struct {
	// completeRowIDs holds the IDs of the mounted rows whose calls have their bodies.
	completeRowIDs map[string]bool
	// hasOmittedBodies is true from a render that omits a body until scheduleNextRender is called.
	hasOmittedBodies bool
}

// markOmittedBodies sets OmitsCallBodies on the items whose calls wait for a later render. The latest rows are completed first.
// If mountsAll is true, it omits no body.
func (s *callBodyScheduler) markOmittedBodies(items []positionedEntry, mountsAll bool) {
	completeRowIDs, remainingCount := map[string]bool{}, callBodiesPerRender
	s.hasOmittedBodies = false
	for index, item := range slices.Backward(items) {
		switch id, callCount := item.Entry.ID, len(item.Entry.ToolCalls); {
		case callCount == 0:
		case s.completeRowIDs[id] || mountsAll:
			completeRowIDs[id] = true
		case remainingCount > 0 && (callCount <= remainingCount || remainingCount == callBodiesPerRender):
			completeRowIDs[id], remainingCount = true, remainingCount-callCount
		default:
			items[index].OmitsCallBodies, s.hasOmittedBodies = true, true
		}
	}
	s.completeRowIDs = completeRowIDs
}

// scheduleNextRender updates the component of ctx in a later task, if the last render omitted a body.
func (s *callBodyScheduler) scheduleNextRender(ctx app.Context) {
	if s.hasOmittedBodies {
		s.hasOmittedBodies = false // The next render may not call markOmittedBodies, for example if the session was deleted.
		ui.RunInSeparateTask(ctx.Update)
	}
}
