package session

import "cmp"

// Fold is the state derived from a log, updated incrementally. Appending an event is O(1), and each view is recomputed
// lazily on the first read after a change. The zero value is an empty log. A Fold is not safe for concurrent use, but
// the views that it returns are.
type Fold struct {
	// OnApproval, if set, is called whenever an approval request is created or leaves the pending state, so that an
	// index of approvals can be maintained without duplicating the fold's rules.
	OnApproval func(ToolCall)

	rows           []*timelineRow
	messages       map[string]struct{}
	calls          map[string]*callState
	deferredEvents map[string][]*Event    // keyed by call id: events logged before their tool call or approval request
	openCalls      orderedMap[*callState] // tool calls without a result, and undecided requests that may move to a later message
	pendingCalls   orderedMap[*callState] // the tool calls whose approval request is pending
	queuedInputs   orderedMap[*Event]     // queued input, by input id
	runs           orderedMap[*Run]
	startedRun     *Run // the most recently started run, until it ends

	timeline, transcript cachedSlice[*Entry]
	approvals, queued    cachedSlice[*Event]
}

// Run is a run that has not ended, with its run_queued, run_started and run_cancel_requested events.
type Run struct {
	ID                      string
	Queued, Started, Cancel *Event
}

// timelineRow is the mutable state from which an immutable Entry is built.
type timelineRow struct {
	event    *Event
	role     Role
	message  *Message
	calls    []*callState
	revision int64
	entry    *Entry // cached; nil until read, and reset by each change
	// merged means that this row's approval request has moved to a tool call in a later message, so the row is not displayed.
	merged bool
}

type callState struct {
	ToolCall
	row *timelineRow
	// previous is set when approval is requested again for a call that already has a result. It holds the call's state before
	// the new request, and the embedded ToolCall holds only the state from later events.
	previous *ToolCall
}

// hasNoParentMessage reports whether the call comes from an approval request that belongs to no message.
func (c *callState) hasNoParentMessage() bool { return c.row.role == "" }

// mayMoveToLaterMessage reports whether the call's approval request may belong to a message later in the log. Such a call stays
// in openCalls only while the request is pending.
func (c *callState) mayMoveToLaterMessage() bool { return c.hasNoParentMessage() || c.previous != nil }

// toToolCall converts c to the exported [ToolCall] type. If approval was requested again, the earlier result is returned until a
// new result arrives.
func (c *callState) toToolCall() ToolCall {
	view := c.ToolCall
	if c.previous != nil && view.Result == nil {
		view.Result, view.Dispatched = c.previous.Result, view.Dispatched || c.previous.Dispatched
	}
	return view
}

// Append applies the next event. An event that is invalid in the current state is ignored.
func (f *Fold) Append(e *Event) {
	switch e.Type {
	case MessageUser:
		f.dequeueInput(e.InputID)
		f.closeToolCallsIfNoRunActive()
		f.addMessage(e, User)
	case MessageAssistant:
		f.addMessage(e, Assistant)
	case InputQueued:
		f.dequeueInput(e.InputID) // a repeated id moves to the end of the queue, which preserves seq order
		f.queuedInputs.put(e.InputID, e)
		f.queued.reset()
	case InputWithdrawn:
		if queued := f.dequeueInput(e.InputID); queued != nil && e.Stranded {
			f.addTimelineRow(e).message = queued.Message
		}
	case RunQueued:
		f.getOrCreateRun(e.RunID).Queued = e
	case RunStarted:
		f.startedRun = f.getOrCreateRun(e.RunID)
		f.startedRun.Started = e
	case RunCancelRequested:
		f.applyCancelRequest(e)
	case RunCompleted, RunCancelled, RunFailed:
		f.applyRunEnd(e)
	case ApprovalRequested:
		f.applyApprovalRequest(e)
	case ApprovalResolved, ApprovalWithdrawn, ApprovalStale, ToolDispatched, ToolUpdated, ToolResult:
		f.applyOrDeferCallEvent(e)
	case Notice, HistorySummarized, SessionForked, PlanUpdated, BranchMerged:
		f.addTimelineRow(e)
	case ChangesSummarized, FilesRestored, FilesCommitted:
		if e.Changes != nil && e.Changes.Files > 0 {
			f.addTimelineRow(e)
		}
	}
}

func (f *Fold) addTimelineRow(e *Event) *timelineRow {
	r := &timelineRow{event: e}
	f.rows = append(f.rows, r)
	f.invalidateTimelineRow(r, e)
	return r
}

