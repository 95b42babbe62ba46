package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	cdpage "github.com/chromedp/cdproto/page"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
	"example.com/wheelhouse/session/wire"
)

func TestPageTakesOneExtraRequestOnlyWithoutServiceWorker(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	page := f.openPage("/settings")
	expectRequestCount := func(when string, expected int) {
		t.Helper()
		page.WaitConnection("live")
		if actual := f.proxy.CountRequests("GET /settings"); actual != expected {
			t.Fatalf("after %s: %d requests for the page in total, expected %d", when, actual, expected)
		}
	}
	expectRequestCount("the first visit", 2)
	page.WaitForCondition(`navigator.serviceWorker.controller`)
	page.Reload()
	expectRequestCount("a reload", 3)
	page.RunScript("window.old = true")
	page.RunActions(browser.NewCommandAction(cdpage.Reload, cdpage.ReloadParams{IgnoreCache: new(true)}))
	page.WaitForCondition("!window.old")
	expectRequestCount("a hard reload", 5)
}

func TestImagesAndDownloadsWorkBeforeBundleLoads(t *testing.T) {
	t.Parallel()
	f, directory := newFixture(t), t.TempDir()
	f.setFixedModelReply()
	f.sendImageMessage(f.openSessionPage(), "Keep this")
	page, _ := f.openPrerenderedPage(f.session.PagePath())
	page.WaitForCondition(`(image => image.naturalWidth === 1 && image.parentElement.href === image.src)(document.querySelector("[role=log] img"))`)

	page.SetDownloadDirectory(directory)
	page.Click("Session menu")
	page.Click("Export as Markdown")
	testutil.WaitUntil(t, func() error {
		text, _ := os.ReadFile(filepath.Join(directory, "wheelhouse-"+f.session.ID+".md")) // The file is absent until the download ends.
		return checkContainsPhrase(string(text), "Keep this")
	})
	f.proxy.RefuseConnections()
	page.Click("Export as Markdown")
	page.WaitText("The download failed. The server cannot be reached.")
}

func TestSignInFromBeforeDeviceSecretsEnrollsOnce(t *testing.T) {
	t.Parallel()
	f, page := newFixture(t), browser.New(t)
	f.setFixedModelReply()
	page.SignIn(f.proxy.URL)
	signInID := testutil.RequestJSON[wire.List[wire.Device]](f.server, "GET", "/v1/devices", "").Items[0].ID
	database := failTestOnError(store.Attach(f.server.DataDirectory))(t)
	defer database.Close()
	storetest.Must(t, database.Write(t.Context(), func(tx *store.Tx) error { return tx.Exec(`UPDATE credentials SET device_secret_hash = NULL`) }))
	// These items have the format that the first release stored.
	page.RunScript(fmt.Sprintf(`localStorage.clear()
		localStorage["wheelhouse "] = '{"id":%q,"name":"owner","role":"owner","person":"owner","until":"2099-01-01T00:00:00Z"}'
		localStorage["wheelhouse owner\noutbox 1700000000000 0123456789abcdef"] = '{"session_id":%q,"text":"Unsent","key":"0123456789abcdef","place":1700000000000}'`,
		signInID, f.session.ID))

	cookie := newPreviewServer(t).openInPage(page)
	enroll := func(cookie, id string) testutil.Response {
		return sendWithoutRedirect(t, "POST", f.server.URL+"/login/enroll", "sign_in_id="+id, http.Header{"Cookie": {cookie}, "Content-Type": {"application/x-www-form-urlencoded"}})
	}
	for _, attempt := range [][2]string{{cookie, ""}, {cookie, "aaaaaaaaaaaaaaaa"}, {"", signInID}} {
		if reply := enroll(attempt[0], attempt[1]); reply.Status != http.StatusUnauthorized {
			t.Errorf("enrolling with the cookie and ID %q: status = %d, expected 401", attempt, reply.Status)
		}
	}
	// A tab that still runs the first release would delete its drafts on the code "unauthenticated".
	if reply := sendWithoutRedirect(t, "GET", f.server.URL+"/v1/me", "", http.Header{"Cookie": {cookie}}); !strings.Contains(reply.Body, `"code":"incomplete_sign_in"`) {
		t.Errorf("GET /v1/me with only the cookie = %s, expected incomplete_sign_in", reply.Body)
	}
	// That tab's outbox gives up on a message unless the error has retry_after.
	header := http.Header{"Cookie": {cookie}, "Origin": {f.server.URL}, "Idempotency-Key": {"0123456789abcdef"}}
	if reply := sendWithoutRedirect(t, "POST", f.server.URL+f.session.APIPath("/events"), "{}", header); reply.Status != http.StatusUnauthorized || !strings.Contains(reply.Body, `"retry_after":`) {
		t.Errorf("a message with only the cookie: status = %d, body = %s, expected 401 with retry_after", reply.Status, reply.Body)
	}

	page.Navigate(f.proxy.URL + f.session.PagePath())
	page.WaitConnection("live")
	f.waitForUserMessages(page, "Unsent")
	if actual, expected := enroll(cookie, signInID).Header.Get(wire.DeviceSecretHeader), browser.Eval[string](page, `localStorage["wheelhouse device"]`); actual != expected {
		t.Errorf("a second tab enrolled the secret %q, expected %q", actual, expected)
	}
	if audit := f.server.SendRequest("GET", "/v1/audit", "").Body; strings.Count(audit, `"signed_in"`) != 2 {
		t.Errorf("expected the sign-in and one enrollment in the audit log:\n%s", audit)
	}
}

