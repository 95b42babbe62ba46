package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/git"
)

// agentFlags holds the flags with which serve, doctor and runner configure their agents.
type agentFlags struct {
	file, baseURL, model, apiKeyEnv, acp string
	roots                                []string
}

func (f *agentFlags) hasModelFlags() bool {
	return f.baseURL != "" || f.model != "" || f.apiKeyEnv != ""
}

func (f *agentFlags) rejectConflictingFlags() error {
	if f.file != "" && (f.hasModelFlags() || f.acp != "") {
		return errors.New("--base-url, --model, --api-key-env and --acp replace a configuration file, so they cannot be combined with --config: put the agent in the file")
	}
	return nil
}

// loadConfig returns the configuration that the flags describe. It calls loadFile only if --config is set.
func (f *agentFlags) loadConfig(loadFile func(path string) (*config.Config, error)) (c *config.Config, err error) {
	if err := f.rejectConflictingFlags(); err != nil {
		return nil, err
	}
	switch {
	case f.file != "":
		c, err = loadFile(f.file)
	case f.hasModelFlags():
		c, err = config.FromFlags(f.baseURL, f.model, f.apiKeyEnv)
	default:
		c = &config.Config{}
	}
	if err == nil && f.acp != "" {
		err = c.AddCodingAgentFromCommand(f.acp)
	}
	if err != nil {
		return nil, err
	}
	if len(c.Agents) == 0 {
		c.Agents = []config.Agent{config.NewDemoAgent()}
	}
	if len(f.roots) == 0 && slices.ContainsFunc(c.Agents, func(a config.Agent) bool { return a.Kind == config.KindACP && len(a.Coding.Roots) == 0 }) {
		if err := validateDefaultRoot(); err != nil {
			return nil, err
		}
	}
	return c, c.AddCodingAgentRoots(f.roots)
}

// validateDefaultRoot fails if the working directory contains the home directory, which is where a new terminal starts. An agent
// could write a shell's startup file there, and so run commands outside the sandbox.
func validateDefaultRoot() error {
	if workingDirectory := resolvePath("."); git.IsWithin(resolvePath(cmp.Or(os.Getenv("HOME"), "/")), workingDirectory) {
		return fmt.Errorf("the default root %s includes your home directory, where an agent could change your shell's startup files: "+
			"run this command in the directory that holds your projects, or name that directory with --root", workingDirectory)
	}
	return nil
}

func (f *agentFlags) registerFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.file, "config", "", "the configuration `file`")
	flags.StringVar(&f.baseURL, "base-url", "", "the `URL` of an OpenAI-compatible server, in place of a configuration file")
	flags.StringVar(&f.model, "model", "", "the model's `name` at --base-url")
	flags.StringVar(&f.apiKeyEnv, "api-key-env", "", "the environment `variable` that holds the key for --base-url")
	f.registerCodingAgentFlags(cmd)
}

func (f *agentFlags) registerCodingAgentFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.acp, "acp", "", "the `command` of a coding agent, such as \"opencode acp\", in place of a configuration file")
	flags.StringArrayVar(&f.roots, "root", nil, "a `directory` within which coding agents work; repeatable (default: the working directory, unless it contains the home directory)")
}
