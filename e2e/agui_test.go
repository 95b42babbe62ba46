package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
)

type aguiFixture struct {
	*aguiBackend
	server  *testutil.Server
	session *testutil.Session
}

// startAGUIRun sends a message to a new session, and waits for the agent's first request.
func startAGUIRun(t *testing.T, settings string) aguiFixture {
	t.Parallel()
	f := aguiFixture{aguiBackend: startAGUIBackend(t)}
	f.server = testutil.NewServer(t, f.formatConfig(settings))
	f.session = f.server.NewSession(testutil.AgentID)
	f.session.SendInput("Count")
	f.expectResume("")
	return f
}

// decideRequest posts body as the decision on the session's nth approval request.
func (f aguiFixture) decideRequest(n int, body string) {
	f.t.Helper()
	testutil.RequestJSON[struct{}](f.server, http.MethodPost, f.session.APIPath("/approvals/"+f.session.WaitForEvent("approval_requested", n).CallID), body)
}

func (f aguiFixture) retryRun() {
	testutil.RequestJSON[struct{}](f.server, http.MethodPost, f.session.APIPath("/events"), `{"type":"retry"}`)
}

func (f aguiFixture) completeRun() {
	f.t.Helper()
	f.streamText("Done")
	f.finishReply()
	expectRunEnd(f.t, f.session, "run_completed")
}

func TestAGUIInterruptsSurviveRestartsAndShareOneResume(t *testing.T) {
	f := startAGUIRun(t, "")
	f.sendEvents(`{"type":"STATE_SNAPSHOT","snapshot":{"notes":"` + strings.Repeat("long ", 30_000) + `"}}`) // large enough for a blob
	f.sendToolCall("a", `{"n":1}`)
	f.sendToolCall("b", `{"n":2}`)
	f.finishWithInterrupts(`{"id":"edit","reason":"tool_call","toolCallId":"a","responseSchema":{"properties":{"approved":{"type":"boolean"},"editedArgs":{"type":"object"}}}},` +
		`{"id":"deny","reason":"tool_call","toolCallId":"b"},` +
		`{"id":"form","reason":"input_required","message":"Which year?","responseSchema":{"type":"object","properties":{"year":{"type":"integer"}}}},` +
		`{"id":"confirm","reason":"confirmation"},{"id":"decline","reason":"custom"}`)
	f.decideRequest(1, `{"decision":"allow","arguments":{"n":7}}`)
	f.server.KillAndRestart()
	f.decideRequest(2, `{"decision":"deny","deny_message":"too many"}`)
	f.decideRequest(3, `{"decision":"allow","arguments":{"year":2027}}`)
	f.server.Stop()
	f.server.Start()
	f.session.SendInput("And more")
	f.decideRequest(4, `{"decision":"allow","arguments":{"answer":false}}`)
	f.decideRequest(5, `{"decision":"deny"}`)

	f.expectResume(`[{"interruptId":"edit","status":"resolved","payload":{"approved":true,"editedArgs":{"n":7}}},` +
		`{"interruptId":"deny","status":"resolved","payload":{"approved":false}},{"interruptId":"form","status":"resolved","payload":{"year":2027}},` +
		`{"interruptId":"confirm","status":"resolved","payload":false},{"interruptId":"decline","status":"cancelled"}]`)
	expectSubstrings(t, "the state", string(f.input.State), `{"notes":"long long`)
	expectSubstrings(t, "the context", string(f.input.Context), "too many")
	f.sendToolResult("a")
	f.finishReply()
	f.expectResume("")
	expectSubstrings(t, "the messages", string(f.input.Messages), `"counted"`, "This call was denied", `"And more"}]`)
	f.completeRun()
	if count := len(f.session.ListEvents("approval_requested")); count != 5 {
		t.Errorf("the log has %d approval requests, expected 5", count)
	}
}

func TestAGUIResumeIsNotRepeatedAfterCrash(t *testing.T) {
	for _, decision := range []string{"allow", "deny"} {
		t.Run(decision, func(t *testing.T) {
			f := startAGUIRun(t, "")
			f.requestToolCall(`{"n":1}`)
			f.decideRequest(1, fmt.Sprintf(`{"decision":%q}`, decision))
			f.expectPromptText(`"resolved"`)
			f.server.KillAndRestart()
			expectRunEnd(t, f.session, "run_failed", "The server stopped")

			f.retryRun()
			f.expectResume("")
			f.failReply("interrupt i1 is still open")
			expectRunEnd(t, f.session, "run_failed", "still open")
			f.retryRun()
			f.expectResume(`[{"interruptId":"i1","status":"cancelled"}]`)
			f.completeRun()
		})
	}
}

