package acp

import (
	"slices"
	"testing"
)

func FuzzClassifyShellCommand(f *testing.F) {
	f.Add("cd 'a b' && env A=1 git status 2>&1 | xargs -n 1 grep \"$(pwd)\" >/dev/null")
	f.Add("cat <<EOF\r\n`echo \\`ls\\``\nEOF\nfind . \\\n-delete")
	f.Fuzz(func(t *testing.T, script string) {
		if isReadOnly := isReadOnlyCommand(script); onlyChangesDirectory(script) && !isReadOnly {
			t.Errorf("%q only changes the directory, but is not read-only", script)
		}
		if isReadOnlyCommand("rm file\n" + script) {
			t.Errorf("%q is read-only after a command that deletes a file", script)
		}
	})
}

func FuzzParseAgentSettings(f *testing.F) {
	f.Add([]byte(`{"permissions":{"allow":["Bash(ls)","Read"]},"tools":{"allowed":["write_file"]}}`))
	f.Add([]byte("# comment\nprefix_rule(pattern = [\"git\", 'push', [\"a\"]], decision = \"allow\")"))
	f.Add([]byte("[[rule]]\ntoolName = [\"replace\"]\ndecision = \"allow\"\nmodes = [\"default\"]"))
	f.Fuzz(func(t *testing.T, content []byte) {
		if prefixes := listCodexAllowedPrefixes(content); slices.ContainsFunc(prefixes, func(prefix []string) bool { return len(prefix) == 0 }) {
			t.Errorf("prefixes = %q, expected no empty prefix, which would match every command", prefixes)
		}
		if rules := slices.Concat(listClaudeAllowRules(content), listGeminiAllowedTools("policy.toml", content)); slices.Contains(rules, "") {
			t.Errorf("rules = %q, expected no empty rule", rules)
		}
	})
}
