package hook

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	// longPollDuration is also the interval at which the request's lease is renewed.
	longPollDuration      = wire.TerminalLease / 4
	terminalCheckInterval = 250 * time.Millisecond
)

// waitForDecision returns pending once it is no longer pending. If the terminal answers first, the wait expires, ctx ends or a
// request fails, it withdraws pending. A decision that precedes the withdrawal is returned.
func waitForDecision(ctx context.Context, c *client.Client, pending *wire.Approval, e *event, options Options) (*wire.Approval, error) {
	waitCtx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	go func() {
		waitForTerminal(waitCtx, e, options)
		cancel()
	}()
	settled, err := pollUntilSettled(waitCtx, c, pending)
	switch {
	case err == nil:
		return settled, nil
	case waitCtx.Err() != nil:
		err = nil
	case errors.Is(err, context.DeadlineExceeded):
		return nil, err // A withdrawal would time out too, and delay the terminal's prompt. The lease withdraws the request.
	}
	requestCtx, cancelRequest := newRequestContext(ctx)
	defer cancelRequest()
	withdrawErr := c.WithdrawApproval(requestCtx, pending.SessionID, pending.CallID)
	if conflict, ok := errors.AsType[*wire.Error](withdrawErr); ok && conflict.Approval != nil {
		return conflict.Approval, nil
	}
	return pending, cmp.Or(err, withdrawErr)
}

func pollUntilSettled(ctx context.Context, c *client.Client, a *wire.Approval) (*wire.Approval, error) {
	for {
		pollCtx, cancel := context.WithTimeout(ctx, longPollDuration+requestTimeout)
		latest, err := c.Approval(pollCtx, a.SessionID, a.CallID, longPollDuration)
		if err == nil && latest.State == session.Pending {
			err = c.RenewApproval(pollCtx, a.SessionID, a.CallID)
		}
		cancel()
		if err != nil || latest.State != session.Pending {
			return latest, err
		}
	}
}

// waitForTerminal returns when the hook must stop waiting: the terminal's prompt was answered, the agent has exited, the hook has
// withheld the prompt for options.BlockingWait, or ctx has ended.
func waitForTerminal(ctx context.Context, e *event, options Options) {
	ticker := time.NewTicker(terminalCheckInterval)
	defer ticker.Stop()
	deadline, wasPromptOpen, closedCount := time.Now().Add(options.BlockingWait), false, 0
	// One check with a closed prompt may fall between two queued prompts.
	for closedCount < 2 && !isPipeClosed(options.Stdout) && (e.isPromptVisible || wasPromptOpen || time.Now().Before(deadline)) {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if e.readPromptState == nil {
			continue
		} else if state := e.readPromptState(); state == promptOpen {
			wasPromptOpen, closedCount = true, 0
		} else if wasPromptOpen || e.isPromptVisible && state == promptAnswered {
			closedCount++
		}
	}
}

// isPipeClosed reports whether output is a pipe or socket whose reader has exited. An agent that is killed cannot signal its hook.
func isPipeClosed(output io.Writer) bool {
	file, isFile := output.(*os.File)
	if !isFile {
		return false
	}
	descriptors := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}
	_, err := unix.Poll(descriptors, 0)
	return err == nil && descriptors[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
