//go:build peers

package peers

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
	"example.com/wheelhouse/internal/testutil/peer"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// findBundledProgram returns the file that pattern matches in the npm package of the ACP adapter of agent.
func findBundledProgram(t *testing.T, agent, pattern string) string {
	matches, _ := filepath.Glob(filepath.Join(peer.InstallNPM(t, codingAgents[agent].pkg), pattern))
	if len(matches) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return matches[0]
}

// openOnlySession opens the page of the server's only session, and checks that it offers nothing that needs a run or files.
func (term *terminal) openOnlySession(page *browser.Page) {
	term.t.Helper()
	sessions := testutil.RequestJSON[wire.List[session.Info]](term.server, http.MethodGet, "/v1/sessions", "").Items
	if hostName, _ := os.Hostname(); len(sessions) != 1 || sessions[0].Folder != term.project || sessions[0].Machine != hostName {
		term.t.Fatalf("the sessions are %+v, expected one in %s on %s", sessions, term.project, hostName)
	}
	page.Navigate(term.server.URL + "/s/" + sessions[0].ID)
	page.WaitConnection("live")
	page.WaitText("This agent runs in a terminal.")
	page.WaitForCondition(`!document.querySelector(".dock textarea, [data-file]")`)
	page.WaitForControlCount("Changes", 0)
}

// waitForHistory waits until the history, oldest first, has the expected "state outcome" pairs.
func (term *terminal) waitForHistory(expected ...string) {
	term.t.Helper()
	testutil.WaitUntil(term.t, func() error {
		var actual []string
		for _, a := range slices.Backward(testutil.RequestJSON[wire.HistoryPage](term.server, http.MethodGet, "/v1/history", "").Items) {
			actual = append(actual, string(a.State)+" "+string(a.Outcome))
		}
		if !slices.Equal(actual, expected) {
			return fmt.Errorf("the history is %q, expected %q", actual, expected)
		}
		return nil
	})
}

func denyWithReason(page *browser.Page) {
	page.TypeText("Reason for denying", "DENIAL_REASON")
	page.Click("Deny")
}

func allowAlways(page *browser.Page) {
	page.Click("Always…")
	page.Click("Always allow")
}

// blockingCommand creates the file "started", and runs until the file "released" exists.
const blockingCommand = "touch started; until test -e released; do sleep 0.1; done"

func (term *terminal) startClaude(model *anthropicModel, permissionMode string) *browser.Page {
	term.writeFile(filepath.Join(term.home, ".claude", "settings.json"), "\uFEFF{\r\n\t\"includeCoAuthoredBy\": false\r\n}\r\n")
	term.writeFile(filepath.Join(term.home, ".claude.json"),
		fmt.Sprintf(`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["x"]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`, term.project))
	return term.startAgent([]string{"claude"}, append(slices.Clone(codingAgents["claude"].env), "ANTHROPIC_BASE_URL="+model.url),
		findBundledProgram(term.t, "claude", "@anthropic-ai/claude-agent-sdk-*/claude"), "--permission-mode", permissionMode, "START")
}

func TestClaudeHook(t *testing.T) {
	term := newTerminal(t)
	newWriteBlock := func(name string) replyBlock {
		return replyBlock{tool: "Write", input: fmt.Sprintf(`{"file_path":"%s/%s","content":"export const total = 1;\n"}`, term.project, name)}
	}
	serverStopped := make(chan struct{})
	model := startAnthropicModel(t,
		newReplyRule("START", replyBlock{tool: "ExitPlanMode", input: "{}"}),
		newReplyRule("DENIAL_REASON", newWriteBlock("first.js"), newWriteBlock("second.js"), newBashCallBlock(blockingCommand, nil)),
		newReplyRule("File created", newBashCallBlock("touch offline", serverStopped)),
		newReplyRule("approved", newBashCallBlock("touch original", nil)),
		newReplyRule("Exit code 3", newBashCallBlock("touch denied", nil)))
	page := term.startClaude(model, "plan")

	waitForCard(page, "ExitPlanMode")
	page.Click("Allow")
	waitForCard(page, "touch original")
	term.waitText("Do you want to proceed?")
	page.WaitForCondition(`!document.body.textContent.includes("cannot take edited arguments")`)
	saveScreenshots(t, page, "command")
	page.Click("Edit")
	page.LocateControl("Allow edited", 1)
	page.RunScript(`document.querySelector(".card.pending textarea").select()`)
	page.RunScript(`document.execCommand("insertText", false, '{"command": "touch edited; exit 3"}')`)
	page.Click("Allow edited")
	waitForCard(page, "touch denied")
	denyWithReason(page)
	waitForCard(page, "first.js")
	saveScreenshots(t, page, "edit")
	allowAlways(page)

	// The terminal answers first, and the card clears while the command is still running.
	waitForCard(page, "touch started")
	term.waitText("Do you want to proceed?")
	term.pressKeyUntil("Enter", "Do you want to proceed?", false)
	page.WaitForControlCount("Allow", 0)
	term.writeFile(filepath.Join(term.project, "released"), "")
	term.waitForHistory("allowed succeeded", "allowed failed", "denied not_run", "allowed succeeded", "allowed succeeded", "voided unknown")
	term.openOnlySession(page)
	page.WaitText("Ran touch started")
	saveScreenshots(t, page, "session")
	page.Close()

	term.server.Kill()
	close(serverStopped)
	term.waitText("Do you want to proceed?")
	term.expectNoFile("offline")
	term.pressKeyUntil("Enter", "Do you want to proceed?", false)
	for _, name := range []string{"edited", "second.js", "offline"} {
		term.waitForFile(name)
	}
	term.expectNoFile("original")
	term.expectNoFile("denied")
}

