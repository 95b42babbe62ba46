package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
)

// loadBrowserStorageScript is a JavaScript function that writes the content of a browser.json file to the page's storage.
const loadBrowserStorageScript = `async (stored) => {
	Object.assign(localStorage, stored.localStorage)
	const done = request => new Promise((resolve, reject) => Object.assign(request, {onsuccess: resolve, onerror: reject}))
	await done(indexedDB.deleteDatabase("wheelhouse copies"))
	const request = indexedDB.open("wheelhouse copies", stored.databaseVersion)
	request.onupgradeneeded = () => {
		const store = request.result.createObjectStore("copies")
		store.createIndex("written", "written")
		for (const [key, record] of Object.entries(stored.indexedDB)) store.put(record, key)
	}
	await done(request)
	request.result.close()
	return true
}`

// startServerOnDatabase starts a server with the demo agent on a copy of the gzip-compressed SQLite database in file.
func startServerOnDatabase(t *testing.T, file string) *testutil.Server {
	compressed := failTestOnError(os.ReadFile(file))(t)
	database := failTestOnError(io.ReadAll(failTestOnError(gzip.NewReader(bytes.NewReader(compressed)))(t)))(t)
	server := testutil.NewServer(t, "")
	server.Stop()
	storetest.Must(t, os.WriteFile(filepath.Join(server.DataDirectory, "wheelhouse.db"), database, 0o600))
	server.Start()
	return server
}

// Each browser.json has the offline copy, the composer draft and the outbox that a release's page stored for the database in the same
// directory. These files never change.
func TestReleasedBrowserStorageOpensWithoutDataLoss(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"format-5", "format-7"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			directory := filepath.Join(testutil.FindModuleRoot(t), "internal", "httpapi", "testdata", format)
			stored := string(failTestOnError(os.ReadFile(filepath.Join(directory, "browser.json")))(t))
			server := startServerOnDatabase(t, filepath.Join(directory, "wheelhouse.db.gz"))
			// The key of the composer draft has the session to which the outbox's message belongs.
			s := server.Session(regexp.MustCompile(`draft /s/(\w+)/send`).FindStringSubmatch(stored)[1])
			previousMessageCount := len(s.ListEvents("message_user"))

			// The first visit installs the service worker, without opening a session.
			proxy := testutil.NewProxy(t, server.URL)
			page := browser.OpenLivePage(t, proxy.URL, "/")
			waitForOfflineReady(t, page)
			page.Navigate(proxy.URL + "/healthz")
			browser.Eval[bool](page, "("+loadBrowserStorageScript+")("+stored+")")

			proxy.RefuseConnections()
			page.Navigate(proxy.URL + s.PagePath())
			page.WaitForCondition(`document.querySelector("[role=log]")?.innerText.includes("Write a note about the lighthouse.")`)
			page.WaitText("Written offline")
			page.WaitForCondition(`document.querySelector("textarea").value === "Half a thought"`)

			proxy.RestoreNetwork()
			s.WaitForEvent("message_user", previousMessageCount+1)
			page.WaitForCondition(`!Object.keys(localStorage).some(key => key.includes("outbox"))`)
			if sent := s.ListEvents("message_user", "input_queued")[previousMessageCount:]; len(sent) != 1 || sent[0].Text() != "Written offline" {
				t.Errorf("the new messages are %+v, expected the outbox's message once", sent)
			}
		})
	}
}
