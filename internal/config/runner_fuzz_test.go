package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/config"
)

func FuzzLoadForRunner(f *testing.F) {
	f.Add([]byte("[agents.a]\nkind = 'acp'\ncommand = ['x']\nroots = ['.']\nwritable = ['.']\npass_env = ['A']\n[agents.a.mcp.b]\ncommand = ['y']"))
	f.Add([]byte(fullConfig))
	path := filepath.Join(f.TempDir(), "runner.toml")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := config.LoadForRunner(path)
		if err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Errorf("error = %v, expected it to name the file", err)
			}
			return
		}
		for _, agent := range loaded.Agents {
			if agent.Kind != config.KindACP {
				t.Errorf("an agent has the kind %q, expected only coding agents", agent.Kind)
			}
		}
	})
}
