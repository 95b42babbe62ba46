package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2/unstable"
)

// fileSchema is the TOML schema of the configuration file. Its field tags define all valid keys.
type fileSchema struct {
	Agents   map[string]agentTable `toml:"agents"`
	Terminal terminalTable         `toml:"terminal"`
	Webhook  webhookTable          `toml:"webhook"`
	OIDC     oidcTable             `toml:"oidc"`
	Audit    auditTable            `toml:"audit"`
}

type agentTable struct {
	Kind             Kind                   `toml:"kind"`
	BaseURL          string                 `toml:"base_url"`
	Model            string                 `toml:"model"`
	APIKeyEnv        string                 `toml:"api_key_env"`
	SystemPrompt     string                 `toml:"system_prompt"`
	ContextWindow    *int                   `toml:"context_window"`
	MaxTokens        *int                   `toml:"max_tokens"`
	AdaptiveThinking bool                   `toml:"adaptive_thinking"`
	ThinkingBudget   *int                   `toml:"thinking_budget"`
	API              API                    `toml:"api"`
	ReasoningEffort  string                 `toml:"reasoning_effort"`
	URL              string                 `toml:"url"`
	HeadersEnv       map[string]string      `toml:"headers_env"`
	ExtraBody        jsonTable              `toml:"extra_body"`
	MaxSteps         *int                   `toml:"max_steps"`
	ApprovalTimeout  duration               `toml:"approval_timeout"`
	Allow            []string               `toml:"allow"`
	Deny             []string               `toml:"deny"`
	AlwaysAsk        []string               `toml:"always_ask"`
	Users            []string               `toml:"users"`
	Approvers        []string               `toml:"approvers"`
	SelfApproval     *bool                  `toml:"self_approval"`
	Images           *bool                  `toml:"images"`
	MCP              map[string]serverTable `toml:"mcp"`
	Command          []string               `toml:"command"`
	Preset           string                 `toml:"preset"`
	Mode             string                 `toml:"mode"`
	Env              map[string]string      `toml:"env"`
	Roots            []string               `toml:"roots"`
	IdleTimeout      duration               `toml:"idle_timeout"`
	MaxProcesses     *int                   `toml:"max_processes"`
	PassEnv          []string               `toml:"pass_env"`
	Sandbox          *bool                  `toml:"sandbox"`
	Writable         []string               `toml:"writable"`
}

type serverTable struct {
	Command       []string          `toml:"command"`
	Env           map[string]string `toml:"env"`
	PassEnv       []string          `toml:"pass_env"`
	Cwd           string            `toml:"cwd"`
	Sandbox       *bool             `toml:"sandbox"`
	Writable      []string          `toml:"writable"`
	URL           string            `toml:"url"`
	HeadersEnv    map[string]string `toml:"headers_env"`
	Timeout       duration          `toml:"timeout"`
	OAuth         mcpOAuthTable     `toml:"oauth"`
	ParallelCalls bool              `toml:"parallel_calls"`
}

type webhookTable struct {
	URL       string `toml:"url"`
	SecretEnv string `toml:"secret_env"`
}

// duration is an unparsed duration string, such as "90s".
type duration string

const durationFormat = `a quoted duration, such as "90s" or "15m"`

// checkKeysAgainstSchema reports unknown keys and values of the wrong type. The decoder's strict mode is not used, because it
// matches keys case-insensitively and its errors name Go types.
func (c *validator) checkKeysAgainstSchema() {
	var rejectedKey key
	for _, entry := range c.keys.entries {
		if rejectedKey != nil && entry.key.hasPrefix(rejectedKey) {
			continue
		}
		rejectedKey = c.checkEntryAgainstSchema(entry)
	}
}

// checkEntryAgainstSchema validates e against fileSchema. It returns the invalid prefix of e.key, or nil if e is valid.
func (c *validator) checkEntryAgainstSchema(e entry) key {
	t := reflect.TypeFor[fileSchema]()
	for i, name := range e.key {
		if t == reflect.TypeFor[jsonTable]() {
			return nil
		}
		switch t.Kind() {
		case reflect.Map:
			t = t.Elem()
		case reflect.Struct:
			known := listTableKeys(t)
			field := slices.Index(known, name)
			if field < 0 {
				c.addError(e.key[:i+1], "%s", describeUnknownKey(name, known))
				return e.key[:i+1]
			}
			t = t.Field(field).Type
		default:
			_, expected := describeExpectedType(t)
			c.addError(e.key[:i], "must be %s", expected)
			return e.key[:i]
		}
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
	}
	if kind, expected := describeExpectedType(t); kind != e.kind {
		c.addError(e.key, "must be %s", expected)
		return e.key
	}
	return nil
}

// describeUnknownKey returns the error message for the unknown key name, suggesting a similar key from known.
func describeUnknownKey(name string, known []string) string {
	if slices.Contains(known, name+"_env") {
		return fmt.Sprintf("secrets are not allowed in this file: put the value in an environment variable, and name that in %s_env", name)
	}
	for _, candidate := range known {
		if levenshtein.ComputeDistance(strings.ToLower(name), candidate) <= 2 {
			return fmt.Sprintf("unknown key; did you mean %s?", candidate)
		}
	}
	return "unknown key; the keys here are " + strings.Join(known, ", ")
}

func listTableKeys(table reflect.Type) []string {
	var keys []string
	for field := range table.Fields() {
		keys = append(keys, field.Tag.Get("toml"))
	}
	return keys
}

// describeExpectedType returns the TOML kind that decodes into t, and its description for error messages.
func describeExpectedType(t reflect.Type) (unstable.Kind, string) {
	switch {
	case t == reflect.TypeFor[duration]():
		return unstable.String, durationFormat
	case t.Kind() == reflect.String:
		return unstable.String, "a quoted string"
	case t.Kind() == reflect.Int:
		return unstable.Integer, "a whole number"
	case t.Kind() == reflect.Bool:
		return unstable.Bool, "true or false"
	case t.Kind() == reflect.Slice:
		return unstable.Array, `a list of strings, such as ["one", "two"]`
	default:
		return unstable.Table, `a table: a [section] or { name = "value" }`
	}
}
