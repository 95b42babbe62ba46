package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
	"example.com/wheelhouse/session/wire"
)

// panelFixture is a session of a fake coding agent. The test changes the files in the agent's directory itself.
type panelFixture struct {
	*fakeAgentListener
	server  *testutil.Server
	session *testutil.Session
}

func newPanelFixture(t *testing.T) *panelFixture {
	listener, server, s := startFakeAgentSession(t)
	return &panelFixture{listener, server, s}
}

func (f *panelFixture) runGit(args ...string) string {
	f.t.Helper()
	output, err := exec.Command("git", append([]string{"-C", f.root}, args...)...).CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %s: %v: %s", args, err, output)
	}
	return string(output)
}

func (f *panelFixture) writeFiles(contentByPath map[string]string) {
	f.t.Helper()
	for path, content := range contentByPath {
		path = filepath.Join(f.root, path)
		_ = os.MkdirAll(filepath.Dir(path), 0o700) // WriteFile reports a failure.
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			f.t.Fatal(err)
		}
	}
}

func (f *panelFixture) createRepository(contentByPath map[string]string) {
	f.writeFiles(contentByPath)
	f.runGit("init", "-q")
	f.runGit("config", "user.name", "Ann")
	f.runGit("config", "user.email", "ann@example.com")
	f.runGit("add", ".")
	f.runGit("commit", "-qm", "Start")
}

func (f *panelFixture) expectFileContent(path, expected string) {
	f.t.Helper()
	if actual, err := os.ReadFile(filepath.Join(f.root, path)); string(actual) != expected {
		f.t.Fatalf("%s contains %q (%v), expected %q", path, actual, err, expected)
	}
}

func encodeBlackPNG(size int) string {
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, image.NewGray(image.Rect(0, 0, size, size))) // Writing to a buffer cannot fail.
	return encoded.String()
}

// waitForListedFiles waits until the panel's file headings have the expected texts, in any order.
func waitForListedFiles(page *browser.Page, expected string) {
	page.WaitForCondition(`[...document.querySelectorAll(".file-toggle")].map(el => el.textContent.replace(/\s+/g, " ").trim()).sort().join("|") === ` + browser.QuoteJS(expected))
}

const (
	oldInvoice = "function total(items) {\n  let sum = 0;\n  for (const item of items) sum += item.price;\n  return sum;\n}\n"
	newInvoice = "function total(items) {\n  let sum = 0;\n  for (const item of items) sum += item.cents;\n  return sum / 100;\n}\n"
)

