package httpapi_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// expectPreview checks the preview of a restore against lines of the form "status path [edited] [skip reason]".
func (f *changesFixture) expectPreview(seq int64, expected ...string) *wire.RestorePreview {
	f.t.Helper()
	preview, err := f.newClient().PreviewRestore(f.t.Context(), f.sessionID, wire.Restore{Seq: seq})
	must(f.t, err)
	var actual []string
	for _, file := range preview.Items {
		line := fmt.Sprint(file.Status, " ", file.Path)
		if file.EditedByOthers {
			line += " edited"
		}
		actual = append(actual, strings.TrimSpace(line+" "+string(file.Skipped)))
	}
	if !slices.Equal(actual, expected) {
		f.t.Errorf("the preview is %q, expected %q", actual, expected)
	}
	return preview
}

func TestRestoreAndUndo(t *testing.T) {
	t.Parallel()
	for name, commitScript := range map[string]string{"without commits": "git add a.txt", "with staged changes": "git add .; git commit -qm first; echo 0 >>a.txt; git add a.txt"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newChangesFixture(t, "", initScript+`echo 1 >a.txt; printf 'x\r\ny\n' >'cr lf é.txt'; mkdir d; echo in >d/f; echo file >g; ln -s a.txt link
				seq 30 >':(top)*'; echo x >run.sh; chmod +x run.sh; `+commitScript+`; echo unstaged >>a.txt`)
			gitState, original := f.runShell(gitStateScript), f.readFiles()
			firstSeq := f.runTurn(`echo 2 >a.txt; echo lf >'cr lf é.txt'; rm -r d g link; echo now-file >d; mkdir g; echo inner >g/f; chmod -x run.sh
				mv ':(top)*' moved; mkdir -p new/deep; echo n >new/deep/n; echo n >':!odd'`)
			afterFirstTurn := f.readFiles()
			secondSeq := f.runTurn(`echo 3 >a.txt; printf 'b\r\n' >b.txt; touch -t 203701010000 b.txt`) // A future time makes git compare the content.
			afterSecondTurn := f.readFiles()

			f.restoreFiles(secondSeq)
			f.expectFiles(afterFirstTurn)
			f.restoreFiles(f.listEvents(session.FilesRestored)[0].Seq)
			f.expectFiles(afterSecondTurn)
			result := f.restoreFiles(firstSeq)
			f.expectFiles(original)
			f.expectChanges(sessionScope)
			if repeated := f.restoreFiles(firstSeq); repeated.Seq != 0 || repeated.Total.Files != 0 {
				t.Errorf("the repeated restore is %+v, expected no change", repeated)
			}
			f.restoreFiles(result.Seq)
			f.expectFiles(afterSecondTurn)
			f.expectOutput(gitStateScript, gitState)
		})
	}
}

func TestRestoreOfOneFile(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript+"echo 1 >a.txt; echo 1 >b.txt; echo 1 >c.txt; seq 20 >old.txt")
	seq := f.runTurn("echo 2 >a.txt; echo 2 >b.txt; echo 2 >c.txt; mv old.txt new.txt")
	f.runShell("echo user >>b.txt")
	f.runTurn("echo 3 >>b.txt")
	f.runShell("echo user >user.txt")
	preview := f.expectPreview(seq, "modified b.txt edited", "deleted user.txt edited", "modified a.txt", "modified c.txt", "renamed old.txt")
	f.runShell("echo user >>c.txt")
	f.sendRequestExpectingError(f.formatRoute("POST", "/restore"), fmt.Sprintf(`{"seq":%d,"version":%q}`, seq, preview.Version), 409, "since the preview")
	f.sendRequestExpectingError(f.formatRoute("POST", "/restore"), fmt.Sprintf(`{"seq":%d,"paths":[]}`, seq), 400, "paths is empty")
	f.sendRequestExpectingError(f.formatRoute("POST", "/restore"), `{"seq":1}`, 400, "user message")

	result := f.restoreFiles(requestJSON[wire.ChangeList](f.fixture, f.formatRoute("GET", "/changes"), "").RestoreSeq, "a.txt", "new.txt")
	f.expectOutput("cat a.txt c.txt; ls", "1\n2\nuser\na.txt\nb.txt\nc.txt\nold.txt\nuser.txt")
	for turn, isExpected := range []bool{true, false} {
		if f.runTurn("echo 4 >b.txt"); strings.Contains(f.readLastPrompt(), `restored these files to an earlier state: \"a.txt\", \"old.txt\"`) != isExpected {
			t.Errorf("prompt %d after the restore is %s", turn+1, f.readLastPrompt())
		}
	}
	// The undo leaves the later change to b.txt.
	f.expectPreview(result.Seq, "modified a.txt", "renamed new.txt")

	retrying, body := f.withHeader("Idempotency-Key", "key"), fmt.Sprintf(`{"seq":%d,"paths":["b.txt"]}`, seq)
	response := retrying.sendRequestExpecting2xx(f.formatRoute("POST", "/restore"), body)
	f.runShell("echo newer >b.txt")
	if retried := retrying.sendRequestExpecting2xx(f.formatRoute("POST", "/restore"), body); retried != response {
		t.Errorf("the retry returned %s, expected %s", retried, response)
	}
	f.expectOutput("cat b.txt", "newer")
}

