package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"
)

const defaultMaxOutputBytes = 64 << 20

// Exit statuses by which a script reports a typed error. git itself uses none of them.
const (
	exitNoRepository  = 90
	exitNotInstalled  = 91
	exitMissingCommit = 92
)

// scriptPrelude starts every script. It defines the function plumbing, which runs git without hooks, without the file system
// monitor and with literal pathspecs. plumbing_on_visible_paths appends a pathspec for the working directory without its hidden paths.
var scriptPrelude = fmt.Sprintf(`set -eu
command -v git >/dev/null || exit %d
plumbing() { git --literal-pathspecs -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.splitIndex=false -c core.safecrlf=false "$@"; }
plumbing_on_visible_paths() (
	set -f
	IFS='
'
	plumbing --no-literal-pathspecs "$@" -- . $HIDDEN_PATHSPECS
)
`, exitNotInstalled)

// ErrOutputTooLarge means that a command wrote more than [Command.MaxOutputBytes] to standard output.
var ErrOutputTooLarge = errors.New("git's output is too large")

// Command holds the inputs of one git process or script.
type Command struct {
	// Args holds the arguments after the program's name, or a script's positional parameters.
	Args  []string
	Stdin []byte
	// MaxOutputBytes limits standard output. The default is 64 MB.
	MaxOutputBytes int64
}

// ExitError is the error for a process that did not exit with status 0.
type ExitError struct {
	// Code is the exit status, or -1 if a signal ended the process.
	Code int
	// Stderr holds the last lines of standard error.
	Stderr string
}

func (e *ExitError) Error() string {
	return cmp.Or(e.Stderr, fmt.Sprintf("git exited with status %d", e.Code))
}

// Run runs git with c.Args, the user's configuration and hooks, and returns standard output, also after an [ExitError].
func (r *LocalRepository) Run(ctx context.Context, c Command) ([]byte, error) {
	return r.RunScript(ctx, `exec git "$@"`, c)
}

// RunPlumbing is like [LocalRepository.Run], but runs no hook, and treats each pathspec as a literal path.
func (r *LocalRepository) RunPlumbing(ctx context.Context, c Command) ([]byte, error) {
	return r.RunScript(ctx, `plumbing "$@"`, c)
}

// RunScript runs a POSIX shell script after scriptPrelude. Starting a sandbox costs more than most git commands, so one script
// is faster than several calls of Run. script must be constant text: pass values in c.Args or c.Stdin.
func (r *LocalRepository) RunScript(ctx context.Context, script string, c Command) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	command := r.template
	command.Args = append([]string{"/bin/sh", "-c", scriptPrelude + script, "git"}, c.Args...)
	// GIT_OPTIONAL_LOCKS=0 keeps a read-only command from rewriting the user's index.
	command.Env = map[string]string{"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "HIDDEN_PATHSPECS": r.hiddenPathspecs}
	maps.Copy(command.Env, r.template.Env)
	process, err := r.host.Start(command)
	if err != nil {
		return nil, fmt.Errorf("cannot start git: %w", err)
	}
	defer process.Stop()
	defer context.AfterFunc(ctx, process.Stop)()
	go func() {
		_, _ = process.Stdin().Write(c.Stdin) // Fails only if the process has exited, which its exit status reports.
		process.Stdin().Close()
	}()

	limit := cmp.Or(c.MaxOutputBytes, defaultMaxOutputBytes)
	output, readErr := io.ReadAll(io.LimitReader(process.Stdout(), limit+1))
	if int64(len(output)) > limit {
		process.Stdout().Close()
		return nil, fmt.Errorf("%w: over %d bytes", ErrOutputTooLarge, limit)
	}
	code, err := strconv.Atoi(strings.TrimPrefix(process.WaitForExitStatus(), "exit status "))
	if err != nil {
		code = -1
	}
	switch {
	case code == 0 && readErr == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case code == 0:
		return nil, fmt.Errorf("cannot read git's output: %w", readErr)
	case code == exitNoRepository:
		return nil, ErrNoRepository
	case code == exitNotInstalled:
		return nil, ErrNotInstalled
	case code == exitMissingCommit:
		return nil, ErrMissingCommit
	}
	return output, &ExitError{Code: code, Stderr: process.GetStderrTail()}
}

// SplitNULTerminated splits the output of a git command that was given -z.
func SplitNULTerminated(output []byte) []string {
	fields := strings.Split(string(output), "\x00")
	return fields[:len(fields)-1]
}