func TestPanelReviewsCommentsRevertsAndCommits(t *testing.T) {
	f := newPanelFixture(t)
	audit := newAccessibilityAuditor(t)
	f.createRepository(map[string]string{"invoice.js": oldInvoice, "old.txt": "same\n", "logo.png": encodeBlackPNG(40)})
	f.session.SendInput("Use cents")
	agent := f.acceptProcessAndReadPrompt()
	page := browser.OpenLivePage(t, f.server.URL, f.session.PagePath())
	page.SetViewport(1280, 800)
	page.Click("Changes")
	page.WaitText("No changes in this session")

	// A tool result updates the list during the run.
	f.writeFiles(map[string]string{"invoice.js": newInvoice})
	agent.sendSessionUpdate("tool_call", `"toolCallId":"c1","title":"Look","kind":"search"`)
	agent.completeToolCall("c1", "done")
	waitForListedFiles(page, "invoice.js +2 −2")
	f.writeFiles(map[string]string{"data.bin": "\x00\x01", "logo.png": encodeBlackPNG(80)})
	f.runGit("mv", "old.txt", "renamed.txt")
	agent.sendAgentText("Prices are now in cents.")
	agent.endTurn()
	const allFiles = "data.bin new|invoice.js +2 −2|logo.png|old.txt → renamed.txt"
	waitForListedFiles(page, allFiles)
	page.WaitText("Binary file")
	page.WaitText("Renamed, with the same content")

	page.Click("Select line 4")
	page.WaitForCondition(`document.activeElement.ariaLabel === "Comment"`)
	page.TypeText("Comment", "Round it")
	audit(page, "comment editor")
	page.Click("Add comment")
	page.WaitForCondition(`document.activeElement.ariaLabel === "Select line 4"`)
	for range 4 {
		page.PressKey(kb.ArrowUp)
	}
	page.PressKey(kb.Enter)
	page.WaitText("invoice.js:2")
	page.PressKey(kb.ArrowDown)
	page.PressKey(kb.Enter, chromedp.ModifierShift)
	page.WaitText("to deleted line 3")
	page.TypeText("Comment", "Use reduce")
	page.WaitText("2 unsent comments")
	page.RunScript(`document.querySelector(".file-images").scrollIntoView()`)
	page.WaitForCondition(`[...document.querySelectorAll(".file-images img")].map(el => el.naturalWidth).join() === "40,80"`)

	page.Reload()
	page.WaitConnection("live")
	page.Click("Changed 4 files +2 −2")
	waitForListedFiles(page, allFiles)
	page.Click("Send comments")
	agent.expectPrompt(`invoice.js:4\n`, `+  return sum / 100;\nRound it`, `item.price;\nUse reduce`)
	page.WaitForControlCount("Send comments", 0)
	page.Click("Session")
	agent.endTurn()
	f.session.WaitIdle()

	f.writeFiles(map[string]string{"invoice.js": newInvoice + "// mine\n"})
	page.Click("Restore files to before this message")
	page.WaitText("Edited outside this session")
	audit(page, "restore")
	page.Click("Restore files")
	page.WaitText("No changes in this session")
	f.expectFileContent("invoice.js", oldInvoice)
	page.Click("Undo")
	page.Click("Restore files")
	waitForListedFiles(page, strings.Replace(allFiles, "+2", "+3", 1))
	f.expectFileContent("invoice.js", newInvoice+"// mine\n")

	page.Click("Revert file")
	page.WaitText("will be deleted")
	page.Click("Revert")
	waitForListedFiles(page, "invoice.js +3 −2|logo.png|old.txt → renamed.txt")

	f.writeFiles(map[string]string{".git/hooks/pre-commit": "#!/bin/sh\necho lint failed >&2; exit 1\n"})
	page.Click("Commit…")
	page.TypeText("Commit message", "Use cents")
	page.ClickNth("logo.png", 3) // The panel behind the dialog has two buttons with this label.
	page.Click("Commit")
	page.WaitText("lint failed")
	audit(page, "commit")
	f.writeFiles(map[string]string{".git/hooks/pre-commit": "#!/bin/sh\n"})
	page.Click("Commit")
	page.WaitText("Committed 2 files")
	if actual := f.runGit("log", "-1", "--format=%s") + f.runGit("status", "--short"); actual != "Use cents\n M logo.png\n" {
		t.Errorf("unexpected commit subject and git status: %q", actual)
	}

	f.server.SendRequest("POST", f.session.APIPath("/share"), `{"shared":true}`)
	viewerPage := browser.New(t)
	link := testutil.RequestJSON[wire.LoginLink](f.server, "POST", "/v1/people", `{"name":"vera","role":"viewer"}`)
	_, token, _ := strings.Cut(link.URL, "token=")
	viewerPage.Navigate(f.server.URL + "/healthz")
	viewerPage.StoreSignIn(f.server.URL, token)
	viewerPage.Navigate(f.server.URL + f.session.PagePath())
	viewerPage.SetViewport(1280, 800)
	viewerPage.Click("Changes")
	viewerPage.WaitText("item.cents")
	for _, label := range []string{"Revert file", "Commit…", "Undo", "Restore files to before this message", "Select line 4"} {
		viewerPage.WaitForControlCount(label, 0)
	}
}

