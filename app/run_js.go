package app

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/markdown"
	"example.com/wheelhouse/app/offline"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
)

// Run starts the app in place of the prerendered page. It returns only if startup fails.
func Run() error {
	var boot BootData
	script := ui.GetDocument().Call("getElementById", "boot")
	if err := json.Unmarshal([]byte(script.Get("textContent").String()), &boot); err != nil {
		return fmt.Errorf("reading the page's boot data: %w", err)
	}
	script.Set("textContent", "") // Removing the element would restyle the whole page.
	env := &ui.Env{Prefix: getDocumentElementDataset().Get("prefix").String()}
	env.Client = client.NewBrowser(env.Prefix)

	env.Device = offline.OpenDeviceStorage(env.Prefix)
	env.Cache = offline.NewCache(env.Device, env.Client, ui.WaitForNextTask)

	var page func() app.Composer
	switch {
	case boot.SignIn != nil:
		// A page that navigates away while it creates the IndexedDB database can block the next page's access. The next page
		// calls SetOwner, which clears another user's data.
		if !boot.SignIn.isSubmittedAutomatically() {
			go clearStorageIfSignedOut(env)
		}
		signIn := &signInPage{env: env, state: *boot.SignIn, restoreDOMState: captureDOMState().restoreState}
		page = func() app.Composer { return signIn }
	case boot.Offline && isSignInLinkOpen(env):
		page = func() app.Composer { return &offlineSignInPage{env: env} }
	default:
		if boot.Offline {
			loadOfflineBootData(env, &boot)
		} else {
			env.Device.SetOwner(boot.Me)
		}
		if address := env.Prefix + boot.Path; app.Window().URL().EscapedPath() != address {
			app.Window().Get("history").Call("replaceState", nil, "", address)
		}
		env.Conn = env.Client.Connect()
		env.Outbox = offline.NewOutbox(env.Device, env.Client, env.Conn)
		env.Inbox = env.Conn.Inbox(boot.Inbox)
		markdown.EnableHighlightingAndCopyButtons(env.Client.Highlight)
		r := newRootComponent(env, &boot)
		r.restoreDOMState = append(captureDOMState(), connectBeforeFirstRender(env.Conn, boot.Session)).restoreState
		page = func() app.Composer { return r }
	}
	ui.IgnoreRepeatedClicks()
	// One component serves every route, so that the layout stays mounted across navigations.
	app.RouteWithRegexp("", page)
	app.RunWhenOnBrowser()
	return nil
}

// connectBeforeFirstRender opens the WebSocket and subscribes to seed's session before the first render blocks the main thread.
// Call release to end that subscription once the chat page is mounted.
func connectBeforeFirstRender(conn *client.Conn, seed *client.SessionSeed) (release func()) {
	release = func() {}
	if seed != nil {
		release = conn.Session(seed.Info.ID, seed).Close
	}
	conn.Check()
	return release
}

func isSignInLinkOpen(env *ui.Env) bool {
	url := app.Window().URL()
	return url.EscapedPath() == env.BuildURL("login") && url.Query().Has("token")
}

// loadOfflineBootData fills boot from the URL and the offline cache.
func loadOfflineBootData(env *ui.Env, boot *BootData) {
	boot.Path = strings.TrimPrefix(app.Window().URL().EscapedPath(), env.Prefix)
	if boot.Path == "" || boot.Path == OfflinePath || boot.Path == "/login" {
		boot.Path = "/"
	}
	env.Device.SetOwner(env.Device.GetOwner())
	appState := env.Cache.LoadAppState()
	boot.Me, boot.Agents, boot.Inbox = appState.Me, appState.Agents, appState.Inbox
	if id, ok := strings.CutPrefix(boot.Path, "/s/"); ok && appState.Inbox != nil {
		boot.Session = env.Cache.LoadSession(id)
	}
}

// clearStorageIfSignedOut clears the browser storage if the user's sign-in ended while no page was open. It asks the server
// first, because a signed-in user can also open the sign-in page.
func clearStorageIfSignedOut(env *ui.Env) {
	if env.Device.GetOwner().Person == "" {
		env.Device.ClearRejectedSignIn()
		return
	}
	_, err := env.Client.Me(context.Background())
	env.Device.ClearAfterError(err)
}
