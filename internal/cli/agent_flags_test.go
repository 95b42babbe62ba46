package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/config"
)

func TestDefaultRootMustNotContainHomeDirectory(t *testing.T) {
	parent := resolvePath(t.TempDir())
	home, project, homeLink := filepath.Join(parent, "ann"), filepath.Join(parent, "ann", "src"), filepath.Join(parent, "link")
	fileWithoutRoots, fileWithRoots := filepath.Join(parent, "without.toml"), filepath.Join(parent, "with.toml")
	const agentTable = "[agents.a]\nkind = \"acp\"\ncommand = [\"true\"]\n"
	if err := errors.Join(
		os.MkdirAll(project, 0o700), os.Symlink(home, homeLink), os.WriteFile(fileWithoutRoots, []byte(agentTable), 0o600),
		os.WriteFile(fileWithRoots, fmt.Appendf(nil, "%sroots = [%q]\n", agentTable, project), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		home, workingDirectory string
		flags                  agentFlags
		isRefused              bool
		expectedRoots          []string
	}{
		"home":                    {home, home, agentFlags{acp: "true"}, true, nil},
		"parent of home":          {home, parent, agentFlags{acp: "true"}, true, nil},
		"file system root":        {home, "/", agentFlags{acp: "true"}, true, nil},
		"HOME is unset":           {"", "/", agentFlags{acp: "true"}, true, nil},
		"HOME is a symbolic link": {homeLink, home, agentFlags{acp: "true"}, true, nil},
		"file without roots":      {home, home, agentFlags{file: fileWithoutRoots}, true, nil},
		"file with roots":         {home, home, agentFlags{file: fileWithRoots}, false, []string{project}},
		"subdirectory of home":    {home, project, agentFlags{acp: "true"}, false, []string{project}},
		"explicit root":           {home, home, agentFlags{acp: "true", roots: []string{"."}}, false, []string{home}},
		"no coding agent":         {home, home, agentFlags{}, false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", test.home)
			t.Chdir(test.workingDirectory)
			c, err := test.flags.loadConfig(config.Load)
			if test.isRefused {
				if !strings.Contains(fmt.Sprint(err), "the default root "+test.workingDirectory+" includes your home directory") {
					t.Errorf("error = %v, expected a refusal of the default root", err)
				}
			} else if err != nil {
				t.Error(err)
			} else if roots := c.Agents[0].Coding.Roots; !slices.Equal(roots, test.expectedRoots) {
				t.Errorf("roots = %q, expected %q", roots, test.expectedRoots)
			}
		})
	}
}
