package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func TestACPRestoresApprovalModeAfterServerKill(t *testing.T) {
	t.Parallel()
	listener := newFakeAgentListener(t)
	server := testutil.NewServer(t, listener.formatAgentConfig(`"--linger"`, `preset = "claude"`, `env.EXTRA = "1"`))
	s := server.NewSession(testutil.AgentID)
	s.SendInput("One")
	p := listener.acceptProcess(defaultInitializeResult)
	for name, value := range p.Env {
		if strings.HasPrefix(name, "WHEELHOUSE_") || value == testutil.Token {
			t.Errorf("environment variable %s leaked to the agent", name)
		}
	}
	if p.Env["EXTRA"] != "1" || p.Cwd != listener.root {
		t.Errorf("agent cwd = %s, env = %v, expected the root directory and EXTRA=1", p.Cwd, p.Env)
	}
	p.sendResult(p.expectRPCMessage("session/new", listener.root), `{"sessionId":"s1",`+twoModesJSON+`}`)
	p.sendResult(p.expectRPCMessage("session/set_mode", `"default"`), `{}`)
	p.expectPrompt("One")
	p.sendAgentText("First")
	p.sendSessionUpdate("current_mode_update", `"currentModeId":"yolo"`)
	p.requestPermission(`{"toolCallId":"a"}`)
	s.WaitForEvent("approval_requested", 1)
	if mode := getSessionInfo(server, s).Agent.Mode; mode != "yolo" {
		t.Errorf("unexpected agent mode %q", mode)
	}

	server.KillAndRestart()
	p.waitForExit()
	expectRunEnd(t, s, "run_failed", "The server stopped")
	s.SendInput("Two")
	p = listener.acceptProcess(defaultInitializeResult)
	load := p.expectRPCMessage("session/load", `"s1"`)
	p.sendTextChunkUpdate("user_message", "One")
	p.sendAgentText("First")
	p.sendResult(load, `{`+twoModesJSON+`}`)
	p.sendResult(p.expectRPCMessage("session/set_mode", `"default"`), `{}`)
	p.expectPrompt(`"prompt":[{"text":"Two","type":"text"}]`)
	p.sendAgentText("Second")
	p.endTurn()
	expectRunEnd(t, s, "run_completed")
	expectMessageTexts(t, s, "One", "First", "Two", "Second")
	if mode := getSessionInfo(server, s).Agent.Mode; mode != "default" {
		t.Errorf("unexpected agent mode %q", mode)
	}
}

func TestACPRunFailsIfApprovalModeCannotBeSet(t *testing.T) {
	listener, _, s := startFakeAgentSession(t, `preset = "gemini"`)
	for _, driveAgent := range []func(*fakeAgentProcess, rpcMessage){
		func(p *fakeAgentProcess, open rpcMessage) { p.sendResult(open, `{"sessionId":"s1"}`) },
		func(p *fakeAgentProcess, open rpcMessage) {
			p.sendResult(open, `{"sessionId":"s1",`+twoModesJSON+`}`)
			p.sendError(p.expectRPCMessage("session/set_mode"), -32603, "no")
		},
		func(p *fakeAgentProcess, open rpcMessage) {
			const stuck = `"configOptions":[{"id":"m","category":"mode","currentValue":"yolo","options":[{"value":"default"},{"value":"yolo"}]}]`
			p.sendResult(open, `{"sessionId":"s1",`+stuck+`}`)
			p.sendResult(p.expectRPCMessage("session/set_config_option", `"default"`), `{`+stuck+`}`)
		},
	} {
		s.SendInput("Go")
		p := listener.acceptProcess(defaultInitializeResult)
		driveAgent(p, p.expectRPCMessage("session/new"))
		p.waitForExit()
		expectRunEnd(t, s, "run_failed", `could not be put in the mode "default"`)
	}
}

func TestACPModeAndModelSettingsSurviveProcessExit(t *testing.T) {
	const offer = twoModesJSON + `,"configOptions":[{"id":"m","category":"model","currentValue":"small","options":[{"group":"g","options":[{"value":"small"},{"value":"large"}]}]}]`
	listener, server, s := startFakeAgentSession(t, `mode = "default"`, `idle_timeout = "1ms"`)
	s.SendInput("Go")
	p := listener.acceptProcess(defaultInitializeResult)
	p.sendResult(p.expectRPCMessage("session/new"), `{"sessionId":"s1",`+offer+`}`)
	p.sendResult(p.expectRPCMessage("session/set_mode", `"default"`), `{}`)
	p.expectPrompt()
	expectSubstrings(t, "the refusal", server.SendRequest(http.MethodPost, s.APIPath("/settings"), `{"mode":"wild"}`).Body, "default, yolo")
	testutil.RequestJSON[struct{}](server, http.MethodPost, s.APIPath("/settings"), `{"mode":"yolo"}`)
	p.sendResult(p.expectRPCMessage("session/set_mode", `"yolo"`), `{}`)
	p.endTurn()
	expectRunEnd(t, s, "run_completed")
	p.waitForExit()

	testutil.RequestJSON[struct{}](server, http.MethodPost, s.APIPath("/settings"), `{"model":"large"}`)
	s.SendInput("Again")
	p = listener.acceptProcess(defaultInitializeResult)
	p.sendResult(p.expectRPCMessage("session/load"), `{`+offer+`}`)
	p.sendResult(p.expectRPCMessage("session/set_config_option", `"large"`), `{}`)
	p.sendResult(p.expectRPCMessage("session/set_mode", `"yolo"`), `{}`)
	p.expectPrompt("Again")
}

