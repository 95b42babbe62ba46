package run

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

// Turn implements [agent.Turn] for one run on this node.
type Turn struct {
	engine *Engine
	info   session.Info
	runID  string
	lease  eventlog.Lease
	// leaseCtx is the result of LeaseContext.
	leaseCtx context.Context
	toolCtx  context.Context
	// resumedEditIDs are the call ids of the edits that were pending when this node took over a turn on a runner.
	resumedEditIDs []string
	// checkpoints is nil unless the session's directory is in a git repository.
	checkpoints *checkpointRecorder

	mu    sync.Mutex
	reply *Reply
	// remote is nil unless a runner is executing a turn of the run.
	remote *RemoteTurn
	// agent is the instance that executes the run.
	agent agent.Agent
	// lastResultAt is when the agent last reported a tool result, or else when it was started.
	lastResultAt time.Time
}

func (t *Turn) SessionID() string { return t.info.ID }

func (t *Turn) ToolContext() context.Context { return t.toolCtx }

// getAgent returns the instance that executes the run, which a reload does not replace. It is nil until that instance starts.
func (t *Turn) getAgent() agent.Agent {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.agent
}

func (t *Turn) isCodingAgent() bool {
	_, ok := t.getAgent().(agent.CodingAgent)
	return ok
}

// getMachineID returns the id of the machine on which t's agent works, or "" for the server's machine.
func (t *Turn) getMachineID() string { return session.GetMachineID(t.info.AgentID) }

func (t *Turn) getCapabilities() agent.Capabilities {
	if configured := t.getAgent(); configured != nil {
		return configured.Capabilities()
	}
	return agent.Capabilities{}
}

// getLeasedRun returns the run, or [agent.ErrStopped] if it has ended or another node holds the lease.
func (t *Turn) getLeasedRun(log *eventlog.Log) (session.Run, error) {
	held, err := log.HoldsLease(t.lease)
	if err != nil {
		return session.Run{}, err
	}
	if r, ok := findOpenRun(log, t.runID); ok && held {
		return r, nil
	}
	return session.Run{}, agent.ErrStopped
}

// writeLog applies write exactly once, if the run is open and this node holds the session's lease. It retries while the disk is
// full or the database is unreachable.
func (t *Turn) writeLog(write func(*eventlog.Log, session.Run) error) error {
	var current session.Run
	writeOnce := makeIdempotent(func(log *eventlog.Log) error { return write(log, current) })
	return t.engine.retryWrite(t.info.ID, 1, func(log *eventlog.Log) (err error) {
		if current, err = t.getLeasedRun(log); err != nil {
			return err
		}
		return writeOnce(log)
	})
}

// writeUnlessStopped is like writeLog, but fails after a cancel request or during shutdown.
func (t *Turn) writeUnlessStopped(write func(*eventlog.Log) error) error {
	return t.writeLog(func(log *eventlog.Log, r session.Run) error {
		switch {
		case r.Cancel != nil:
			return agent.ErrStopped
		case t.engine.ctx.Err() != nil:
			return errShutdown
		}
		return write(log)
	})
}

func (t *Turn) ListEvents(ctx context.Context, after int64) ([]*session.Event, error) {
	return t.engine.store.Read(ctx, func(v *store.View) ([]*session.Event, error) {
		return eventlog.ListEvents(v, t.info.ID, eventlog.Range{After: after, Limit: math.MaxInt})
	})
}

func (t *Turn) FindLastEvent(ctx context.Context, eventType session.Type) (*session.Event, error) {
	return t.engine.store.Read(ctx, func(v *store.View) (*session.Event, error) { return eventlog.FindLastEvent(v, t.info.ID, eventType) })
}

func (t *Turn) GetBlob(ctx context.Context, id string) (agent.Content, error) {
	blob, err := t.engine.store.Read(ctx, func(v *store.View) (eventlog.Blob, error) { return eventlog.GetBlob(v, t.info.ID, id) })
	return agent.Content{MimeType: blob.MimeType, Data: blob.Data}, err
}

