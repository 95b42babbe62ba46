// Package initialheap, when imported, postpones the process's first garbage collection until the heap reaches about 12 MB.
//
// The binary's package initializers allocate just over the runtime's default of 4 MB. A collection at that point would take up to a third
// of the CPU time of a short command, such as a terminal hook. This package imports only the runtime, so it is initialized early.
package initialheap

import (
	"runtime"
	"runtime/debug"
)

// initialGCPercent scales the runtime's minimum heap size, which is 4 MB at 100.
const initialGCPercent = 300

func init() {
	configuredGCPercent := debug.SetGCPercent(initialGCPercent)
	// The first collection frees this object, which restores GOGC. The object is too large to share an allocation with others.
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, configuredGCPercent)
}