func TestSigningInAgainKeepsDraftOfOpenTab(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	page := f.openSessionPage()
	page.TypeText("Message", "Half a thought")
	waitForStoredText(t, page, "Half a thought", true)
	page.RunScript("window.old = true")
	otherTab := page.NewTab()
	otherTab.Navigate(f.proxy.URL + "/login?token=" + testutil.Token)
	otherTab.WaitConnection("live")
	page.Unfreeze()
	page.WaitForCondition(`!window.old && document.querySelector("textarea")?.value === "Half a thought"`)
	if devices := testutil.RequestJSON[wire.List[wire.Device]](f.server, "GET", "/v1/devices", "").Items; len(devices) != 1 {
		t.Errorf("devices = %+v, expected only the new sign-in", devices)
	}
}

func TestSignInPageExplainsDisabledJavaScriptOrStorage(t *testing.T) {
	t.Parallel()
	server := testutil.NewServer(t, "")
	link := testutil.RequestJSON[wire.LoginLink](server, "POST", "/v1/login-links", "").URL
	const replaceStorage = `for (const name of ["localStorage", "sessionStorage", "indexedDB"]) Object.defineProperty(window, name, {configurable: true, get: %s})`
	for _, script := range []string{fullStorageScript, fmt.Sprintf(replaceStorage, `() => { throw new DOMException("denied", "SecurityError") }`), fmt.Sprintf(replaceStorage, `() => null`)} {
		page := browser.New(t)
		runScriptOnEveryLoad(page, script)
		page.Navigate(link)
		page.WaitText("storage is blocked or full")
		page.Close()
	}
	page := browser.New(t)
	page.RunActions(browser.NewCommandAction(emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
	for _, address := range []string{link, server.URL} {
		page.Navigate(address)
		page.WaitText("Wheelhouse needs JavaScript")
	}
	newHTTPDevice(t, server.URL).expectPostStatus("/v1/login", wire.Login{Token: extractLoginLinkToken(link)}, http.StatusOK)
}

func TestInvalidLinkShowsErrorWhileSignedIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	page := f.openPage("/")
	page.Navigate(f.proxy.URL + "/login?token=wh_aaaaaaaaaaaaaaaaaaaaaaaaaa")
	page.WaitText("does not work")
	page.TypeText("Sign-in link or token", "AAAA-AAAA")
	page.Click("Sign in")
	page.WaitText("That code does not work")
	page.Click("Stay signed in as owner")
	page.WaitConnection("live")
}

func TestTabTitleDropsSessionNameWhenAccessEnds(t *testing.T) {
	t.Parallel()
	f, page := newFixture(t), browser.New(t)
	f.completeTurn("A confidential plan", "Noted.")
	f.signInAs(page, "ada", wire.MemberRole)
	for _, endAccess := range [][3]string{{"POST", f.session.APIPath("/share"), `{"shared":false}`}, {"DELETE", "/v1/people/ada", ""}} {
		f.server.SendRequest("POST", f.session.APIPath("/share"), `{"shared":true}`)
		page.Navigate(f.proxy.URL + f.session.PagePath())
		page.WaitConnection("live")
		page.WaitForCondition(`document.title.includes("confidential")`)
		f.server.SendRequest(endAccess[0], endAccess[1], endAccess[2])
		page.WaitForCondition(`!document.title.includes("confidential")`)
	}
}
