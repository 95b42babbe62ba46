package config

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Load parses and validates the file at path. The error lists each problem with its line number and TOML key.
func Load(path string) (*Config, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

func readFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return data, nil
}

// Parse is like [Load], but takes the file's content as data.
func Parse(path string, data []byte) (*Config, error) {
	return parseFile(path, data, (*validator).parseConfig)
}

// parseFile decodes data, which is the content of the file at path, and converts its tables with parseTables.
func parseFile(path string, data []byte, parseTables func(*validator, fileSchema) *Config) (*Config, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	if err := checkUTF8(path, data); err != nil {
		return nil, err
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))

	keys := buildKeyIndex(data)
	c := validator{configDirectory: dir, keys: keys, locate: func(k key) string {
		return fmt.Sprintf("%s:%d: %s", path, keys.findLineNumber(k), k)
	}}
	c.checkKeysAgainstSchema()
	if c.joinErrors() != nil {
		return nil, c.joinErrors()
	}

	var f fileSchema
	if err := toml.Unmarshal(data, &f); err != nil {
		return nil, formatDecodeError(path, data, err)
	}
	config := parseTables(&c, f)
	if c.joinErrors() != nil {
		return nil, c.joinErrors()
	}
	config.isolateAgentKeys(c.namedVariables)
	return config, nil
}

// FromFlags returns the configuration for --base-url, --model and --api-key-env: one agent, "assistant", without
// tools. It has an API key only if apiKeyEnv names an environment variable.
func FromFlags(baseURL, model, apiKeyEnv string) (*Config, error) {
	c := validator{locate: func(k key) string { return "--" + strings.ReplaceAll(k[len(k)-1], "_", "-") }}
	agent := c.parseAgent("assistant", agentTable{Kind: KindOpenAI, BaseURL: baseURL, Model: model, APIKeyEnv: apiKeyEnv})
	if c.joinErrors() != nil {
		return nil, c.joinErrors()
	}
	return &Config{Agents: []Agent{agent}}, nil
}
