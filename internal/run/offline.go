package run

import (
	"context"
	"errors"
	"time"

	"example.com/wheelhouse/internal/agent"
)

// offlineRetryDelay limits the rate of attempts while a machine counts as connected but its requests fail.
const offlineRetryDelay = 200 * time.Millisecond

// retryWhileOffline calls request again after each [agent.ErrMachineOffline], once the machine of configured is connected. It returns
// the last error of request if ctx ends or the machine cannot be waited for.
func retryWhileOffline(ctx context.Context, configured agent.Agent, request func() error) error {
	for {
		err := request()
		remote, isRemote := configured.(agent.Remote)
		if !isRemote || !errors.Is(err, agent.ErrMachineOffline) {
			return err
		}
		select {
		case <-time.After(offlineRetryDelay):
		case <-ctx.Done():
			return err
		}
		if remote.WaitForMachine(ctx) != nil {
			return err
		}
	}
}
