package gateway

import (
	"context"
	"encoding/json"

	"example.com/wheelhouse/internal/agent"
)

// Machine implements [remote.Machine].
type Machine struct {
	gateway *Gateway
	id      string
}

// CallRaw implements [protocol.Caller], also for a runner that is connected to another node.
func (m Machine) CallRaw(ctx context.Context, method string, request json.RawMessage) (json.RawMessage, error) {
	if m.gateway.findConnection(m.id) == nil {
		return m.gateway.relay.CallRaw(ctx, m.id, method, request)
	}
	return m.gateway.callConnectedRunner(ctx, m.id, method, request)
}

// callConnectedRunner sends a request to a runner that is connected to this node.
func (g *Gateway) callConnectedRunner(ctx context.Context, machineID, method string, request json.RawMessage) (json.RawMessage, error) {
	c := g.findConnection(machineID)
	if c == nil {
		return nil, agent.ErrMachineOffline
	}
	return c.conn.CallRaw(ctx, method, request)
}

func (m Machine) WaitForConnection(ctx context.Context) error {
	_, err := m.gateway.waitForConnection(ctx, m.id)
	return err
}
