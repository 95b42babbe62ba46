// Package browser drives Chromium for tests. It finds controls by their labels and sends real mouse and key events.
//
// A test binary shares one Chromium, found on PATH or named by WHEELHOUSE_CHROMIUM. Each [New] page has a fresh
// profile. An uncaught exception, a console error, a Content Security Policy violation or a Go panic in a page fails
// its test. The TestMain of a package that opens pages calls [Shutdown]. With -short, a test that opens a page is
// skipped.
package browser

import (
	"cmp"
	"context"
	"os"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"example.com/wheelhouse/internal/testutil"
)

// LANName is a host name that Chromium resolves to 127.0.0.1 but, over plain HTTP, does not treat as a secure context.
const LANName = "wheelhouse.test"

var shared struct {
	start sync.Once
	ctx   context.Context
	stop  func()
	err   error
}

// buildLaunchOptions returns Chromium's launch options. chromedp adds --no-sandbox only when running as root.
func buildLaunchOptions(t testing.TB) []chromedp.ExecAllocatorOption {
	t.Helper()
	if testing.Short() {
		t.Skip("-short excludes browser tests")
	}
	path := testutil.RequireProgram(t, cmp.Or(os.Getenv("WHEELHOUSE_CHROMIUM"), "chromium"), "chromium-browser", "google-chrome")
	return append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP "+LANName+" 127.0.0.1"),
		chromedp.Flag("disable-component-update", true),
		// Every test has a new profile, so optimizing the bundle would take a third of the renderer's CPU time and never be reused.
		chromedp.Flag("js-flags", "--no-wasm-tier-up --no-wasm-dynamic-tiering --wasm-lazy-validation"),
		// Without these flags each profile starts an extra renderer process for the invisible address bar.
		chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI"),
	)
}

func getSharedChromium(t testing.TB) context.Context {
	t.Helper()
	launch := buildLaunchOptions(t)
	shared.start.Do(func() {
		allocator, stopProcess := chromedp.NewExecAllocator(context.Background(), launch...)
		ctx, stopBrowser := chromedp.NewContext(allocator)
		shared.ctx, shared.err = ctx, chromedp.Do(ctx)
		shared.stop = func() {
			stopBrowser()
			stopProcess()
		}
	})
	if shared.err != nil {
		t.Fatalf("starting Chromium: %v", shared.err)
	}
	return shared.ctx
}

// Shutdown ends the shared Chromium, if a test has started it.
func Shutdown() {
	if shared.stop != nil {
		shared.stop()
	}
}
