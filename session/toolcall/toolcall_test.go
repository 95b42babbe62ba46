package toolcall_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
)

const directory = "/work/billing"

// buildRequest returns a request of toolName, which is "server.tool".
func buildRequest(toolName, arguments string, hints ...string) session.Request {
	server, tool, _ := strings.Cut(toolName, ".")
	return session.Request{Server: server, Tool: tool, Arguments: json.RawMessage(arguments), Hints: hints}
}

func TestSummarizeRequest(t *testing.T) {
	for _, c := range []struct{ toolName, hint, arguments, expected string }{
		{"agent.read", "", `{"filePath":"/work/billing/src/a.js"}`, "Read src/a.js"},
		{"agent.read", "", `{"file_path":"/work/billing-old/a.js"}`, "Read /work/billing-old/a.js"},
		{"agent.read", "", `{"file_path":"/work/billing/link/../a.js"}`, "Read /work/billing/link/../a.js"},
		{"agent.search", "", `{"pattern":"amount","path":"/work/billing"}`, "Search for amount"},
		{"agent.fetch", "", `{"query":"go generics"}`, "Search for go generics"},
		{"agent.fetch", "", `{"url":"https://example.com/"}`, "Fetch https://example.com/"},
		{"agent.execute", "", `{"command":["sh","-c","npm test"]}`, "Run sh -c 'npm test'"},
		{"agent.edit", "", `{"file_path":"a.js","old_string":"b","new_string":"a\nb"}`, "Edit a.js +1"},
		{"agent.edit", "", `{"file_path":"a.js","content":"a\nb\n"}`, "Write a.js +2"},
		{"agent.edit", "", `{"filepath":"/work/billing/a.js","diff":"Index: a.js\n===\n--- a.js\n+++ a.js\n@@ -3,1 +3,2 @@\n-a\n+b\n+c\n"}`, "Edit a.js +2 −1"},
		{"agent.edit", "", `{"filepath":"a, b","diff":"Index: a\n--- a\n+++ a\n@@ -1 +1 @@\n-a\n+b\nIndex: b\n--- b\n+++ b\n@@ -0,0 +1 @@\n+b\n"}`, "Edit 2 files +2 −1"},
		{"agent.edit", "", `{"filepath":"a.js","diff":"@@ -1,9 +1,9 @@\n-a\n"}`, "Edit a.js"},
		{"agent.edit", "", `{"patchText":"*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ f\n-x\n+y\n*** End Patch"}`, "Move b +1 −1"},
		{"agent.edit", "", `{"edits":[{"path":"a","content":"x"},{"path":"b","old_string":"x\n","new_string":""}]}`, "Edit 2 files +1 −1"},
		{"agent.delete", "", `{"paths":["/work/billing/a"]}`, "Delete a"},
		{"agent.think", "", `{"description":"Find callers","prompt":"List them."}`, "Subagent: Find callers"},
		{"agent.switch_mode", "", `{"plan":"# Steps"}`, "Plan"},
		{"agent.other", "", `{"tool":"2 todos","todos":[{"content":"A","status":"completed"},{"content":"B","status":"in_progress"}]}`, "Plan 1 of 2 done · B"},
		{"files.edit_file", "destructive", `{"path":"a","edits":[{"oldText":"x","newText":"y"},{"oldText":"p","newText":"q"}]}`, "Edit a +2 −2"},
		{"files.get_info", "read-only", `{"path":"a"}`, "Read a"},
		{"files.read_multiple_files", "", `{"paths":["a","b"]}`, "Read 2 files"},
		{"files.delete", "", `{"path":"a"}`, "files.delete a"},
		{"files.read_and_remove", "destructive", `{"path":"a"}`, "files.read_and_remove a"},
		{"db.execute", "", `{"query":"DROP TABLE t"}`, "db.execute DROP TABLE t"},
		{"shell.run", "read-only", `{"command":"rm a"}`, "Run rm a"},
		{"tools.count", "", `"not an object"`, "tools.count"},
	} {
		if actual := toolcall.SummarizeRequest(buildRequest(c.toolName, c.arguments, c.hint), directory); actual != c.expected {
			t.Errorf("summary of %s %s = %q, expected %q", c.toolName, c.arguments, actual, c.expected)
		}
	}
}

func TestSummarizeCallUsesPastTenseOnlyIfCallRan(t *testing.T) {
	for expected, call := range map[string]session.ToolCall{
		"Run npm test":          {Approval: session.Denied, Result: &session.Event{IsError: true}},
		"Running npm test":      {Dispatched: true},
		"Ran npm test":          {Result: &session.Event{}},
		"Ran npm test · exit 1": {Result: &session.Event{IsError: true, ExitStatus: new(1)}},
	} {
		call.Own, call.Name, call.Arguments = true, "execute", json.RawMessage(`{"command":"npm test"}`)
		if actual := toolcall.SummarizeCall(call, directory); actual != expected {
			t.Errorf("summary = %q, expected %q", actual, expected)
		}
	}
}

func TestEditedArgumentsReplaceLoggedAction(t *testing.T) {
	request := buildRequest("shell.run", `{"command":"rm -r build"}`)
	call := session.ToolCall{
		Action: toolcall.Normalize(request, directory), Request: &session.Event{Request: request},
		Resolution: &session.Event{Request: session.Request{Arguments: json.RawMessage(`{"command":"ls build"}`)}},
	}
	if actual := toolcall.GetLoggedAction(call, directory).Command; actual != "ls build" {
		t.Errorf("command = %q, expected the edited command", actual)
	}
}

func TestTruncatedActionKeepsCountsAndIsDerivedAgain(t *testing.T) {
	request := buildRequest("agent.edit", `{"path":"a","content":"`+strings.Repeat(`line\n`, 10000)+`"}`)
	complete := toolcall.Normalize(request, directory)
	request.Action = toolcall.TruncateForLog(complete)
	if diff := request.Action.Diffs[0]; !request.Action.Truncated || diff.Hunks != nil || diff.Additions != 10000 {
		t.Errorf("the logged diff has %d hunks and %d additions, expected 0 and 10000", len(diff.Hunks), diff.Additions)
	}
	if actual := toolcall.GetRequestAction(request, directory); !reflect.DeepEqual(actual, complete) || len(actual.Diffs[0].Hunks) != 1 {
		t.Error("GetRequestAction did not return the complete Action")
	}
}

func FuzzNormalize(f *testing.F) {
	f.Add("edit", `{"path":"a","patch":"diff --git a/a b/a\n--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"}`)
	f.Add("edit", `{"input":"*** Begin Patch\n*** Add File: a\n+x\n\n@@\n*** End Patch"}`)
	f.Fuzz(func(t *testing.T, tool, arguments string) {
		for _, server := range []string{"agent.", "files."} {
			for _, diff := range toolcall.Normalize(buildRequest(server+tool, arguments), directory).Diffs {
				for _, hunk := range diff.Hunks {
					for _, line := range hunk.Lines {
						if line == "" || !strings.ContainsAny(line[:1], " +-") {
							t.Fatalf("hunk line %q has no prefix", line)
						}
					}
				}
			}
		}
	})
}
