package agent

import (
	"context"
	"errors"
)

// ErrMachineOffline means that a request to a runner got no response, because the runner is not connected or its connection broke.
var ErrMachineOffline = errors.New("the machine is offline")

// ErrRunnerStopped is the result of a turn that a shutdown or a crash of its runner has ended.
var ErrRunnerStopped = errors.New("the runner stopped, and the agent's process with it. The next message resumes the conversation")

// Remote is an [Agent] that a runner executes on another machine. Its paths name files on that machine.
type Remote interface {
	// WaitForMachine returns once the machine is connected. It fails if ctx ends, or if a run must stop waiting for the machine.
	WaitForMachine(ctx context.Context) error
}
