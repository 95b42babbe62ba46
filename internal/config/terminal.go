package config

import (
	"regexp"
	"slices"
	"strings"

	"example.com/wheelhouse/session"
)

// TerminalToolKinds maps the program of each terminal agent, and the name of a built-in tool, to the tool's kind in [ToolKinds].
var TerminalToolKinds = map[string]map[string]string{
	"claude": {
		"Bash": "execute", "Edit": "edit", "MultiEdit": "edit", "Write": "edit", "NotebookEdit": "edit", "Read": "read",
		"Glob": "search", "Grep": "search", "WebFetch": "fetch", "WebSearch": "fetch", "ExitPlanMode": "switch_mode",
	},
	"codex": {"Bash": "execute", "apply_patch": "edit"},
	"opencode": {
		"bash": "execute", "edit": "edit", "read": "read", "glob": "search", "grep": "search", "list": "search", "webfetch": "fetch", "websearch": "fetch",
	},
}

type terminalTable struct {
	Allow     []string `toml:"allow"`
	Deny      []string `toml:"deny"`
	AlwaysAsk []string `toml:"always_ask"`
	Approvers []string `toml:"approvers"`
}

// GetTerminalSettings returns the rules and approvers of all terminal agents, as the settings of one agent.
func (c *Config) GetTerminalSettings() Agent {
	return Agent{ID: session.AllTerminalAgentsID}.WithPolicy(c.Terminal)
}

func (c *validator) parseTerminalPolicy(t terminalTable) Policy {
	keyPath := key{"terminal"}
	return Policy{
		Allow:     c.parseTerminalToolPatterns(keyPath.appendName("allow"), t.Allow),
		Deny:      c.parseTerminalToolPatterns(keyPath.appendName("deny"), t.Deny),
		AlwaysAsk: c.parseTerminalToolPatterns(keyPath.appendName("always_ask"), t.AlwaysAsk),
		Approvers: c.parseAgentAccessLists(keyPath, agentTable{Approvers: t.Approvers}).Approvers,
	}
}

var terminalPatternSyntax = regexp.MustCompile(`^[\w.*-]+$`)

// parseTerminalToolPatterns accepts the patterns of a coding agent, and patterns for the name of a tool that has no kind. It rejects
// the name of a tool that has a kind, such as "Bash", because a deny rule with that name would match no call.
func (c *validator) parseTerminalToolPatterns(keyPath key, patterns []string) []string {
	for _, pattern := range patterns {
		switch kind := findTerminalToolKind(pattern); {
		case !terminalPatternSyntax.MatchString(pattern):
			c.addError(keyPath, `%q must name a tool without arguments, such as "agent.execute" or "mcp__db__*"`, pattern)
		case strings.Contains(pattern, "."):
			c.parseToolPatterns(keyPath, []string{pattern}, []string{CodingServer})
			c.checkPatternsMatchToolKinds(keyPath, []string{pattern})
		case kind != "":
			c.addError(keyPath, "%q matches no call; use the tool's kind, %q", pattern, CodingServer+"."+kind)
		}
	}
	return patterns
}

// findTerminalToolKind returns the kind of the built-in tool with this name, name itself if it is a kind, or "".
func findTerminalToolKind(name string) string {
	for _, kindByTool := range TerminalToolKinds {
		if kind := kindByTool[name]; kind != "" {
			return kind
		}
	}
	if slices.Contains(ToolKinds, name) {
		return name
	}
	return ""
}
