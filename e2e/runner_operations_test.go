package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/postgres"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// machineFixture is a panelFixture whose fake agent is offered by a runner on the machine "laptop".
type machineFixture struct {
	*panelFixture
	runner *testutil.Runner
}

// newMachineFixture starts a runner that reaches server through serverURL, and creates a session in a repository with one file.
func newMachineFixture(t *testing.T, server *testutil.Server, serverURL string) *machineFixture {
	f := &machineFixture{panelFixture: &panelFixture{fakeAgentListener: newFakeAgentListener(t), server: server}}
	f.createRepository(map[string]string{"notes/a.txt": "a\n"})
	f.runner = server.AddMachine("laptop", f.formatAgentConfig(""))
	f.runner.URL = serverURL
	f.runner.Start()
	f.session = server.NewSession(f.runner.AgentID)
	return f
}

// startRequest sends a request while the test acts as the agent. The returned function waits for a 2xx response and decodes it.
func startRequest[T any](t *testing.T, server *testutil.Server, method, path, body string) (wait func() T) {
	var response testutil.Response
	errs := make(chan error, 1)
	go func() {
		var err error
		response, err = server.TryRequest(method, path, body, nil)
		errs <- err
	}()
	return func() (result T) {
		t.Helper()
		if err := <-errs; err != nil || response.Status/100 != 2 || json.Unmarshal([]byte(response.Body), &result) != nil {
			t.Fatalf("%s %s returned %d %s (%v)", method, path, response.Status, response.Body, err)
		}
		return result
	}
}

func (f *machineFixture) expectResponse(path string, status int, texts ...string) {
	f.t.Helper()
	response := f.server.SendRequest(http.MethodGet, path, "")
	expectSubstrings(f.t, "the response to "+path, fmt.Sprint(response.Status, " ", response.Body), append(texts, fmt.Sprint(status, " "))...)
}

// expectLastSummary checks the number of checkpoints in the log, and the number of files in the summary of the last turn.
func (f *machineFixture) expectLastSummary(checkpointCount, fileCount int) {
	f.t.Helper()
	expectRunEnd(f.t, f.session, "run_completed")
	events := f.session.ListEvents("checkpoint_recorded", "changes_summarized")
	last := events[len(events)-1]
	if actual := len(f.session.ListEvents("checkpoint_recorded")); actual != checkpointCount || last.Type != "changes_summarized" {
		f.t.Fatalf("the log has %d checkpoints and then %s, expected %d and a summary", actual, last.Type, checkpointCount)
	}
	if list := f.listChanges(wire.ChangeScope(fmt.Sprint("turn&seq=", last.Seq))); len(list.Items) != fileCount {
		f.t.Errorf("the turn changed %+v, expected %d files", list.Items, fileCount)
	}
}

