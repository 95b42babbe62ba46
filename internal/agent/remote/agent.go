package remote

import (
	"context"
	"errors"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
)

// Machine is the server's access to one machine's runner, across reconnects.
type Machine interface {
	protocol.Caller
	// WaitForConnection returns once the runner is connected to this node, or when ctx ends.
	WaitForConnection(ctx context.Context) error
	// RunTurn starts or resumes turn on the agent that the runner has configured as agentID, and returns that agent's result.
	RunTurn(ctx context.Context, agentID string, turn agent.Turn) error
}

// Agent holds no process and no state of a run, so a new Agent can replace it at any time.
type Agent struct {
	*Operations
	offered agent.OfferedAgent
	machine Machine
}

func New(machineID string, offered agent.OfferedAgent, machine Machine) *Agent {
	return &Agent{Operations: NewOperations(machine, machineID, offered.ID), offered: offered, machine: machine}
}

func (a *Agent) Run(ctx context.Context, turn agent.Turn) error {
	return a.machine.RunTurn(ctx, a.offered.ID, turn)
}

func (a *Agent) Capabilities() agent.Capabilities { return a.offered.Capabilities }

// CheckConnectivity always fails. Its only caller checks the agents of a configuration file, on the machine that has that file.
func (a *Agent) CheckConnectivity(context.Context, []agent.Tool) (string, error) {
	return "", errors.ErrUnsupported
}

// WaitForMachine implements [agent.Remote].
func (a *Agent) WaitForMachine(ctx context.Context) error { return a.machine.WaitForConnection(ctx) }

// StopIdleProcesses and Close do nothing, because the runner owns the processes.
func (a *Agent) StopIdleProcesses() {}
func (a *Agent) Close()             {}