func TestACPErrorsIncludeCauseAndRemedy(t *testing.T) {
	listener, _, s := startFakeAgentSession(t, `preset = "opencode"`, `env.API_KEY = "not-a-real-key"`)
	s.SendInput("One")
	p := listener.acceptProcess(defaultInitializeResult)
	p.sendError(p.expectRPCMessage("session/new"), -32000, "No account")
	expectRunEnd(t, s, "run_failed", "opencode auth login", "No account")

	s.SendInput("Two")
	p = listener.acceptProcessAndReadPrompt()
	expectSubstrings(t, "the prompt", string(p.prompt.Params), "One", "Two")
	p.sendAgentText("Half")
	p.requestPermission(`{"toolCallId":"a"}`)
	s.WaitForEvent("approval_requested", 1)
	p.crashProcess("bad key not-a-real-key")
	expectRunEnd(t, s, "run_failed", "exit status 3", "bad key [hidden]")

	s.SendInput("Three")
	p = listener.acceptProcess(defaultInitializeResult)
	p.sendError(p.expectRPCMessage("session/load"), -32002, "Never heard of it")
	p.sendResult(p.expectRPCMessage("session/new"), `{"sessionId":"s2"}`)
	p.expectPrompt("s2", "Three")
	s.WaitForEvent("notice", 1)

	s = testutil.NewServer(t, "", "--acp", "no-such-agent", "--root", t.TempDir()).NewSession("coder")
	s.SendInput("Go")
	expectRunEnd(t, s, "run_failed", "no-such-agent", "Install it")
}

func TestACPMaxProcessesLimit(t *testing.T) {
	listener, server, first := startFakeAgentSession(t, `max_processes = 1`)
	first.SendInput("Go")
	p := listener.acceptProcessAndReadPrompt()
	second := server.NewSession(testutil.AgentID)
	second.SendInput("Me too")
	second.WaitForEvent("notice", 1)
	p.endTurn()
	p.waitForExit()
	listener.acceptProcessAndReadPrompt().endTurn()
	expectRunEnd(t, second, "run_completed")
}

func TestACPProcessExitsWhenSessionIsDeleted(t *testing.T) {
	listener, server, idle := startFakeAgentSession(t)
	idle.SendInput("Go")
	p := listener.acceptProcessAndReadPrompt()
	p.endTurn()
	expectRunEnd(t, idle, "run_completed")
	server.SendRequest(http.MethodDelete, idle.APIPath(""), "")
	p.waitForExit()

	activeSession := server.NewSession(testutil.AgentID)
	activeSession.SendInput("Go")
	p = listener.acceptProcessAndReadPrompt()
	server.SendRequest(http.MethodDelete, activeSession.APIPath(""), "")
	p.expectRPCMessage("session/cancel")
	p.sendResult(p.prompt, `{"stopReason":"cancelled"}`)
	p.waitForExit()
}

func TestACPOversizedRequestErrorNamesLimit(t *testing.T) {
	listener, _, s := startFakeAgentSession(t)
	s.SendInput("Go")
	listener.acceptProcessAndReadPrompt().requestPermission(`{"toolCallId":"a","title":"` + strings.Repeat("x", 10<<20) + `"}`)
	expectRunEnd(t, s, "run_failed", "over the limit of 10 MB")
}

