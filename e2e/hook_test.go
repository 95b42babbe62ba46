package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// hookProcess is a running `wheelhouse hook claude`, with a permission request for a command as its input.
type hookProcess struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func newHookProcess(server *testutil.Server, flags ...string) *hookProcess {
	p := &hookProcess{Cmd: server.NewCommand(append([]string{"hook", "claude"}, flags...)...)}
	p.Stdin = strings.NewReader(`{"hook_event_name":"PermissionRequest","session_id":"s","cwd":"/p","tool_name":"Bash","tool_input":{"command":"make"}}`)
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

// waitForPendingCount waits until exactly expectedCount requests are pending, and returns them.
func waitForPendingCount(t *testing.T, server *testutil.Server, expectedCount int) (pending []wire.Approval) {
	t.Helper()
	testutil.WaitUntil(t, func() error {
		if pending = testutil.RequestJSON[wire.List[wire.Approval]](server, http.MethodGet, "/v1/approvals", "").Items; len(pending) != expectedCount {
			return fmt.Errorf("%d requests are pending, expected %d", len(pending), expectedCount)
		}
		return nil
	})
	return pending
}

func TestHookPrintsOnlyDecisions(t *testing.T) {
	t.Parallel()
	server := testutil.NewServer(t, "")
	runCommand := func(expectedOutput string, args ...string) {
		t.Helper()
		if output, err := server.NewCommand(args...).CombinedOutput(); err != nil || !strings.Contains(string(output), expectedOutput) {
			t.Fatalf("%q returned %v and printed %q, expected %q", args, err, output, expectedOutput)
		}
	}
	runCommand("outside Wheelhouse's sandbox", "hook", "install", "claude", "--data", server.DataDirectory)
	runCommand("already installed", "hook", "install", "claude")
	runCommand("Do not start Claude Code with this WHEELHOUSE_TOKEN", "hook", "install", "claude")
	installed := []string{"--installation", filepath.Join(filepath.Dir(server.DataDirectory), ".config/wheelhouse/hooks/claude.json")}
	startHook := func(p *hookProcess) wire.Approval {
		t.Helper()
		if err := p.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = p.Process.Kill() })
		return waitForPendingCount(t, server, 1)[0]
	}
	expectOutput := func(p *hookProcess, err error, expectedStdout, expectedStderr string) {
		t.Helper()
		if err != nil || p.stdout.String() != expectedStdout || !strings.Contains(p.stderr.String(), expectedStderr) {
			t.Fatalf("the hook returned %v and printed %q and %q, expected %q and %q", err, &p.stdout, &p.stderr, expectedStdout, expectedStderr)
		}
	}

	p := newHookProcess(server, installed...)
	a := startHook(p)
	server.Session(a.SessionID).DecideApproval(testutil.Event{CallID: a.CallID}, "allow")
	expectOutput(p, p.Wait(), `{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}`+"\n", "")

	p = newHookProcess(server, installed...)
	startHook(p)
	_ = p.Process.Signal(syscall.SIGTERM)
	expectOutput(p, p.Wait(), "", "")
	waitForPendingCount(t, server, 0)

	// A killed agent only closes the pipe of the hook's standard output.
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	p = newHookProcess(server, installed...)
	p.Stdout = writer
	startHook(p)
	reader.Close()
	expectOutput(p, p.Wait(), "", "")
	waitForPendingCount(t, server, 0)

	p = newHookProcess(server) // WHEELHOUSE_TOKEN is an owner's.
	expectOutput(p, p.Run(), "", "agent role")
	p = newHookProcess(server, installed...)
	p.Stdin = strings.NewReader("not JSON")
	expectOutput(p, p.Run(), "", "not a hook payload")
	p = newHookProcess(server, installed...)
	p.Env = append(p.Env, "DISABLE_WHEELHOUSE_HOOK=1")
	expectOutput(p, p.Run(), "", "")
	if p = newHookProcess(server, "--unknown"); p.Run() == nil || p.ProcessState.ExitCode() != 1 {
		t.Errorf("an unknown flag gives %v, expected the status 1, since 2 denies the call", p.ProcessState)
	}

	p = newHookProcess(server, installed...)
	startHook(p)
	server.Kill()
	expectOutput(p, p.Wait(), "", "cannot reach the server")
	p = newHookProcess(server, installed...)
	expectOutput(p, p.Run(), "", "cannot reach the server")

	server.Start()
	runCommand("Removed the hook", "hook", "uninstall", "claude")
	if tokens := testutil.RequestJSON[wire.List[wire.Token]](server, http.MethodGet, "/v1/tokens", "").Items; len(tokens) != 0 {
		t.Errorf("the tokens are %+v, expected none", tokens)
	}
}

func TestHookFollowsReloadedRules(t *testing.T) {
	t.Parallel()
	server := testutil.NewServer(t, "[terminal]\nallow = ['agent.read']\n")
	token := testutil.RequestJSON[wire.Token](server, http.MethodPost, "/v1/tokens", `{"name":"hook","role":"agent"}`)
	startHook := func() *hookProcess {
		p := newHookProcess(server)
		p.Env = append(p.Env, "WHEELHOUSE_TOKEN="+token.Secret)
		if err := p.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = p.Process.Kill() })
		return p
	}
	startHook()
	pending := waitForPendingCount(t, server, 1)[0]
	reloadConfig(t, server, "[terminal]\ndeny = ['agent.execute']\n")
	const reason = "A rule in the configuration forbids agent.execute."
	owner, err := client.New(server.URL, testutil.Token)
	if err == nil {
		_, err = owner.Resolve(t.Context(), pending.SessionID, pending.CallID, wire.Resolve{Decision: session.Allow})
	}
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("allowing the earlier request returned %v, expected %q", err, reason)
	}
	waitForPendingCount(t, server, 1)
	if p := startHook(); p.Wait() != nil || !strings.Contains(p.stdout.String(), `{"behavior":"deny","message":"`+reason) {
		t.Errorf("the hook printed %q and %q, expected a denial", &p.stdout, &p.stderr)
	}
}

func TestHookReinstallationKeepsItsServer(t *testing.T) {
	t.Parallel()
	local, remote := testutil.NewServer(t, ""), testutil.NewServer(t, "")
	dataHome := t.TempDir()
	if err := os.Symlink(local.DataDirectory, filepath.Join(dataHome, "wheelhouse")); err != nil {
		t.Fatal(err)
	}
	for _, env := range [][]string{{"WHEELHOUSE_URL=" + remote.URL}, {"WHEELHOUSE_URL=", "WHEELHOUSE_TOKEN=", "XDG_DATA_HOME=" + dataHome}} {
		install := local.NewCommand("hook", "install", "claude")
		install.Env = append(install.Env, env...)
		if output, err := install.CombinedOutput(); err != nil || !strings.Contains(string(output), remote.URL+"/approvals") {
			t.Fatalf("with %q, install returned %v and printed %q, expected %s", env, err, output, remote.URL)
		}
	}
}