func (f *Fold) invalidateTimelineRow(r *timelineRow, cause *Event) {
	r.revision, r.entry = max(r.revision, cause.Seq), nil
	f.timeline.reset()
	if r.role != "" {
		f.transcript.reset()
	}
}

func (f *Fold) addMessage(e *Event, role Role) {
	if e.Message == nil {
		return
	}
	r := f.addTimelineRow(e)
	r.role, r.message = role, e.Message
	f.transcript.reset()
	if f.messages == nil {
		f.messages = map[string]struct{}{}
	}
	f.messages[e.Message.ID] = struct{}{}
	for _, block := range e.Message.Content {
		if block.Type == ToolCallBlock {
			f.addToolCall(r, ToolCall{ID: block.Data.ID, Name: block.Data.Name, Arguments: block.Data.Arguments, Own: block.Data.Own, Title: block.Data.Title, Action: block.Data.Action, Parent: block.Data.Parent})
		}
	}
	for _, c := range r.calls {
		f.applyDeferredCallEvents(c.ID)
	}
}

func (f *Fold) addToolCall(r *timelineRow, tc ToolCall) *callState {
	c := &callState{ToolCall: tc, row: r}
	r.calls = append(r.calls, c)
	// A log imported from another program may have a request before its message, or reuse a call id.
	if earlier := f.calls[c.ID]; earlier != nil && earlier.mayMoveToLaterMessage() {
		f.moveApprovalRequest(earlier, c)
	} else if earlier != nil {
		f.setFinalApprovalState(earlier, Voided, r.event)
	}
	if f.calls == nil {
		f.calls = map[string]*callState{}
	}
	f.calls[c.ID] = c
	if c.Result == nil {
		f.openCalls.put(c.ID, c)
	}
	return c
}

// moveApprovalRequest moves an approval request, with its decision, progress and result, from the call from to the call to.
func (f *Fold) moveApprovalRequest(from, to *callState) {
	to.Approval, to.Request, to.Resolution, to.Action = from.Approval, from.Request, from.Resolution, from.Action
	to.Dispatched, to.Progress, to.Result = from.Dispatched, from.Progress, from.Result
	if to.Approval == Pending {
		f.pendingCalls.put(to.ID, to)
	}
	if from.hasNoParentMessage() {
		from.row.merged = true
	} else {
		from.ToolCall, from.previous = *from.previous, nil
	}
	f.invalidateTimelineRow(from.row, to.row.event)
}

// applyApprovalRequest attaches the request e to its tool call. A later request replaces an earlier one.
func (f *Fold) applyApprovalRequest(e *Event) {
	c := f.calls[e.CallID]
	if c == nil {
		c = f.addToolCall(f.addTimelineRow(e), ToolCall{ID: e.CallID, Name: e.Tool, Arguments: e.Arguments})
	}
	f.setFinalApprovalState(c, Voided, e)
	if c.Result != nil {
		c.previous = new(c.ToolCall)
		c.Dispatched, c.Result = false, nil
	}
	c.Request, c.Resolution, c.Approval, c.Action, c.StaleFiles = e, nil, Pending, e.Action, nil
	f.invalidateTimelineRow(c.row, e)
	f.openCalls.put(c.ID, c)
	f.pendingCalls.put(c.ID, c)
	f.notifyApprovalChanged(c)
	f.applyDeferredCallEvents(c.ID)
}

// applyOrDeferCallEvent applies e to its tool call. In an imported log, e may precede the call, or be a decision that precedes
// its request; e is then stored in deferredEvents.
func (f *Fold) applyOrDeferCallEvent(e *Event) {
	if c := f.calls[e.CallID]; c != nil && (e.Type != ApprovalResolved || c.Request != nil) {
		f.applyToolCallEvent(c, e)
		return
	}
	if f.deferredEvents == nil {
		f.deferredEvents = map[string][]*Event{}
	}
	f.deferredEvents[e.CallID] = append(f.deferredEvents[e.CallID], e)
}

func (f *Fold) applyDeferredCallEvents(callID string) {
	events := f.deferredEvents[callID]
	delete(f.deferredEvents, callID)
	for _, e := range events {
		f.applyOrDeferCallEvent(e)
	}
}

