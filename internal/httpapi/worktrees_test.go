package httpapi_test

import (
	"errors"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	firstCommitScript = initScript + `echo a >a.txt; echo b >'b é.txt'; echo c >c.txt; printf '*.env\nbuild/\n' >.gitignore; git add -A; git commit -qm first
`
	// checkoutStateScript prints everything that a refused merge must leave unchanged.
	checkoutStateScript = `git rev-parse HEAD; git status --porcelain --ignored; git diff; git diff --cached; git stash list; git worktree list; cat ./*.env 2>&1 || true`
	countScript         = `git worktree list | grep -c .; git branch | grep -c .`
)

// createWorktreeSession returns a copy of f for a new session in a worktree of directory, which is relative to f.directory.
func (f *changesFixture) createWorktreeSession(directory string) (*changesFixture, *session.Info) {
	f.t.Helper()
	info, err := f.newClient().CreateSession(f.t.Context(), wire.NewSession{AgentID: f.agentID, Folder: directory, Worktree: true})
	must(f.t, err)
	return f.withSession(info.ID), info
}

func (f *changesFixture) expectWorktreeStatus(uncommittedFiles, unmergedCommits int) {
	f.t.Helper()
	status, err := f.newClient().GetWorktreeStatus(f.t.Context(), f.sessionID)
	if must(f.t, err); status.UncommittedFiles != uncommittedFiles || status.UnmergedCommits != unmergedCommits {
		f.t.Errorf("the worktree's status is %+v, expected %d uncommitted files and %d unmerged commits", status, uncommittedFiles, unmergedCommits)
	}
}

// expectMergeIsRefused checks that a merge fails with exactly these files, and changes nothing in the checkout.
func (f *changesFixture) expectMergeIsRefused(files ...string) {
	f.t.Helper()
	before := f.runShell(checkoutStateScript)
	_, err := f.newClient().MergeWorktree(f.t.Context(), f.sessionID, wire.Merge{})
	if refusal, ok := errors.AsType[*wire.Error](err); !ok || refusal.Code != wire.Conflict || !slices.Equal(refusal.Files, files) {
		f.t.Errorf("the merge returned %#v, expected a conflict in %q", err, files)
	}
	f.expectOutput(checkoutStateScript, before)
}

