package config

import (
	"cmp"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

type agentKind struct {
	name        Kind
	description string
	keys        []string // TOML keys that the kind accepts in addition to commonAgentKeys
	// parse sets the kind-specific fields of agent, and returns the server names that its tool patterns may use.
	parse func(c *validator, keyPath key, t agentTable, agent *Agent) (servers []string)
}

var (
	commonAgentKeys = []string{"kind", "approval_timeout", "allow", "deny", "always_ask", "users", "approvers", "self_approval", "images"}
	modelAgentKeys  = []string{"base_url", "model", "api_key_env", "system_prompt", "context_window", "max_tokens", "reasoning_effort", "headers_env", "extra_body", "max_steps", "mcp"}
	codingAgentKeys = []string{"command", "preset", "mode", "env", "roots", "idle_timeout", "max_processes", "pass_env", "sandbox", "writable", "mcp"}
)

var agentKinds = []agentKind{
	{KindOpenAI, "an openai agent", append([]string{"api"}, modelAgentKeys...), (*validator).parseOpenAIAgent},
	{KindAnthropic, "an anthropic agent", append([]string{"adaptive_thinking", "thinking_budget"}, modelAgentKeys...), (*validator).parseAnthropicAgent},
	{KindACP, "an acp agent, which has its own settings", codingAgentKeys, (*validator).parseCodingAgent},
	{KindAGUI, "an agui agent", []string{"url", "headers_env", "max_steps"}, (*validator).parseAGUIAgent},
	{KindDemo, "the demo agent", []string{"max_steps"}, func(*validator, key, agentTable, *Agent) []string { return []string{DemoServer} }},
}

func (c *validator) parseConfig(f fileSchema) *Config {
	config := &Config{Terminal: c.parseTerminalPolicy(f.Terminal)}
	for _, id := range listNamesInFileOrder(c.keys, key{"agents"}, f.Agents) {
		config.Agents = append(config.Agents, c.parseAgent(id, f.Agents[id]))
	}
	if keyPath := (key{"webhook"}); c.keys.hasKey(keyPath) {
		config.Webhook = &Webhook{URL: c.parseURL(keyPath.appendName("url"), f.Webhook.URL)}
		if f.Webhook.SecretEnv != "" {
			config.Webhook.Secret = c.readSecretFromEnvironment(keyPath.appendName("secret_env"), f.Webhook.SecretEnv)
		}
	}
	config.OIDC = c.parseOIDC(f.OIDC)
	config.Retention = c.parseDuration(key{"audit", "retention"}, f.Audit.Retention, 0)
	return config
}

func (c *validator) parseAgent(id string, t agentTable) Agent {
	keyPath := key{"agents", id}
	c.parseTableName(keyPath)
	agent := Agent{
		ID: id, Kind: t.Kind, Model: t.Model, SystemPrompt: t.SystemPrompt,
		MaxSteps:        c.parseIntegerWithMinimum(keyPath.appendName("max_steps"), t.MaxSteps, 1, defaultMaxSteps),
		ApprovalTimeout: c.parseDuration(keyPath.appendName("approval_timeout"), t.ApprovalTimeout, 0),
		Access:          c.parseAgentAccessLists(keyPath, t),
		NoImages:        t.Images != nil && !*t.Images,
	}

	index := slices.IndexFunc(agentKinds, func(kind agentKind) bool { return kind.name == t.Kind })
	if index < 0 {
		var names []string
		for _, kind := range agentKinds {
			names = append(names, strconv.Quote(string(kind.name)))
		}
		c.addError(keyPath.appendName("kind"), "must be %s or %s", strings.Join(names[:len(names)-1], ", "), names[len(names)-1])
		return agent
	}
	kind := agentKinds[index]
	for _, name := range listTableKeys(reflect.TypeFor[agentTable]()) {
		if !slices.Contains(commonAgentKeys, name) && !slices.Contains(kind.keys, name) {
			c.rejectInapplicableKeys(keyPath, kind.description, name)
		}
	}
	servers := kind.parse(c, keyPath, t, &agent)
	agent.Allow = c.parseToolPatterns(keyPath.appendName("allow"), t.Allow, servers)
	agent.Deny = c.parseToolPatterns(keyPath.appendName("deny"), t.Deny, servers)
	agent.AlwaysAsk = c.parseToolPatterns(keyPath.appendName("always_ask"), t.AlwaysAsk, servers)
	return agent
}

func (c *validator) parseModelAgent(keyPath key, t agentTable, agent *Agent) (servers []string) {
	agent.ContextWindow = c.parseIntegerWithMinimum(keyPath.appendName("context_window"), t.ContextWindow, 1024, 0)
	agent.MaxTokens = c.parseIntegerWithMinimum(keyPath.appendName("max_tokens"), t.MaxTokens, 1, 0)
	agent.BaseURL = c.parseURL(keyPath.appendName("base_url"), t.BaseURL)
	for _, endpointPath := range []string{"/chat/completions", "/responses"} {
		if strings.HasSuffix(strings.TrimRight(t.BaseURL, "/"), endpointPath) {
			c.addError(keyPath.appendName("base_url"), "must end before %s", endpointPath)
		}
	}
	c.parseRequestSettings(keyPath, t, agent)
	if strings.TrimSpace(t.Model) == "" {
		c.addError(keyPath.appendName("model"), "is required: the model's name at base_url")
	}
	if t.APIKeyEnv != "" {
		agent.APIKey = c.readSecretFromEnvironment(keyPath.appendName("api_key_env"), t.APIKeyEnv)
	}
	servers = listNamesInFileOrder(c.keys, keyPath.appendName("mcp"), t.MCP)
	for _, name := range servers {
		agent.MCP = append(agent.MCP, c.parseMCPServer(keyPath.appendName("mcp").appendName(name), t.MCP[name]))
	}
	return servers
}

func (c *validator) parseAnthropicAgent(keyPath key, t agentTable, agent *Agent) (servers []string) {
	t.BaseURL = cmp.Or(t.BaseURL, anthropicURL)
	servers = c.parseModelAgent(keyPath, t, agent)
	agent.ThinkingBudget = c.parseIntegerWithMinimum(keyPath.appendName("thinking_budget"), t.ThinkingBudget, 1024, 0)
	if agent.MaxTokens != 0 && agent.MaxTokens <= agent.ThinkingBudget {
		c.addError(keyPath.appendName("max_tokens"), "must be more than thinking_budget, which it includes")
	}
	if agent.AdaptiveThinking = t.AdaptiveThinking; t.AdaptiveThinking {
		c.rejectInapplicableKeys(keyPath, "a model with adaptive_thinking, which sets its own", "thinking_budget")
	}
	return servers
}

func (c *validator) parseIntegerWithMinimum(keyPath key, n *int, minimum, fallback int) int {
	if n == nil {
		return fallback
	}
	if *n < minimum {
		c.addError(keyPath, "must be at least %d", minimum)
	}
	return *n
}

// parseToolPatterns validates "server.tool" patterns against servers, so that a typo cannot silently disable a deny rule.
func (c *validator) parseToolPatterns(keyPath key, patterns, servers []string) []string {
	for _, pattern := range patterns {
		server, tool, _ := strings.Cut(pattern, ".")
		namesServer := func(name string) bool {
			matched, _ := path.Match(server, name)
			return matched
		}
		switch {
		case pattern == "*":
		case tool == "":
			c.addError(keyPath, `%q must have the form server.tool, such as "files.read_*" or "*.delete"`, pattern)
		case strings.ContainsAny(pattern, "?[]{}|\\ \t"):
			c.addError(keyPath, "%q may hold only names and *, the one wildcard", pattern)
		case server == "*":
		case len(servers) == 0:
			c.addError(keyPath, "%q names a server, but this agent has none", pattern)
		case !slices.ContainsFunc(servers, namesServer):
			c.addError(keyPath, "%q names no server of this agent, which has %s", pattern, strings.Join(servers, ", "))
		}
	}
	return patterns
}

func (c *validator) parseMCPServer(keyPath key, t serverTable) MCPServer {
	server := MCPServer{AgentID: keyPath[1], Name: c.parseTableName(keyPath), Timeout: c.parseDuration(keyPath.appendName("timeout"), t.Timeout, defaultToolTimeout), ParallelCalls: t.ParallelCalls}
	switch {
	case t.URL != "":
		c.rejectInapplicableKeys(keyPath, "a server with a url", "command", "env", "pass_env", "cwd", "sandbox", "writable")
		server.URL = c.parseURL(keyPath.appendName("url"), t.URL)
		server.Headers = c.parseHeaders(keyPath.appendName("headers_env"), t.HeadersEnv)
	case len(t.Command) > 0 && t.Command[0] != "":
		c.rejectInapplicableKeys(keyPath, "a server with a command", "headers_env")
		server.Command = t.Command
		server.Env = c.parseEnvironment(keyPath, t)
		server.Sandbox = c.parseSandbox(keyPath, t.Sandbox, t.Writable)
		if server.Cwd = t.Cwd; !filepath.IsAbs(t.Cwd) {
			server.Cwd = filepath.Join(c.configDirectory, t.Cwd)
		}
		// The default Cwd is not writable: it holds the configuration, and is often the home directory.
		if t.Cwd != "" {
			server.Sandbox.Writable = append(server.Sandbox.Writable, server.Cwd)
		}
	default:
		c.addError(keyPath, `needs a command, such as ["mcp-server-filesystem", "/srv/notes"], or a url`)
	}
	server.OAuth = c.parseMCPOAuth(keyPath, t.OAuth, server)
	return server
}

func (c *validator) parseHeaders(keyPath key, variables map[string]string) map[string]string {
	headers := map[string]string{}
	for _, name := range listNamesInFileOrder(c.keys, keyPath, variables) {
		if !httpguts.ValidHeaderFieldName(name) {
			c.addError(keyPath.appendName(name), "is not the name of an HTTP header")
		}
		headers[name] = c.readSecretFromEnvironment(keyPath.appendName(name), variables[name])
	}
	return headers
}

func (c *validator) parseEnvironment(keyPath key, t serverTable) map[string]string {
	env := map[string]string{}
	for _, name := range listNamesInFileOrder(c.keys, keyPath.appendName("env"), t.Env) {
		if c.checkVariableName(keyPath.appendName("env").appendName(name), name) && c.checkVariableNotReserved(keyPath.appendName("env"), name) {
			env[name] = t.Env[name]
		}
	}
	for _, name := range t.PassEnv {
		if c.checkVariableNotReserved(keyPath.appendName("pass_env"), name) {
			env[name] = c.readEnvironmentVariable(keyPath.appendName("pass_env"), name)
		}
	}
	return env
}