func TestRestoreKeepsIgnoredFilesAndSubmodules(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript+`echo .env >.gitignore; echo password >.env; echo old >data; echo old >build; echo old >cache
		mkdir library; (cd library; `+initScript+`echo 1 >lib.txt; git add .; git commit -qm one)
		git submodule -q add ./library library; git add .; git commit -qm first; git config submodule.recurse true; git init -q empty; echo 1 >empty/file`)
	seq := f.runTurn(`git rm -q --cached data cache; printf 'data\n*.o\ncache\n' >.gitignore; echo precious >data; rm build; mkdir build; echo o >build/a.o
		rm cache; cd library; echo 2 >lib.txt; git commit -qam two`)
	f.expectPreview(seq, "deleted .env ignored", "added build obstructed", "added data obstructed", "modified library submodule", "modified .gitignore", "added cache")
	if page := requestJSON[wire.FileDiffPage](f.fixture, f.formatRoute("GET", "/changes/file?path=library"), ""); !page.Submodule || len(page.Hunks[0].Lines) != 2 {
		t.Errorf("the submodule's diff is %+v", page)
	}
	f.restoreFiles(seq)
	f.expectOutput("cat .gitignore .env data build/a.o cache library/lib.txt empty/file", ".env\npassword\nprecious\no\nold\n2\n1")
}

func TestNoPathLeavesSessionDirectory(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "pro ject", initScript+`mkdir -p 'pro ject/d' other; echo 1 >'pro ject/d/f'; echo 1 >'pro ject/a.txt'; echo .env >.gitignore
		echo outside >other/f; git add .; git commit -qm first`)
	seq := f.runTurn("echo 2 >a.txt; rm -r d; ln -s ../other d; echo n >new.txt")
	f.runShell("echo edited >other/f; echo new >other/new")
	for _, query := range []wire.ChangeQuery{sessionScope, turnScope, uncommittedScope} {
		f.expectChanges(query, "modified a.txt +1 -1", "added d +1 -0", "deleted d/f +0 -1", "added new.txt +1 -0")
	}
	for _, path := range []string{"../other/f", f.topLevel + "/other/f", "d/new", ":/other/f", ":(top)other/f", "*", "../.git/config", ""} {
		f.sendRequestExpectingError(f.formatRoute("POST", "/restore"), fmt.Sprintf(`{"seq":%d,"paths":[%q]}`, seq, path), 400, fmt.Sprintf("%q", path))
		f.sendRequestExpectingError(f.formatRoute("POST", "/commit"), fmt.Sprintf(`{"message":"m","paths":[%q]}`, path), 400, fmt.Sprintf("%q", path))
		if reply := f.sendRequest(f.formatRoute("GET", "/changes/file?scope=uncommitted&path="+url.QueryEscape(path)), ""); reply.Status != 400 && reply.Status != 404 {
			t.Errorf("the diff of %q: %d %s", path, reply.Status, reply.Body)
		}
	}
	if result := f.restoreFiles(seq, "d/f"); result.Items[0].Skipped != wire.SkippedObstructed {
		t.Errorf("restoring a file beneath a symbolic link gave %+v", result)
	}
	f.sendRequestExpecting2xx(f.formatRoute("POST", "/commit"), `{"message":"second"}`)
	f.expectOutput("git status --porcelain", " M other/f\n?? other/new")
	f.restoreFiles(seq)
	f.expectOutput("cat other/f other/new; cd 'pro ject'; cat d/f a.txt; ls", "edited\nnew\n1\n1\na.txt\nd")
}

func TestRestoreIsRefusedDuringAnyRunInDirectory(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript+"mkdir sub; echo 1 >a.txt; git add .; git commit -qm first; echo nested >.git/info/exclude; git worktree add -q nested")
	seq := f.runTurn("echo 2 >a.txt")
	for _, other := range []*changesFixture{f, f.createSession("sub")} {
		other.startTurn(f.formatBlockingScript())
		f.waitUntilBlocked()
		if preview := f.expectPreview(seq, "modified a.txt"); !preview.RunOpen {
			t.Error("the preview does not report the open run")
		}
		f.sendRequestExpectingError(f.formatRoute("POST", "/restore"), fmt.Sprintf(`{"seq":%d}`, seq), 409, "A run is open")
		f.writeControlFile("resume", "")
		other.waitUntilIdle()
		f.runShell("rm '" + f.control + "/resume'")
	}
	f.createSession("nested").startTurn(f.formatBlockingScript())
	f.waitUntilBlocked()
	f.restoreFiles(seq)
	f.writeControlFile("resume", "")
	f.expectOutput("cat a.txt", "1")
}