func TestWorktreeSessionWorksOnItsOwnBranch(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", firstCommitScript+`git branch wheelhouse; mkdir 'sub dir' build; echo draft >>a.txt
		printf '*.env\nuntracked.txt\n' >.worktreeinclude; echo secret >'sub dir/-é.env'; chmod 600 'sub dir/-é.env'; touch build/out untracked.txt`)
	statusBefore := f.runShell("git status --porcelain")
	first, info := f.createWorktreeSession("sub dir")
	if project := filepath.Join(f.topLevel, "sub dir"); info.GetProjectDirectory() != project || info.Folder != filepath.Join(info.Worktree.Directory, "sub dir") {
		t.Errorf("the session has the directory %s and the worktree %+v, expected a worktree of %s", info.Folder, info.Worktree, project)
	}
	first.runTurn(`echo new >new.txt; git add new.txt; git commit -qm new`)
	first.expectWorktreeStatus(0, 1)
	f.expectOutput("git status --porcelain", statusBefore)
	f.expectOutput("git log --format=%s "+info.Worktree.Branch, "new\nfirst")

	// The second worktree gets nothing from the first.
	_, info = f.createWorktreeSession("")
	f.expectOutput("cd "+info.Folder+"; git -c core.quotePath=false ls-files --others; cat a.txt; find . -name '*.env' -perm 600", "sub dir/-é.env\na\n./sub dir/-é.env")
}

func TestWorktreeCreationFailsCleanly(t *testing.T) {
	t.Parallel()
	const route, body = "POST /v1/sessions", `{"agent_id":"coder","worktree":true}`
	f := newChangesFixture(t, "", "")
	f.sendRequestExpectingError(route, body, 409, "not in a git repository")
	f.runShell(initScript)
	f.sendRequestExpectingError(route, body, 409, "no commits")
	f.runShell(firstCommitScript + `printf '#!/bin/sh\necho hook failed; exit 1' >.git/hooks/post-checkout; chmod +x .git/hooks/*`)
	f.sendRequestExpectingError(route, body, 409, "hook failed")
	f.runShell("rm .git/hooks/post-checkout")
	f.sendRequestExpectingError(route, `{"agent_id":"coder","worktree":true,"attachments":["missing"]}`, 400, "missing")
	f.sendRequestExpectingError(route, `{"agent_id":"coder","worktree":true,"continue":"s"}`, 400, "continue")
	f.expectOutput(countScript, "1\n1")

	retrying := f.withHeader("Idempotency-Key", "key")
	first := retrying.createSessionViaRoute(route, body)
	if retrying.createSessionViaRoute(route, body) != first {
		t.Error("a retry created another session")
	}
	f.expectOutput(countScript, "2\n2")

	newChangesFixture(t, "sub", firstCommitScript+"mkdir sub").sendRequestExpectingError(route, body, 409, "outside the agent's roots")
}

func TestDeletingSessionNeverDiscardsWorkUnasked(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", firstCommitScript+"git config status.showUntrackedFiles no")
	s, _ := f.createWorktreeSession("")
	s.runTurn("echo new >new.txt")
	f.sendRequestExpecting2xx(s.formatRoute("POST", "/marks"), `{"archived":true}`)
	f.sendRequestExpectingError(s.formatRoute("DELETE", ""), "", 409, "uncommitted files: 1")
	s.runTurn("git checkout -q --detach; git add -A; git commit -qm new")
	f.sendRequestExpectingError(s.formatRoute("DELETE", ""), "", 409, "unmerged commits: 1")
	f.sendRequestExpectingError(s.formatRoute("DELETE", "?worktree=yes"), "", 400, `not "yes"`)
	f.sendRequestExpecting2xx(s.formatRoute("DELETE", "?worktree=discard"), "")
	f.expectOutput(countScript, "1\n1")

	// A worktree without work is removed with its last session.
	s, info := f.createWorktreeSession("")
	other := f.createSession(info.Folder)
	f.sendRequestExpecting2xx(s.formatRoute("DELETE", "?worktree=discard"), "")
	f.expectOutput(countScript, "2\n2")
	for range 2 {
		f.withHeader("Idempotency-Key", "key").sendRequestExpecting2xx(other.formatRoute("DELETE", ""), "")
	}
	f.expectOutput(countScript, "1\n1")

	s, info = f.createWorktreeSession("")
	s.startTurn(f.formatBlockingScript())
	f.waitUntilBlocked()
	f.sendRequestExpectingError(s.formatRoute("DELETE", ""), "", 409, "still working")
	f.writeControlFile("resume", "")
	s.waitUntilIdle()
	s.runTurn("echo kept >new.txt")
	f.sendRequestExpecting2xx(s.formatRoute("DELETE", "?worktree=keep"), "")
	f.expectOutput("cat "+info.Folder+"/new.txt", "kept")
}

func TestMergeKeepsUncommittedWork(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", firstCommitScript+"git config merge.autoStash true")
	s, info := f.createWorktreeSession("")
	s.expectMergeIsRefused()
	s.runTurn("echo agent >>a.txt; echo agent >new.env; git add -f -A; git commit -qm agent")

	for _, c := range []struct{ script, file string }{
		{"echo user >>a.txt", "a.txt"},
		{"echo user >>a.txt; git add a.txt", "a.txt"},
		{"rm a.txt", "a.txt"},
		{"echo user >new.env", "new.env"},
	} {
		f.runShell(c.script)
		s.expectMergeIsRefused(c.file)
		f.runShell("git reset -q --hard; rm -f new.env")
	}
	f.sendRequestExpectingError(s.formatRoute("POST", "/merge"), `{"target_branch":"release"}`, 409, `not "release"`)

	f.runShell("touch user.txt; git add user.txt; git commit -qm user; echo staged >>c.txt; git add c.txt; echo unstaged >>c.txt; touch untracked.txt")
	f.runShell(`printf '#!/bin/sh\nexit 1' >.git/hooks/pre-merge-commit; chmod +x .git/hooks/pre-merge-commit`)
	s.expectMergeIsRefused()
	f.runShell("rm .git/hooks/pre-merge-commit")

	f.startTurn(f.formatBlockingScript())
	f.waitUntilBlocked()
	f.sendRequestExpectingError(s.formatRoute("POST", "/merge"), "", 409, "open run")
	f.writeControlFile("resume", "")
	f.waitUntilIdle()

	for range 2 {
		result, err := f.newClient().MergeWorktree(client.WithKey(t.Context(), "key"), s.sessionID, wire.Merge{TargetBranch: "main"})
		if must(t, err); result.Commit != f.runShell("git rev-parse HEAD") || result.CommitCount != 1 {
			t.Errorf("the result is %+v, expected 1 commit and the checkout's HEAD", result)
		}
	}
	f.expectOutput("git log -1 --format='%an: %s'; git status --porcelain; cat a.txt c.txt; "+countScript,
		"Ann: Merge branch '"+info.Worktree.Branch+"' into main\nMM c.txt\n?? untracked.txt\na\nagent\nc\nstaged\nunstaged\n2\n2")
	s.expectWorktreeStatus(0, 0)
	if events := s.listEvents(session.BranchMerged); len(events) != 1 {
		t.Errorf("the log has %d merges, expected 1", len(events))
	}
}

func TestMergeConflictChangesNothing(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", firstCommitScript)
	s, _ := f.createWorktreeSession("")
	s.runTurn("echo agent | tee a.txt 'b é.txt' c.txt; git commit -qam agent")
	f.runShell("echo user >'b é.txt'; git rm -q c.txt; git commit -qam user")
	s.expectMergeIsRefused("b é.txt", "c.txt")

	s.runTurn("git merge -q -s ours --no-edit main")
	f.sendRequestExpecting2xx(s.formatRoute("POST", "/merge"), "")
	f.expectOutput("cat 'b é.txt'; git status --porcelain", "agent")
}

func (d *openAPISpec) checkWorktreeRoutes() {
	f := newChangesFixture(d.t, "", firstCommitScript)
	d.sendAndValidateRequest(f.fixture, "GET /v1/agents/coder/checkout?folder=.", "", 200)
	f = f.withSession(extractJSONField(d.t, d.sendAndValidateRequest(f.fixture, "POST /v1/sessions", `{"agent_id":"coder","worktree":true}`, 201), "id"))
	f.runTurn("echo agent >a.txt; git commit -qam agent")
	d.sendAndValidateRequest(f.fixture, f.formatRoute("GET", "/worktree"), "", 200)
	d.sendAndValidateRequest(f.fixture, f.formatRoute("POST", "/merge"), `{"target_branch":"main"}`, 200)
	d.sendAndValidateRequest(f.fixture, f.formatRoute("GET", "/events"), "", 200)
	d.sendAndValidateRequest(f.fixture, f.formatRoute("DELETE", "?worktree=keep"), "", 204)
}

func TestWorktreeOfLinkedWorktreeWithSubmodule(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "linked", firstCommitScript+`git clone -q . .git/library
		git -c protocol.file.allow=always submodule -q add "$PWD/.git/library" library; git commit -qm library; git worktree add -q linked`)
	s, info := f.createWorktreeSession("")
	s.runTurn("echo agent >a.txt; git commit -qam agent")
	f.runShell("cd linked; echo user >c.txt; git commit -qam user")
	f.sendRequestExpecting2xx(s.formatRoute("POST", "/merge"), "")
	f.expectOutput("cat linked/a.txt linked/c.txt a.txt; git -C linked status --porcelain", "agent\nuser\na")

	// The user has removed the directory, and the branch remains.
	s.runTurn("echo later >a.txt; git commit -qam later")
	f.runShell("rm -rf " + info.Folder)
	f.sendRequestExpectingError(s.formatRoute("DELETE", ""), "", 409, "unmerged commits: 1")
	f.sendRequestExpecting2xx(s.formatRoute("DELETE", "?worktree=discard"), "")
	f.expectOutput(countScript, "2\n2")
}

func TestNewChatFormGetsWorktreeWhileRunIsOpen(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", firstCommitScript)
	submitForm := func() *session.Info {
		t.Helper()
		request, err := http.NewRequest(http.MethodPost, f.url+"/s", strings.NewReader("agent_id=coder&text=go"))
		must(t, err)
		request.Header, request.Close = f.withHeader("Content-Type", "application/x-www-form-urlencoded").header, true
		response, err := http.DefaultTransport.RoundTrip(request) // A client would follow the redirect.
		must(t, err)
		defer response.Body.Close()
		location := response.Header.Get("Location")
		return new(requestJSON[session.Info](f.fixture, "GET /v1/sessions/"+path.Base(location), ""))
	}
	f.writeControlFile("turn.sh", f.formatBlockingScript())
	first := submitForm()
	f.waitUntilBlocked()
	second := submitForm()
	f.writeControlFile("resume", "")
	if first.Worktree != nil || second.Worktree == nil {
		t.Errorf("the sessions work in %s and %s, expected the checkout and then a worktree", first.Folder, second.Folder)
	}
}