func TestRunnerServesDirectoriesChoicesAndAgentSessions(t *testing.T) {
	t.Parallel()
	server := testutil.NewServer(t, "")
	f := newMachineFixture(t, server, server.URL)
	agentPath := "/v1/agents/" + f.runner.AgentID
	f.expectResponse(agentPath+"/folders", 200, `"names":["notes"]`)
	f.expectResponse(agentPath+"/folders?path=..", 400, "roots")
	f.expectResponse(agentPath+"/files?q=a.t", 200, `"notes/a.txt"`)
	f.expectResponse(f.session.APIPath("/file?path=notes/a.txt"), 200, `"text":"a\n"`)
	f.expectResponse(f.session.APIPath("/file?path=.git/config"), 404)

	waitForChoices := startRequest[wire.AgentChoices](t, server, http.MethodGet, agentPath+"/choices", "")
	p := f.acceptProcess(defaultInitializeResult)
	p.sendConfigOptions(p.expectRPCMessage("session/new"), "low", false, "ask")
	if choices := waitForChoices(); choices.Defaults.Effort != "low" || choices.Error != "" {
		t.Errorf("the choices are %+v", choices)
	}
	expectSubstrings(t, "the response", server.SendRequest(http.MethodPost, f.session.APIPath("/settings"), `{"model":"huge"}`).Body, "It offers: small")

	waitForCommands := startRequest[struct{ Items []session.Command }](t, server, http.MethodGet, agentPath+"/commands", "")
	p = f.acceptProcess(defaultInitializeResult)
	p.sendResult(p.expectRPCMessage("session/new"), `{"sessionId":"s1"}`)
	p.sendSessionUpdate("available_commands_update", `"availableCommands":[{"name":"init"}]`)
	if commands := waitForCommands().Items; !slices.Equal(commands, []session.Command{{Name: "init"}}) {
		t.Errorf("the commands are %+v", commands)
	}

	const initializeResult = `{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"list":{},"fork":{}}}}`
	waitForSessions := startRequest[struct{ Items []wire.AgentSession }](t, server, http.MethodGet, agentPath+"/sessions", "")
	p = f.acceptProcess(initializeResult)
	p.sendResult(p.expectRPCMessage("session/list"), fmt.Sprintf(`{"sessions":[{"sessionId":"s1","cwd":%q},{"sessionId":"outside","cwd":"/"}]}`, f.root))
	if found := waitForSessions().Items; len(found) != 1 || found[0].ID != "s1" {
		t.Errorf("the agent's sessions are %+v", found)
	}

	// The agent would load any id, so the runner first checks that the agent lists it within the roots.
	statuses := make(chan int, 1)
	go func() {
		response, _ := server.TryRequest(http.MethodPost, "/v1/sessions", fmt.Sprintf(`{"agent_id":%q,"continue":"outside"}`, f.runner.AgentID), nil)
		statuses <- response.Status
	}()
	p = f.acceptProcess(initializeResult)
	p.sendResult(p.expectRPCMessage("session/list"), `{"sessions":[{"sessionId":"outside","cwd":"/"}]}`)
	if status := <-statuses; status != http.StatusBadRequest {
		t.Errorf("continuing a session from outside the roots returned %d, expected 400", status)
	}

	waitForImport := startRequest[session.Info](t, server, http.MethodPost, "/v1/sessions", fmt.Sprintf(`{"agent_id":%q,"continue":"s1"}`, f.runner.AgentID))
	p = f.acceptProcess(initializeResult)
	load := p.expectRPCMessage("session/load", `"s1"`)
	p.sendTextChunkUpdate("user_message", "Question")
	p.sendSessionUpdate("tool_call", `"toolCallId":"read","kind":"read"`)
	p.completeToolCall("read", "Output")
	p.sendAgentText("Answer")
	p.sendResult(load, `{}`)
	imported := server.Session(waitForImport().ID)
	expectMessageTexts(t, imported, "Question", "Answer")
	expectSubstrings(t, "the imported result", imported.WaitForEvent("tool_result", 1).Text(), "Output")

	waitForFork := startRequest[session.Info](t, server, http.MethodPost, imported.APIPath("/fork"), fmt.Sprintf(`{"seq":%d}`, imported.WaitForEvent("message_assistant", 2).Seq))
	p = f.acceptProcess(initializeResult)
	p.sendResult(p.expectRPCMessage("session/fork", `"s1"`), `{"sessionId":"s2"}`)
	if fork := waitForFork(); fork.Agent.SessionID != "s2" || fork.Machine != "laptop" {
		t.Errorf("the fork has the state %+v on the machine %q", fork.Agent, fork.Machine)
	}

	f.runner.Stop()
	for _, path := range []string{agentPath + "/folders", agentPath + "/choices", agentPath + "/checkout", f.session.APIPath("/changes"), f.session.APIPath("/files?q=a")} {
		f.expectResponse(path, 409, "laptop is offline")
	}
}

func TestRunnerChecksEditsAndDirectoryRules(t *testing.T) {
	t.Parallel()
	server := testutil.NewServer(t, "")
	f := newMachineFixture(t, server, server.URL)
	file := editedFile{t, filepath.Join(f.root, "notes/a.txt")}
	f.session.SendInput("Go")
	p := f.acceptProcessAndReadPrompt()

	// The second edit is based on the same version as the first, and stays valid because the session itself changed the file.
	p.requestEditPermission("first", file)
	f.session.WaitForEvent("approval_requested", 1)
	p.requestEditPermission("second", file)
	f.session.WaitForEvent("approval_requested", 2)
	for i, callID := range []string{"first", "second"} {
		f.session.DecideApproval(f.session.WaitForEvent("approval_requested", i+1), "allow")
		p.expectRPCMessage("", `"yes"`)
		file.write(callID)
		p.completeToolCall(callID, "Edited.")
		f.session.WaitForEvent("tool_result", i+1)
	}

	requestWrite := func(callID, path string) {
		p.requestPermission(fmt.Sprintf(`{"toolCallId":%q,"kind":"edit","rawInput":{"file_path":%q,"content":"b"}}`, callID, filepath.Join(f.root, path)))
	}
	requestWrite("granted", "notes/b.txt")
	testutil.RequestJSON[wire.Approval](server, http.MethodPost, f.session.APIPath("/approvals/"+f.session.WaitForEvent("approval_requested", 3).CallID),
		fmt.Sprintf(`{"decision":"allow","always":{"kind":"folder","value":%q,"reach":"agent"}}`, f.root+"/notes"))
	p.expectRPCMessage("", `"yes"`)
	requestWrite("covered", "notes/c.txt")
	p.expectRPCMessage("", `"yes"`)
	if err := os.Symlink("..", filepath.Join(f.root, "notes/link")); err != nil {
		t.Fatal(err)
	}
	requestWrite("linked", "notes/link/d.txt")
	linked := f.session.WaitForEvent("approval_requested", 5)
	editedFile{t, filepath.Join(f.root, "d.txt")}.write("the user's text")
	f.session.DecideApproval(linked, "allow")
	p.expectRPCMessage("", `"no"`)

	// The same path on another machine is another file: it is not locked, no rule covers it, and its checkout has no open run.
	other := server.NewRunner("desktop", f.formatAgentConfig(""))
	f.expectResponse("/v1/agents/"+f.runner.AgentID+"/checkout", 200, `"run_open":true`)
	if checkout := testutil.RequestJSON[wire.Checkout](server, http.MethodGet, "/v1/agents/"+other.AgentID+"/checkout", ""); checkout.RunOpen || !checkout.IsRepository {
		t.Errorf("the checkout on the other machine is %+v", checkout)
	}
	s := server.NewSession(other.AgentID)
	s.SendInput("Go")
	p = f.acceptProcessAndReadPrompt()
	requestWrite("other", "notes/c.txt")
	if request := waitForPendingRequestOrIdle(t, server, s); request != nil {
		s.DecideApproval(testutil.Event{CallID: request.CallID}, "allow")
	}
	p.expectRPCMessage("", `"yes"`)
}