func TestHookIgnoresAgentsThatWheelhouseStarts(t *testing.T) {
	mock := startCodingModel(t, "aimock-coding.json")
	root, claude := t.TempDir(), codingAgents["claude"]
	config := claude.formatConfig(t, mock, root)
	server := testutil.NewServer(t, config)
	t.Cleanup(server.Stop) // The agent must exit before its home is removed.
	install := server.NewCommand("hook", "install", "claude")
	install.Env = append(install.Env, "HOME="+regexp.MustCompile(`env.HOME = "(.*)"`).FindStringSubmatch(config)[1])
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("hook install: %v: %s", err, output)
	}
	s := server.NewSession(testutil.AgentID)
	s.SendInput("Make a file.")
	s.DecideApproval(s.WaitForEvent("approval_requested", 1), "allow")
	expectRunCompleted(t, s)
	if sessions := testutil.RequestJSON[wire.List[session.Info]](server, http.MethodGet, "/v1/sessions", "").Items; len(sessions) != 1 {
		t.Errorf("the sessions are %+v, expected no terminal session", sessions)
	}
}

// expectReasonSent fails the test unless the last request to the aimock server at mock contains the denial's reason.
func expectReasonSent(t *testing.T, mock string) {
	t.Helper()
	if requests := readMessagesOfRequestsWithTools(t, mock); !strings.Contains(requests[len(requests)-1], "DENIAL_REASON") {
		t.Errorf("the last model request lacks the reason: %s", requests[len(requests)-1])
	}
}

