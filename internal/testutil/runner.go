package testutil

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"example.com/wheelhouse/session/wire"
)

// Runner is a `wheelhouse runner` process for one machine of a [Server]. Its log is shown if the test fails.
type Runner struct {
	// Name is the machine's name, and AgentID the id under which the server lists the machine's agent [AgentID].
	Name, AgentID string
	// Home is the runner's HOME and working directory. ConfigFile is in Home, or is empty.
	Home, ConfigFile string
	// URL, Token and the extra environment variables in Env apply from the next start.
	URL, Token string
	Env        []string
	// CommandPrefix is a program with arguments that replaces itself with the runner, such as nsenter.
	CommandPrefix []string

	server *Server
	flags  []string
	cmd    *exec.Cmd
	exited chan struct{}
}

// NewRunner adds a machine, starts its runner, and waits until the runner is connected. See [Server.AddMachine].
func (s *Server) NewRunner(name, config string, flags ...string) *Runner {
	s.t.Helper()
	r := s.AddMachine(name, config, flags...)
	r.Start()
	return r
}

// AddMachine creates a runner token, and returns an unstarted runner with config and the extra flags. If config is empty, no
// configuration file is passed.
func (s *Server) AddMachine(name, config string, flags ...string) *Runner {
	s.t.Helper()
	token := RequestJSON[wire.Token](s, http.MethodPost, "/v1/tokens", fmt.Sprintf(`{"name":%q,"role":"runner"}`, name))
	return s.PrepareRunner(name, token.Secret, config, flags...)
}

// PrepareRunner is like [Server.AddMachine], for a machine whose token already exists.
func (s *Server) PrepareRunner(name, token, config string, flags ...string) *Runner {
	s.t.Helper()
	r := &Runner{Name: name, AgentID: AgentID + "@" + name, Home: s.t.TempDir(), URL: s.URL, Token: token, server: s}
	r.flags = slices.Concat([]string{"runner"}, flags)
	if config != "" {
		r.ConfigFile = filepath.Join(r.Home, "runner.toml")
		requireNoError(s.t, os.WriteFile(r.ConfigFile, []byte(config), 0o600))
		r.flags = append(r.flags, "--config", r.ConfigFile)
	}
	s.t.Cleanup(func() {
		killProcessTree(s.t, r.cmd, r.exited)
		if s.t.Failed() {
			s.t.Logf("log of the runner %s:\n%s", name, r.ReadLog())
		}
	})
	return r
}

// Start starts the runner's process, and waits until the server lists its machine as connected.
func (r *Runner) Start() {
	r.server.t.Helper()
	previousLogLength := len(r.ReadLog())
	r.StartWithoutWaiting()
	WaitUntil(r.server.t, func() error {
		select {
		case <-r.exited:
			r.server.t.Fatalf("the runner exited during startup: %v", r.cmd.ProcessState)
		default:
		}
		// The server may still list the connection of the previous process.
		if !strings.Contains(r.ReadLog()[previousLogLength:], "connected to the server") {
			return errors.New("the runner has not logged a connection")
		}
		return r.checkConnected(true)
	})
}

// StartWithoutWaiting starts the runner's process.
func (r *Runner) StartWithoutWaiting() {
	t := r.server.t
	t.Helper()
	output, err := os.OpenFile(r.getLogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	requireNoError(t, err)
	defer output.Close()
	command := slices.Concat(r.CommandPrefix, []string{FindBinary(t)}, r.flags)
	cmd, exited := exec.Command(command[0], command[1:]...), make(chan struct{})
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.Home, output, output
	cmd.Env = slices.Concat([]string{"HOME=" + r.Home, "PATH=" + os.Getenv("PATH"), "WHEELHOUSE_URL=" + r.URL, "WHEELHOUSE_TOKEN=" + r.Token}, r.Env)
	requireNoError(t, cmd.Start())
	r.cmd, r.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		close(exited)
	}()
}

// WaitForConnected waits until the server lists the machine as connected, or as offline if expected is false.
func (r *Runner) WaitForConnected(expected bool) {
	r.server.t.Helper()
	WaitUntil(r.server.t, func() error { return r.checkConnected(expected) })
}

// checkConnected reads GET /v1/agents, which reports a change later than GET /v1/machines.
func (r *Runner) checkConnected(expected bool) error {
	agents := RequestJSON[wire.List[wire.Agent]](r.server, http.MethodGet, "/v1/agents", "").Items
	if slices.ContainsFunc(agents, func(a wire.Agent) bool { return a.Machine == r.Name && !a.MachineOffline }) != expected {
		return fmt.Errorf("the agents are %+v, expected connected = %t for the machine %q", agents, expected, r.Name)
	}
	return nil
}

// Kill sends SIGKILL and waits until the process has exited.
func (r *Runner) Kill() {
	if r.cmd != nil {
		_ = r.cmd.Process.Kill() // Fails only if the process has already exited.
		<-r.exited
	}
}

// Stop sends SIGTERM, and fails the test unless the runner exits with status 0.
func (r *Runner) Stop() {
	r.server.t.Helper()
	requireNoError(r.server.t, r.cmd.Process.Signal(syscall.SIGTERM))
	if status := r.WaitForExit(); status != 0 {
		r.server.t.Fatalf("the runner exited with status %d, expected 0", status)
	}
}

// WaitForExit waits until the process has exited, and returns its exit status.
func (r *Runner) WaitForExit() int {
	r.server.t.Helper()
	waitForClose(r.server.t, r.exited, "the runner has not exited")
	return r.cmd.ProcessState.ExitCode()
}

// ReadLog returns all that the runner has printed, across restarts.
func (r *Runner) ReadLog() string {
	output, _ := os.ReadFile(r.getLogPath()) // The file does not exist if the runner never started.
	return string(output)
}

func (r *Runner) getLogPath() string { return filepath.Join(r.Home, "runner.log") }