func TestRunWaitsForRestore(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript+"echo 1 >a.txt; echo 1 >b.txt; echo 'a.txt filter=f' >.gitattributes")
	seq := f.runTurn("echo 2 >a.txt; echo 2 >b.txt")
	f.writeControlFile("smudge.sh", f.formatBlockingScript()+"cat")
	f.runShell(fmt.Sprintf(`git config filter.f.smudge "sh '%s/smudge.sh'"`, f.control))
	restored := make(chan error)
	go func() {
		_, err := f.newClient().Restore(t.Context(), f.sessionID, wire.Restore{Seq: seq})
		restored <- err
	}()
	f.waitUntilBlocked()
	f.startTurn("cat a.txt b.txt >seen.txt")
	if list := requestJSON[wire.ChangeList](f.fixture, f.formatRoute("GET", "/changes"), ""); list.IncompleteRestoreSeq != 0 {
		t.Errorf("the restore in progress is reported as incomplete: %+v", list)
	}
	f.writeControlFile("resume", "")
	must(t, <-restored)
	f.waitUntilIdle()
	f.expectOutput("cat seen.txt", "1\n1")
	f.expectChanges(turnScope, "added seen.txt +2 -0")
}

// A smudge filter kills git after git has rewritten a.txt and deleted b.txt, which leaves what a crash of the server would.
func TestInterruptedRestoreLosesNothing(t *testing.T) {
	t.Parallel()
	f := newChangesFixture(t, "", initScript+"for name in a b c; do echo 1 >$name.txt; done; echo 'b.txt filter=f' >.gitattributes")
	original := f.readFiles()
	seq := f.runTurn("for name in a b c; do echo 2 >$name.txt; done")
	f.runShell(`echo user >>b.txt; git config filter.f.smudge 'kill -9 $PPID'`)
	beforeRestore := f.readFiles()
	f.sendRequestExpectingError(f.formatRoute("POST", "/restore"), fmt.Sprintf(`{"seq":%d}`, seq), 409, "did not finish")
	f.expectOutput("cat *.txt; git config --remove-section filter.f; git gc -q --prune=now", "1\n2")
	f.stop()
	f.startServer()
	f.runTurn("true")

	list := f.expectChanges(sessionScope, "deleted b.txt +0 -1", "modified c.txt +1 -1")
	f.restoreFiles(list.IncompleteRestoreSeq)
	f.expectFiles(beforeRestore)
	if list := requestJSON[wire.ChangeList](f.fixture, f.formatRoute("GET", "/changes"), ""); list.IncompleteRestoreSeq != 0 {
		t.Errorf("incomplete_restore_seq is %d after the undo", list.IncompleteRestoreSeq)
	}
	f.restoreFiles(seq)
	f.expectFiles(original)
}

func TestRestoreKeepsConvertedLineEndings(t *testing.T) {
	t.Parallel()
	for name, conversionScript := range map[string]string{
		"autocrlf=true": "git config core.autocrlf true", "autocrlf=input": "git config core.autocrlf input", "text=auto": "echo '* text=auto' >.gitattributes",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newChangesFixture(t, "project", initScript+conversionScript+`; mkdir project; cd project
				printf 'a\r\nb\r\n' >'crlf é.txt'; printf 'a\nb\n' >lf.txt; git add .; git commit -qm first
				printf 'a\r\nb\r\n' >new-crlf.txt; printf 'a\nb\n' >new-lf.txt; printf 'a\r\nb\n' >mixed.txt`)
			original := f.readFiles()
			seq := f.runTurn(`printf 'a\r\nc\r\n' >'crlf é.txt'; printf 'a\r\nc\r\n' >lf.txt; echo lf >new-crlf.txt; rm new-lf.txt; echo lf >mixed.txt`)
			f.expectChanges(turnScope, "modified crlf é.txt +1 -1", "modified lf.txt +1 -1", "modified mixed.txt +1 -2", "modified new-crlf.txt +1 -2", "deleted new-lf.txt +0 -2")
			afterTurn := f.readFiles()
			result := f.restoreFiles(seq)
			f.expectFiles(original)
			f.restoreFiles(result.Seq)
			f.expectFiles(afterTurn)
		})
	}
}
