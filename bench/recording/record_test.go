//go:build peers

// Package recording holds the input of the benchmark suite "replay", and the test that regenerates it.
package recording

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/codingtask"
	"example.com/wheelhouse/internal/testutil/peer"
)

// recordedLinePattern matches the ACP messages that contain a tool call, reply text or a file's new content.
var recordedLinePattern = regexp.MustCompile(`(?m)^\{"jsonrpc".*"(toolCallId|agent_message_chunk|fs/write_text_file)".*\n`)

// TestRecordOpencodeTask writes opencode.jsonl from opencode's standard output during the coding task, with /project as its directory.
func TestRecordOpencodeTask(t *testing.T) {
	script := codingtask.Script{Agent: codingtask.Opencode, Directory: codingtask.CreateProject(t)}
	model := script.StartModel(t)
	config := strings.Replace(fmt.Sprintf(peer.OpencodeConfig, peer.InstallOpencode(t), script.Directory, model.URL),
		"command = [", "preset = 'opencode'\n"+`command = ['bash', '-c', '"$0" "$@" > >(tee -a .stdout)', `, 1)
	s := testutil.NewServer(t, config).NewSession(testutil.AgentID)
	s.SendInput(codingtask.Prompt)
	if end := codingtask.AllowRequests(t, s, ""); end.Type != "run_completed" {
		t.Fatalf("the run ended with %s %s, expected run_completed", end.Type, end.Error)
	}

	// The task has no search, so a second turn adds two.
	model.QueueReply(testutil.CallTool("glob", `{"pattern":"**/*.js"}`), testutil.CallTool("grep", `{"pattern":"amount","include":"*.js"}`))
	model.QueueReply(testutil.StreamText("No other file computes an amount."))
	s.SendInput("Does any other file compute an amount?")
	var output []byte
	testutil.WaitUntil(t, func() (err error) {
		output, err = os.ReadFile(filepath.Join(script.Directory, ".stdout"))
		if turnCount := strings.Count(string(output), `"stopReason"`); err == nil && turnCount != 2 {
			return fmt.Errorf("the output has %d finished turns, expected 2", turnCount)
		}
		return err
	})
	recording := strings.Join(recordedLinePattern.FindAllString(string(output), -1), "")
	// Some titles contain the directory without its leading slash.
	recording = strings.ReplaceAll(recording, script.Directory[1:], "project")
	if err := os.WriteFile("opencode.jsonl", []byte(recording), 0o644); err != nil {
		t.Fatal(err)
	}
}