// applyToolCallEvent applies e to the call c. If a decision or a result is duplicated, the first one wins.
func (f *Fold) applyToolCallEvent(c *callState, e *Event) {
	switch {
	case e.Type == ApprovalResolved && c.Approval == Pending:
		c.Resolution = e
		if e.Decision == Allow {
			f.setFinalApprovalState(c, Allowed, e)
		} else {
			f.setFinalApprovalState(c, Denied, e)
		}
	case e.Type == ApprovalWithdrawn:
		f.setFinalApprovalState(c, Voided, e)
	case e.Type == ApprovalStale:
		c.StaleFiles = e.StaleFiles
		f.invalidateTimelineRow(c.row, e)
	case e.Type == ToolDispatched && !c.Dispatched:
		c.Dispatched = true
		f.invalidateTimelineRow(c.row, e)
	case e.Type == ToolUpdated && c.Result == nil:
		c.Title, c.Name, c.Action = cmp.Or(e.Title, c.Title), cmp.Or(e.Tool, c.Name), cmp.Or(e.Action, c.Action)
		if e.Arguments != nil {
			c.Arguments = e.Arguments
		}
		if e.Content != nil {
			c.Progress = e
		}
		c.MayBeRunning = e.Code == CallStarted || c.MayBeRunning && e.Code != CallPaused
		f.invalidateTimelineRow(c.row, e)
	case e.Type == ToolResult && c.Result == nil:
		c.Result, c.Progress, c.MayBeRunning = e, nil, false
		f.invalidateTimelineRow(c.row, e)
		f.setFinalApprovalState(c, Voided, e)
		f.openCalls.remove(c.ID)
	}
}

// setFinalApprovalState moves c's approval request from pending to state. It does nothing if the request is not pending.
func (f *Fold) setFinalApprovalState(c *callState, state ApprovalState, cause *Event) {
	if c.Approval != Pending {
		return
	}
	c.Approval = state
	f.invalidateTimelineRow(c.row, cause)
	f.pendingCalls.remove(c.ID)
	if c.mayMoveToLaterMessage() {
		f.openCalls.remove(c.ID)
	}
	f.notifyApprovalChanged(c)
}

func (f *Fold) notifyApprovalChanged(c *callState) {
	f.approvals.reset()
	if f.OnApproval != nil {
		f.OnApproval(c.ToolCall)
	}
}

// closeToolCallsIfNoRunActive stops waiting for tool results when no run is in progress. An imported log may have no run events
// and a missing result, which would otherwise keep CanCut false forever.
func (f *Fold) closeToolCallsIfNoRunActive() {
	if f.IsRunning() || f.openCalls.len() == f.pendingCalls.len() {
		return
	}
	for _, c := range f.openCalls.values() {
		if c.Approval != Pending {
			f.openCalls.remove(c.ID)
		}
	}
}

func (f *Fold) dequeueInput(inputID string) *Event {
	queued, ok := f.queuedInputs.get(inputID)
	if ok {
		f.queuedInputs.remove(inputID)
		f.queued.reset()
	}
	return queued
}

func (f *Fold) getOrCreateRun(id string) *Run {
	r, ok := f.runs.get(id)
	if !ok {
		r = &Run{ID: id}
		f.runs.put(id, r)
	}
	return r
}

// runOwnsOpenToolCalls reports whether the tool calls in openCalls belong to the run runID. It returns true if the fold has seen
// no run_started event, as when it holds only the middle of a log.
func (f *Fold) runOwnsOpenToolCalls(runID string) bool {
	return f.startedRun == nil || f.startedRun.ID == runID
}

func (f *Fold) applyCancelRequest(e *Event) {
	if r, ok := f.runs.get(e.RunID); ok {
		r.Cancel = cmp.Or(r.Cancel, e)
	}
	if f.runOwnsOpenToolCalls(e.RunID) {
		f.voidPendingApprovalRequests(e)
	}
}

func (f *Fold) applyRunEnd(e *Event) {
	if f.runOwnsOpenToolCalls(e.RunID) {
		f.voidPendingApprovalRequests(e)
		f.openCalls, f.startedRun = orderedMap[*callState]{}, nil
	}
	f.runs.remove(e.RunID)
	if e.Type != RunCompleted {
		f.addTimelineRow(e)
	}
}

func (f *Fold) voidPendingApprovalRequests(cause *Event) {
	for _, c := range f.pendingCalls.values() {
		f.setFinalApprovalState(c, Voided, cause)
	}
}
