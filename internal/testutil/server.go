package testutil

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

const (
	// Token is the owner's credential on every [Server].
	Token = "test-owner-token-0123456789abcdef0123456789abcdef"
	// AgentID is the agent that [FormatConfig] defines.
	AgentID = "assistant"
	// ToolServer is the name of the MCP server in the output of [FormatConfig].
	ToolServer = "tools"
)

// FormatConfig returns a TOML configuration with one agent that uses model and, unless it is nil, tool over HTTP.
// settings are extra lines of the agent's table, such as `allow = ["tools.*"]`.
func FormatConfig(model *Model, tool *Tool, settings ...string) string {
	config := fmt.Sprintf("[agents.%s]\nkind = \"openai\"\nbase_url = %q\nmodel = \"scripted\"\n%s\n",
		AgentID, model.URL, strings.Join(settings, "\n"))
	if tool != nil {
		config += fmt.Sprintf("[agents.%s.mcp.%s]\nurl = %q\n", AgentID, ToolServer, tool.URL)
	}
	return config
}

// Server is a running bin/wheelhouse. Its log is shown if the test fails.
type Server struct {
	URL string
	// DataDirectory and ConfigFile are the paths passed as --data and --config.
	DataDirectory, ConfigFile string
	// Env holds extra environment variables for later commands, including the next Start.
	Env []string

	t      testing.TB
	home   string
	flags  []string
	cmd    *exec.Cmd
	exited chan struct{}
}

// NewServer runs `wheelhouse serve` with config and the extra flags, and waits until /healthz returns 200. If config
// is empty, no configuration file is passed.
func NewServer(t testing.TB, config string, flags ...string) *Server {
	t.Helper()
	return NewServerAt(t, FindFreeAddress(t), config, flags...)
}

// NewServerAt is like [NewServer], for a server that listens on addr.
func NewServerAt(t testing.TB, addr, config string, flags ...string) *Server {
	t.Helper()
	home := t.TempDir()
	s := &Server{t: t, home: home, URL: "http://" + addr, DataDirectory: filepath.Join(home, "data")}
	s.flags = slices.Concat([]string{"serve", "--addr", addr, "--data", s.DataDirectory}, flags)
	if config != "" {
		s.ConfigFile = filepath.Join(home, "wheelhouse.toml")
		requireNoError(t, os.WriteFile(s.ConfigFile, []byte(config), 0o600))
		s.flags = append(s.flags, "--config", s.ConfigFile)
	}
	t.Cleanup(func() {
		killProcessTree(t, s.cmd, s.exited)
		if t.Failed() {
			t.Logf("server log:\n%s", s.ReadLog())
		}
	})
	s.Start()
	return s
}

// NewCommand returns an unstarted `wheelhouse args…` command with a temporary HOME and this server's URL and token.
func (s *Server) NewCommand(args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := exec.Command(FindBinary(s.t), args...)
	cmd.Dir = s.home
	cmd.Env = []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH"), "WHEELHOUSE_URL=" + s.URL, "WHEELHOUSE_TOKEN=" + Token}
	cmd.Env = append(cmd.Env, s.Env...)
	return cmd
}

// Start starts the server process, always on the same port and data directory, and waits until it is healthy.
func (s *Server) Start() {
	s.t.Helper()
	// Output goes to a file: with a pipe, cmd.Wait would also wait for the server's orphaned child processes.
	output, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	requireNoError(s.t, err)
	defer output.Close()
	cmd, exited := s.NewCommand(s.flags...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = output, output
	requireNoError(s.t, cmd.Start())
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		close(exited)
	}()

	WaitUntil(s.t, func() error {
		select {
		case <-exited:
			s.t.Fatalf("the server exited during startup: %v", cmd.ProcessState)
		default:
		}
		response, err := s.TryRequest(http.MethodGet, "/healthz", "", nil)
		if err == nil && response.Status != http.StatusOK {
			err = fmt.Errorf("/healthz returned status %d, expected 200", response.Status)
		}
		return err
	})
}

// Kill sends SIGKILL and waits until the process has exited.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // Fails only if the process has already exited.
		<-s.exited
	}
}

// Stop sends SIGTERM, and fails the test unless the server exits with status 0.
func (s *Server) Stop() {
	s.t.Helper()
	requireNoError(s.t, s.cmd.Process.Signal(syscall.SIGTERM))
	waitForClose(s.t, s.exited, "the server has not shut down")
	if !s.cmd.ProcessState.Success() {
		s.t.Fatalf("the server exited with %v, expected status 0", s.cmd.ProcessState)
	}
}

// KillAndRestart kills the server and starts it again.
func (s *Server) KillAndRestart() {
	s.t.Helper()
	s.Kill()
	s.Start()
}

// ReadLog returns all that the server has printed, across restarts.
func (s *Server) ReadLog() string {
	output, _ := os.ReadFile(s.logPath()) // The file does not exist if the server never started.
	return string(output)
}

func (s *Server) logPath() string { return filepath.Join(s.home, "server.log") }

// FindModuleRoot returns the nearest ancestor of the working directory that contains go.mod.
func FindModuleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	requireNoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// FindBinary returns the path of the bin/wheelhouse that `make build` wrote.
func FindBinary(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(FindModuleRoot(t), "bin", "wheelhouse")
	if _, err := os.Stat(binary); err != nil {
		t.Fatalf("%v: run `make build FAST=1` first", err)
	}
	return binary
}

var (
	firstPort = 10000 + rand.Int32N(20000)
	portsUsed atomic.Int32
)

// FindFreeAddress returns an unused loopback address. The port is below the ephemeral range, so the kernel cannot
// assign it to another socket while its server restarts.
func FindFreeAddress(t testing.TB) string {
	t.Helper()
	var addr string
	WaitUntil(t, func() error {
		addr = "127.0.0.1:" + strconv.Itoa(int(firstPort+portsUsed.Add(1)))
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return addr
}
