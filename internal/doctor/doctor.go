// Package doctor checks a configuration by contacting its models, agents and MCP servers, and reports each problem
// with a fix. It runs no tool and modifies no data except for MCP servers' OAuth state.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/mcp"
	"example.com/wheelhouse/internal/agent/registry"
	"example.com/wheelhouse/internal/approval/rules"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// report lists the results of one agent's checks.
type report []wire.Check

func (r *report) addResult(status wire.CheckStatus, format string, args ...any) {
	r.addServerResult("", status, format, args...)
}

func (r *report) addServerResult(server string, status wire.CheckStatus, format string, args ...any) {
	*r = append(*r, wire.Check{Server: server, Status: status, Text: fmt.Sprintf(format, args...)})
}

const maxListedTools = 40

func checkAgent(ctx context.Context, settings config.Agent, environment registry.Environment) (r report) {
	instance := environment.New(settings)
	defer instance.Close()
	// The servers have stopped before a coding agent starts its own copies, because a server may hold a port or a lock.
	servers := slices.Concat(settings.MCP, settings.Coding.MCP)
	serverResults, tools := mcp.CheckServers(ctx, servers, environment.Host, environment.MCPTokens)
	summary, err := instance.CheckConnectivity(ctx, tools)
	if err != nil {
		r.addResult(wire.CheckFailed, "%v", err)
	} else {
		r.addResult(wire.CheckPassed, "%s", summary)
	}
	if settings.Kind == config.KindACP {
		r.checkSandbox(environment.Host, "", settings.Coding.GetSandbox(), err == nil)
	}
	_, ownsTools := instance.(agent.CodingAgent)
	for i, server := range servers {
		r.addMCPResult(server, serverResults[i], ownsTools)
		if len(server.Command) > 0 {
			r.checkSandbox(environment.Host, server.Name, server.GetSandbox(), serverResults[i].Err == nil)
		}
	}
	capabilities := instance.Capabilities()
	if patterns := slices.Concat(settings.Deny, settings.AlwaysAsk); capabilities.CanSkipApproval && len(patterns) > 0 {
		r.addResult(wire.CheckWarning, "The deny and always_ask patterns %q apply only if the agent asks for approval, and cannot stop any other call. Require approval for those tools in the agent's own code, or remove them there.", patterns)
	}
	if ownsTools || capabilities.Scripted || capabilities.HasUnlistedTools {
		return r
	}
	// Check the rules only if every server listed its tools, since a pattern may match a tool of an unavailable server.
	if !slices.ContainsFunc(serverResults, func(result mcp.CheckResult) bool { return result.Err != nil }) {
		r.checkRulePatterns(settings, tools)
	}
	if settings.ContextWindow == 0 && strings.HasPrefix(settings.BaseURL, "http://") {
		r.addResult(wire.CheckWarning, "context_window is not set. Some local servers, such as Ollama, silently truncate a long prompt: set it to the size that the server runs with.")
	}
	return r
}

func (r *report) addMCPResult(s config.MCPServer, result mcp.CheckResult, isForCodingAgent bool) {
	tools, err := result.Tools, result.Err
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Tool)
	}
	if len(names) > maxListedTools {
		names = append(names[:maxListedTools], "…")
	}
	switch {
	case isForCodingAgent && errors.Is(err, mcp.ErrSignInRequired):
		r.addServerResult(s.Name, wire.CheckFailed, "MCP server %q requires OAuth, which is not supported for a coding agent. Pass a token with headers_env, or add the server to the agent's own settings.", s.Name)
	case errors.Is(err, mcp.ErrSignInRequired):
		r.addServerResult(s.Name, wire.CheckFailed, "MCP server %q: %v\nIf it takes an API key instead, set headers_env.", s.Name, err)
	case err != nil && s.URL != "":
		r.addServerResult(s.Name, wire.CheckFailed, "MCP server %q: %v\nCheck that it is running, and its url and headers_env.", s.Name, err)
	case err != nil:
		r.addServerResult(s.Name, wire.CheckFailed, "MCP server %q: %v\nCheck its command and cwd. Secrets reach it only through pass_env.", s.Name, err)
	case len(tools) == 0:
		r.addServerResult(s.Name, wire.CheckWarning, "MCP server %q responds, but offers no tools.", s.Name)
	default:
		r.addServerResult(s.Name, wire.CheckPassed, "MCP server %q offers: %s", s.Name, strings.Join(names, ", "))
	}
}

// checkRulePatterns warns about each allow, deny or always_ask pattern that matches no tool, which usually indicates a typo.
func (r *report) checkRulePatterns(settings config.Agent, tools []agent.Tool) {
	policy := rules.Policy{Allow: settings.Allow, Deny: settings.Deny, AlwaysAsk: settings.AlwaysAsk}
	for _, rule := range policy.ListRules(settings.ID) {
		singleRulePolicy := rules.Policy{Allow: []string{rule.Tool}}
		if !slices.ContainsFunc(tools, func(tool agent.Tool) bool {
			_, matches := singleRulePolicy.FindMatchingRule(session.Request{Server: tool.Server, Tool: tool.Tool}, nil, nil)
			return matches
		}) {
			r.addResult(wire.CheckWarning, "The %s pattern %q matches no tool. Correct it or remove it.", rule.Effect, rule.Tool)
		}
	}
}
