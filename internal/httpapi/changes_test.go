package httpapi_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

var (
	sessionScope     = wire.ChangeQuery{Scope: wire.ScopeSession}
	turnScope        = wire.ChangeQuery{Scope: wire.ScopeTurn}
	uncommittedScope = wire.ChangeQuery{Scope: wire.ScopeUncommitted}
)

// gitStateScript prints the state that neither a checkpoint nor a restore may change.
const gitStateScript = `cksum <.git/index; git for-each-ref refs/heads refs/stash; git symbolic-ref HEAD; git reflog --all | wc -l`

func TestChangeScopes(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript+`echo secret >.gitignore; seq 20 >old.txt; echo 1 >a.txt; echo 1 >staged.txt; git add .; git commit -qm first
		echo stashed >>a.txt; git stash -q; echo 2 >>staged.txt; git add staged.txt; echo password >secret
		for hook in reference-transaction post-index-change; do printf '#!/bin/sh\ntouch hook-ran' >.git/hooks/$hook; chmod +x .git/hooks/$hook; done`)
	gitState := f.runShell(gitStateScript)
	f.expectChanges(sessionScope)

	f.runTurn(`echo 2 >>a.txt; mv old.txt 'né w.txt'; echo changed >secret`)
	f.runShell(`echo mine >user.txt`)
	f.runTurn(`echo 3 >>a.txt; printf 'x\r\n' >'日本 "語".txt'`)
	f.runShell(`echo later >>user.txt`)
	f.expectChanges(turnScope, "modified a.txt +1 -0", `added 日本 "語".txt +1 -0`)
	f.expectChanges(sessionScope, "modified a.txt +2 -0", "renamed old.txt né w.txt +0 -0", "added user.txt +2 -0", `added 日本 "語".txt +1 -0`)
	f.expectChanges(uncommittedScope, "modified a.txt +2 -0", "renamed old.txt né w.txt +0 -0", "modified staged.txt +1 -0", "added user.txt +2 -0", `added 日本 "語".txt +1 -0`)

	summary := f.listEvents(session.ChangesSummarized)[0]
	if expected := (&session.ChangeSummary{Files: 2, Additions: 1, Paths: []string{"a.txt", "né w.txt"}}); !reflect.DeepEqual(summary.Changes, expected) {
		t.Errorf("the first summary is %+v, expected %+v", summary.Changes, expected)
	}
	f.expectChanges(wire.ChangeQuery{Scope: wire.ScopeTurn, Seq: summary.Seq}, "modified a.txt +1 -0", "renamed old.txt né w.txt +0 -0")
	f.sendRequestExpectingError(f.formatRoute("GET", "/changes?scope=turn&seq=1"), "", 400, "seq=1")
	f.sendRequestExpectingError(f.formatRoute("GET", "/changes?scope=all"), "", 400, `"all"`)
	f.sendRequestExpectingError(f.formatRoute("GET", "/changes/file?path=secret"), "", 404, "secret")
	f.expectOutput(gitStateScript, gitState)
	f.expectOutput(`git fsck --strict --no-dangling --no-progress; git rev-list --objects --all | grep secret || :`, "")

	// A message that is queued during a turn gets its own checkpoint and summary.
	f.startTurn("echo 4 >>a.txt; " + f.formatBlockingScript())
	f.waitUntilBlocked()
	f.expectChanges(turnScope, "modified a.txt +1 -0")
	f.sendRequestExpecting2xx(f.formatRoute("POST", "/events"), `{"type":"input","text":"queued"}`)
	f.writeControlFile("resume", "")
	f.waitUntilIdle()
	if summaries := f.listEvents(session.ChangesSummarized); len(summaries) != 4 {
		t.Errorf("the log has %d summaries, expected 4", len(summaries))
	}
	f.restoreFiles(f.listEvents(session.MessageUser)[3].Seq)
	f.expectOutput("cat a.txt", "1\n2\n3\n4")
	f.expectChanges(turnScope)
}

