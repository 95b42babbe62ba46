package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/testutil"
)

// agentBackend lets a test control the model or process behind an agent, whatever the agent's kind.
type agentBackend interface {
	// expectPromptText waits for the next prompt, and fails the test unless the prompt contains text.
	expectPromptText(text string)
	streamText(text string)
	// requestToolCall makes the model or agent process request a tool call with the given JSON arguments.
	requestToolCall(arguments string)
	// expectDecision waits for the decision on the requested tool call, which must be an approval if and only if allowed is true.
	expectDecision(allowed bool)
	finishReply()
	failReply(message string)
	// expectCancel waits until the server cancels the current turn.
	expectCancel()
	// listToolRuns returns the arguments of each tool execution so far.
	listToolRuns() []string
}

var agentScenarios = map[string]func(*testing.T, *testutil.Server, *testutil.Session, agentBackend){
	"replies are logged completely across turns": func(t *testing.T, _ *testutil.Server, s *testutil.Session, m agentBackend) {
		for _, word := range []string{"one", "two"} {
			s.SendInput("Say " + word)
			m.expectPromptText("Say " + word)
			m.streamText("Here: ")
			m.streamText(word)
			m.finishReply()
			expectRunEnd(t, s, "run_completed")
		}
		expectMessageTexts(t, s, "Say one", "Here: one", "Say two", "Here: two")
	},
	"tool call waits for approval and runs once": func(t *testing.T, _ *testutil.Server, s *testutil.Session, m agentBackend) {
		request := runUntilApprovalRequested(t, s, m)
		s.DecideApproval(request, "allow")
		m.expectDecision(true)
		m.finishReply()
		expectRunEnd(t, s, "run_completed")
		if len(m.listToolRuns()) != 1 || len(s.ListEvents("tool_dispatched")) != 1 || s.WaitForEvent("tool_result", 1).IsError {
			t.Fatalf("tool runs = %q, results = %+v, expected one successful run", m.listToolRuns(), s.ListEvents("tool_result"))
		}
	},
	"denied tool call does not run": func(t *testing.T, _ *testutil.Server, s *testutil.Session, m agentBackend) {
		s.DecideApproval(runUntilApprovalRequested(t, s, m), "deny")
		m.expectDecision(false)
		m.finishReply()
		expectRunEnd(t, s, "run_completed")
		expectToolNotRun(t, s, m)
	},
	"grant allows the next tool call": func(t *testing.T, server *testutil.Server, s *testutil.Session, m agentBackend) {
		request := runUntilApprovalRequested(t, s, m)
		testutil.RequestJSON[struct{}](server, http.MethodPost, s.APIPath("/approvals/"+request.CallID), `{"decision":"allow","always":{"kind":"tool","reach":"session"}}`)
		m.expectDecision(true)
		m.requestToolCall(`{"n":2}`)
		m.expectDecision(true)
		m.finishReply()
		expectRunEnd(t, s, "run_completed")
		expectSubstrings(t, "the log", server.SendRequest(http.MethodGet, s.APIPath("/export"), "").Body, `"resolved_by":"rule"`)
	},
	"cancel keeps the partial reply": func(t *testing.T, server *testutil.Server, s *testutil.Session, m agentBackend) {
		sent := runUntilReplyStreaming(t, server, s, m)
		s.CancelRun(sent.RunID)
		m.expectCancel()
		expectRunEnd(t, s, "run_cancelled")
		expectMessageTexts(t, s, "Talk", "Half a")
		if !s.WaitForEvent("message_assistant", 1).Interrupted {
			t.Fatal("the reply is not marked as interrupted")
		}
	},
	"cancel voids the pending approval": func(t *testing.T, server *testutil.Server, s *testutil.Session, m agentBackend) {
		request := runUntilApprovalRequested(t, s, m)
		s.CancelRun("")
		m.expectCancel()
		expectRunEnd(t, s, "run_cancelled")
		expectToolNotRun(t, s, m)
		if late := server.SendRequest(http.MethodPost, s.APIPath("/approvals/"+request.CallID), `{"decision":"allow"}`); late.Status != http.StatusConflict {
			t.Fatalf("decision after cancel: response = %d %s, expected 409", late.Status, late.Body)
		}
	},
	"input during a run reaches the agent": func(t *testing.T, server *testutil.Server, s *testutil.Session, m agentBackend) {
		runUntilReplyStreaming(t, server, s, m)
		if sent := s.SendInput("And more"); sent.Outcome != "steered" {
			t.Fatalf("input outcome = %q, expected steered", sent.Outcome)
		}
		m.finishReply()
		m.expectPromptText("And more")
		m.streamText("More")
		m.finishReply()
		expectRunEnd(t, s, "run_completed")
		expectMessageTexts(t, s, "Talk", "Half a", "And more", "More")
	},
	"failure reports the agent's error and can be retried": func(t *testing.T, server *testutil.Server, s *testutil.Session, m agentBackend) {
		s.SendInput("Try this")
		m.expectPromptText("Try this")
		m.failReply("out of credit")
		expectRunEnd(t, s, "run_failed", "out of credit")
		testutil.RequestJSON[struct{}](server, http.MethodPost, s.APIPath("/events"), `{"type":"retry"}`)
		m.expectPromptText("Try this")
		m.streamText("Done")
		m.finishReply()
		expectRunEnd(t, s, "run_completed")
		expectMessageTexts(t, s, "Try this", "Done")
	},
}

