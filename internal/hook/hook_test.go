package hook

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/wheelhouse/session/wire"
)

var payloadCases = []struct {
	agent             *Agent
	payload, expected string
}{
	{
		claudeAgent, `{"hook_event_name":"PermissionRequest","session_id":"s","cwd":"/p","tool_name":"mcp__db__query","tool_input":{"sql":"x"}}`,
		`1 s /p .mcp__db__query {"sql":"x"}`,
	},
	{claudeAgent, `{"hook_event_name":"PermissionRequest","session_id":"s","cwd":"/p","tool_name":"AskUserQuestion"}`, `0 s /p .AskUserQuestion `},
	{claudeAgent, `{"hook_event_name":"Stop","session_id":"s","cwd":"/p","background_tasks":[]}`, `3 s /p . `},
	{claudeAgent, `{"hook_event_name":"Stop","session_id":"s","cwd":"/p","background_tasks":[{"type":"subagent"}]}`, `0 s /p . `},
	{
		codexAgent, `{"hook_event_name":"PermissionRequest","session_id":"s","cwd":"/p","tool_name":"Bash","tool_input":{"command":"make","description":"network-access example.com"}}`,
		`1 s /p agent.execute {"command":"make","permission":"network-access example.com"}`,
	},
	{
		codexAgent, `{"hook_event_name":"PermissionRequest","session_id":"s","cwd":"/p","tool_name":"apply_patch","tool_input":{"command":"*** Begin Patch"}}`,
		`1 s /p agent.edit {"patch":"*** Begin Patch"}`,
	},
	{
		opencodeAgent, `{"type":"permission.asked","directory":"/p","root_session":"root","call_arguments":{"command":"ls","workdir":"../q","cwd":"/ignored"},
			"properties":{"sessionID":"child","permission":"bash","metadata":{"command":"ls"}}}`,
		`1 root /q agent.execute {"command":"ls"}`,
	},
	{
		opencodeAgent, `{"type":"permission.asked","directory":"/p","call_arguments":{"sql":"x"},"properties":{"sessionID":"s","permission":"db_query","patterns":["*"],"metadata":{}}}`,
		`1 s /p .db_query {"sql":"x"}`,
	},
}

func TestPayloadTranslation(t *testing.T) {
	for _, c := range payloadCases {
		e, err := c.agent.parsePayload([]byte(c.payload))
		requireNoError(t, err)
		if actual := fmt.Sprintf("%d %s %s %s.%s %s", e.kind, e.ask.Key, e.ask.WorkingDirectory, e.ask.Server, e.ask.Tool, string(e.ask.Arguments)); actual != c.expected {
			t.Errorf("%s gives %q, expected %q", c.payload, actual, c.expected)
		}
	}
}

func FuzzParsePayload(f *testing.F) {
	for _, c := range payloadCases {
		f.Add([]byte(c.payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		if bytes.Contains(bytes.ToLower(payload), []byte("transcript_path")) {
			t.Skip("the payload names a file to read")
		}
		for _, agent := range Agents {
			if e, err := agent.parsePayload(payload); err == nil && e == nil {
				t.Errorf("%s returned neither an event nor an error", agent.Name)
			}
		}
	})
}

func TestPathTargetsFollowLinks(t *testing.T) {
	directory, err := filepath.EvalSymlinks(t.TempDir())
	requireNoError(t, err)
	requireNoError(t, os.Symlink(directory+"/outside/deep", directory+"/link"))
	ask := wire.TerminalAsk{Server: "agent", Tool: "edit", WorkingDirectory: directory, Arguments: []byte(`{"file_path":"link/../a.js","content":""}`)}
	if targets := resolvePathTargets(ask); !slices.Contains(targets, directory+"/outside/a.js") {
		t.Errorf("the targets are %q, expected one in the link's target", targets)
	}
	if ask.Server, ask.Tool = "", "mcp__remote__write"; resolvePathTargets(ask) != nil {
		t.Error("an MCP tool's paths were resolved on this machine")
	}
}

func TestWaitForTerminalDuration(t *testing.T) {
	const contextTimeout = time.Hour
	for name, c := range map[string]struct {
		isPromptVisible          bool
		promptDuration, expected time.Duration
	}{
		"a withheld prompt":               {expected: DefaultBlockingWait},
		"a visible prompt":                {isPromptVisible: true, expected: contextTimeout},
		"a subagent's prompt is answered": {promptDuration: time.Minute, expected: time.Minute + terminalCheckInterval},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), contextTimeout)
			defer cancel()
			start := time.Now()
			e := &event{isPromptVisible: c.isPromptVisible, readPromptState: func() promptState {
				if time.Since(start) < c.promptDuration {
					return promptOpen
				}
				return promptUnknown
			}}
			waitForTerminal(ctx, e, Options{BlockingWait: DefaultBlockingWait})
			if elapsed := time.Since(start); elapsed != c.expected {
				t.Errorf("%s: the wait took %v, expected %v", name, elapsed, c.expected)
			}
		})
	}
}

func TestCodexPatchShowsAnotherDirectory(t *testing.T) {
	transcriptPath := filepath.Join(t.TempDir(), "transcript.jsonl")
	writeTestFile(t, transcriptPath, `{"payload":{"cwd":"/p"}}`)
	e, err := parseCodexPayload(fmt.Appendf(nil,
		`{"hook_event_name":"PermissionRequest","cwd":"/other","transcript_path":%q,"tool_name":"apply_patch","tool_input":{"command":"x"}}`, transcriptPath))
	requireNoError(t, err)
	if expected := `{"cwd":"/other","patch":"x"}`; string(e.ask.Arguments) != expected {
		t.Errorf("the arguments are %s, expected %s", e.ask.Arguments, expected)
	}
}
