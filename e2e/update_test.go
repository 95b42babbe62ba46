package e2e

import (
	"bytes"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
)

// startCommand runs cmd until kill is called or the test ends.
func startCommand(t *testing.T, cmd *exec.Cmd) (kill func()) {
	t.Helper()
	storetest.Must(t, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // Fails only if the process has already exited.
		_ = cmd.Wait()
	})
	t.Cleanup(kill)
	return kill
}

// writeUpgradedBinary simulates a new release. It writes a copy of the server binary in which the WebAssembly file name bundle
// is replaced with newBundle.
func writeUpgradedBinary(t *testing.T, bundle string) (binary, newBundle string) {
	binary, newBundle = filepath.Join(t.TempDir(), "wheelhouse"), "app.0123456789abcdef.wasm"
	program := failTestOnError(os.ReadFile(testutil.FindBinary(t)))(t)
	storetest.Must(t, os.WriteFile(binary, bytes.ReplaceAll(program, []byte(bundle), []byte(newBundle)), 0o700))
	return binary, newBundle
}

// truncatingProxy truncates each WebAssembly bundle download to half its length while isTruncating is set.
type truncatingProxy struct {
	url             string
	isTruncating    atomic.Bool
	truncationCount atomic.Int32
}

func newTruncatingProxy(t *testing.T, serverURL string) *truncatingProxy {
	p, forward := &truncatingProxy{}, httputil.NewSingleHostReverseProxy(failTestOnError(url.Parse(serverURL))(t))
	forward.ErrorLog = log.New(io.Discard, "", 0)
	forward.ModifyResponse = func(reply *http.Response) error {
		if p.isTruncating.Load() && strings.HasSuffix(reply.Request.URL.Path, ".wasm") {
			p.truncationCount.Add(1)
			reply.Body = struct {
				io.Reader
				io.Closer
			}{io.LimitReader(reply.Body, reply.ContentLength/2), reply.Body}
		}
		return nil
	}
	server := httptest.NewServer(forward)
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func TestInstalledAppSurvivesUpgradeTruncatedDownloadAndRollback(t *testing.T) {
	f := newFixture(t)
	proxy, page := newTruncatingProxy(t, f.server.URL), browser.New(t)
	page.SignIn(proxy.url)
	page.Navigate(proxy.url + f.session.PagePath())
	page.WaitConnection("live")
	waitForOfflineReady(t, page)
	waitForStoredText(t, page, `"session_created"`, true)
	page.TypeText("Message", "an unsent draft")

	const pageBundle = `document.querySelector("[data-bundle]").dataset.bundle`
	expectRunningBundle := func(bundle string, states ...string) {
		t.Helper()
		page.WaitForCondition(pageBundle + ".endsWith(" + browser.QuoteJS(bundle) + ")")
		page.WaitConnection(states...)
		page.WaitForCondition(browser.QueryByLabel("Message") + `[0].value === "an unsent draft"`)
	}
	expectOfflineStart := func(bundle string) {
		t.Helper()
		page.Reload()
		expectRunningBundle(bundle, "connecting", "reconnecting", "offline")
	}
	waitForWorkerInstalled := func(check string) {
		t.Helper()
		testutil.WaitUntil(t, func() error {
			if !browser.Eval[bool](page, `navigator.serviceWorker.ready.then(async (r) => !r.installing && !r.waiting && `+check+`)`) {
				state := browser.Eval[string](page, `navigator.serviceWorker.ready.then(async (r) =>
					JSON.stringify({installing: r.installing?.state, waiting: r.waiting?.state, active: r.active?.state, caches: await caches.keys()}))`)
				return errors.New("service worker state = " + state + ", expected no pending worker and " + check)
			}
			return nil
		})
	}
	old := path.Base(browser.Eval[string](page, pageBundle))
	binary, next := writeUpgradedBinary(t, old)
	upgrade := func() (kill func()) {
		cmd := f.server.NewCommand("serve", "--addr", strings.TrimPrefix(f.server.URL, "http://"), "--data", f.server.DataDirectory, "--config", f.server.ConfigFile)
		cmd.Path = binary
		return startCommand(t, cmd)
	}

	f.server.Stop()
	proxy.isTruncating.Store(true)
	kill := upgrade()
	page.WaitText("A new version is ready")
	testutil.WaitUntil(t, func() error {
		if proxy.truncationCount.Load() == 0 {
			return errors.New("the service worker has not requested the new bundle")
		}
		return nil
	})
	waitForWorkerInstalled("true")
	expectRunningBundle(old, "live")
	if response := f.server.SendRequest("GET", "/assets/"+old, ""); response.Status != http.StatusNotFound || response.Header.Get("Cache-Control") != "no-store" {
		t.Errorf("old bundle: status = %d, headers = %v, expected 404 with no-store", response.Status, response.Header)
	}
	kill()
	expectOfflineStart(old)

	update := func(to, from string) {
		t.Helper()
		// The worker updates without a reload. A reload during its activation can make Chromium postpone that activation.
		waitForWorkerInstalled(`!(await caches.match("/assets/` + from + `", {ignoreVary: true}))`)
		page.Click("Update")
		expectRunningBundle(to, "live")
	}
	proxy.isTruncating.Store(false)
	kill = upgrade()
	update(next, old)
	kill()
	expectOfflineStart(next)

	f.server.Start()
	update(old, next)
	f.server.Stop()
	expectOfflineStart(old)
}

func TestPageReloadsOnNewerProtocolVersion(t *testing.T) {
	f := newFixture(t)
	page := f.openSessionPage()
	page.TypeText("Message", "an unsent draft")
	page.RunScript(`{
		const { get } = Object.getOwnPropertyDescriptor(MessageEvent.prototype, "data");
		Object.defineProperty(MessageEvent.prototype, "data", { get() { return get.call(this).replace(/"protocol":\d+,"build":"/, '"protocol":999,"build":"next'); } });
		new MutationObserver(() => { if (document.body.textContent.includes("too old to go on")) sessionStorage.said = true; })
			.observe(document.body, { subtree: true, childList: true, characterData: true });
		window.old = true;
	}`)
	f.proxy.CloseWebSockets()
	page.WaitForCondition("!window.old && sessionStorage.said")
	page.WaitConnection("live")
	page.WaitForCondition(browser.QueryByLabel("Message") + `[0].value === "an unsent draft"`)
}