func TestPanelLoadsOnlyDiffsNearTheViewport(t *testing.T) {
	f := newPanelFixture(t)
	f.createRepository(map[string]string{"README": ""})
	files := map[string]string{"zz.lock": strings.Repeat("entry\n", wire.MaxDiffPageLines) + "last entry\n"}
	for i := range 50 {
		files[fmt.Sprintf("src/file%02d.go", i)] = strings.Repeat(fmt.Sprintf("const marker%02d = \"text\" // comment\n", i), 300)
	}
	f.writeFiles(files)
	page := browser.OpenLivePage(t, f.server.URL, f.session.PagePath())
	page.SetViewport(390, 844)
	page.Click("Changes")
	page.Click("Uncommitted")
	page.WaitForCondition(`document.querySelector(".changed-file .hl-k")`)
	if count := browser.Eval[int](page, `document.querySelectorAll(".changed-file .diff").length`); count != 1 {
		t.Errorf("%d diffs are loaded, expected 1", count)
	}

	// On a touch screen, a second tap extends the selection.
	page.RunActions(browser.NewCommandAction(emulation.SetTouchEmulationEnabled, emulation.SetTouchEmulationEnabledParams{Enabled: true}))
	page.WaitForCondition(`matchMedia("(pointer: coarse)").matches`)
	page.Click("Select line 2")
	page.WaitText("src/file00.go:2")
	page.Click("Select line 4")
	page.WaitText("src/file00.go:2-4")
	page.Click("Discard")

	// Rows that were scrolled far away become plain text of the same height, except those with a text selection.
	page.RunScript(`window.segments = document.querySelectorAll(".changed-file .diff-segment"); window.segmentHeight = segments[0].offsetHeight`)
	page.WaitForCondition(`segments[1].scrollIntoView(), segments[1].querySelector(".hl-k") && segments[2].querySelector(".hl-k")`)
	page.RunScript(`document.activeElement.blur(); getSelection().selectAllChildren(segments[1].firstChild)`)
	page.WaitForCondition(`[...document.querySelectorAll(".changed-file .diff-row")].at(-1).scrollIntoView(), segments[2].querySelector(".diff-released")`)
	page.WaitForCondition(`segments[0].querySelector(".diff-released").textContent.includes("marker00") && segments[0].offsetHeight === segmentHeight`)
	page.WaitForCondition(`segments[1].querySelector(".diff-row") && String(getSelection()).includes("marker00")`)
	page.WaitForCondition(`segments[0].scrollIntoView(), segments[0].querySelector(".diff-row .hl-k")`)

	page.Click("src/file49.go new +300")
	page.WaitText("marker49")
	page.Click("zz.lock new +2001")
	page.Click("Show the diff")
	page.Click("Show more lines")
	page.WaitForCondition(`document.querySelector(".panel-body").scrollTo(0, 1e9), document.querySelector(".panel-body").textContent.includes("last entry")`)
}

func TestCompletionOnNewChatAndFileViewerWithoutRepository(t *testing.T) {
	f := newPanelFixture(t)
	f.writeFiles(map[string]string{"src/invoice.js": oldInvoice + strings.Repeat("\n", 20) + "// end\n", "src/my notes.txt": ""})
	page := browser.OpenLivePage(t, f.server.URL, "/")
	page.TypeText("Message", "/in")
	agent := f.acceptProcess(defaultInitializeResult)
	agent.sendResult(agent.expectRPCMessage("session/new"), `{"sessionId":"s1"}`)
	agent.sendSessionUpdate("available_commands_update", `"availableCommands":[{"name":"init","description":"Begin"}]`)
	acceptCompletion := func(label string) {
		page.WaitForCondition(`document.querySelector("[role=option][aria-selected=true] strong")?.textContent === ` + browser.QuoteJS(label))
		page.PressKey(kb.Enter)
	}
	acceptCompletion("/init")
	page.TypeText("Message", "😀 @sr")
	acceptCompletion("src/")
	acceptCompletion("invoice.js")
	page.TypeText("Message", "@notes")
	acceptCompletion("my notes.txt")
	page.PressKey(kb.Enter)
	agent = f.acceptProcessAndReadPrompt()
	expectSubstrings(t, "the prompt", string(agent.prompt.Params), `/init 😀 @src/invoice.js @\"src/my notes.txt\"`)

	agent.sendSessionUpdate("tool_call", fmt.Sprintf(`"toolCallId":"c1","title":"Read","kind":"read","locations":[{"path":%q}]`, f.root+"/src/invoice.js"))
	agent.completeToolCall("c1", "done")
	agent.endTurn()
	page.WaitText("Read invoice.js")
	page.Click("Changes")
	page.WaitText("not in a git repository")
	page.Click("Close the panel")
	page.RunScript(`document.querySelectorAll("details").forEach(fold => fold.open = true)`)
	page.Click("View src/invoice.js")
	page.WaitForCondition(`document.querySelector(".side-panel .hl-k")?.textContent.startsWith("function")`)
	page.WaitText("// end")
	newAccessibilityAuditor(t)(page, "file viewer")
}
