package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"example.com/wheelhouse/session"
)

// CodingServer is the server part of a coding agent's "server.tool" names in rules and approvals.
const CodingServer = session.CodingServer

// ToolKinds lists the tool categories of the Agent Client Protocol (ACP). Approval rules use them as tool names.
var ToolKinds = []string{"read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode", "other"}

const (
	defaultIdleTimeout  = 15 * time.Minute
	defaultMaxProcesses = 8
)

type Coding struct {
	Command []string
	// Env is added to the server's own environment.
	Env map[string]string
	// WithheldSecrets holds secret values. The agent process inherits no environment variable that has one of these values.
	WithheldSecrets []string
	// WithheldVariables names the environment variables that hold other agents' keys.
	WithheldVariables []string
	// Sandbox lists each root as it was configured, so that the sandbox can reject a symbolic link that a child has created.
	Sandbox Sandbox
	// Preset names the built-in settings for a known coding agent (a key of presets). It is empty for other agents.
	Preset string
	// Mode, if set, is the ACP mode that sessions start in.
	Mode string
	// SignIn is the shell command with which a user signs in to the agent, if known.
	SignIn string
	// Roots are the directories that sessions may work in, as absolute paths with symbolic links resolved.
	Roots []string
	// MCP lists the MCP servers that the agent starts or connects to itself.
	MCP          []MCPServer
	IdleTimeout  time.Duration
	MaxProcesses int
}

// preset holds the settings that make a known coding agent request approval before it runs a tool.
type preset struct {
	command []string
	// program matches the name of the agent's executable or npm package.
	program      *regexp.Regexp
	mode, signIn string
	env          map[string]string
	// keyVariables names the environment variables with which the agent signs in.
	keyVariables []string
}

func compileProgramNameRegexp(names string) *regexp.Regexp {
	return regexp.MustCompile(`(^|/)(` + names + `)(@[^/]+|\.js)?$|node_modules/(@[^/]+/)?(` + names + `)/`)
}

var presets = map[string]preset{
	"claude": {
		command: []string{"claude-agent-acp"}, program: compileProgramNameRegexp("claude-agent-acp|claude-code-acp"), mode: "default", signIn: "claude /login",
		keyVariables: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
	},
	"codex": {
		command: []string{"codex-acp"}, program: compileProgramNameRegexp("codex-acp"), mode: "read-only", signIn: "codex login",
		env:          map[string]string{"INITIAL_AGENT_MODE": "read-only"},
		keyVariables: []string{"OPENAI_API_KEY", "CODEX_API_KEY"},
	},
	"gemini": {
		command: []string{"gemini", "--acp"}, program: compileProgramNameRegexp("gemini|gemini-cli"), mode: "default", signIn: "gemini",
		keyVariables: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
	},
	"opencode": {
		// OPENCODE_PERMISSION, not the ACP mode, controls OpenCode's approval prompts. The "task" tool is denied because
		// OpenCode never forwards a subagent's permission requests, so a subagent that ran a command would block forever.
		command: []string{"opencode", "acp"}, program: compileProgramNameRegexp("opencode|opencode-ai"), signIn: "opencode auth login",
		env: map[string]string{"OPENCODE_PERMISSION": `{"bash":"ask","edit":"ask","webfetch":"ask","websearch":"ask","task":"deny"}`},
	},
}

func detectCodingAgentPreset(command []string) string {
	for _, word := range command {
		for _, name := range slices.Sorted(maps.Keys(presets)) {
			if presets[name].program.MatchString(word) {
				return name
			}
		}
	}
	return ""
}

