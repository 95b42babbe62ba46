//go:build soak && linux

package soak

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"example.com/wheelhouse/internal/testutil"
)

// The two ends of the veth pair. These addresses exist only in the test's own network namespaces.
const (
	serverIP = "192.0.2.1"
	runnerIP = "192.0.2.2"
)

// rerunInNamespaces runs the test t again in new user, network and PID namespaces, and returns true once that run has ended. In that run,
// it returns false. The end of the PID namespace kills every process that the test leaves.
func rerunInNamespaces(t *testing.T) bool {
	const marker = "WHEELHOUSE_TEST_IN_NAMESPACES"
	if os.Getenv(marker) != "" {
		return false
	}
	unshare := testutil.RequireProgram(t, "unshare")
	testutil.RequireProgram(t, "ip")
	flags := []string{"--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"}
	if output, err := exec.Command(unshare, append(flags, "true")...).CombinedOutput(); err != nil {
		t.Skipf("cannot create namespaces: %v: %s", err, output)
	}
	// sh stays as process 1, which reaps the processes whose parent was killed.
	cmd := exec.Command(unshare, append(flags, "sh", "-c", `"$@"; exit`, "sh", os.Args[0], "-test.v", "-test.timeout=30m", "-test.run=^"+t.Name()+"$")...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), marker+"=1"), t.Output(), t.Output()
	requireNoError(t, cmd.Run())
	return true
}

// runnerNetwork is a network namespace whose only link is a veth pair to the test's namespace.
type runnerNetwork struct {
	t *testing.T
	// holderPID is the process that keeps the namespace alive.
	holderPID string
}

// newRunnerNetwork must be called after [rerunInNamespaces] has returned false.
func newRunnerNetwork(t *testing.T) *runnerNetwork {
	holder := exec.Command("sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	requireNoError(t, holder.Start())
	n := &runnerNetwork{t, strconv.Itoa(holder.Process.Pid)}
	n.runCommand("ip", "link", "set", "lo", "up")
	n.runCommand("ip", "link", "add", "server0", "up", "type", "veth", "peer", "name", "runner0", "netns", n.holderPID)
	n.runCommand("ip", "address", "add", serverIP+"/30", "dev", "server0")
	n.runCommand(n.wrapCommand("ip", "address", "add", runnerIP+"/30", "dev", "runner0")...)
	n.setLinkState("up")
	return n
}

// wrapCommand returns a command line that runs arguments in n.
func (n *runnerNetwork) wrapCommand(arguments ...string) []string {
	return slices.Concat([]string{"nsenter", "--net", "--target", n.holderPID}, arguments)
}

func (n *runnerNetwork) runCommand(arguments ...string) {
	n.t.Helper()
	if output, err := exec.Command(arguments[0], arguments[1:]...).CombinedOutput(); err != nil {
		n.t.Fatalf("%v: %v: %s", arguments, err, output)
	}
}

// setLinkState sets the runner's end of the link "up" or "down". A link that is down drops packets, and closes no connection.
func (n *runnerNetwork) setLinkState(state string) {
	n.runCommand(n.wrapCommand("ip", "link", "set", "runner0", state)...)
}

// listProcesses returns the names of the live processes in n, except n.holderPID.
func (n *runnerNetwork) listProcesses() (names []string) {
	namespace, err := os.Readlink("/proc/" + n.holderPID + "/ns/net")
	requireNoError(n.t, err)
	directories, err := filepath.Glob("/proc/[0-9]*")
	requireNoError(n.t, err)
	for _, directory := range directories {
		// Both reads fail for a process that has exited.
		link, _ := os.Readlink(directory + "/ns/net")
		if name, err := os.ReadFile(directory + "/comm"); err == nil && link == namespace && filepath.Base(directory) != n.holderPID {
			names = append(names, strings.TrimSpace(string(name)))
		}
	}
	return names
}

func (n *runnerNetwork) waitForNoProcesses() {
	n.t.Helper()
	testutil.WaitUntil(n.t, func() error {
		if names := n.listProcesses(); len(names) > 0 {
			return fmt.Errorf("the processes %v have outlived the runner", names)
		}
		return nil
	})
}
