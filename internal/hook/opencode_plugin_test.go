package hook

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"example.com/wheelhouse/internal/testutil"
)

// pluginDriver starts calls that all have one call id, and then asks for permission in each of their sessions.
const pluginDriver = `
import { WheelhouseHook } from "./plugin.mjs"
const plugin = await WheelhouseHook({ directory: "/p" })
for (const [sessionID, sql] of [["first", "select"], ["second", "drop"], ["ambiguous", "a"], ["ambiguous", "b"]]) {
  await plugin["tool.execute.before"]({ sessionID, callID: "call_0" }, { args: { sql } })
}
for (const sessionID of ["first", "second", "ambiguous", "unknown"]) {
  const properties = { id: sessionID, sessionID, permission: "db_query", patterns: ["*"], metadata: {}, tool: { callID: "call_0" } }
  await plugin.event({ event: { type: "permission.asked", properties } })
}
`

func TestOpencodePluginForwardsEachCallsOwnArguments(t *testing.T) {
	scriptDirectory, payloadDirectory := t.TempDir(), t.TempDir()
	plugin, err := buildOpencodePlugin(nil, []string{"sh", "-c", `cat > "$0/$$"`, payloadDirectory})
	requireNoError(t, err)
	writeTestFile(t, filepath.Join(scriptDirectory, "plugin.mjs"), string(plugin))
	writeTestFile(t, filepath.Join(scriptDirectory, "driver.mjs"), pluginDriver)
	if output, err := exec.Command(testutil.RequireProgram(t, "node"), filepath.Join(scriptDirectory, "driver.mjs")).CombinedOutput(); err != nil {
		t.Fatalf("node: %v: %s", err, output)
	}
	entries, err := os.ReadDir(payloadDirectory)
	requireNoError(t, err)
	var actual []string
	for _, entry := range entries {
		e, err := parseOpencodePayload([]byte(readTestFile(t, filepath.Join(payloadDirectory, entry.Name()))))
		requireNoError(t, err)
		actual = append(actual, e.ask.Key+" "+string(e.ask.Arguments))
	}
	slices.Sort(actual)
	if expected := []string{`first {"sql":"select"}`, `second {"sql":"drop"}`}; !slices.Equal(actual, expected) {
		t.Errorf("the plugin forwarded %q, expected %q", actual, expected)
	}
}
