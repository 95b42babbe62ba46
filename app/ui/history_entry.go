package ui

import (
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"
)

// historyWriteInterval is the minimum time between two writes. Safari throws after 100 writes in 30 seconds.
const historyWriteInterval = 400 * time.Millisecond

// HistoryEntry stores a page's view state, such as its scroll position, in the browser's current history entry. The browser
// returns that state after Back, Forward and a reload.
type HistoryEntry struct {
	// getState returns the entry's URL and state. An empty url keeps the URL, and an empty state skips the write.
	getState func() (url, state string)
	// href is the entry's URL. A pending write is dropped if the browser has moved to another URL.
	href               string
	isDirty, isWaiting bool
	removeListener     func()
}

// NewHistoryEntry returns a HistoryEntry that writes the values of getState. Call [HistoryEntry.Load] after each navigation.
func NewHistoryEntry(getState func() (url, state string)) *HistoryEntry {
	h := &HistoryEntry{getState: getState}
	// A click can navigate, so it flushes the pending write. go-app navigates after the event has been dispatched.
	h.removeListener = AddEventListener(GetDocument(), "click", func(app.Event) { h.flush() })
	return h
}

func getHref() string { return app.Window().Get("location").Get("href").String() }

// Load binds h to the current history entry, and returns that entry's state or "".
func (h *HistoryEntry) Load() (state string) {
	h.href, h.isDirty = getHref(), false
	return getHistoryState()
}

func getHistoryState() string {
	if value := app.Window().Get("history").Get("state"); value.Type() == app.TypeString {
		return value.String()
	}
	return ""
}

// IsCurrent reports whether the browser is at the URL that h last loaded or wrote.
func (h *HistoryEntry) IsCurrent() bool { return h.href == getHref() }

// Save writes the state now, or once historyWriteInterval has passed since the last write.
func (h *HistoryEntry) Save() {
	if h.isDirty = true; h.isWaiting {
		return
	}
	h.flush()
	h.isWaiting = true
	time.AfterFunc(historyWriteInterval, func() {
		if h.isWaiting = false; h.isDirty {
			h.Save()
		}
	})
}

func (h *HistoryEntry) flush() {
	if h.isDirty && h.IsCurrent() {
		if url, state := h.getState(); state != "" {
			if url == "" {
				url = h.href
			}
			// replaceState is a navigation, which takes milliseconds even if it changes nothing.
			if url != h.href || state != getHistoryState() {
				app.Window().Get("history").Call("replaceState", state, "", url)
				h.href = getHref()
			}
		}
	}
	h.isDirty = false
}

// Close drops the pending write.
func (h *HistoryEntry) Close() {
	h.href = ""
	h.removeListener()
}
