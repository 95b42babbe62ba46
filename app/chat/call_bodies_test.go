package chat

import (
	"slices"
	"strconv"
	"testing"

	"example.com/wheelhouse/session"
)

func TestCallBodiesAreMountedOverSeveralRenders(t *testing.T) {
	var scheduler callBodyScheduler
	listOmittedRows := func(mountsAll bool, callCounts ...int) (indexes []int) {
		items := make([]positionedEntry, len(callCounts))
		for index, callCount := range callCounts {
			items[index].Entry = &session.Entry{ID: strconv.Itoa(index), ToolCalls: make([]session.ToolCall, callCount)}
		}
		scheduler.markOmittedBodies(items, mountsAll)
		for index, item := range items {
			if item.OmitsCallBodies {
				indexes = append(indexes, index)
			}
		}
		if scheduler.hasOmittedBodies != (indexes != nil) {
			t.Errorf("hasOmittedBodies = %v with the omitted rows %v", scheduler.hasOmittedBodies, indexes)
		}
		return indexes
	}
	for render, expected := range [][]int{{0, 1}, {0}, nil} {
		if actual := listOmittedRows(false, 1, 40, 0, 2, 1); !slices.Equal(actual, expected) {
			t.Errorf("render %d omits the bodies of rows %v, expected %v", render, actual, expected)
		}
	}
	scheduler = callBodyScheduler{}
	if actual := append(listOmittedRows(true, 5, 5, 5), listOmittedRows(false, 5, 5, 5)...); actual != nil {
		t.Errorf("after mountsAll, the bodies of rows %v are omitted, expected none", actual)
	}
}
