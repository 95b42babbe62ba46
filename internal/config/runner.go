package config

import "fmt"

// LoadForRunner is like [Load], for the file of `wheelhouse runner`, which holds only coding agents.
func LoadForRunner(path string) (*Config, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	config, err := parseFile(path, data, (*validator).parseRunnerConfig)
	if err == nil && len(config.Agents) == 0 {
		return nil, fmt.Errorf(`%s has no agent: add a table such as [agents.opencode], with kind = "acp" and preset = "opencode"`, path)
	}
	return config, err
}

func (c *validator) parseRunnerConfig(f fileSchema) *Config {
	c.rejectInapplicableKeys(nil, "a runner", "terminal", "webhook", "oidc", "audit")
	config := &Config{}
	for _, id := range listNamesInFileOrder(c.keys, key{"agents"}, f.Agents) {
		if f.Agents[id].Kind == KindACP {
			config.Agents = append(config.Agents, c.parseAgent(id, f.Agents[id]))
		} else {
			c.addError(key{"agents", id, "kind"}, `must be "acp", not %q: a runner offers only coding agents`, f.Agents[id].Kind)
		}
	}
	return config
}
