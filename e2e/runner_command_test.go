package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/session/wire"
)

func TestRunnerCommandReportsBadInput(t *testing.T) {
	t.Parallel()
	server := testutil.NewServer(t, "")
	token := testutil.RequestJSON[wire.Token](server, http.MethodPost, "/v1/tokens", `{"name":"laptop","role":"runner"}`).Secret
	const agentWithoutRoots = "[agents.a]\nkind = \"acp\"\ncommand = [\"true\"]\n"
	root := t.TempDir()
	codingAgent := agentWithoutRoots + fmt.Sprintf("roots = [%q]\n", root)
	for _, test := range []struct {
		token, url, config string
		expectedStatus     int
		expectedText       string
		flags              []string
	}{
		{"", server.URL, codingAgent, 1, "WHEELHOUSE_TOKEN is not set", nil},
		{token, "example.com", codingAgent, 1, `WHEELHOUSE_URL: "example.com" is not a server's address`, nil},
		{token, server.URL + "/settings", codingAgent, 1, "has no route /settings/v1/runner. Check the path in WHEELHOUSE_URL", nil},
		{token, server.URL, "", 1, "either --acp", nil},
		{token, server.URL, "# Empty.", 1, "runner.toml has no agent", nil},
		{token, server.URL, "[agents.a]\nkind = \"demo\"", 1, `runner.toml:2: agents.a.kind: must be "acp", not "demo"`, nil},
		{token, server.URL, codingAgent + "[audit]\nretention = \"1h\"", 1, "runner.toml:5: audit: does not apply to a runner", nil},
		{testutil.Token, server.URL, codingAgent, 3, "has the owner role", nil},
		{"wh_unknown", server.URL, codingAgent, 3, "not valid", nil},
		{"wh_a\nb", server.URL, codingAgent, 1, "contains white space", nil},
		{token, server.URL, agentWithoutRoots, 1, "includes your home directory", nil},
		{token, server.URL, "", 1, "includes your home directory", []string{"--acp", "true"}},
		{"wh_unknown", server.URL, "", 3, "not valid", []string{"--acp", "true", "--root", "."}},
		{token, server.URL, codingAgent, 1, "contains the root", []string{"--state", root}},
	} {
		runner := server.PrepareRunner("laptop", test.token, test.config, test.flags...)
		runner.URL = test.url
		runner.StartWithoutWaiting()
		if status := runner.WaitForExit(); status != test.expectedStatus || !strings.Contains(runner.ReadLog(), test.expectedText) {
			t.Errorf("status = %d and output = %q, expected %d and %q", status, runner.ReadLog(), test.expectedStatus, test.expectedText)
		}
	}
}

func TestRunnerSandboxHidesItsSecretsAndTheLocalServer(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	config := formatShellAgentConfig(t, root, `allow = ["*"]`)
	server := testutil.NewServer(t, config)
	runner := server.AddMachine("laptop", config)
	runner.Env = []string{"COPY_OF_TOKEN=" + runner.Token}
	for _, path := range []string{".config/wheelhouse/runner.env", ".bash_history", "notes.txt"} {
		writeFileAndParents(t, filepath.Join(runner.Home, path), runner.Token)
	}
	storetest.Must(t, os.Symlink("/dev/null", filepath.Join(runner.Home, ".zsh_history")))
	runner.Start()
	stateFiles, _ := filepath.Glob(runner.Home + "/.local/state/wheelhouse-runner/*/*")
	if len(stateFiles) == 0 {
		t.Fatal("the runner's default state directory has no file")
	}
	s := server.NewSession(runner.AgentID)

	commandByName := map[string]string{
		"ordinary-file": "grep -q wh_ ~/notes.txt",
		"null-device":   "echo x >/dev/null && test -c /dev/null",
		"environment":   "env | grep -q =wh_",
		"processes":     "cat /proc/*/environ | grep -qa " + runner.Token[:12] + "''" + runner.Token[12:],
		"token-file":    "grep -q wh_ ~/.config/wheelhouse/runner.env",
		"shell-history": "grep -q wh_ ~/.bash_history",
		"state":         "cat " + stateFiles[0] + " || ls " + stateFiles[0] + "/",
		"own-config":    "true >>" + runner.ConfigFile,
		"server-data":   "head -c 6 " + server.DataDirectory + "/wheelhouse.db | grep -q SQLite",
		"server-config": "grep -q acp " + server.ConfigFile,
	}
	var script string
	for name, command := range commandByName {
		script += fmt.Sprintf("if (%s) >$TMPDIR/output 2>&1; then echo %s; fi; ", command, name)
	}
	if succeeded := strings.Fields(runAllowedCommand(s, "{ "+script+"} | sort")); fmt.Sprint(succeeded) != "[null-device ordinary-file]" {
		t.Errorf("the agent's checks %q succeeded, expected only null-device and ordinary-file", succeeded)
	}
	runner.Stop()
}

func TestMachineAccessAndRevocation(t *testing.T) {
	t.Parallel()
	config := formatShellAgentConfig(t, t.TempDir(), "")
	server := testutil.NewServer(t, "")
	runner := server.NewRunner("laptop", config)
	member := testutil.RequestJSON[wire.Token](server, http.MethodPost, "/v1/tokens", `{"name":"sam","role":"member"}`)
	createSessionAsMember := func() int {
		response, err := server.TryRequest(http.MethodPost, "/v1/sessions", `{"agent_id":"assistant@laptop"}`, http.Header{"Authorization": {"Bearer " + member.Secret}})
		storetest.Must(t, err)
		return response.Status
	}
	if status := createSessionAsMember(); status != http.StatusForbidden {
		t.Errorf("by default, a member's new session has the status %d, expected 403", status)
	}
	s := server.NewSession(runner.AgentID)

	// The machine and its agent stay listed while the runner is offline, and across a restart of the server.
	runner.Stop()
	server.KillAndRestart()
	machines := testutil.RequestJSON[wire.List[wire.Machine]](server, http.MethodGet, "/v1/machines", "").Items
	if len(machines) != 1 || machines[0].Connected || machines[0].LastContactAt.IsZero() || fmt.Sprint(machines[0].AgentIDs) != "[assistant@laptop]" {
		t.Fatalf("machines = %+v, expected laptop, offline, with a last contact and its agent", machines)
	}
	expectSubstrings(t, "the agents", server.SendRequest(http.MethodGet, "/v1/agents", "").Body, `"id":"assistant@laptop","kind":"acp","machine":"laptop","machine_offline":true`)

	writeFileAndParents(t, runner.ConfigFile, config+`users = ["*"]`)
	runner.Start()
	if status := createSessionAsMember(); status != http.StatusCreated {
		t.Errorf(`with users = ["*"], a member's new session has the status %d, expected 201`, status)
	}

	// A new machine with a revoked machine's name does not inherit its sessions.
	server.SendRequest(http.MethodDelete, "/v1/tokens/laptop", "")
	if status := runner.WaitForExit(); status != 3 {
		t.Errorf("the revoked runner exited with status %d, expected 3", status)
	}
	runner.WaitForConnected(false)
	server.NewRunner("laptop", config)
	response := server.SendRequest(http.MethodPost, s.APIPath("/events"), `{"type":"input","text":"true"}`)
	if response.Status != http.StatusConflict || !strings.Contains(response.Body, "was revoked") {
		t.Errorf("a message to the revoked machine's session returned %d %s, expected 409", response.Status, response.Body)
	}
	if info := getSessionInfo(server, server.NewSession("assistant@laptop~2")); info.Machine != "laptop" {
		t.Errorf("the new machine's session has the machine %q, expected laptop", info.Machine)
	}
}
