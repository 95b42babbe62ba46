package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/session"
)

func TestSessionsOfOfflineAndRevokedMachine(t *testing.T) {
	t.Parallel()
	server := testutil.NewServer(t, "")
	f := newMachineFixture(t, server, server.URL)
	formatSpec := func(fields string) string { return fmt.Sprintf(`{"agent_id":%q,%s}`, f.runner.AgentID, fields) }
	createSession := func(fields string) *testutil.Session {
		t.Helper()
		return server.Session(testutil.RequestJSON[session.Info](server, http.MethodPost, "/v1/sessions", formatSpec(fields)).ID)
	}
	expectConflict := func(method, path, body, expectedText string) {
		t.Helper()
		response := server.SendRequest(method, path, body)
		expectSubstrings(t, fmt.Sprintf("the response to %s %s %s", method, path, body), fmt.Sprint(response.Status, " ", response.Body), "409 ", expectedText)
	}
	inWorktree := createSession(`"worktree":true`)
	notesField := fmt.Sprintf(`"folder":%q`, getSessionInfo(server, createSession(`"folder":"notes"`)).Folder)
	f.runner.Stop()
	f.runner.WaitForConnected(false)

	expectConflict(http.MethodDelete, inWorktree.APIPath(""), "", "Nothing was deleted")
	expectConflict(http.MethodDelete, inWorktree.APIPath("?worktree=discard"), "", "Nothing was deleted")
	expectConflict(http.MethodPost, "/v1/sessions", formatSpec(`"folder":"/"`), "cannot be checked")
	expectConflict(http.MethodPost, "/v1/sessions", formatSpec(`"continue":"s1"`), "laptop is offline")
	expectConflict(http.MethodPost, "/v1/sessions", formatSpec(`"worktree":true`), "its own worktree")
	createSession(notesField)
	inWorktree.SendInput("Go") // A run in a worktree leaves its checkout free.
	waiting := createSession(`"text":"Go","worktree_if_busy":true`)
	expectConflict(http.MethodPost, "/v1/sessions", formatSpec(`"worktree_if_busy":true`), "its own worktree")
	f.runner.Start()
	for range 2 {
		f.acceptProcessAndReadPrompt().endTurn()
	}
	expectRunEnd(t, waiting, "run_completed")
	expectRunEnd(t, inWorktree, "run_completed")

	server.SendRequest(http.MethodDelete, "/v1/tokens/laptop", "")
	f.runner.WaitForExit()
	testutil.WaitUntil(t, func() error {
		if response := server.SendRequest(http.MethodGet, waiting.APIPath("/changes"), ""); !strings.Contains(response.Body, `"unavailable":"no_machine"`) {
			return fmt.Errorf("the changes are %s, expected the reason no_machine", response.Body)
		}
		return nil
	})
	expectConflict(http.MethodDelete, inWorktree.APIPath("?worktree=discard"), "", "was revoked")
	if response := server.SendRequest(http.MethodDelete, inWorktree.APIPath("?worktree=keep"), ""); response.Status/100 != 2 {
		t.Errorf("the deletion that keeps the worktree returned %d %s", response.Status, response.Body)
	}
}
