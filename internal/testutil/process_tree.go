package testutil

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
)

// killProcessTree kills cmd's process and its descendants, and waits until all have exited. A descendant that outlived its parent, such
// as git during a checkpoint, would create files while the test's temporary directories are being removed. Descendants are found
// only on Linux. exited is closed when cmd has been waited for.
func killProcessTree(t testing.TB, cmd *exec.Cmd, exited <-chan struct{}) {
	t.Helper()
	if cmd == nil || cmd.Process.Signal(syscall.SIGSTOP) != nil {
		return // The process never started, or has exited.
	}
	// Each process is stopped before its children are listed, so that it starts no other child.
	tree := []int{cmd.Process.Pid}
	for previousCount := 0; len(tree) > previousCount; {
		previousCount = len(tree)
		for pid, parentPID := range listParentPIDs() {
			if slices.Contains(tree, parentPID) && !slices.Contains(tree, pid) {
				_ = syscall.Kill(pid, syscall.SIGSTOP) // Fails only if the process has exited.
				tree = append(tree, pid)
			}
		}
	}
	for _, pid := range tree {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	<-exited
	WaitUntil(t, func() error {
		for _, pid := range tree {
			if _, isRunning := readParentPID(pid); isRunning {
				return fmt.Errorf("process %d is still running after SIGKILL", pid)
			}
		}
		return nil
	})
}

// listParentPIDs maps the ID of each running process to the ID of its parent.
func listParentPIDs() map[int]int {
	parentPIDs := map[int]int{}
	directories, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, directory := range directories {
		pid, _ := strconv.Atoi(filepath.Base(directory))
		if parentPID, isRunning := readParentPID(pid); isRunning {
			parentPIDs[pid] = parentPID
		}
	}
	return parentPIDs
}

// readParentPID returns the parent of the process pid. isRunning is false if that process does not exist or is a zombie.
func readParentPID(pid int) (parentPID int, isRunning bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return 0, false
	}
	_, fields, _ := strings.CutLast(string(stat), ") ") // The command name precedes the state, and may contain any character.
	var state string
	_, err = fmt.Sscan(fields, &state, &parentPID)
	return parentPID, err == nil && state != "Z"
}
