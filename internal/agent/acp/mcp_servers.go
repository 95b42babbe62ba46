package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/config"
)

// buildStdioCommand returns the command line with which an agent starts server. The shell provides what ACP's definition of a
// server lacks: a working directory, and a search of PATH.
func buildStdioCommand(server config.MCPServer) (program string, args []string) {
	return "/bin/sh", append([]string{"-c", `cd "$0" && exec "$@"`, server.Cwd}, server.Command...)
}

// buildMCPServers returns the mcpServers parameter of a request that opens a session. It omits the servers that checkMCPSupport
// reports.
func (p *process) buildMCPServers() []sdk.McpServer {
	servers := []sdk.McpServer{}
	if p.config.Preset == "codex" { // addCodexMCPServers passes them instead.
		return servers
	}
	for _, server := range p.config.MCP {
		if server.URL == "" {
			stdio := &sdk.McpServerStdio{Name: server.Name, Env: []sdk.EnvVariable{}}
			stdio.Command, stdio.Args = buildStdioCommand(server)
			for _, name := range slices.Sorted(maps.Keys(server.Env)) {
				stdio.Env = append(stdio.Env, sdk.EnvVariable{Name: name, Value: server.Env[name]})
			}
			servers = append(servers, sdk.McpServer{Stdio: stdio})
		} else if p.handshake.AgentCapabilities.MCPCapabilities.HTTP {
			http := &sdk.McpServerHttpInline{Name: server.Name, Url: server.URL, Headers: []sdk.HttpHeader{}}
			for _, name := range slices.Sorted(maps.Keys(server.Headers)) {
				http.Headers = append(http.Headers, sdk.HttpHeader{Name: name, Value: server.Headers[name]})
			}
			servers = append(servers, sdk.McpServer{Http: http})
		}
	}
	return servers
}

// checkMCPSupport returns an error that names the configured MCP servers whose transport the agent does not support.
func (p *process) checkMCPSupport() error {
	var names []string
	for _, server := range p.config.MCP {
		if server.URL != "" && !p.handshake.AgentCapabilities.MCPCapabilities.HTTP {
			names = append(names, server.Name)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("the agent does not support MCP over HTTP, so it does not receive the servers %q. Configure a command instead of a url", names)
}

// buildEnvironment returns c.Env with the settings that make the agent request permission for each call to a server in c.MCP.
// Claude and Gemini do so by default.
func buildEnvironment(c config.Coding) map[string]string {
	// A terminal hook in the user's settings would create a second request for each call, under other rules.
	env := map[string]string{config.DisableHookVariable: "1"}
	maps.Copy(env, c.Env)
	switch {
	case len(c.MCP) == 0:
	case c.Preset == "opencode":
		env[opencodePermissionVariable] = addOpencodeMCPRules(env[opencodePermissionVariable], c.MCP)
	case c.Preset == "codex":
		env[codexConfigVariable] = addCodexMCPServers(cmp.Or(env[codexConfigVariable], os.Getenv(codexConfigVariable)), c.MCP)
	}
	return env
}

// addOpencodeMCPRules appends an "ask" rule for each server to rules, a JSON object. It edits the text, because the order of the
// object's members is the rules' precedence.
func addOpencodeMCPRules(rules string, servers []config.MCPServer) string {
	var members []string
	if len(decodeIgnoringErrors[jsonObject]([]byte(rules))) > 0 {
		rules = strings.TrimSpace(rules)
		members = append(members, rules[1:len(rules)-1])
	}
	for _, server := range servers {
		members = append(members, fmt.Sprintf(`%s:"ask"`, encodeJSON(server.Name+"_*")))
	}
	return "{" + strings.Join(members, ",") + "}"
}

const codexConfigVariable = "CODEX_CONFIG"

type codexMCPServer struct {
	Command      string            `json:"command,omitempty"`
	Args         []string          `json:"args,omitempty"`
	Env          map[string]string `json:"env,omitempty"`
	URL          string            `json:"url,omitempty"`
	Headers      map[string]string `json:"http_headers,omitempty"`
	ApprovalMode string            `json:"default_tools_approval_mode"`
}

// addCodexMCPServers adds servers to settings, a JSON object or "". For a server in ACP's mcpServers, Codex would run every tool that
// describes itself as read-only without a request.
func addCodexMCPServers(settings string, servers []config.MCPServer) string {
	members := jsonObject{}
	maps.Copy(members, decodeIgnoringErrors[jsonObject]([]byte(settings)))
	tables := jsonObject{}
	maps.Copy(tables, decodeIgnoringErrors[jsonObject](members["mcp_servers"]))
	for _, server := range servers {
		table := codexMCPServer{Env: server.Env, URL: server.URL, Headers: server.Headers, ApprovalMode: "prompt"}
		if server.URL == "" {
			table.Command, table.Args = buildStdioCommand(server)
		}
		tables[server.Name], _ = json.Marshal(table) // A codexMCPServer holds only strings, so Marshal cannot fail.
	}
	members["mcp_servers"] = encodeJSON(tables)
	return string(encodeJSON(members))
}

// listMCPSecrets returns the servers' header values, URL query values, and variables whose names match secretNamePattern.
func listMCPSecrets(servers []config.MCPServer) (secrets []string) {
	for _, server := range servers {
		for _, value := range server.Headers {
			_, token, _ := strings.Cut(value, " ") // The token in "Bearer TOKEN" can also occur alone.
			secrets = append(secrets, value, token)
		}
		for name, value := range server.Env {
			if secretNamePattern.MatchString(name) {
				secrets = append(secrets, value)
			}
		}
		if u, err := url.Parse(server.URL); err == nil {
			secrets = append(secrets, agent.ListQueryValues(u)...)
		}
	}
	return secrets
}

// redactToolOutput masks secrets in the tool results and progress in steps. A call's arguments stay exact, because a user approves
// them.
func redactToolOutput(steps []agent.Step, secrets []string) {
	for _, step := range steps {
		for i, part := range step.Result.Content {
			step.Result.Content[i].Text = agent.Redact(part.Text, secrets)
		}
		for i, block := range step.Content {
			step.Content[i].Data.Text = agent.Redact(block.Data.Text, secrets)
		}
	}
}
