//go:build peers

package peers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/peer"
)

func TestOpencodeOnRunnerCompletesTurnAcrossServerCrash(t *testing.T) {
	root, model, server := t.TempDir(), testutil.NewModel(t), testutil.NewServer(t, "")
	gate := testutil.NewGate(t)
	model.SetDefaultReply(func(r *testutil.Request) []testutil.Step {
		switch {
		case len(r.Tools) == 0: // A request without tools asks for a session title.
			return []testutil.Step{testutil.StreamText("Notes")}
		case r.LastMessage().Role == "tool":
			return []testutil.Step{testutil.StreamText("Before the crash, "), gate, testutil.StreamText("and after it.")}
		}
		return []testutil.Step{testutil.StreamText("I will sign it."), testutil.CallTool("bash", `{"command":"echo Bye >> notes.txt"}`)}
	})
	runner := server.NewRunner("laptop", fmt.Sprintf(peer.OpencodeConfig, peer.InstallOpencode(t), root, model.URL))
	t.Cleanup(runner.Stop) // The agent must exit before its home is removed.
	s, notes := server.NewSession(runner.AgentID), filepath.Join(root, "notes.txt")

	s.SendInput("Sign it")
	request := s.WaitForEvent("approval_requested", 1)
	server.KillAndRestart()
	if _, err := os.Stat(notes); err == nil {
		t.Fatal("the command ran before it was allowed")
	}
	s.DecideApproval(request, "allow")

	// The second crash interrupts the reply, whose end opencode streams while the server is down.
	gate.WaitReached()
	server.Kill()
	gate.Release()
	server.Start()
	expectRunCompleted(t, s)

	if content, err := os.ReadFile(notes); string(content) != "Bye\n" {
		t.Errorf("the file has %q (%v), expected the command's line once", content, err)
	}
	var replies []string
	for _, e := range s.ListEvents("message_assistant") {
		if e.Text() != "" {
			replies = append(replies, e.Text())
		}
	}
	if expected := []string{"I will sign it.", "Before the crash, and after it."}; !slices.Equal(replies, expected) {
		t.Errorf("the replies are %q, expected %q", replies, expected)
	}
	for _, eventType := range []string{"run_started", "approval_requested", "tool_dispatched", "tool_result"} {
		if count := len(s.ListEvents(eventType)); count != 1 {
			t.Errorf("the log has %d %s events, expected 1", count, eventType)
		}
	}
}