func TestCancelledTurnHasSummary(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript)
	f.startTurn("echo 1 >a.txt; " + f.formatBlockingScript())
	f.waitUntilBlocked()
	f.sendRequestExpecting2xx(f.formatRoute("POST", "/cancel"), "{}")
	f.writeControlFile("resume", "")
	f.waitUntilIdle()
	if summaries := f.listEvents(session.ChangesSummarized); len(summaries) != 1 || summaries[0].Changes.Files != 1 || f.listEvents(session.RunCancelled) == nil {
		t.Errorf("expected a cancelled run with a summary of one file, got %s", f.sendRequestExpecting2xx(f.formatRoute("GET", "/events"), ""))
	}
}

func TestListIncludesFirstPage(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript)
	f.runTurn(`echo 'package b' >b.go; echo 1 >c.txt`)
	expectFirstPage := func(query wire.ChangeQuery, expectedPath string) {
		t.Helper()
		query.IncludesFirstPage = true
		list, err := f.newClient().ListChanges(t.Context(), f.sessionID, query)
		must(t, err)
		var expected *wire.FileDiffPage
		if expectedPath != "" {
			expected, err = f.newClient().GetFileDiff(t.Context(), f.sessionID, query, expectedPath, 0)
			must(t, err)
			if list.FirstPage != nil { // Highlighting has a timeout, so the two responses may differ in it.
				expected.Syntax = list.FirstPage.Syntax
			}
		}
		if !reflect.DeepEqual(list.FirstPage, expected) {
			t.Errorf("the first page of %+v is %+v, expected %+v", query, list.FirstPage, expected)
		}
	}
	expectFirstPage(turnScope, "b.go")
	f.runShell(`echo mine >a.txt; echo '// later' >>b.go`)
	expectFirstPage(sessionScope, "a.txt")
	expectFirstPage(wire.ChangeQuery{Scope: wire.ScopeTurn, Seq: f.listEvents(session.ChangesSummarized)[0].Seq}, "b.go")
	expectFirstPage(turnScope, "") // The first file that git compared, a.txt, is not part of the turn.
}

func TestFileDiffs(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript+`git config diff.context 9; git config color.ui always; git config diff.external false
		printf 'a\r\nb\r\n' >crlf.txt; printf 'old\0' >logo.png; seq 20 >before.txt; echo x >run.sh`)
	f.runTurn(`printf 'a\r\nc' >crlf.txt; printf 'newer\0' >logo.png; seq 21 >after.txt; rm before.txt; chmod +x run.sh
		seq 4500 >long.txt; yes line | head -c 9000000 >huge.txt; head -c 20000 /dev/zero | tr '\0' x >minified.js`)
	list, err := f.newClient().ListChanges(t.Context(), f.sessionID, sessionScope)
	must(t, err)
	query := wire.ChangeQuery{Version: list.Version}
	f.runShell("echo later >long.txt") // The version keeps the pages consistent with the list.
	getPage := func(path string, offset int) *wire.FileDiffPage {
		page, err := f.newClient().GetFileDiff(t.Context(), f.sessionID, query, path, offset)
		must(t, err)
		return page
	}

	for path, expected := range map[string][]session.Hunk{
		"crlf.txt":  {{OldStart: 1, NewStart: 1, Lines: []string{" a\r", "-b\r", "+c"}, NewLacksNewline: true}},
		"after.txt": {{OldStart: 18, NewStart: 18, Lines: []string{" 18", " 19", " 20", "+21"}}},
	} {
		if page := getPage(path, 0); !reflect.DeepEqual(page.Hunks, expected) {
			t.Errorf("the hunks of %s are %+v, expected %+v", path, page.Hunks, expected)
		}
	}
	if page := getPage("run.sh", 0); page.NewMode != "100755" || page.Hunks != nil {
		t.Errorf("run.sh is %+v, expected only a new mode", page)
	}
	if page := getPage("huge.txt", 0); !page.TooLarge || page.NewSize != 9000000 || page.Hunks != nil {
		t.Errorf("huge.txt has too_large=%t, %d bytes and %d hunks", page.TooLarge, page.NewSize, len(page.Hunks))
	}
	if page := getPage("minified.js", 0); !page.LinesTruncated || len(page.Hunks[0].Lines[0]) != wire.MaxDiffLineBytes {
		t.Errorf("the line of minified.js has %d bytes, and lines_truncated=%t", len(page.Hunks[0].Lines[0]), page.LinesTruncated)
	}
	if page := getPage("logo.png", 0); !page.Image || !page.Binary || page.OldSize != 4 || page.NewSize != 6 {
		t.Errorf("logo.png is %+v, expected an image of 4 and 6 bytes", page)
	}
	for side, expected := range map[wire.DiffSide]string{wire.OldSide: "old\x00", wire.NewSide: "newer\x00"} {
		if data, err := f.newClient().GetChangedImage(t.Context(), f.sessionID, query, "logo.png", side); string(data) != expected {
			t.Errorf("the %s image is %q (%v), expected %q", side, data, err, expected)
		}
	}
	f.sendRequestExpectingError(f.formatRoute("GET", "/changes/image?path=crlf.txt"), "", 404, "not an image")

	var pages []string
	for offset := 0; offset != 0 || pages == nil; {
		page := getPage("long.txt", offset)
		pages, offset = append(pages, fmt.Sprint(page.Hunks[0].NewStart, " ", page.Hunks[0].Lines[0], " ", len(page.Hunks[0].Lines))), page.NextOffset
	}
	if expected := []string{"1 +1 2000", "2001 +2001 2000", "4001 +4001 500"}; !slices.Equal(pages, expected) {
		t.Errorf("the pages of long.txt are %q, expected %q", pages, expected)
	}
}

