package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/host/sandbox"
	"example.com/wheelhouse/internal/runner"
	"example.com/wheelhouse/session/wire"
)

// refusedTokenStatus is the runner's exit status if its token is invalid or revoked, after which a restart cannot help.
const refusedTokenStatus = 3

func newRunnerCommand() *cobra.Command {
	var agents agentFlags
	var stateDirectory string
	cmd := &cobra.Command{
		Use:   "runner",
		Short: "Run coding agents on this machine for a server",
		Long: "Connect to the server at WHEELHOUSE_URL, and offer it coding agents that run on this machine.\n" +
			"WHEELHOUSE_TOKEN must have the runner role: \"Add a machine\" in Settings creates such a token.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			disableExitOnSIGPIPE() // A closed log pipe must not prevent a graceful shutdown.
			slog.SetDefault(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
			options, err := buildRunnerOptions(agents, stateDirectory)
			if err != nil {
				return err
			}
			if err = runner.Run(cmd.Context(), options); wire.CodeOf(err) == wire.Unauthenticated || wire.CodeOf(err) == wire.Forbidden {
				return &exitError{refusedTokenStatus, fmt.Errorf("%w\nTo get a runner's token, use \"Add a machine\" in the server's Settings", err)}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&agents.file, "config", "", "the `file` that configures this machine's coding agents")
	agents.registerCodingAgentFlags(cmd)
	flags.StringVar(&stateDirectory, "state", "", "the `directory` for output that the server has not stored yet (default: one for each token, in ~/.local/state/wheelhouse-runner)")
	return cmd
}

// buildRunnerOptions validates the flags and the environment, creates stateDirectory, and probes the sandbox.
func buildRunnerOptions(agents agentFlags, stateDirectory string) (options runner.Options, err error) {
	options.URL, options.Token = getServerURL(), getTokenFromEnv()
	if options.Token == "" {
		return options, errors.New(`WHEELHOUSE_TOKEN is not set: use "Add a machine" in the server's Settings, or ` + "`wheelhouse token create NAME --role runner`")
	}
	if strings.ContainsFunc(options.Token, unicode.IsSpace) {
		return options, errors.New("WHEELHOUSE_TOKEN contains white space: copy the token again, as one line")
	}
	if _, err := newClientFromEnv(); err != nil { // Validates WHEELHOUSE_URL.
		return options, err
	}
	if u, _ := url.Parse(options.URL); isRemotePlainHTTP(u) {
		slog.Warn("WHEELHOUSE_URL is plain HTTP, so anyone on the network path can take the token and allow this machine's tool calls; use HTTPS or a VPN", "host", u.Host)
	}
	if (agents.file == "") == (agents.acp == "") {
		return options, errors.New(`name this machine's coding agents with either --acp, such as --acp "opencode acp", or --config`)
	}
	c, err := agents.loadConfig(config.LoadForRunner)
	if err != nil {
		return options, err
	}
	c.WithholdSecretsFromCodingAgents(options.Token)
	if stateDirectory == "" {
		tokenHash := sha256.Sum256([]byte(options.Token))
		stateDirectory = filepath.Join(sandbox.GetRunnerStateRoot(os.Environ()), fmt.Sprintf("%x", tokenHash[:8]))
		if !filepath.IsAbs(stateDirectory) {
			return options, errors.New("neither HOME nor XDG_STATE_HOME is set to an absolute path: name a directory with --state")
		}
	}
	if err := os.MkdirAll(stateDirectory, 0o700); err != nil {
		return options, fmt.Errorf("create the state directory, or name another with --state: %w", err)
	}
	if root := findRootWithin(c.Agents, stateDirectory); root != "" {
		return options, fmt.Errorf("the state directory %q contains the root %s, and the sandbox hides that directory from the agents: name another with --state", stateDirectory, root)
	}
	localHost, err := runner.NewHost(c, agents.file, stateDirectory)
	if err != nil {
		return options, err
	}
	options.Agents, options.StateDirectory, options.Host, options.HideServerPaths = c.Agents, stateDirectory, localHost, localHost.HideServerPaths
	return options, localHost.ProbeAgents(c.Agents)
}

// findRootWithin returns a root of agents that equals directory or lies beneath it, or "".
func findRootWithin(agents []config.Agent, directory string) string {
	directory = resolvePath(directory)
	for _, settings := range agents {
		for _, root := range settings.Coding.Roots {
			if git.IsWithin(root, directory) {
				return root
			}
		}
	}
	return ""
}

// resolvePath returns path as an absolute path without symbolic links, or unchanged if it does not exist.
func resolvePath(path string) string {
	absolute, _ := filepath.Abs(path) // After an error, EvalSymlinks of the empty result is not absolute.
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil && filepath.IsAbs(resolved) {
		return resolved
	}
	return path
}
