package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/machines"
	"example.com/wheelhouse/internal/store/remoteturns"
	"example.com/wheelhouse/internal/wakeup"
	"example.com/wheelhouse/session"
)

// This file decides which node executes a run of a runner's agent, and how long that run waits for an offline machine.

const (
	// offlineTimeout is how long a run waits for its machine, from the later of the machine's last contact and the run's queueing.
	offlineTimeout = 24 * time.Hour
	// reconnectGracePeriod is the least time for which a node waits, because the server itself may have been down for offlineTimeout.
	reconnectGracePeriod = 5 * time.Minute
)

// errLeaseLost cancels a run's contexts on a node that must no longer execute the run. The run stays open.
var errLeaseLost = errors.New("another node has taken over the run")

// acquireRemoteLease acquires the lease of a session whose agent a runner executes. The node that holds the runner's connection
// takes the lease from any other node. While the machine is offline, the usual rule applies. No run needs recovery, because the
// agent's process has not stopped with the previous holder.
func (e *Engine) acquireRemoteLease(log *eventlog.Log) (lease eventlog.Lease, held bool, err error) {
	machine, err := machines.Find(log.View, session.GetMachineID(log.Session().AgentID))
	var status eventlog.LeaseStatus
	switch {
	case err != nil:
	case machine == nil || machine.NodeID == "":
		lease, status, err = log.AcquireLease()
	case machine.NodeID == e.store.Node.ID:
		lease, status, err = log.PreemptLease()
	}
	if err == nil && status == eventlog.LeaseAcquired {
		err = e.drafts.RestoreDraft(log)
	}
	return lease, status != eventlog.LeaseDenied, err
}

// TakeOverRemoteRuns makes this node execute the open runs of the machines whose runners are connected to it.
func (e *Engine) TakeOverRemoteRuns(ctx context.Context) error {
	sessionIDs, err := e.store.Read(ctx, func(v *store.View) ([]string, error) { return remoteturns.ListRunningSessions(v, e.store.Node.ID) })
	e.startMissingWorkers(sessionIDs)
	return err
}

// notifyRemoteWorkers passes changes of leases and machines to the workers of runners' agents. The caller holds e.mu.
func (e *Engine) notifyRemoteWorkers(commit store.Commit) {
	if w := e.workers[commit.SessionID]; w != nil && w.isRemote && commit.LeaseChanged && commit.Remote {
		w.release(errLeaseLost)
	}
	if !commit.MachinesChanged && !commit.Gap {
		return
	}
	for _, w := range e.workers {
		if w.isRemote && commit.Gap { // The missed commits may include a cancel request or a lease change.
			w.release(errLeaseLost)
		}
		wakeup.Send(w.machinesChanged)
	}
}

// superviseMachine returns the reason why the run must fail, once its machine is revoked or has been offline for too long. It returns
// nil when t.leaseCtx ends. runCtx ends when the run is cancelled, and machinesChanged signals each change to a stored machine.
func (t *Turn) superviseMachine(runCtx context.Context, machinesChanged <-chan struct{}, queuedAt time.Time) error {
	machineID, earliestTimeout := t.getMachineID(), time.Now().Add(reconnectGracePeriod)
	name := session.GetMachineName(machineID)
	for cancelled := runCtx.Done(); t.leaseCtx.Err() == nil; {
		var recheck <-chan time.Time
		switch machine, err := t.engine.store.Read(t.leaseCtx, func(v *store.View) (*machines.Machine, error) { return machines.Find(v, machineID) }); {
		case err != nil:
			recheck = time.After(writeRetryDelay)
		case machine == nil:
			return fmt.Errorf("the machine %s has been revoked", name)
		case machine.NodeID == "":
			remaining := max(time.Until(earliestTimeout), offlineTimeout-min(time.Since(queuedAt), time.Since(machine.LastContactAt)))
			if remaining <= 0 {
				return fmt.Errorf("the machine %s has been offline for %v hours. Start its runner, and then send a message to continue", name, offlineTimeout.Hours())
			}
			if recheck = time.After(remaining); cancelled == nil {
				t.appendStopPendingNotice(name)
			}
		}
		select {
		case <-cancelled:
			cancelled = nil
		case <-machinesChanged:
		case <-recheck:
		case <-t.leaseCtx.Done():
		}
	}
	return nil
}

// appendStopPendingNotice tells the user, once per run, that a cancel request has not reached the agent.
func (t *Turn) appendStopPendingNotice(machineName string) {
	if t.GetRemoteTurn() == nil { // No agent is working, so the run ends at once.
		return
	}
	// After an error, the page still shows that the machine is offline.
	_ = t.writeLog(func(log *eventlog.Log, r session.Run) error {
		if r.Cancel != nil {
			t.appendNoticeOnce(log, session.StopPending, machineName+
				" is offline, so its agent may still be working. No call that needs approval will start, and the agent stops when the machine reconnects.")
		}
		return nil
	})
}
