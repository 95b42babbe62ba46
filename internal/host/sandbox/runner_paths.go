package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// shellHistoryPaths are relative to the home directory. The command that starts a runner, with its token, is pasted into a shell.
var shellHistoryPaths = []string{".bash_history", ".bash_sessions", ".zsh_history", ".zhistory", ".zsh_sessions", ".local/share/fish/fish_history"}

// GetRunnerStateRoot returns the parent of the runners' default state directories, for a process with the environment env.
func GetRunnerStateRoot(env []string) string {
	return filepath.Join(cmp.Or(environment(env).getValue("XDG_STATE_HOME"), environment(env).getHomePath(".local/state")), "wheelhouse-runner")
}

// listRunnerPaths returns the default locations of the state and the token of any runner that the user starts.
func listRunnerPaths(env environment) []string {
	histories := []string{env.getValue("HISTFILE")}
	for _, relative := range shellHistoryPaths {
		histories = append(histories, env.getHomePath(relative))
	}
	// A history that is turned off is often /dev/null or a link to it, which children need.
	histories = slices.DeleteFunc(histories, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode()&os.ModeDevice != 0
	})
	return append(histories, GetRunnerStateRoot(env), env.getHomePath(".config/wheelhouse/runner.env"))
}
