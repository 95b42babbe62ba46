package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"example.com/wheelhouse/internal/testutil/browser"
)

func TestRenderingStopsWhenSessionWithUnmountedCallBodiesIsDeleted(t *testing.T) {
	listener, server, s := startFakeAgentSession(t)
	s.SendInput("Go")
	agent := listener.acceptProcessAndReadPrompt()
	for index := range 40 {
		agent.sendSessionUpdate("tool_call", fmt.Sprintf(`"toolCallId":"c%d","kind":"execute","status":"completed","rawInput":{"command":"step %[1]d"}`, index))
	}
	agent.endTurn()
	s.WaitIdle()
	page := browser.OpenLivePage(t, server.URL, s.PagePath())
	page.WaitText("step 39")
	page.Click("Settings")
	page.WaitForCondition(`document.querySelector(".settings")`)
	server.SendRequest(http.MethodDelete, s.APIPath(""), "")

	// Back shows the remembered transcript until the server refuses the session. Each go-app frame starts with a timeout.
	page.RunScript(`const originalSetTimeout = setTimeout;
		window.idleFrameCount = 0;
		window.setTimeout = (...args) => { idleFrameCount = 0; return originalSetTimeout(...args) };
		(function countFrame() { idleFrameCount++; requestAnimationFrame(countFrame) })();
		history.back()`)
	page.WaitText("This session was deleted")
	page.RunScript(`idleFrameCount = 0`)
	page.WaitForCondition(`idleFrameCount > 20`)
}

func TestHiddenTabUpdatesTitleAfterBrowserDelaysTimeout(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	page := browser.OpenLivePage(t, f.server.URL, "/")
	setDocumentHidden(page, true)
	// Chromium delays the nested timeouts of a hidden tab by up to a minute.
	page.RunScript(`window.originalSetTimeout = setTimeout.bind(window);
		window.setTimeout = (callback, delay = 0) => originalSetTimeout(delay < 20 ? () => { window.hasDroppedTimeout = true } : callback, delay + 20)`)
	f.createApproval(`{"tool":"first"}`)
	page.WaitForCondition(`window.hasDroppedTimeout`)
	page.RunScript(`window.setTimeout = originalSetTimeout`)
	f.createApproval(`{"tool":"second"}`)
	page.WaitForCondition(`document.title.startsWith("(2)")`)
}
