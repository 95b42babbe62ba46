// Package config parses and validates the configuration file, so that the rest of the server sees only complete, valid
// settings. Secrets come from environment variables, and no error message includes one.
package config

import (
	"encoding/json"
	"time"
)

type Config struct {
	// Agents lists the agents in the order in which the configuration file declares them.
	Agents []Agent
	// Terminal holds the rules and approvers of all terminal agents.
	Terminal Policy
	Webhook  *Webhook
	OIDC     *OIDC
	// Retention is how long the audit log keeps approval decisions after their session is deleted.
	Retention time.Duration
}

type Kind string

const (
	KindOpenAI    Kind = "openai"
	KindAnthropic Kind = "anthropic"
	KindACP       Kind = "acp"
	KindAGUI      Kind = "agui"
	KindDemo      Kind = "demo"
)

// DemoServer is the server part of the demo agent's "server.tool" name in rules and approvals.
const DemoServer = "demo"

const (
	anthropicURL       = "https://api.anthropic.com"
	defaultMaxSteps    = 50
	defaultToolTimeout = 2 * time.Minute
)

type Agent struct {
	ID   string
	Kind Kind

	// URL is set only if Kind is [KindAGUI].
	URL string

	BaseURL      string
	Model        string
	APIKey       string
	SystemPrompt string
	// ContextWindow and MaxTokens (the limit per reply) are token counts. Zero means the provider's default.
	ContextWindow, MaxTokens int
	// AdaptiveThinking lets an Anthropic model choose its thinking length. Older models take ThinkingBudget tokens.
	AdaptiveThinking bool
	ThinkingBudget   int
	// API is set only if Kind is [KindOpenAI].
	API API
	// ReasoningEffort is empty for the model's default.
	ReasoningEffort string
	// Headers holds extra HTTP headers for the model server or for URL. The values are secrets.
	Headers map[string]string
	// ExtraBody is nil, or a JSON object that is merged into each model request.
	ExtraBody json.RawMessage

	// MaxSteps is the maximum number of model requests in one agent run.
	MaxSteps int
	// ApprovalTimeout is zero if approvals never expire.
	ApprovalTimeout time.Duration
	// Allow, Deny and AlwaysAsk hold "server.tool" patterns, in which * stands for any text.
	Allow, Deny, AlwaysAsk []string

	Access   Access
	NoImages bool

	// MCP lists the agent's MCP servers in the order in which the configuration file declares them. A coding agent's are in
	// Coding.
	MCP []MCPServer

	// Coding is set only if Kind is [KindACP].
	Coding Coding
}

// MCPServer configures a Model Context Protocol server that provides tools. Exactly one of Command and URL is set.
type MCPServer struct {
	AgentID, Name string

	Command []string
	// Env holds extra environment variables for the MCP server process, which inherits only a minimal environment.
	Env map[string]string
	Cwd string
	// Sandbox includes Cwd only if the configuration sets cwd. It omits the directories in Command, which GetSandbox adds.
	Sandbox Sandbox

	URL     string
	Headers map[string]string
	OAuth   MCPOAuth

	// Timeout is the maximum duration of one tool call.
	Timeout time.Duration
	// ParallelCalls lets this server's tool calls from one model response run concurrently instead of sequentially.
	ParallelCalls bool
}

// Webhook is the endpoint that is notified of new approval requests.
type Webhook struct {
	URL string
	// Secret is the key that signs webhook requests. If Secret is empty, requests are not signed.
	Secret string
}

// NewDemoAgent returns the built-in demo agent, which the server uses when no agent is configured.
func NewDemoAgent() Agent { return Agent{ID: "demo", Kind: KindDemo, MaxSteps: defaultMaxSteps} }
