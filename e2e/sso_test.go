package e2e

import (
	"net/url"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
	"example.com/wheelhouse/internal/testutil/oidc"
)

// fetchIdentity returns the page's signed-in user and role, such as "ann@example.com member", or "nobody".
func fetchIdentity(page *browser.Page) string {
	return browser.Eval[string](page, browser.FetchAsDevice+`("/v1/me").then(r => r.json()).then(me => me.name ? me.name + " " + me.role : "nobody")`)
}

func TestSingleSignOnAdmitsOnlyAllowedEmailsAndGroups(t *testing.T) {
	provider := oidc.New(t)
	closed := testutil.NewServer(t, provider.FormatConfig(oidc.Public, ""))
	server := testutil.NewServer(t, provider.FormatConfig(oidc.Confidential, `
		scopes = ["groups"]
		allow_emails = ["ann@example.com", "unverified@example.com", "invited@example.com"]
		allow_groups = ["crew"]`))
	if err := checkContainsPhrase(server.SendRequest("GET", "/login/oidc", "").Body, "provider could not be reached"); err != nil {
		t.Error(err)
	}
	provider.Start(t, []oidc.Account{
		{Subject: "ann", Email: "Ann@example.com", Verified: true},
		{Subject: "heir", Email: "ann@example.com", Verified: true},
		{Subject: "unverified", Email: "unverified@example.com"},
		{Subject: "unlisted", Email: "unlisted@example.com", Verified: true, Groups: []string{"others"}},
		{Subject: "mate", Email: "mate@example.com", Verified: true, Groups: []string{"others", "crew"}},
		{Subject: "nameless", Email: "invited@example.com", Groups: []string{"crew"}},
		{Subject: "invited", Email: "invited@example.com", Verified: true},
	}, closed, server)
	server.SendRequest("POST", "/v1/people", `{"name":"invited@example.com","role":"owner"}`)

	// attempt signs in to the server as account. It starts at /login/oidc to avoid loading the sign-in page and its WebAssembly
	// bundle.
	attempt := func(at *testutil.Server, account string) *browser.Page {
		t.Helper()
		page := browser.New(t)
		page.Navigate(at.URL + "/login/oidc?next=/healthz")
		page.Click(account)
		return page
	}
	expectRefused := func(at *testutil.Server, account, why string) {
		t.Helper()
		page := attempt(at, account)
		defer page.Close()
		page.WaitText(why)
		if identity := fetchIdentity(page); identity != "nobody" {
			t.Errorf("%s is signed in as %s", account, identity)
		}
	}
	expectAdmitted := func(account, as string) {
		t.Helper()
		page := attempt(server, account)
		defer page.Close()
		page.WaitForCondition(`location.pathname === "/healthz"`)
		if me := browser.Eval[string](page, browser.FetchAsDevice+`("/v1/me").then(r => r.text())`); !strings.Contains(me, as) {
			t.Errorf("%s is signed in as %s, expected %s", account, me, as)
		}
	}

	page := browser.New(t)
	page.Navigate(server.URL + "/approvals")
	page.Click("Use single sign-on")
	page.Click("ann")
	page.WaitConnection("live")
	if identity, at := fetchIdentity(page), browser.Eval[string](page, "location.pathname"); identity != "ann@example.com member" || at != "/approvals" {
		t.Fatalf("signed in as %s, at %s", identity, at)
	}

	if status := browser.Eval[int](page, browser.FetchAsDevice+`("/v1/login-links", {method: "POST"}).then(r => r.status)`); status != 403 {
		t.Errorf("creating a login link from an SSO sign-in: status = %d, expected 403", status)
	}

	expectRefused(closed, "ann", "is not admitted here")
	expectRefused(server, "unverified", "is not admitted here")
	expectRefused(server, "unlisted", "is not admitted here")
	expectRefused(server, "heir", "belongs to another account")
	expectRefused(server, "Cancel", "The user cancelled.")
	expectAdmitted("mate", `"name":"mate@example.com","role":"member"`)
	expectAdmitted("nameless", `"name":"sso:invited@example.com","role":"member"`)
	expectAdmitted("invited", `"name":"invited@example.com","role":"owner"`)

	server.SendRequest("DELETE", "/v1/people/"+url.PathEscape("ann@example.com"), "")
	if identity := fetchIdentity(page); identity != "nobody" {
		t.Errorf("a removed user is still signed in as %s", identity)
	}
	expectRefused(server, "ann", "was removed from this team")

	page.Navigate(server.URL + "/login/oidc/callback?code=x&state=")
	page.WaitText("was not begun in this browser")
}