func (f *changesFixture) expectUnavailable(scope string, expected wire.ChangesUnavailable) {
	f.t.Helper()
	if list := requestJSON[wire.ChangeList](f.fixture, f.formatRoute("GET", "/changes?scope="+scope), ""); list.Unavailable != expected || list.Items == nil {
		f.t.Errorf("the changes of the scope %s are %+v, expected the reason %q", scope, list, expected)
	}
}

func TestChangesOutsideRepository(t *testing.T) {
	t.Parallel()
	for name, setupScript := range map[string]string{
		"no repository":     "mkdir project",
		"empty .git":        "mkdir project .git",
		"ignored directory": initScript + "mkdir project; echo project >.gitignore",
	} {
		t.Run(name, func(t *testing.T) {
			f := newChangesFixture(t, "project", setupScript)
			seq := f.runTurn("echo 1 >a.txt")
			f.expectUnavailable("session", wire.NoRepository)
			f.expectUnavailable("uncommitted", wire.NoRepository)
			f.sendRequestExpectingError(f.formatRoute("POST", "/restore"), fmt.Sprintf(`{"seq":%d}`, seq), 409, "")
			f.sendRequestExpectingError(f.formatRoute("POST", "/commit"), `{"message":"m"}`, 409, "not in a git repository")
			if notices := f.listEvents(session.Notice); notices != nil {
				t.Errorf("expected no notice, got %q", notices[0].Text)
			}
		})
	}
}

func TestChangesWithoutGit(t *testing.T) {
	f := newChangesFixture(t, "", initScript)
	programs := t.TempDir()
	for _, name := range []string{"sh", "dirname", "mktemp", "sed"} {
		path, err := exec.LookPath(name)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(programs, name)))
	}
	t.Setenv("PATH", programs)
	f.runTurn("echo 1 >a.txt")
	f.expectUnavailable("session", wire.NoGit)
	if notices := f.listEvents(session.Notice); notices != nil {
		t.Errorf("expected no notice, got %q", notices[0].Text)
	}
}

