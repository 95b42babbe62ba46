package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/session"
)

func TestLargeApprovalsAreOmittedFromPrerenderAndLoadedLater(t *testing.T) {
	f := newFixture(t)
	const size = 750 << 10
	var chat string
	for i := range 3 {
		chat = f.server.Session(f.createApproval(fmt.Sprintf(`{"tool":"t","key":"one","arguments":{"x":"%send-%d"}}`, strings.Repeat("word ", size/5), i)).SessionID).PagePath()
	}
	for _, path := range []string{"/settings", chat} {
		reply := f.server.SendRequest("GET", path, "")
		if reply.Status != http.StatusOK || len(reply.Body) > size {
			t.Fatalf("%s: status %d, %d bytes", path, reply.Status, len(reply.Body))
		}
		for _, prematureText := range []string{`name="decision"`, "Nothing needs you", "will be listed here", "was deleted"} {
			if strings.Contains(reply.Body, prematureText) {
				t.Errorf("%s contains %q before its data has loaded", path, prematureText)
			}
		}
	}
	page := f.openPage("/approvals")
	fullyLoadedCondition := fmt.Sprintf(`[...document.querySelectorAll(".card dd pre")].map(el => el.textContent.slice(%d)).join() === "end-0,end-1,end-2"`, size)
	page.WaitForCondition(fullyLoadedCondition)
	page.Navigate(f.proxy.URL + chat)
	page.WaitForCondition(fullyLoadedCondition)
}

func TestDashboardOffersAllowOnlyForLoadedRequests(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const requestCount = 12
	var callIDs []string
	for i := range requestCount {
		callIDs = append(callIDs, f.createApproval(fmt.Sprintf(`{"tool":"t","key":"one","arguments":{"x":"%send-%02d"}}`, strings.Repeat("word ", 10_000), i)).CallID)
	}
	html := f.server.SendRequest("GET", "/approvals", "").Body
	if allowCount := strings.Count(html, `value="allow"`); allowCount != 1 || !strings.Contains(html, "end-00") || strings.Contains(html, "end-01") {
		t.Errorf("the prerendered page has %d Allow buttons, expected one, and only the first request's arguments", allowCount)
	}

	gate := f.proxy.HoldRequest("GET /approvals/" + callIDs[1])
	page := f.openPage("/approvals")
	gate.WaitReached()
	page.WaitText("Loading this request")
	page.WaitForControlCount("Allow", 1)
	page.PressKey("X", chromedp.ModifierShift)
	page.Click("Allow selected")
	page.WaitText("Left out 11 large requests")
	f.waitForPendingCount(requestCount - 1)

	gate.Release()
	page.WaitText("end-01")
	page.TypeText("Search", "end-11")
	page.WaitForCondition(`[...document.querySelectorAll(".card dd pre")].map(el => el.textContent.slice(-6)).join() === "end-11"`)
	page.Click("Allow")
	f.waitForPendingCount(requestCount - 2)

	// A denial needs no arguments.
	f.proxy.HoldRequest("GET /approvals/" + callIDs[2])
	page.Navigate(f.proxy.URL + "/approvals")
	page.WaitConnection("live")
	page.PressKey("X", chromedp.ModifierShift)
	page.Click("Deny selected")
	f.waitForPendingCount(0)
}

func (f *fixture) waitForPendingCount(expected int) {
	f.t.Helper()
	testutil.WaitUntil(f.t, func() error {
		if actual := testutil.RequestJSON[session.InboxSnapshot](f.server, "GET", "/v1/inbox", "").Counts.Approvals; actual != expected {
			return fmt.Errorf("%d requests are pending, expected %d", actual, expected)
		}
		return nil
	})
}
