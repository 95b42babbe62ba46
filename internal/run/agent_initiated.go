package run

import (
	"cmp"
	"context"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

func (t *Turn) QueueAgentInitiatedRun(ctx context.Context) error {
	return t.engine.store.WriteLog(ctx, t.info.ID, func(log *eventlog.Log) error {
		if held, err := log.HoldsLease(t.lease); err != nil {
			return err
		} else if !held {
			return cmp.Or(ctx.Err(), agent.ErrStopped)
		}
		return QueueAgentInitiatedRun(ctx, log)
	})
}

// QueueAgentInitiatedRun does what [agent.Turn.QueueAgentInitiatedRun] describes, without checking a lease.
func QueueAgentInitiatedRun(ctx context.Context, log *eventlog.Log) error {
	// Check ctx inside the transaction: another run may have logged the agent's output while this call waited for the lock.
	if err := ctx.Err(); err != nil {
		return err
	}
	if !log.Fold().IsRunning() {
		log.Append(session.Event{Type: session.RunQueued, RunID: randomid.New(), Code: session.AgentInitiated})
	}
	return nil
}

func (t *Turn) IsAgentInitiated(ctx context.Context) (bool, error) {
	queued, err := t.FindLastEvent(ctx, session.RunQueued)
	if err != nil || queued == nil {
		return false, err
	}
	if queued.RunID != t.runID { // A newer run is queued only after this one is cancelled.
		return false, agent.ErrStopped
	}
	return queued.Code == session.AgentInitiated, nil
}
