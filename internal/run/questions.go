package run

import (
	"context"
	"encoding/json"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

func (t *Turn) AskQuestion(ctx context.Context, question session.Request) (answer json.RawMessage, err error) {
	callID := randomid.NewCallID()
	if err := t.writeUnlessStopped(func(log *eventlog.Log) error {
		return t.engine.approvals.AskQuestion(log, callID, question)
	}); err != nil {
		return nil, err
	}
	if answer, err = t.waitForAnswer(ctx, callID); err != nil {
		_ = t.withdrawQuestion(nil, callID) // The error can be ignored: the end of the run voids any pending question.
	}
	return answer, err
}

func (t *Turn) withdrawQuestion(hook writeHook, callID string) error {
	return t.writeLog(func(log *eventlog.Log, _ session.Run) error {
		if call, _ := log.Fold().Call(callID); call.Approval == session.Pending {
			log.Append(session.Event{Type: session.ApprovalWithdrawn, CallID: callID})
		}
		return hook.call(log)
	})
}

func (t *Turn) waitForAnswer(ctx context.Context, callID string) (json.RawMessage, error) {
	a, err := approvals.WaitUntilSettled(ctx, t.engine.store.Store, t.info.ID, callID)
	switch {
	case err != nil:
		return nil, err
	case a.State == session.Voided:
		return nil, agent.ErrStopped
	case a.State == session.Denied:
		return nil, nil
	}
	return a.Arguments, nil
}