func TestACPWorkingDirectoryMustBeWithinRoots(t *testing.T) {
	listener, server, _ := startFakeAgentSession(t)
	outside, inside := t.TempDir(), filepath.Join(listener.root, "app")
	for _, err := range []error{
		os.Mkdir(inside, 0o700), os.Mkdir(filepath.Join(listener.root, ".git"), 0o700), os.Mkdir(listener.root+"-sibling", 0o700),
		os.WriteFile(filepath.Join(listener.root, "file"), nil, 0o600), os.Symlink(outside, filepath.Join(listener.root, "link")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	const folders = "/v1/agents/" + testutil.AgentID + "/folders"
	if top := testutil.RequestJSON[wire.Folders](server, http.MethodGet, folders, ""); top.Path != listener.root || top.Parent != "" || !slices.Equal(top.Names, []string{"app"}) {
		t.Errorf("root listing = %+v, expected only the directory app", top)
	}
	create := func(directory string) string {
		return fmt.Sprintf(`{"agent_id":%q,"folder":%q}`, testutil.AgentID, directory)
	}
	for _, path := range []string{outside, "link", "..", "file", "missing", listener.root + "-sibling"} {
		listResponse, created := server.SendRequest(http.MethodGet, folders+"?path="+url.QueryEscape(path), ""), server.SendRequest(http.MethodPost, "/v1/sessions", create(path))
		if listResponse.Status != http.StatusBadRequest || created.Status != http.StatusBadRequest {
			t.Errorf("path %s: list status = %d, create status = %d, expected 400 for both", path, listResponse.Status, created.Status)
		}
	}
	info := testutil.RequestJSON[session.Info](server, http.MethodPost, "/v1/sessions", create("app"))
	if info.Folder != inside {
		t.Errorf("session directory = %q, expected the app subdirectory", info.Folder)
	}
	if err := os.Remove(inside); err != nil || os.Symlink(outside, inside) != nil {
		t.Fatal("cannot replace the directory with a symlink")
	}
	s := server.Session(info.ID)
	s.SendInput("Go")
	expectRunEnd(t, s, "run_failed", "within this agent's roots")
}

func TestACPImportsExternalSession(t *testing.T) {
	listener, server, _ := startFakeAgentSession(t)
	// requestWithAgent sends an HTTP request that starts an agent process, runs driveAgent on that process, and
	// returns the response body.
	requestWithAgent := func(method, path, body string, driveAgent func(*fakeAgentProcess)) string {
		responseBodies := make(chan string, 1)
		go func() {
			reply, _ := server.TryRequest(method, path, body, nil)
			responseBodies <- reply.Body
		}()
		driveAgent(listener.acceptProcess(defaultInitializeResult))
		return <-responseBodies
	}
	list := func() string {
		return requestWithAgent(http.MethodGet, "/v1/agents/"+testutil.AgentID+"/sessions", "", func(p *fakeAgentProcess) {
			p.sendResult(p.expectRPCMessage("session/list", listener.root), `{"sessions":[{"sessionId":"outside","cwd":"/"}],"nextCursor":"more"}`)
			p.sendResult(p.expectRPCMessage("session/list", "more"), fmt.Sprintf(`{"sessions":[{"sessionId":"s1","cwd":%q,"title":"Fix it"}]}`, listener.root))
		})
	}
	expectSubstrings(t, "the list", list(), fmt.Sprintf(`[{"id":"s1","folder":%q,"title":"Fix it"}]`, listener.root))

	spec := fmt.Sprintf(`{"agent_id":%q,"continue":"s1"}`, testutil.AgentID)
	created := requestWithAgent(http.MethodPost, "/v1/sessions", spec, func(p *fakeAgentProcess) {
		load := p.expectRPCMessage("session/load", `"s1"`)
		p.sendTextChunkUpdate("user_message", "Fix it")
		p.sendSessionUpdate("tool_call", `"toolCallId":"a"`)
		p.completeToolCall("a", "ok")
		p.sendAgentText("Fixed")
		p.sendSessionUpdate("tool_call", `"toolCallId":"never finished"`)
		p.sendTextChunkUpdate("user_message", "Thanks")
		p.sendResult(load, `null`)
	})
	s := server.Session(testutil.RequestJSON[session.Info](server, http.MethodPost, "/v1/sessions", spec).ID)
	expectSubstrings(t, "the first response", created, s.ID)
	expectSubstrings(t, "the list", list(), `"session_id":"`+s.ID)

	s.SendInput("Next")
	p := listener.acceptProcess(defaultInitializeResult)
	p.sendResult(p.expectRPCMessage("session/load", `"s1"`), `{}`)
	p.expectPrompt(`"prompt":[{"text":"Next","type":"text"}]`)
	p.endTurn()
	expectRunEnd(t, s, "run_completed")
	expectMessageTexts(t, s, "Fix it", "Fixed", "Thanks", "Next")

	exported := server.SendRequest(http.MethodGet, s.APIPath("/export"), "").Body
	if copied := testutil.RequestJSON[session.Info](server, http.MethodPost, "/v1/sessions/import", exported); copied.Agent != nil || copied.Folder != listener.root {
		t.Errorf("imported copy: directory = %q, agent state = %+v, expected the root directory and no agent state", copied.Folder, copied.Agent)
	}
}
