package cli

import (
	"fmt"
	neturl "net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/wheelhouse/internal/hook"
)

// sandboxWarning takes the agent's name.
const sandboxWarning = `%s runs outside Wheelhouse's sandbox. If the server runs as the same user on this machine, the agent's commands
can read and change the server's data directory, configuration and API keys, create an owner's token, and approve their own requests.
To prevent that, run the server as another user or on another machine.
`

// inheritedTokenWarning takes the agent's name.
const inheritedTokenWarning = "Do not start %s with this WHEELHOUSE_TOKEN in its environment: its commands could use that token to approve their own requests.\n"

// runWithHookAgent returns a cobra RunE function that calls action with the agent that the only argument names.
func runWithHookAgent(action func(*cobra.Command, *hook.Agent) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		index := slices.IndexFunc(hook.Agents, func(agent *hook.Agent) bool { return slices.Equal(args, []string{agent.Program}) })
		if index < 0 {
			return fmt.Errorf("AGENT must be claude, codex or opencode, not %q", strings.Join(args, " "))
		}
		return action(cmd, hook.Agents[index])
	}
}

func newHookInstallCommand() *cobra.Command {
	var dataLocation storeLocation
	var blockingWait time.Duration
	cmd := &cobra.Command{
		Use:   "install AGENT",
		Short: "Add the hook to the settings of claude, codex or opencode",
		Long: `Add the hook to the user's settings of claude, codex or opencode, with a token that can ask and never decide.
` + ownerAccessHelp + `
If WHEELHOUSE_TOKEN has the agent role, the hook uses that token.`,
		RunE: runWithHookAgent(func(cmd *cobra.Command, agent *hook.Agent) error {
			if blockingWait < time.Second || blockingWait > hook.MaxWait {
				return fmt.Errorf("--wait must be between 1s and %v, not %v", hook.MaxWait, blockingWait)
			}
			executable, err := findOwnExecutable()
			if err != nil {
				return err
			}
			var credentials hook.Credentials
			changed, err := agent.Install(executable, blockingWait, func(stored hook.Credentials) (hook.Credentials, error) {
				credentials, err = obtainHookCredentials(cmd.Context(), &dataLocation, agent, stored)
				return credentials, err
			})
			if err != nil {
				return err
			}
			installationPath, settingsPath, err := agent.GetPaths()
			outcome := "Installed the hook"
			if !changed {
				outcome = "The hook is already installed"
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s in %s.\nRequests appear at %s/approvals. The token %q, in %s, can ask and never decide.\n%s\n\n"+sandboxWarning,
				outcome, settingsPath, credentials.URL, credentials.TokenName, installationPath, agent.Note, agent.Name)
			if token := getTokenFromEnv(); token != "" && token != credentials.Token {
				fmt.Fprintf(cmd.OutOrStdout(), inheritedTokenWarning, agent.Name)
			}
			if serverURL, err := neturl.Parse(credentials.URL); err == nil && isRemotePlainHTTP(serverURL) {
				fmt.Fprintln(cmd.OutOrStdout(), "The server's URL is plain HTTP, so anyone on the network path can allow a call. Use HTTPS or a VPN.")
			}
			return err
		}),
	}
	addStoreLocationFlags(cmd, &dataLocation)
	addWaitFlag(cmd, &blockingWait)
	return cmd
}

// findOwnExecutable returns the absolute path by which this program was started. os.Executable would follow a package manager's
// symbolic link to a path that the next upgrade deletes.
func findOwnExecutable() (string, error) {
	path, err := exec.LookPath(os.Args[0])
	if err != nil {
		return os.Executable()
	}
	return filepath.Abs(path)
}

func newHookUninstallCommand() *cobra.Command {
	var dataLocation storeLocation
	cmd := &cobra.Command{
		Use:   "uninstall AGENT",
		Short: "Remove the hook from the settings of claude, codex or opencode",
		Long:  "Remove the hook from the settings of claude, codex or opencode. With an owner's access, it also revokes the token that `install` created.",
		RunE: runWithHookAgent(func(cmd *cobra.Command, agent *hook.Agent) error {
			removed, changed, err := agent.Uninstall()
			if err != nil {
				return err
			} else if !changed {
				fmt.Fprintf(cmd.OutOrStdout(), "The hook is not installed in %s.\n", removed.SettingsPath)
				return nil
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Removed the hook from %s.\n", removed.SettingsPath)
			if !removed.IsTokenOwned {
				return nil
			}
			if err := revokeHookToken(cmd.Context(), &dataLocation, removed.Credentials); err != nil {
				fmt.Fprintf(cmd.OutOrStdout(), "The token %q was deleted from this machine, but not revoked: %v\nAn owner can revoke it in Settings.\n", removed.TokenName, err)
			}
			return nil
		}),
	}
	addStoreLocationFlags(cmd, &dataLocation)
	return cmd
}