func TestSharedScenariosForEveryAgentKind(t *testing.T) {
	kinds := map[string]func(*testing.T) (string, agentBackend){
		"chat": newChatBackend, "responses": newResponsesBackend, "anthropic": newAnthropicBackend, "acp": newACPBackend, "runner": newACPBackend, "agui": newAGUIBackend,
	}
	for kind, newBackend := range kinds {
		for name, runScenario := range agentScenarios {
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				config, m := newBackend(t)
				if kind == "runner" {
					server := testutil.NewServer(t, "")
					runScenario(t, server, server.NewSession(server.NewRunner("laptop", config).AgentID), m)
					return
				}
				server := testutil.NewServer(t, config)
				runScenario(t, server, server.NewSession(testutil.AgentID), m)
			})
		}
	}
}

func runUntilApprovalRequested(t *testing.T, s *testutil.Session, m agentBackend) testutil.Event {
	t.Helper()
	s.SendInput("Count")
	m.expectPromptText("Count")
	m.requestToolCall(`{"n":1}`)
	request := s.WaitForEvent("approval_requested", 1)
	if string(request.Arguments) != `{"n":1}` || len(m.listToolRuns()) > 0 {
		t.Fatalf("approval arguments = %s, tool runs = %q, expected the call's arguments and no runs", request.Arguments, m.listToolRuns())
	}
	return request
}

func runUntilReplyStreaming(t *testing.T, server *testutil.Server, s *testutil.Session, m agentBackend) testutil.InputResult {
	t.Helper()
	sent := s.SendInput("Talk")
	m.expectPromptText("Talk")
	m.streamText("Half a")
	waitForDraftText(t, server, s, "Half a")
	return sent
}

func waitForDraftText(t *testing.T, server *testutil.Server, s *testutil.Session, text string) {
	t.Helper()
	testutil.WaitUntil(t, func() error {
		if snapshot := server.SendRequest(http.MethodGet, s.APIPath("/snapshot"), "").Body; !strings.Contains(snapshot, text) {
			return fmt.Errorf("the snapshot does not contain %q: %s", text, snapshot)
		}
		return nil
	})
}

func expectToolNotRun(t *testing.T, s *testutil.Session, m agentBackend) {
	t.Helper()
	if result := s.WaitForEvent("tool_result", 1); len(m.listToolRuns())+len(s.ListEvents("tool_dispatched")) > 0 || !strings.Contains(result.Text(), "did not run") {
		t.Fatalf("tool runs = %q, result = %q, expected no run", m.listToolRuns(), result.Text())
	}
}
