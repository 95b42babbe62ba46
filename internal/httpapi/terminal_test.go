package httpapi_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const terminalRoute = "POST /v1/terminal/approvals"

// askForTerminal creates a request in the terminal session key. fields are further members of the body.
func (f *fixture) askForTerminal(key, fields string) wire.Approval {
	f.t.Helper()
	return requestJSON[wire.Approval](f, terminalRoute, fmt.Sprintf(`{"program":"claude","key":%q,"machine":"laptop","directory":"/project",%s}`, key, fields))
}

func formatCommandFields(command string) string {
	return fmt.Sprintf(`"server":"agent","tool":"execute","editable":true,"arguments":{"command":%q,"description":"A step"}`, command)
}

// reportCommandResult computes the fingerprint as docs/hooks.md defines it.
func (f *fixture) reportCommandResult(key, command string, exitStatus int) {
	f.t.Helper()
	fingerprint := sha256.Sum256(fmt.Appendf(nil, "agent.execute\n{\"command\":%q}", command))
	f.sendRequestExpecting2xx("POST /v1/terminal/results", fmt.Sprintf(`{"program":"claude","key":%q,"fingerprint":"%x","exit_status":%d}`, key, fingerprint, exitStatus))
}

func (f *fixture) expectApprovalState(a wire.Approval, state session.ApprovalState, outcome wire.CallOutcome) {
	f.t.Helper()
	if latest := requestJSON[wire.Approval](f, "GET "+formatApprovalPath(a), ""); latest.State != state || latest.Outcome != outcome {
		f.t.Errorf("the request %s is %s with the outcome %s, expected %s and %s", a.Arguments, latest.State, latest.Outcome, state, outcome)
	}
}

func TestTerminalRulesCoverOneTokenAndDirectory(t *testing.T) {
	owner := startServer(t, config.Config{})
	hook, otherHook := owner.createClientWithNewToken("ann@laptop", "agent"), owner.createClientWithNewToken("desktop", "agent")
	first := hook.askForTerminal("one", formatCommandFields("git status"))
	if first.Machine != "laptop" || first.Folder != "/project" || first.Action.Command != "git status" {
		t.Errorf("the request is %+v, expected its machine, directory and command", first)
	}
	hook.sendRequestExpectingError("POST "+formatApprovalPath(first), allowBody, 403, "cannot decide")
	owner.sendRequestExpectingError("POST /v1/sessions/"+first.SessionID+"/events", `{"type":"input","text":"Hello"}`, 400, "no agent")
	owner.pollUntilBodyContains("GET /v1/approvals", first.CallID)
	owner.sendRequestExpecting2xx("POST "+formatApprovalPath(first), `{"decision":"allow","always":{"kind":"prefix","value":"git status","reach":"agent"}}`)

	for _, c := range []struct {
		caller        *fixture
		key, fields   string
		state         session.ApprovalState
		isSameSession bool
	}{
		{hook, "one", formatCommandFields("git status -s") + `,"working_directory":"/project"`, session.Allowed, true},
		{hook, "two", formatCommandFields("git status"), session.Allowed, false},
		{hook, "one", formatCommandFields("git status") + `,"working_directory":"/elsewhere"`, session.Pending, true},
		{hook, "one", formatCommandFields("git status; rm x"), session.Pending, true},
		{otherHook, "one", formatCommandFields("git status"), session.Pending, false},
	} {
		if a := c.caller.askForTerminal(c.key, c.fields); a.State != c.state || (a.SessionID == first.SessionID) != c.isSameSession {
			t.Errorf("%s %s is %s in the session %q, expected %s", c.key, c.fields, a.State, a.SessionName, c.state)
		}
	}
}

func TestTerminalDirectoryRuleIgnoresServerFiles(t *testing.T) {
	owner, directory := startServer(t, config.Config{}), t.TempDir()
	hook := owner.createClientWithNewToken("hook", "agent")
	must(t, os.Symlink(t.TempDir(), directory+"/link-on-server"))
	askForEdit := func(path string, targets ...string) wire.Approval {
		encoded, _ := json.Marshal(targets)
		return hook.askForTerminal("k", fmt.Sprintf(`"server":"agent","tool":"edit","editable":true,"arguments":{"file_path":%q,"content":"x"},"path_targets":%s`, path, encoded))
	}
	first := askForEdit(directory+"/a.js", directory+"/a.js")
	always := fmt.Sprintf(`{"decision":"allow","always":{"kind":"folder","value":%q,"reach":"session"}`, directory)
	owner.sendRequestExpectingError("POST "+formatApprovalPath(first), always+`,"arguments":{"file_path":"/other","content":"x"}}`, 400, "would not cover")
	owner.sendRequestExpecting2xx("POST "+formatApprovalPath(first), always+"}")

	hook.expectApprovalState(askForEdit(directory+"/link-on-server/b.js", directory+"/link-on-server/b.js"), session.Allowed, wire.UnknownOutcome)
	hook.expectApprovalState(askForEdit(directory+"/link-on-laptop/b.js", "/outside/b.js"), session.Pending, wire.NotRun)
	hook.expectApprovalState(askForEdit(directory+"/unresolved.js"), session.Pending, wire.NotRun)
}