func TestAGUIInterruptIsCancelledAfterStop(t *testing.T) {
	f := startAGUIRun(t, "")
	f.requestToolCall(`{"n":1}`)
	f.session.WaitForEvent("approval_requested", 1)
	f.session.CancelRun("")
	expectRunEnd(t, f.session, "run_cancelled")
	f.session.SendInput("Something else")
	f.expectResume(`[{"interruptId":"i1","status":"cancelled"}]`)
	f.finishReply()
	f.expectResume("")
	expectSubstrings(t, "the messages", string(f.input.Messages), `did not run.","toolCallId":"c1"`, `"Something else"}]`)
	f.completeRun()
}

func TestAGUIExpiredInterruptIsCancelled(t *testing.T) {
	for name, test := range map[string]struct{ settings, expiresAt string }{
		"expiresAt":        {`approval_timeout = "1h"`, "2020-01-01T00:00:00Z"},
		"approval_timeout": {`approval_timeout = "1ms"`, "2999-01-01T00:00:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			f := startAGUIRun(t, test.settings)
			f.sendToolCall("c", `{}`)
			f.finishWithInterrupts(fmt.Sprintf(`{"id":"i","reason":"tool_call","toolCallId":"c","expiresAt":%q}`, test.expiresAt))
			f.expectResume(`[{"interruptId":"i","status":"cancelled"}]`)
			f.completeRun()
		})
	}
}

func TestAGUIRulesDecideCallsButNotQuestions(t *testing.T) {
	f := startAGUIRun(t, `deny = ["*"]`+"\nmax_steps = 3")
	f.requestToolCall(`{"n":1}`)
	f.expectDecision(false)
	f.finishWithInterrupts(`{"id":"q","reason":"input_required"}`)
	f.decideRequest(2, `{"decision":"allow","arguments":{"answer":"blue"}}`)
	f.expectResume(`[{"interruptId":"q","status":"resolved","payload":"blue"}]`)
	f.requestToolCall(`{"n":2}`)
	expectRunEnd(t, f.session, "run_failed", "max_steps")
}

func TestAGUIPageShowsRunningCallsAndQuestionDetails(t *testing.T) {
	f := startAGUIRun(t, `deny = ["agui.count"]`)
	page := browser.OpenLivePage(t, f.server.URL, f.session.PagePath())
	f.sendToolCall("c", `{"n":1}`)
	f.sendEvents(`{"type":"STATE_SNAPSHOT","snapshot":{}}`) // ends the chunked call
	page.WaitText("Running…")
	f.sendToolResult("c")
	page.WaitText(`The deny rule "agui.count" did not stop agui.count`)
	f.finishWithInterrupts(`{"id":"q","reason":"langgraph:interrupt","metadata":{"langgraph":{"raw":{"sql":"DROP TABLE orders"}}}}`)
	page.WaitText("DROP TABLE orders")
	f.decideRequest(1, `{"decision":"allow","arguments":{"answer":"{\"ok\":true}"}}`)
	f.expectResume(`[{"interruptId":"q","status":"resolved","payload":{"ok":true}}]`)
	f.completeRun()
}

func TestAGUIBrokenStreamKeepsTextAndCanBeRetried(t *testing.T) {
	f := startAGUIRun(t, `headers_env = { X-Key = "PATH" }`)
	f.streamText("Half a")
	close(f.current.done)
	expectRunEnd(t, f.session, "run_failed", "before RUN_FINISHED")
	f.retryRun()
	f.expectPromptText(`"Count"}]`)
	secret := os.Getenv("PATH")
	if actual := f.current.header.Get("X-Key"); actual != secret {
		t.Errorf("X-Key = %q, expected %q", actual, secret)
	}
	f.failReply("bad key " + secret)
	expectRunEnd(t, f.session, "run_failed", "bad key [hidden]")
	f.retryRun()
	f.expectResume("")
	f.completeRun()
	expectMessageTexts(t, f.session, "Count", "Half a", "Done")
	if strings.Contains(f.server.ReadLog()+f.server.SendRequest(http.MethodGet, f.session.APIPath("/export"), "").Body, secret) {
		t.Error("the server's log or the export contains the header's value")
	}
}

func TestAGUIRunEndsWithUsageAlthoughStreamStaysOpen(t *testing.T) {
	f := startAGUIRun(t, "")
	f.streamText("Done")
	f.sendEvents(fmt.Sprintf(`{"type":"RUN_FINISHED","runId":%q,"usage":[{"inputTokens":10,"outputTokens":2},{"inputTokens":5}]}`, f.input.RunID))
	expectRunEnd(t, f.session, "run_completed")
	expectSubstrings(t, "the session's info", f.server.SendRequest(http.MethodGet, f.session.APIPath(""), "").Body, `"input_tokens":15`, `"output_tokens":2`)
}