func TestCheckpointsWaitForMachineAndSurviveServerRestart(t *testing.T) {
	t.Parallel()
	server := testutil.NewServer(t, "")
	f := newMachineFixture(t, server, server.URL)
	f.runner.Stop()
	f.session.SendInput("Go")
	f.runner.Start()
	p := f.acceptProcessAndReadPrompt()
	f.writeFiles(map[string]string{"before-restart.txt": "1"})
	p.requestEditPermission("edit", editedFile{t, filepath.Join(f.root, "notes/a.txt")})
	request := f.session.WaitForEvent("approval_requested", 1)
	server.KillAndRestart()
	f.session.DecideApproval(request, "allow")
	p.expectRPCMessage("", `"yes"`)
	f.writeFiles(map[string]string{"notes/a.txt": "b\n"})
	p.completeToolCall("edit", "Edited.")

	// The filter blocks the turn's closing checkpoint until the server has stopped.
	f.runGit("config", "filter.block.clean", "touch .git/blocked; until [ -e .git/resume ]; do sleep 0.05; done; cat")
	f.writeFiles(map[string]string{".git/info/attributes": "last.txt filter=block", "last.txt": "1"})
	p.endTurn()
	testutil.WaitUntil(t, func() error { return os.Remove(filepath.Join(f.root, ".git/blocked")) })
	server.Stop()
	f.writeFiles(map[string]string{".git/resume": ""})
	server.Start()
	f.expectLastSummary(1, 3)
}

func TestNodesRelayRequestsAndFollowRunner(t *testing.T) {
	t.Parallel()
	database := postgres.New(t)
	first, second := testutil.NewServer(t, "", "--database", database.URL), testutil.NewServer(t, "", "--database", database.URL)
	var upstream atomic.Pointer[testutil.Server]
	upstream.Store(first)
	loadBalancer := httptest.NewServer(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		target, _ := url.Parse(upstream.Load().URL)
		r.SetURL(target)
	}})
	t.Cleanup(loadBalancer.Close)
	// The runner connects to the first node, and every request goes to the second.
	f := newMachineFixture(t, second, loadBalancer.URL)
	f.expectResponse("/v1/agents/"+f.runner.AgentID+"/folders?path=..", 400, "roots")
	f.session.SendInput("Go")
	p := f.acceptProcessAndReadPrompt()
	largeText := strings.Repeat("A line of text.\n", 40_000) // The response needs several parts.
	f.writeFiles(map[string]string{"large.txt": largeText})
	if file := testutil.RequestJSON[wire.File](second, http.MethodGet, f.session.APIPath("/file?path=large.txt"), ""); file.Text != largeText {
		t.Errorf("the relayed file has %d bytes, expected %d", len(file.Text), len(largeText))
	}
	f.expectResponse(f.session.APIPath("/changes?scope=turn"), 200, `"large.txt"`)
	p.sendAgentText("Before. ")
	p.requestEditPermission("edit", editedFile{t, filepath.Join(f.root, "notes/a.txt")})
	request := f.session.WaitForEvent("approval_requested", 1)

	first.Kill()
	f.expectResponse(f.session.APIPath("/changes"), 409, "laptop is offline")
	f.session.DecideApproval(request, "allow")
	upstream.Store(second)
	p.expectRPCMessage("", `"yes"`)
	f.writeFiles(map[string]string{"notes/a.txt": "b\n"})
	p.completeToolCall("edit", "Edited.")
	p.sendAgentText("After.")
	p.endTurn()
	f.expectLastSummary(1, 2)
	expectMessageTexts(t, f.session, "Go", "Before. ", "After.")

	first.Start()
	f.server, f.session = first, first.Session(f.session.ID)
	f.restoreFiles(f.session.WaitForEvent("message_user", 1).Seq)
	f.expectFileContent("notes/a.txt", "a\n")
}
