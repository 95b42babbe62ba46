package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var testCredentials = Credentials{URL: "http://127.0.0.1:1", Token: "test-secret"}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// setEmptyHome returns the paths of agent's files in a new home directory.
func setEmptyHome(t *testing.T, agent *Agent) (installationPath, settingsPath string) {
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"} {
		t.Setenv(name, "")
	}
	installationPath, settingsPath, err := agent.GetPaths()
	requireNoError(t, err)
	return installationPath, settingsPath
}

func writeTestFile(t *testing.T, path, content string) {
	requireNoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o640)))
}

func readTestFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(content)
}

func installHook(t *testing.T, agent *Agent, executable string, expectedChange bool) {
	t.Helper()
	changed, err := agent.Install(executable, DefaultBlockingWait, func(Credentials) (Credentials, error) { return testCredentials, nil })
	if err != nil || changed != expectedChange {
		t.Fatalf("Install returned %t, %v, expected %t", changed, err, expectedChange)
	}
}

func uninstallHook(t *testing.T, agent *Agent) {
	t.Helper()
	_, _, err := agent.Uninstall()
	requireNoError(t, err)
}

const otherHookSettings = `{
   "model":"opus", "big": 12345678901234567890, "text": "\u00e9 <&>",
   "hooks" : {
        "PermissionRequest": [
          {"matcher": "Bash", "hooks": [{"type": "command", "command": "notify-send hook claude"}]}
        ],
        "PreToolUse": []
   }
}`

var settingsByName = map[string]string{
	"empty": "", "blank": " \n", "empty object": "{ }", "only a byte order mark": "\uFEFF", "one line": `{"a":[1,{"hooks":2}]}`,
	"empty containers": `{"hooks":{"Stop":[ ]}}`, "other hooks": otherHookSettings, "Windows": "\uFEFF{\r\n\t\"a\": 1\r\n}\r\n",
	"duplicate keys": `{"model": "a", "model": "b", "hooks": [], "hooks": {"PreToolUse": []}, "disableAllHooks": false}`,
}

// isSubsequence reports whether deleting bytes from text can give part.
func isSubsequence(part, text string) bool {
	for i := range len(text) {
		if part != "" && part[0] == text[i] {
			part = part[1:]
		}
	}
	return part == ""
}

func TestInstallKeepsAndRestoresSettings(t *testing.T) {
	for name, original := range settingsByName {
		t.Run(name, func(t *testing.T) {
			installationPath, settingsPath := setEmptyHome(t, claudeAgent)
			writeTestFile(t, settingsPath, original)
			installHook(t, claudeAgent, "/old path/wheelhouse", true)
			installHook(t, claudeAgent, "/bin/wheelhouse", true)
			installed := readTestFile(t, settingsPath)
			installHook(t, claudeAgent, "/bin/wheelhouse", false)
			if !json.Valid([]byte(strings.TrimPrefix(installed, "\uFEFF"))) || !isSubsequence(strings.TrimSpace(original), installed) ||
				strings.Count(installed, "wheelhouse hook claude") != 4 || strings.Contains(installed, testCredentials.Token) || readTestFile(t, settingsPath) != installed {
				t.Errorf("the installed settings are:\n%s", installed)
			}
			if name == "Windows" && (strings.Count(installed, "\n") != strings.Count(installed, "\r\n") || strings.Contains(installed, "  ")) {
				t.Errorf("the installed settings are %q, expected only CRLF and tabs", installed)
			}
			for path, expectedMode := range map[string]fs.FileMode{settingsPath: 0o640, installationPath: 0o600} {
				if info, err := os.Stat(path); err != nil || info.Mode() != expectedMode {
					t.Errorf("stat of %s returned %v, %v, expected the mode %v", path, info, err, expectedMode)
				}
			}
			uninstallHook(t, claudeAgent)
			if restored := readTestFile(t, settingsPath); restored != original {
				t.Errorf("the restored settings are %q, expected %q", restored, original)
			}
		})
	}
}