func TestTerminalResultSettlesItsRequest(t *testing.T) {
	owner := startServer(t, config.Config{})
	hook := owner.createClientWithNewToken("hook", "agent")
	ask := func(command string) wire.Approval { return hook.askForTerminal("k", formatCommandFields(command)) }
	edited, denied, answeredInTerminal, unrelated := ask("original"), ask("denied"), ask("answered"), ask("unrelated")
	owner.sendRequestExpectingError("POST "+formatApprovalPath(edited), `{"decision":"allow","arguments":{"command":"edited","cwd":"/"}}`, 400, "cwd")
	owner.sendRequestExpecting2xx("POST "+formatApprovalPath(edited), `{"decision":"allow","arguments":{"command":"edited"}}`)
	owner.sendRequestExpecting2xx("POST "+formatApprovalPath(denied), `{"decision":"deny"}`)
	for _, command := range []string{"edited", "denied", "answered", "never requested"} {
		hook.reportCommandResult("k", command, 3)
	}
	hook.reportCommandResult("another session", "unrelated", 0)
	hook.expectApprovalState(edited, session.Allowed, wire.Failed)
	hook.expectApprovalState(answeredInTerminal, session.Voided, wire.UnknownOutcome)
	hook.expectApprovalState(unrelated, session.Pending, wire.NotRun)
	export := owner.sendRequestExpecting2xx("GET /v1/sessions/"+denied.SessionID+"/export", "")
	if strings.Count(export, "ran anyway") != 1 {
		t.Errorf("the log is %s, expected one notice for the denied call", export)
	}
	owner.createSessionViaRoute("POST /v1/sessions/import", export)

	hook.sendRequestExpecting2xx("POST /v1/terminal/withdrawals", `{"program":"claude","key":"k"}`)
	hook.expectApprovalState(unrelated, session.Voided, wire.UnknownOutcome)
}

func TestTerminalRequestIsWithdrawnUnlessRenewed(t *testing.T) {
	owner := startServer(t, config.Config{})
	hook := owner.createClientWithNewToken("hook", "agent")
	a := hook.askForTerminal("k", formatCommandFields("true"))
	database, err := store.Attach(owner.options.Store)
	must(t, err)
	defer database.Close()
	hook.sendRequestExpecting2xx("POST "+formatApprovalPath(a)+"/renew", "")
	expiries, err := database.Read(t.Context(), func(v *store.View) ([]approvals.Expiry, error) { return approvals.ListExpiring(v, 1) })
	if err != nil || len(expiries) != 1 || !expiries[0].At.After(a.CreatedAt.Add(wire.TerminalLease)) {
		t.Fatalf("the expiries are %v with the error %v, expected one after the first lease", expiries, err)
	}

	must(t, database.Write(t.Context(), func(tx *store.Tx) error {
		return tx.Exec(`UPDATE approvals SET expires_at = ?`, store.EncodeTime(tx.Now.Add(-time.Second)))
	}))
	owner.createApproval(`{"tool":"wakes the expiry job"}`)
	owner.pollUntilBodyContains("GET "+formatApprovalPath(a), `"state":"voided"`)
}

func TestTerminalRequestValidation(t *testing.T) {
	hook := startServer(t, config.Config{}).createClientWithNewToken("hook", "agent")
	for field, value := range map[string]string{
		"program": `"Claude:x"`, "key": `""`, "machine": `"a\u0000"`, "directory": `"relative"`, "working_directory": `"relative"`,
		"server": `"other"`, "tool": `"agent.execute"`, "path_targets": `["/project/../etc"]`, "arguments": `[]`,
	} {
		fields := map[string]json.RawMessage{"program": []byte(`"claude"`), "key": []byte(`"k"`), "directory": []byte(`"/project"`), "tool": []byte(`"t"`)}
		fields[field] = []byte(value)
		body, _ := json.Marshal(fields)
		hook.sendRequestExpectingError(terminalRoute, string(body), 400, field)
	}
}

