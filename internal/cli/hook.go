package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/hook"
)

func newHookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "hook",
		Short:   "Decide the permission prompts of Claude Code, Codex or opencode in a terminal from Wheelhouse",
		Example: "  wheelhouse hook install claude",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newHookInstallCommand(), newHookUninstallCommand())
	for _, agent := range hook.Agents {
		cmd.AddCommand(newHookAgentCommand(agent))
	}
	// Claude Code and Codex treat the exit status 2, which other commands return for a wrong flag, as a denial.
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return err })
	return cmd
}

func addWaitFlag(cmd *cobra.Command, blockingWait *time.Duration) {
	cmd.Flags().DurationVar(blockingWait, "wait", hook.DefaultBlockingWait, "how long to wait for a decision while the agent withholds its own prompt, as Codex does")
}

func newHookAgentCommand(agent *hook.Agent) *cobra.Command {
	var installationPath string
	options := hook.Options{Stdin: os.Stdin, Stdout: os.Stdout, Connect: func() (*client.Client, error) { return connectHook(agent, installationPath) }}
	cmd := &cobra.Command{
		Use:   agent.Program,
		Short: "Handle one hook payload of " + agent.Name + " from standard input",
		Long: "Handle one hook payload of " + agent.Name + ` from standard input, and print the decision in that agent's format.
Without a decision, or after any failure, it prints nothing, so that the agent's own prompt takes over.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if os.Getenv(config.DisableHookVariable) != "" {
				return nil
			}
			disableExitOnSIGPIPE() // Exiting on SIGPIPE would leave the approval pending.
			defer func() {
				if cause := recover(); cause != nil { // A panic would exit with the status 2.
					err = fmt.Errorf("internal error: %v", cause)
				}
			}()
			return &exitError{0, agent.HandlePayload(cmd.Context(), options)}
		},
	}
	cmd.Flags().StringVar(&installationPath, hook.InstallationFlag, "", "the `file` with the server's URL and the token (default: WHEELHOUSE_URL and WHEELHOUSE_TOKEN, or the installed hook's file)")
	addWaitFlag(cmd, &options.BlockingWait)
	return cmd
}

// connectHook returns a client with the credentials in installationPath. An installed hook always passes that path, so that a
// WHEELHOUSE_TOKEN that the user exports for other commands does not affect it.
func connectHook(agent *hook.Agent, installationPath string) (_ *client.Client, err error) {
	if installationPath == "" && getTokenFromEnv() != "" {
		return newClientFromEnv()
	} else if installationPath == "" {
		if installationPath, _, err = agent.GetPaths(); err != nil {
			return nil, err
		}
	}
	installation, err := hook.ReadInstallation(installationPath)
	if err != nil {
		return nil, err
	} else if installation.Token == "" {
		return nil, errors.New(installationPath + " has no token: run `wheelhouse hook install " + agent.Program + "`")
	}
	return client.New(installation.URL, installation.Token)
}