func (t *Turn) ConsumeQueuedInput() ([]*session.Message, error) { return t.consumeQueuedInput(nil) }

func (t *Turn) consumeQueuedInput(hook writeHook) (input []*session.Message, err error) {
	err = t.writeUnlessStopped(hook.prependTo(func(log *eventlog.Log) error {
		input = nil
		if len(log.Fold().Unanswered()) > 0 {
			return nil
		}
		for _, queued := range log.Fold().Waiting() {
			log.Append(session.Event{Type: session.MessageUser, InputID: queued.InputID, Message: queued.Message})
			input = append(input, queued.Message)
		}
		return nil
	}))
	if err == nil && input != nil && t.checkpoints != nil {
		t.checkpoints.recordBeforeInput()
	}
	return input, err
}

func (t *Turn) AppendNotice(text string) error {
	return t.RecordSteps(agent.Step{Type: session.Notice, RunID: t.runID, Text: text})
}

// appendNoticeOnce appends a notice to log, unless the run already has one with this code.
func (t *Turn) appendNoticeOnce(log *eventlog.Log, code session.Code, text string) {
	if !slices.ContainsFunc(log.Fold().Timeline(), func(entry *session.Entry) bool { return entry.Event.Code == code && entry.Event.RunID == t.runID }) {
		log.Append(session.Event{Type: session.Notice, Code: code, RunID: t.runID, Text: text})
	}
}

func (t *Turn) AppendSummary(summary string, through int64, usage *session.Usage) error {
	return t.writeUnlessStopped(func(log *eventlog.Log) error {
		log.Append(session.Event{Type: session.HistorySummarized, RunID: t.runID, Text: summary, ThroughSeq: through, Usage: usage})
		return nil
	})
}

// finishRun ends the run, given the error that Agent.Run returned as failure. If failure is nil and input is queued, it leaves
// the run open and returns true. changeSummary, unless it is nil, is logged after the agent's output.
func (t *Turn) finishRun(log *eventlog.Log, failure error, changeSummary *session.Event) (hasMoreInput bool, err error) {
	draft := t.getCurrentReply().closeDraft()
	r, err := t.getLeasedRun(log)
	if errors.Is(err, agent.ErrStopped) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if draft != nil && !log.Fold().HasMessage(draft.ID) {
		log.Append(newInterruptedMessage(draft))
	}
	if changeSummary != nil {
		log.Append(*changeSummary)
	}
	if failure == nil && r.Cancel == nil && len(log.Fold().Waiting()) > 0 {
		closeOpenCalls(log, endedBeforeRunning)
		endRemoteTurn(log, r.ID)
		return true, nil
	}
	return false, endRun(log, r, failure)
}

// mustStayOpen reports whether this node must leave the run to the next server start or to another node, given the error that
// Agent.Run returned as failure. A runner repeats the end of its turn, so even its success can wait.
func (t *Turn) mustStayOpen(failure error) bool {
	return t.engine.ctx.Err() != nil && (failure != nil || t.getMachineID() != "") || errors.Is(context.Cause(t.leaseCtx), errLeaseLost)
}

// resetAfterAgentRun discards the state of an Agent.Run call whose end is logged.
func (t *Turn) resetAfterAgentRun() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reply, t.remote, t.resumedEditIDs = nil, nil, nil
}

// saveDraft publishes and checkpoints all of the open reply's text.
func (t *Turn) saveDraft() error {
	reply := t.getCurrentReply()
	if reply == nil {
		return nil
	}
	reply.flushText()
	if reply.checkpointThrottle.callNow(); reply.isOpenWithUnsavedMutations() {
		return errors.New("the server could not save the reply being streamed")
	}
	return nil
}

func (t *Turn) GetInfo(ctx context.Context) (*session.Info, error) {
	return t.engine.store.Read(ctx, func(v *store.View) (*session.Info, error) { return eventlog.GetInfo(v, t.info.ID) })
}

func (t *Turn) WatchSession() <-chan struct{} { return t.engine.store.WatchSession(t.info.ID) }

func (t *Turn) Lease() int64 { return int64(t.lease) }
