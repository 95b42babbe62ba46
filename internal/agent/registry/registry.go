// Package registry maps each kind of agent to its constructor.
package registry

import (
	"path/filepath"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/acp"
	"example.com/wheelhouse/internal/agent/agui"
	"example.com/wheelhouse/internal/agent/llm/anthropic"
	"example.com/wheelhouse/internal/agent/llm/demo"
	"example.com/wheelhouse/internal/agent/llm/loop"
	"example.com/wheelhouse/internal/agent/llm/openai"
	"example.com/wheelhouse/internal/agent/mcp"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/host"
)

// Environment is what the server provides to every kind of agent.
type Environment struct {
	Host    host.Host
	DataDir string
	// MCPTokens is nil if no database is open.
	MCPTokens agent.MCPTokenSource
}

// New constructs the agent that settings describes, without starting any process. settings must already be validated.
func (e Environment) New(settings config.Agent) agent.Agent {
	switch settings.Kind {
	case config.KindOpenAI:
		return loop.New(settings, openai.New(settings), mcp.New(settings.MCP, e.Host, e.MCPTokens))
	case config.KindAnthropic:
		return loop.New(settings, anthropic.New(settings), mcp.New(settings.MCP, e.Host, e.MCPTokens))
	case config.KindACP:
		return acp.New(settings.Coding, e.Host)
	case config.KindAGUI:
		return agui.New(settings)
	case config.KindDemo:
		return demo.New(settings, filepath.Join(e.DataDir, "scratch"))
	}
	panic("no constructor for agent kind " + settings.Kind)
}