func TestUninstallKeepsLaterEdits(t *testing.T) {
	_, settingsPath := setEmptyHome(t, claudeAgent)
	writeTestFile(t, settingsPath, otherHookSettings)
	installHook(t, claudeAgent, "wheelhouse", true)
	writeTestFile(t, settingsPath, strings.Replace(readTestFile(t, settingsPath), "opus", "haiku", 1))
	uninstallHook(t, claudeAgent)
	if restored := readTestFile(t, settingsPath); restored != strings.Replace(otherHookSettings, "opus", "haiku", 1) {
		t.Errorf("the restored settings are:\n%s", restored)
	}

	installHook(t, claudeAgent, "wheelhouse", true)
	var reformatted bytes.Buffer
	requireNoError(t, json.Compact(&reformatted, []byte(readTestFile(t, settingsPath))))
	writeTestFile(t, settingsPath, reformatted.String())
	installHook(t, claudeAgent, "wheelhouse", false)
}

func TestInstallWithMissingOrLinkedSettings(t *testing.T) {
	for _, agent := range Agents {
		installationPath, settingsPath := setEmptyHome(t, agent)
		installHook(t, agent, "wheelhouse", true)
		installHook(t, agent, "wheelhouse", false)
		uninstallHook(t, agent)
		for _, path := range []string{installationPath, filepath.Dir(settingsPath)} {
			if _, err := os.Stat(path); err == nil {
				t.Errorf("%s remains after the uninstallation", path)
			}
		}
	}

	_, settingsPath := setEmptyHome(t, codexAgent)
	target := filepath.Join(t.TempDir(), "dotfiles.json")
	writeTestFile(t, target, "{}\n")
	requireNoError(t, errors.Join(os.Mkdir(filepath.Dir(settingsPath), 0o700), os.Symlink(target, settingsPath)))
	installHook(t, codexAgent, "wheelhouse", true)
	installed := readTestFile(t, target)
	uninstallHook(t, codexAgent)
	if link, _ := os.Readlink(settingsPath); link != target || !strings.Contains(installed, "hook codex") || readTestFile(t, target) != "{}\n" {
		t.Errorf("the link points to %q, and its target held %q", link, installed)
	}
}

func TestInstallRefusesUnusableSettings(t *testing.T) {
	for _, c := range []struct {
		agent                  *Agent
		content, expectedError string
	}{
		{claudeAgent, "{\n  // comment\n}", "line 2 is not valid JSON"},
		{claudeAgent, `{"a": 1,}`, "not valid JSON"},
		{claudeAgent, `{} {}`, "a second value"},
		{claudeAgent, `{"disableAllHooks": true}`, "would not run the hook"},
		{claudeAgent, `[]`, "not a JSON object"},
		{claudeAgent, `{"hooks": []}`, `"hooks" is not a JSON object`},
		{claudeAgent, `{"hooks": {"Stop": {}}}`, `"hooks.Stop" is not a JSON array`},
		{codexAgent, "\uFEFF{}", "byte order mark"},
		{opencodeAgent, "export const Mine = 1", "not written by Wheelhouse"},
	} {
		_, settingsPath := setEmptyHome(t, c.agent)
		writeTestFile(t, settingsPath, c.content)
		_, err := c.agent.Install("wheelhouse", DefaultBlockingWait, func(Credentials) (Credentials, error) { return testCredentials, errors.New("a token was created") })
		if err == nil || !strings.Contains(err.Error(), c.expectedError) || !strings.Contains(err.Error(), settingsPath) || readTestFile(t, settingsPath) != c.content {
			t.Errorf("Install over %q returned %v, expected %q and an unchanged file", c.content, err, c.expectedError)
		}
	}
}

func TestInstallCreatesNoTokenForReadOnlySettings(t *testing.T) {
	_, settingsPath := setEmptyHome(t, claudeAgent)
	writeTestFile(t, settingsPath, "{}")
	requireNoError(t, os.Chmod(settingsPath, 0o444))
	_, err := claudeAgent.Install("wheelhouse", DefaultBlockingWait, func(Credentials) (Credentials, error) { return testCredentials, errors.New("a token was created") })
	if err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("Install returned %v, expected an error about the mode", err)
	}
}

func FuzzAddAndRemoveHandlers(f *testing.F) {
	for _, settings := range settingsByName {
		f.Add([]byte(settings))
	}
	f.Fuzz(func(t *testing.T, settings []byte) {
		installed, err := addClaudeHook(settings, []string{"MARKER", "hook", "claude", "--" + InstallationFlag, "file"})
		if err != nil || bytes.Contains(settings, []byte("MARKER")) {
			return
		}
		removed, err := removeHandlers(installed, "claude")
		if err != nil || bytes.Contains(removed, []byte("MARKER")) {
			t.Errorf("removeHandlers(%q) returned %q, %v", installed, removed, err)
		}
	})
}