func (c *validator) parseCodingAgent(keyPath key, t agentTable, agent *Agent) (servers []string) {
	name := cmp.Or(t.Preset, detectCodingAgentPreset(t.Command))
	known, ok := presets[name]
	if len(t.Command) == 0 {
		t.Command = known.command
	}
	switch {
	case name != "" && !ok:
		c.addError(keyPath.appendName("preset"), "must be one of %s", strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
	case len(t.Command) == 0 || t.Command[0] == "":
		c.addError(keyPath.appendName("command"), `is required, such as ["opencode", "acp"], unless there is a preset`)
	}
	coding := Coding{
		Env: map[string]string{}, Preset: name, Mode: cmp.Or(t.Mode, known.mode), SignIn: known.signIn,
		IdleTimeout:  c.parseDuration(keyPath.appendName("idle_timeout"), t.IdleTimeout, defaultIdleTimeout),
		MaxProcesses: c.parseIntegerWithMinimum(keyPath.appendName("max_processes"), t.MaxProcesses, 1, defaultMaxProcesses),
	}
	maps.Copy(coding.Env, known.env)
	maps.Copy(coding.Env, c.parseEnvironment(keyPath, serverTable{Env: t.Env, PassEnv: t.PassEnv}))
	coding.Sandbox = c.parseSandbox(keyPath, t.Sandbox, t.Writable)
	state := getPresetState(name, coding.Env)
	coding.Sandbox.StateDirectories, coding.Sandbox.Writable = state.directories, append(coding.Sandbox.Writable, state.files...)
	for i, word := range t.Command {
		coding.Command = append(coding.Command, c.resolveCommandPath(word, i == 0))
	}
	for _, root := range t.Roots {
		if !filepath.IsAbs(root) {
			root = filepath.Join(c.configDirectory, root)
		}
		resolved, err := resolveRootDirectory(root)
		if err != nil {
			c.addError(keyPath.appendName("roots"), "%v", err)
		}
		coding.Roots, coding.Sandbox.Writable = append(coding.Roots, resolved), append(coding.Sandbox.Writable, root)
	}
	for _, name := range listNamesInFileOrder(c.keys, keyPath.appendName("mcp"), t.MCP) {
		serverKey := keyPath.appendName("mcp").appendName(name)
		c.rejectInapplicableKeys(serverKey, "a coding agent's MCP server, which that agent calls itself", "timeout", "parallel_calls", "oauth", "sandbox")
		coding.MCP = append(coding.MCP, c.parseMCPServer(serverKey, t.MCP[name]))
	}
	agent.Coding = coding
	c.checkPatternsMatchToolKinds(keyPath.appendName("allow"), t.Allow)
	c.checkPatternsMatchToolKinds(keyPath.appendName("deny"), t.Deny)
	c.checkPatternsMatchToolKinds(keyPath.appendName("always_ask"), t.AlwaysAsk)
	return []string{CodingServer}
}

// resolveCommandPath makes the command argument word absolute if it is a file path relative to c.configDirectory. The agent
// starts in each session's working directory, where a relative path would resolve differently.
func (c *validator) resolveCommandPath(word string, isProgram bool) string {
	if filepath.IsAbs(word) || !strings.Contains(word, "/") && (isProgram || !strings.Contains(word, ".")) {
		return word
	}
	path := filepath.Join(c.configDirectory, word)
	if info, err := os.Stat(path); isProgram || err == nil && info.Mode().IsRegular() {
		return path
	}
	return word
}

func (c *validator) checkPatternsMatchToolKinds(keyPath key, patterns []string) {
	for _, pattern := range patterns {
		_, tool, _ := strings.Cut(pattern, ".")
		if tool != "" && !slices.ContainsFunc(ToolKinds, func(kind string) bool {
			matched, _ := filepath.Match(tool, kind)
			return matched
		}) {
			c.addError(keyPath, "%q names no kind of tool; after %q comes one of %s", pattern, CodingServer+".", strings.Join(ToolKinds, ", "))
		}
	}
}

func resolveRootDirectory(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", path)
	}
	return filepath.EvalSymlinks(path)
}

// AddCodingAgentFromCommand adds the agent for the --acp flag. line is a shell-quoted command or the name of a preset.
func (c *Config) AddCodingAgentFromCommand(line string) error {
	words, err := shell.Fields(line, nil)
	if err != nil {
		return fmt.Errorf("--acp takes one plain command, such as \"opencode acp\": %w", err)
	}
	table := agentTable{Kind: KindACP, Command: words}
	if _, ok := presets[strings.TrimSpace(line)]; ok {
		table = agentTable{Kind: KindACP, Preset: words[0]}
	}
	check := validator{locate: func(key) string { return "--acp" }}
	if check.configDirectory, err = os.Getwd(); err != nil {
		return err
	}
	c.Agents = append(c.Agents, check.parseAgent(cmp.Or(table.Preset, detectCodingAgentPreset(words), "coder"), table))
	c.isolateAgentKeys(nil)
	return check.joinErrors()
}

// AddCodingAgentRoots appends roots to every coding agent's Roots. Roots that stay empty default to the current directory.
func (c *Config) AddCodingAgentRoots(roots []string) error {
	if len(roots) > 0 && !slices.ContainsFunc(c.Agents, func(a Agent) bool { return a.Kind == KindACP }) {
		return errors.New("--root is where coding agents work, and there is none: add one with --acp, or in the configuration")
	}
	for i, agent := range c.Agents {
		if agent.Kind != KindACP {
			continue
		}
		added := roots
		if len(roots)+len(agent.Coding.Roots) == 0 {
			added = []string{"."}
		}
		for _, root := range added {
			resolved, err := resolveRootDirectory(root)
			if err != nil {
				return fmt.Errorf("--root: %w", err)
			}
			if coding := &c.Agents[i].Coding; !slices.Contains(coding.Roots, resolved) {
				if root, err = filepath.Abs(root); err != nil {
					return fmt.Errorf("--root: %w", err)
				}
				coding.Roots, coding.Sandbox.Writable = append(coding.Roots, resolved), append(coding.Sandbox.Writable, root)
			}
		}
	}
	return nil
}

// WithholdSecretsFromCodingAgents adds secrets and the webhook and OIDC secrets to each coding agent's WithheldSecrets.
func (c *Config) WithholdSecretsFromCodingAgents(secrets ...string) {
	if c.Webhook != nil {
		secrets = append(secrets, c.Webhook.Secret)
	}
	if c.OIDC != nil {
		secrets = append(secrets, c.OIDC.ClientSecret)
	}
	for i := range c.Agents {
		c.Agents[i].Coding.WithheldSecrets = secrets
	}
}

// DisableHookVariable is the environment variable that, if not empty, makes `wheelhouse hook` do nothing. Every coding agent that
// Wheelhouse starts has it. Its name does not start with WHEELHOUSE_, because no child inherits such a variable.
const DisableHookVariable = "DISABLE_WHEELHOUSE_HOOK"