func TestFailedCheckpointDoesNotBlockChat(t *testing.T) {
	t.Parallel()
	for cause, filter := range map[string]string{"clean filter 'f' failed": "false", "took longer than 10s": "sleep 600"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			f := newChangesFixture(t, "", initScript+`echo 1 >a.txt; echo 'a.txt filter=f' >.gitattributes
				git config filter.f.required true; git config filter.f.clean '`+filter+`'`)
			seq := f.runTurn("git config --remove-section filter.f; echo 2 >b.txt")
			f.expectOutput("cat b.txt", "2")
			if notices := f.listEvents(session.Notice); len(notices) != 1 || notices[0].Code != session.CheckpointFailed || !strings.Contains(notices[0].Text, cause) {
				t.Errorf("expected one notice about %q, got %s", cause, f.sendRequestExpecting2xx(f.formatRoute("GET", "/events"), ""))
			}
			f.expectUnavailable("turn", wire.NoCheckpoint)
			f.runTurn("echo 3 >b.txt")
			f.sendRequestExpectingError(f.formatRoute("POST", "/restore"), fmt.Sprintf(`{"seq":%d}`, seq), 409, "No checkpoint")
		})
	}
}

func TestGitRunsInAgentSandbox(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript)
	outside := t.TempDir()
	f.runShell(fmt.Sprintf(`echo 1 >a.txt; echo 'a.txt filter=f' >.gitattributes; git config filter.f.clean "touch '%s/ran' '%s/ran'; cat"`, outside, f.control))
	f.runTurn("")
	f.expectOutput(fmt.Sprintf("ls '%s/ran'; ls '%s'", f.control, outside), f.control+"/ran")
}

func TestCheckpointsOfForkImportAndDeletedSession(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript+"echo 1 >a.txt")
	const listRefOwners = "git for-each-ref --format='%(refname)' refs/wheelhouse | cut -d/ -f3 | uniq"
	seq := f.runTurn("echo 2 >>a.txt")

	exported := f.sendRequestExpecting2xx(f.formatRoute("GET", "/export"), "")
	imported := f.withSession(extractSessionID(f.createSessionViaRoute("POST /v1/sessions/import?agent_id="+f.agentID, exported)))
	imported.expectChanges(sessionScope)
	imported.expectUnavailable(fmt.Sprint("turn&seq=", imported.listEvents(session.ChangesSummarized)[0].Seq), wire.NoCheckpoint)
	imported.sendRequestExpectingError(imported.formatRoute("POST", "/restore"), fmt.Sprintf(`{"seq":%d}`, seq), 409, "imported")

	fork := f.withSession(extractSessionID(f.createSessionViaRoute(f.formatRoute("POST", "/fork"), fmt.Sprintf(`{"seq":%d}`, seq))))
	f.sendRequestExpecting2xx(f.formatRoute("DELETE", ""), "")
	f.expectOutput(listRefOwners, fork.sessionID)
	f.runShell("git gc -q --prune=now")
	fork.expectChanges(sessionScope, "modified a.txt +1 -0")
	fork.restoreFiles(seq)
	f.expectOutput("cat a.txt", "1")

	f.runShell("git for-each-ref --format='delete %(refname)' refs/wheelhouse | git update-ref --stdin; git gc -q --prune=now; echo 3 >a.txt")
	fork.expectUnavailable("session", wire.NoCheckpoint)
	f.sendRequestExpectingError(fork.formatRoute("POST", "/restore"), fmt.Sprintf(`{"seq":%d}`, seq), 409, "no longer in the repository")
	f.sendRequestExpecting2xx(fork.formatRoute("DELETE", ""), "")
	f.expectOutput(listRefOwners, "")
}

func TestHugeUntrackedFileIsNamedAndNotStored(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript+`echo 1 >a.txt; dd if=/dev/null of='-model é.bin' bs=1048576 seek=257`)
	f.runTurn("echo 2 >a.txt")
	const expected = "-model é.bin is untracked and over 256 MB"
	if notices := f.listEvents(session.Notice); !slices.ContainsFunc(notices, func(e *session.Event) bool { return strings.Contains(e.Text, expected) }) {
		t.Errorf("none of the %d notices contains %q", len(notices), expected)
	}
	f.sendRequestExpectingError(f.formatRoute("GET", "/changes?scope=uncommitted"), "", 409, expected)
	f.expectOutput("find .git/objects -type f; echo '*.bin' >.git/info/exclude", "")
	f.runTurn("echo 3 >a.txt")
	f.expectChanges(turnScope, "modified a.txt +1 -1")
}
