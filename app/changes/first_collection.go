package changes

import (
	"runtime"
	"sync"

	"github.com/maxence-charriere/go-app/v10/pkg/app"
)

// scheduleFirstGarbageCollection runs one garbage collection when the browser is next idle. The browser compiles the collector
// during a page's first collection, which makes that collection several times longer than later ones. It would otherwise interrupt
// the scrolling of a long diff.
var scheduleFirstGarbageCollection = sync.OnceFunc(func() {
	if !app.Window().Get("requestIdleCallback").Truthy() { // Safari lacks the function.
		return
	}
	app.Window().Call("requestIdleCallback", app.FuncOf(func(app.Value, []app.Value) any {
		go runtime.GC() // runtime.GC blocks, which a JavaScript callback must not do.
		return nil
	}))
})
