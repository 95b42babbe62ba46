// Package cli implements the wheelhouse commands: it parses flags and environment variables, and calls package server
// or the client SDK.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// buildVersion is the output of `git describe`. The Makefile sets it with -ldflags.
var buildVersion string

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && buildVersion == "" {
		return info.Main.Version
	}
	return buildVersion
}

// exitError makes Main return the exit code in status. Main also prints err if err is not nil.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

// Main runs the command in os.Args and returns the exit status.
func Main() int {
	root := &cobra.Command{
		Use:           "wheelhouse",
		Short:         "A self-hosted web console for AI agents",
		Version:       getVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return &exitError{2, fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())}
	})
	root.AddCommand(newServeCommand(), newRunnerCommand(), newLoginLinkCommand(), newTokenCommand(), newSendCommand(), newTailCommand(), newAskCommand(), newHookCommand(),
		newDoctorCommand(), newBackupCommand(), newRestoreCommand(), newMigrateCommand(), newReindexCommand())

	err := root.ExecuteContext(newShutdownContext())
	status := 0
	if exit, ok := errors.AsType[*exitError](err); ok {
		status, err = exit.status, exit.err
	} else if err != nil {
		status = 1
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "wheelhouse:", err)
	}
	return status
}
