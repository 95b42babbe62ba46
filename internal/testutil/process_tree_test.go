//go:build linux

package testutil

import (
	"fmt"
	"os/exec"
	"testing"
)

func TestKillProcessTreeKillsGrandchildInAnotherSession(t *testing.T) {
	cmd, exited := exec.Command("sh", "-c", `setsid sh -c 'sleep 600 & echo $!; wait' & wait`), make(chan struct{})
	output, err := cmd.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, cmd.Start())
	var grandchildPID int
	_, err = fmt.Fscan(output, &grandchildPID)
	requireNoError(t, err)
	go func() {
		_ = cmd.Wait() // The process is killed.
		close(exited)
	}()
	if _, isRunning := readParentPID(grandchildPID); !isRunning {
		t.Fatalf("process %d is not running before the kill", grandchildPID)
	}
	killProcessTree(t, cmd, exited)
	if _, isRunning := readParentPID(grandchildPID); isRunning {
		t.Errorf("process %d is running after the kill", grandchildPID)
	}
}
