package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/nginx"
	"example.com/wheelhouse/internal/testutil/postgres"
)

func TestRunnerTurnOutlivesServerBehindNginx(t *testing.T) {
	t.Parallel()
	const prefix = "/a/b"
	listener, address := newFakeAgentListener(t), testutil.FindFreeAddress(t)
	server := testutil.NewServer(t, "", "--public-url", "http://"+address+prefix)
	nginx.New(t, address, prefix, server.URL)
	runner := server.AddMachine("laptop", listener.formatAgentConfig(`"--linger"`))
	runner.URL = "http://" + address + prefix
	runner.Start()
	s := server.NewSession(runner.AgentID)
	s.SendInput("Build")
	p := listener.acceptProcessAndReadPrompt()

	p.sendAgentText("One.")
	waitForDraftText(t, server, s, "One.")
	server.Kill()
	p.sendAgentText(" Two.")
	server.Start()
	waitForDraftText(t, server, s, `"One. Two."`)

	p.requestPermission(`{"toolCallId":"c","kind":"execute","rawInput":{"command":"make"}}`)
	request := s.WaitForEvent("approval_requested", 1)
	server.Stop()
	server.Start()
	s.DecideApproval(request, "allow")
	p.expectRPCMessage("", `"yes"`)

	// The process ignores the end of its input, so only the runner's watchdog can end it.
	runner.Kill()
	p.waitForExit()
	runner.Start()
	expectRunEnd(t, s, "run_failed", "The runner stopped")
	expectMessageTexts(t, s, "Build", "One. Two.")
	if results := s.ListEvents("tool_result"); len(results) != 1 || len(s.ListEvents("tool_dispatched")) != 1 {
		t.Fatalf("the results are %+v, expected one for one dispatch", results)
	}
	expectSubstrings(t, "the result", s.WaitForEvent("tool_result", 1).Text(), "outcome is unknown")
}

func TestRunnerTurnFollowsItsConnectionToAnotherNode(t *testing.T) {
	t.Parallel()
	listener, database := newFakeAgentListener(t), postgres.New(t)
	first, second := testutil.NewServer(t, "", "--database", database.URL), testutil.NewServer(t, "", "--database", database.URL)
	var target atomic.Pointer[testutil.Server]
	target.Store(first)
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		address, _ := url.Parse(target.Load().URL)
		r.SetURL(address)
	}, ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }})
	t.Cleanup(balancer.Close)
	network := testutil.NewProxy(t, balancer.URL)
	runner := second.AddMachine("laptop", listener.formatAgentConfig(""))
	runner.URL = network.URL
	runner.Start()
	s := second.NewSession(runner.AgentID)
	s.SendInput("Build")
	p := listener.acceptProcessAndReadPrompt()
	p.sendAgentText("One.")
	waitForDraftText(t, second, s, "One.")

	// The first node stays alive, so the second node must preempt its lease.
	target.Store(second)
	network.CloseConnections()
	p.sendAgentText(" Two.")
	waitForDraftText(t, first, s, `"One. Two."`)
	p.requestPermission(`{"toolCallId":"c","kind":"execute","rawInput":{"command":"make"}}`)
	request := s.WaitForEvent("approval_requested", 1)

	target.Store(first)
	second.Kill()
	s = first.Session(s.ID)
	s.DecideApproval(request, "allow")
	p.expectRPCMessage("", `"yes"`)
	p.completeToolCall("c", "built")
	p.endTurn()
	expectRunEnd(t, s, "run_completed")
	expectMessageTexts(t, s, "Build", "One. Two.")
	if len(s.ListEvents("tool_dispatched")) != 1 || s.WaitForEvent("tool_result", 1).Text() != "built" {
		t.Fatalf("the events are %+v, expected one dispatch and its result", s.ListEvents())
	}
}
