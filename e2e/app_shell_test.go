package e2e

import (
	"net/http"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
)

func TestSignInLinkSurvivesLinkPreviewAndIsSingleUse(t *testing.T) {
	f := newFixture(t)
	link := testutil.RequestJSON[struct{ URL string }](f.server, "POST", "/v1/login-links", "{}").URL
	preview, err := http.Get(link)
	if err != nil || preview.StatusCode != http.StatusOK || len(preview.Cookies()) > 0 {
		t.Fatalf("link preview response = %v, %v, expected 200 without a cookie", preview, err)
	}
	preview.Body.Close()

	page := browser.New(t)
	page.Navigate(link)
	page.WaitConnection("live")

	late := browser.New(t)
	late.Navigate(link)
	late.WaitText("does not work")
	late.Navigate(f.server.URL + f.session.PagePath())
	late.TypeText("Sign-in link or token", testutil.RequestJSON[struct{ URL string }](f.server, "POST", "/v1/login-links", "{}").URL)
	late.Click("Sign in")
	late.WaitForCondition(`location.pathname === ` + browser.QuoteJS(f.session.PagePath()))
	late.WaitConnection("live")
	late.RunScript(browser.FetchAsDevice + `("/v1/logout", {method: "POST"})`)
	late.WaitText("You are signed out")
	late.TakeConsoleErrors() // The browser logs each 401 response as a console error.
}

func TestRecentSessionReopensOffline(t *testing.T) {
	f := newFixture(t)
	f.model.QueueReply(testutil.StreamText("An answer worth returning to"))
	page := f.openPage("/")
	page.SendMessage("A question")
	page.WaitText("An answer worth returning to")
	page.TypeText("Message", "A second thought")
	page.Click("Untitled chat")
	page.WaitText("Nothing here yet")
	page.WaitConnection("live")

	f.proxy.DropTraffic()
	page.Click("A question")
	page.WaitText("An answer worth returning to")
	if actual := page.ReadFieldValue("Message"); actual != "A second thought" {
		t.Errorf("unexpected composer text %q", actual)
	}
}

func TestLongToolOutputExpandsInPlaceAndLoadsOnDemand(t *testing.T) {
	f := newFixture(t, `allow = ["tools.*"]`)
	f.importNumberedMessages(20)
	f.tool.SetHandler(func(string) (string, error) {
		lines := strings.Repeat("a line\n", 5000)
		return lines + "The middle\n" + lines + "10%\r\x1b[31mThe end\x1b[0m", nil
	})
	f.model.QueueReply(testutil.CallTool(testutil.ToolName, `{}`))
	f.model.QueueReply(testutil.StreamText("That was long"))
	f.session.SendInput("Go")
	f.session.WaitIdle()

	page := f.openSessionPage()
	const summary = `document.querySelector(".call > summary")`
	page.RunScript(`window.was = ` + summary + `.getBoundingClientRect().top; ` + summary + `.click()`)
	page.WaitForCondition(`Math.abs(` + summary + `.getBoundingClientRect().top - was) <= 2`)
	waitForElementTexts(t, page, ".terminal .ansi-red", "The end")
	if strings.Contains(page.ReadTranscript(), "The middle") {
		t.Error("the full tool output was loaded before it was requested")
	}
	page.Click("Show all 69 KB")
	// The browser renders only the chunks near the viewport.
	page.WaitForCondition(`[...document.querySelectorAll(".terminal-chunk")].find((chunk) => chunk.textContent.includes("The middle"))?.scrollIntoView(),
		document.body.innerText.includes("The middle")`)
	page.WaitForCondition(`document.querySelector(".terminal").textContent.split("a line").length === 10001 && !document.querySelector(".terminal p")`)
}

func TestMobileLayoutHasDrawerAndNoHorizontalScroll(t *testing.T) {
	f := newFixture(t)
	f.model.QueueReply(testutil.StreamText(strings.Repeat("wide", 100), "\n\n```\n", strings.Repeat("wide", 100), "\n```"), testutil.CallTool(testutil.ToolName, `{}`))
	f.session.SendInput(strings.Repeat("wide", 100))
	page := f.openSessionPage()
	page.SetViewport(390, 844)
	page.WaitForControlCount("Allow", 1)
	page.WaitForCondition(`document.title.startsWith("(1) ") && document.querySelector("link[rel=icon]").href.startsWith("data:")`)
	page.WaitForCondition(`[document.documentElement, ...document.querySelectorAll("main, .viewport, .row")].every(el => el.scrollWidth <= el.clientWidth)`)
	page.WaitForControlCount("New chat", 0)
	page.Click("Menu")
	page.Click("New chat")
	page.WaitText("What shall we work on?")
	page.WaitForControlCount("New chat", 0)
}

func TestLinksAndFormsKeepPathPrefix(t *testing.T) {
	server := testutil.NewServer(t, "", "--public-url", "http://localhost/tools/wheelhouse")
	page := browser.New(t)
	page.Navigate(server.URL + "/tools/wheelhouse/")
	page.TypeText("Sign-in link or token", testutil.Token)
	page.Click("Sign in")
	page.WaitConnection("live")
	page.SendMessage("Hello")
	page.WaitForControlCount("Allow", 1)
	page.WaitForCondition(`[location.pathname, ...[...document.querySelectorAll("a:not(.md a), form[action]")].map(el => el.getAttribute("href") ?? el.getAttribute("action"))]
		.every(path => path.startsWith("/tools/wheelhouse/"))`)
}
