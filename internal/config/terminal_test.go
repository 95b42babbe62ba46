package config_test

import (
	"reflect"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/config"
)

func TestTerminalTable(t *testing.T) {
	actual, err := loadConfigText(t, t.TempDir(), "[terminal]\nallow = ['agent.read', 'mcp__db__*']\ndeny = ['*.fetch']\nalways_ask = ['*']\napprovers = ['ann']")
	expected := config.Policy{Allow: []string{"agent.read", "mcp__db__*"}, Deny: []string{"*.fetch"}, AlwaysAsk: []string{"*"}, Approvers: []string{"ann"}}
	if err != nil || !reflect.DeepEqual(actual.Terminal, expected) {
		t.Errorf("got %+v, %v, expected %+v", actual, err, expected)
	}
	for line, expectedError := range map[string]string{
		"deny = ['Bash']":        `:2: terminal.deny: "Bash" matches no call; use the tool's kind, "agent.execute"`,
		"deny = ['execute']":     `"agent.execute"`,
		"deny = ['Bash(rm:*)']":  "without arguments",
		"deny = ['']":            "must name a tool",
		"deny = ['agent.bash']":  "names no kind of tool",
		"deny = ['claude.edit']": "names no server",
		"approvers = []":         "must name someone",
		"users = ['ann']":        "unknown key",
	} {
		if _, err := loadConfigText(t, t.TempDir(), "[terminal]\n"+line); err == nil || !strings.Contains(err.Error(), expectedError) {
			t.Errorf("%s gives %v, expected %q", line, err, expectedError)
		}
	}
}