func TestTerminalConfiguredRulesAndApprovers(t *testing.T) {
	owner := startServer(t, config.Config{Terminal: config.Policy{
		Allow: []string{"agent.read", "mcp__db__*"}, Deny: []string{"mcp__db__drop"}, AlwaysAsk: []string{"agent.execute"}, Approvers: []string{"carol"},
	}})
	hook, approver, member := owner.createClientWithNewToken("hook", "agent"), owner.inviteUser("carol", "member"), owner.inviteUser("bob", "member")
	hook.expectApprovalState(hook.askForTerminal("k", `"server":"agent","tool":"read","arguments":{}`), session.Allowed, wire.UnknownOutcome)
	hook.expectApprovalState(hook.askForTerminal("k", `"tool":"mcp__db__query","arguments":{}`), session.Allowed, wire.UnknownOutcome)
	hook.expectApprovalState(hook.askForTerminal("k", `"tool":"mcp__db__drop","arguments":{}`), session.Denied, wire.NotRun)
	pending := hook.askForTerminal("k", formatCommandFields("make"))
	owner.createApproval(`{"tool":"not from a terminal"}`)
	if len(pending.Grants) > 0 {
		t.Errorf("the request offers the rules %v, expected none under always_ask", pending.Grants)
	}
	if actual, expected := approver.countVisibleItems(), (visibleCounts{waiting: 1, cards: 1, history: 3, rules: 4}); actual != expected {
		t.Errorf("the approver sees %+v, expected %+v", actual, expected)
	}
	if actual, expected := member.countVisibleItems(), (visibleCounts{rules: 4}); actual != expected {
		t.Errorf("another member sees %+v, expected %+v", actual, expected)
	}
	owner.sendRequestExpectingError("POST "+formatApprovalPath(pending), allowBody, 403, "approvers")
	approver.sendRequestExpecting2xx("POST "+formatApprovalPath(pending), allowBody)
}

func TestTerminalTokenReachesOnlyItsOwnSessions(t *testing.T) {
	owner := startServer(t, config.Config{})
	hook, otherHook := owner.createClientWithNewToken("hook", "agent"), owner.createClientWithNewToken("other", "agent")
	a := hook.askForTerminal("k", formatCommandFields("make"))
	for _, route := range []string{
		"GET " + formatApprovalPath(a), "DELETE " + formatApprovalPath(a), "POST " + formatApprovalPath(a) + "/renew",
		"GET /v1/sessions/" + a.SessionID, "GET /v1/approvals", "GET /v1/history", "GET /v1/rules",
	} {
		otherHook.sendRequestExpectingError(route, "", 403, "agent role")
	}
	otherHook.sendRequestExpecting2xx("POST /v1/terminal/withdrawals", `{"program":"claude","key":"k"}`)
	otherHook.reportCommandResult("k", "make", 0)
	hook.expectApprovalState(a, session.Pending, wire.NotRun)

	// A session without an agent would escape the rules and approvers of terminal agents.
	hook.createApproval(`{"tool":"t","key":"terminal:claude:taken"}`)
	hook.sendRequestExpectingError(terminalRoute, `{"program":"claude","key":"taken","directory":"/project","tool":"t"}`, 409, "cannot be used for both")
}

func TestTerminalResultOfIdenticalCalls(t *testing.T) {
	owner := startServer(t, config.Config{})
	hook := owner.createClientWithNewToken("hook", "agent")
	first, second := hook.askForTerminal("k", formatCommandFields("make")), hook.askForTerminal("k", formatCommandFields("make"))
	owner.sendRequestExpecting2xx("POST "+formatApprovalPath(first), allowBody)
	hook.reportCommandResult("k", "make", 0)
	hook.expectApprovalState(first, session.Allowed, wire.Succeeded)
	hook.expectApprovalState(second, session.Pending, wire.NotRun)

	hook.reportCommandResult("k", "make", 0)
	hook.reportCommandResult("k", "make", 0)
	if export := owner.sendRequestExpecting2xx("GET /v1/sessions/"+first.SessionID+"/export", ""); strings.Count(export, `"tool_result"`) != 2 {
		t.Errorf("the log is %s, expected one result for each request", export)
	}
}