// startSequenceModel serves a model that makes calls in order, one in each reply. Each call is a tool's name and its JSON arguments.
func startSequenceModel(t *testing.T, calls ...[2]string) string {
	var fixtures string
	for i, call := range calls {
		condition := `"hasToolResult":false`
		if i > 0 {
			condition = fmt.Sprintf(`"toolCallId":"call_%d"`, i-1)
		}
		fixtures += fmt.Sprintf(`{"match":{"toolName":%q,%s},"response":{"toolCalls":[{"id":"call_%d","name":%[1]q,"arguments":%[4]s}]}},`, call[0], condition, i, call[1])
	}
	path := filepath.Join(t.TempDir(), "fixtures.json")
	if err := os.WriteFile(path, []byte(`{"fixtures":[`+fixtures+`{"match":{},"response":{"content":"All finished."}}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	return startAimock(t, path)
}

func TestCodexHook(t *testing.T) {
	term := newTerminal(t)
	newCommandCall := func(command string) [2]string {
		return [2]string{"exec_command", fmt.Sprintf(`{"cmd":%q,"sandbox_permissions":"require_escalated","justification":"A step"}`, command)}
	}
	patch := "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: total.js\n+export const total = 1;\n*** End Patch\nEOF"
	// The first call's directory must not become the session's.
	callElsewhere := newCommandCall("touch " + term.project + "/denied")
	callElsewhere[1] = fmt.Sprintf(`{"workdir":%q,`, term.home) + callElsewhere[1][1:]
	mock := startSequenceModel(t, callElsewhere, [2]string{"exec_command", fmt.Sprintf(`{"cmd":%q}`, patch)},
		newCommandCall("touch always"), newCommandCall("touch always"), newCommandCall("touch undecided"), newCommandCall("touch interrupted"))
	term.writeFile(filepath.Join(term.home, ".codex", "config.toml"), strings.ReplaceAll(codingAgents["codex"].settings, "MOCK", mock)+
		fmt.Sprintf("sandbox_mode = \"read-only\"\napproval_policy = \"on-request\"\nprojects.%q.trust_level = \"trusted\"\n", term.project))
	page := term.startAgent([]string{"codex"}, codingAgents["codex"].env,
		findBundledProgram(t, "codex", "@openai/codex-*/vendor/*/bin/codex"), "--no-daemon", "START")

	term.waitText("Hooks need review")
	term.pressKeyUntil("Down", "› 2. Trust all", true)
	term.pressKeyUntil("Enter", "Hooks need review", false)
	waitForCard(page, term.home)
	denyWithReason(page)
	waitForCard(page, "total.js")
	page.WaitForCondition(`!!document.querySelector(".card.pending .diff")`)
	saveScreenshots(t, page, "edit")
	page.Click("Allow")
	waitForCard(page, "touch always")
	allowAlways(page)

	// Nobody decides within --wait, so the terminal's prompt replaces the card.
	waitForCard(page, "touch undecided")
	term.waitText("Would you like to run")
	page.WaitForControlCount("Allow", 0)
	term.expectNoFile("undecided")
	term.pressKeyUntil("Enter", "Would you like to run", false)
	waitForCard(page, "touch interrupted")
	term.pressKeyUntil("Escape", "esc to interrupt", false)
	term.waitForHistory("denied not_run", "allowed unknown", "allowed unknown", "allowed unknown", "voided unknown", "voided unknown")
	term.openOnlySession(page)
	saveScreenshots(t, page, "session")
	for _, name := range []string{"total.js", "always", "undecided"} {
		term.waitForFile(name)
	}
	term.expectNoFile("denied")
	term.expectNoFile("interrupted")
	expectReasonSent(t, mock)
}

func TestOpencodeHook(t *testing.T) {
	term := newTerminal(t)
	newCommandCall := func(command string) [2]string {
		return [2]string{"bash", fmt.Sprintf(`{"command":%q,"description":"A step"}`, command)}
	}
	mock := startSequenceModel(t, newCommandCall("touch allowed; exit 3"), newCommandCall("touch denied"),
		[2]string{"edit", fmt.Sprintf(`{"filePath":"%s/tax.js","oldString":"0.19","newString":"0.21"}`, term.project)},
		[2]string{"write", fmt.Sprintf(`{"filePath":"%s/total.js","content":"export const total = 1;\n"}`, term.project)}, newCommandCall(blockingCommand))
	term.writeFile(filepath.Join(term.home, ".config", "opencode", "opencode.jsonc"), fmt.Sprintf(`{ // A comment.
		"autoupdate": false, "share": "disabled", "enabled_providers": ["mock"], "model": "mock/m", "small_model": "mock/m", "permission": {"bash": "ask", "edit": "ask"},
		"provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "x"}, "models": {"m": {"tool_call": true}}}}}`, mock))
	env := strings.Fields(`npm_config_offline=true OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_DEFAULT_PLUGINS=1
		OPENCODE_DISABLE_LSP_DOWNLOAD=1 OPENCODE_DISABLE_SHARE=1`)
	page := term.startAgent([]string{"opencode"}, env, peer.InstallOpencode(t), "--prompt", "START")

	waitForCard(page, "touch allowed")
	term.waitText("Permission required")
	page.Click("Allow")
	waitForCard(page, "touch denied")
	denyWithReason(page)
	waitForCard(page, "tax.js")
	saveScreenshots(t, page, "edit")
	allowAlways(page)

	waitForCard(page, "touch started")
	term.waitText("Permission required")
	term.pressKeyUntil("Enter", "Permission required", false)
	page.WaitForControlCount("Allow", 0)
	term.writeFile(filepath.Join(term.project, "released"), "")
	term.waitText("All finished.")
	term.waitForHistory("allowed failed", "denied not_run", "allowed succeeded", "allowed succeeded", "voided unknown")
	term.openOnlySession(page)
	page.WaitText("Ran touch started")
	term.waitForFile("allowed")
	term.waitForFile("total.js")
	term.expectNoFile("denied")
	expectReasonSent(t, mock)
	page.Navigate(term.server.URL + "/approvals/history")
	page.WaitText("Left to the terminal")
	saveScreenshots(t, page, "history")
}
