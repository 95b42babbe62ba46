package run

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	writeRetryDelay = time.Second
	// maxWriteAttempts limits the attempts that fail for a reason other than an unavailable database.
	maxWriteAttempts = 3
)

// writeHook runs in the transaction of a write. A nil writeHook does nothing.
type writeHook func(*eventlog.Log) error

func (h writeHook) call(log *eventlog.Log) error {
	if h == nil {
		return nil
	}
	return h(log)
}

// prependTo returns a write that calls h and then write.
func (h writeHook) prependTo(write func(*eventlog.Log) error) func(*eventlog.Log) error {
	return func(log *eventlog.Log) error {
		if err := h.call(log); err != nil {
			return err
		}
		return write(log)
	}
}

// makeIdempotent wraps write so that it can be retried after an unacknowledged commit. If the log already has the events of an
// earlier attempt, write is not called again, and the variables that it assigned keep their values.
func makeIdempotent(write func(*eventlog.Log) error) func(*eventlog.Log) error {
	var appended *session.Event
	return func(log *eventlog.Log) error {
		if appended != nil {
			if stored, err := eventlog.FindEvent(log.View, log.Session().ID, appended.Seq); err != nil || stored != nil && stored.ID == appended.ID {
				return err
			}
		}
		seq := log.Seq()
		err := write(log)
		if appended = nil; err == nil && log.Seq() > seq {
			appended, err = eventlog.FindEvent(log.View, log.Session().ID, log.Seq())
		}
		return err
	}
}

// writeOrFailRun retries write while the database is unavailable, so a full disk
// only delays it. If write keeps failing for another reason, the session's current
// run fails instead. It reports whether write was committed.
func (e *Engine) writeOrFailRun(sessionID string, write func(*eventlog.Log) error) bool {
	err := e.retryWrite(sessionID, maxWriteAttempts, write)
	if err == nil || wire.CodeOf(err) == wire.NotFound || e.ctx.Err() != nil {
		return err == nil
	}
	failure := fmt.Errorf("the server could not write to this session's log: %w", err)
	// Nothing else can end the run, so this write has no attempt limit. It fails only on session deletion or shutdown.
	_ = e.retryWrite(sessionID, 0, makeIdempotent(func(log *eventlog.Log) error {
		_, claim, err := log.AcquireLease()
		if r, running := log.Fold().Run(); err == nil && running && claim != eventlog.LeaseDenied {
			appendRunEnd(log, r, failure)
		}
		return err
	}))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.wakeWorker(sessionID) // another run may be queued
	return false
}

// retryWrite retries write until it commits, the session is deleted, the server stops, or maxAttempts attempts have failed.
// Failures from an unavailable database are not counted. Zero maxAttempts means no limit.
func (e *Engine) retryWrite(sessionID string, maxAttempts int, write func(*eventlog.Log) error) error {
	for failures := 0; ; {
		err := e.store.WriteLog(context.Background(), sessionID, write)
		if err == nil || wire.CodeOf(err) == wire.NotFound {
			return err
		}
		if wire.CodeOf(err) != wire.Unavailable {
			if failures++; failures == maxAttempts {
				return err
			}
		}
		slog.Error("failed to write to a run's log", "session", sessionID, "error", err)
		select {
		case <-time.After(writeRetryDelay):
		case <-e.ctx.Done():
			return err
		}
	}
}
