package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"example.com/wheelhouse/internal/testutil/browser"
	"example.com/wheelhouse/session"
)

func TestParallelSessionGetsWorktreeAndMergesIt(t *testing.T) {
	audit := newAccessibilityAuditor(t)
	listener, server, first := startFakeAgentSession(t)
	runGitScript := func(directory, script string) {
		t.Helper()
		command := exec.Command("sh", "-ec", script)
		command.Dir = directory
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
	}
	runGitScript(listener.root, `git init -q -b main; git config user.name Ann; git config user.email ann@example.com; git config commit.gpgsign false
		echo first >notes.txt; git add -A; git commit -qm first`)
	file := editedFile{t, filepath.Join(listener.root, "notes.txt")}
	page := browser.New(t)
	page.SignIn(server.URL)
	page.Navigate(server.URL + "/")
	page.WaitConnection("live")
	const checkbox = `document.querySelector(".worktree-option input")`
	page.WaitForCondition(checkbox + `?.checked === false`)

	first.SendInput("Work in the checkout")
	firstProcess := listener.acceptProcessAndReadPrompt()
	page.WaitForCondition(checkbox + `.checked`)
	audit(page, "new chat")
	page.SendMessage("Work in parallel")
	secondProcess := listener.acceptProcessAndReadPrompt()
	worktree := session.ParseWorktree(secondProcess.Cwd)
	if worktree == nil {
		t.Fatalf("the second agent works in %s, expected a worktree", secondProcess.Cwd)
	}
	page.WaitText(worktree.Branch)
	page.Click("Changes")
	page.WaitText("Everything in this worktree is in main")
	runGitScript(worktree.Directory, "echo merged >notes.txt; git commit -qam second")
	secondProcess.endTurn()
	firstProcess.endTurn()
	expectRunEnd(t, first, "run_completed")

	file.write("the user's text")
	page.Click("Merge into main")
	page.WaitText("overwrite uncommitted changes to notes.txt")
	audit(page, "refused merge")
	file.write("first\n")
	page.Click("Merge into main")
	page.WaitText("Everything in this worktree is in main")
	page.Click("Close the panel")
	page.WaitText("Merged 1 commit into main")
	file.expectContent("merged\n")

	draft := editedFile{t, filepath.Join(worktree.Directory, "draft.txt")}
	draft.write("draft")
	page.Click("Delete")
	page.WaitText("1 uncommitted file")
	audit(page, "deleting")
	page.RunScript(`const originalFetch = window.fetch;
		window.fetch = (url, options) => /checkout/.test(url) ? new Promise(() => window.isCheckoutPending = true) : originalFetch(url, options)`)
	page.Click("Delete and keep the worktree")
	page.WaitText("What shall we work on?")
	draft.expectContent("draft")

	// The default also applies to a message that is sent while the request about the checkout is pending.
	first.SendInput("Work in the checkout again")
	first.WaitForEvent("run_started", 2)
	page.WaitForCondition(`window.isCheckoutPending === true`)
	page.SendMessage("Work in parallel again")
	if directory := listener.acceptProcessAndReadPrompt().Cwd; session.ParseWorktree(directory) == nil {
		t.Errorf("the third agent works in %s, expected a worktree", directory)
	}
}
