package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

// acknowledgement records an event that the server confirmed to a client, between fromStep and toStep of the trace.
type acknowledgement struct {
	description, sessionID string
	fromStep, toStep       int
	match                  func(*session.Event) bool
}

func (w *simulation) recordAcknowledgement(p acknowledgement) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p.toStep = len(w.trace)
	w.acknowledgements = append(w.acknowledgements, p)
}

// checkAcknowledgedEventsAreLogged checks that log has every acknowledged event, except those rolled back by a restore.
func (w *simulation) checkAcknowledgedEventsAreLogged(sessionID string, log []*session.Event) {
	for _, p := range w.acknowledgements {
		rolledBack := w.restoreStep > 0 && p.toStep >= w.backupStep && p.fromStep <= w.restoreStep
		if p.sessionID == sessionID && !rolledBack && !slices.ContainsFunc(log, p.match) {
			w.recordViolation("the log lacks the acknowledged %q of step %d", p.description, p.toStep)
		}
	}
}

// checkViewInvariants checks that the tab's events have no gaps, and that the tab's draft is a prefix of the model's reply. It
// runs after every simulation step.
func (t *tab) checkViewInvariants() {
	view := t.session.View()
	if view == t.lastCheckedView || !view.Loaded {
		return
	}
	if view.Draft != nil {
		t.checkStreamedText(t.name+"'s draft", view.Draft.Content, false)
	}
	if int64(len(view.Events)) != view.Seq-view.ActiveFrom+1 {
		t.recordViolation("%s shows %d events from %d to %d", t.name, len(view.Events), view.ActiveFrom, view.Seq)
	}
	for _, e := range view.Events {
		if view.Draft != nil && e.Message != nil && e.Message.ID == view.Draft.ID {
			t.recordViolation("%s shows message %d and its draft", t.name, e.Seq)
		}
		if e.Seq > t.template.lastSeq && !t.shown[e.ID] {
			t.shown[e.ID] = true
			// A displayed event counts as acknowledged. Its delivery may have been delayed, so fromStep is the simulation step
			// at which the event was created.
			t.recordAcknowledgement(acknowledgement{
				description: fmt.Sprintf("%s showed %d %s", t.name, e.Seq, e.Type), sessionID: t.sessionID, fromStep: t.findTraceIndexAtTime(e.CreatedAt),
				match: func(logged *session.Event) bool { return logged.ID == e.ID && logged.Seq == e.Seq },
			})
		}
	}
	t.lastCheckedView = view
}

// diffViewsAgainstServerLogs describes how the tab's views differ from the server's logs, or returns "".
func (t *tab) diffViewsAgainstServerLogs(logs map[string][]*session.Event) string {
	view, inbox, log := t.session.View(), t.inbox.View(), logs[t.sessionID]
	if view.State != client.Live || inbox.State != client.Live {
		return fmt.Sprintf("the session is %s (%v) and the inbox %s (%v)", view.State, view.Err, inbox.State, inbox.Err)
	}
	if view.Seq != int64(len(log)) {
		return fmt.Sprintf("its seq is %d, expected %d", view.Seq, len(log))
	}
	var timeline []*session.Entry
	for _, segment := range view.Segments {
		timeline = append(timeline, segment.Timeline...)
	}
	fullFold := session.NewFold(log)
	loaded := slices.DeleteFunc(slices.Clone(fullFold.Timeline()), func(e *session.Entry) bool {
		return e.Seq < view.ActiveFrom && !slices.ContainsFunc(view.Segments, func(s *session.Segment) bool { return s.From <= e.Seq && e.Seq < s.To })
	})
	counts := session.Counts{Sessions: len(logs)}
	pairs := [][2]string{
		{joinEventIDs(view.Events), joinEventIDs(log[view.ActiveFrom-1:])},
		{formatTimeline(append(timeline, view.Timeline...)), formatTimeline(loaded)},
		{joinEventIDs(view.Approvals), joinEventIDs(fullFold.PendingApprovals())},
		{joinEventIDs(view.Waiting), joinEventIDs(fullFold.Waiting())},
		{fmt.Sprint(view.IsRunning, view.Info.IsRunning), fmt.Sprint(fullFold.IsRunning(), fullFold.IsRunning())},
		{fmt.Sprint(view.Draft), fmt.Sprint(t.node.hub.GetDraft(t.sessionID))},
	}
	for _, row := range inbox.Sessions {
		fold := session.NewFold(logs[row.ID])
		counts.Approvals += len(fold.PendingApprovals())
		pairs = append(pairs, [2]string{fmt.Sprint(row.IsRunning, joinEventIDs(row.Approvals)), fmt.Sprint(fold.IsRunning(), joinEventIDs(fold.PendingApprovals()))})
	}
	for i, pair := range append(pairs, [2]string{fmt.Sprint(len(inbox.Sessions), inbox.Counts), fmt.Sprint(len(logs), counts)}) {
		if pair[0] != pair[1] {
			return fmt.Sprintf("comparison %d is\n\t%s\nexpected\n\t%s", i, pair[0], pair[1])
		}
	}
	return ""
}

func joinEventIDs(events []*session.Event) string {
	var text strings.Builder
	for _, e := range events {
		text.WriteString(e.ID + " ")
	}
	return text.String()
}

func formatTimeline(timeline []*session.Entry) string {
	var text strings.Builder
	for _, entry := range timeline {
		fmt.Fprint(&text, entry.ID, "@", entry.Revision, " ")
		for _, call := range entry.ToolCalls {
			fmt.Fprint(&text, call.Approval, call.Dispatched, call.Result != nil, " ")
		}
	}
	return text.String()
}

// logChecker validates the order of a log's events independently of session.Fold, which is under test.
type logChecker struct {
	*simulation
	// callStates has the state of each open call, by call id.
	callStates map[string]string
	callNames  map[string]string
	seen       map[string]bool
	// queuedInputIDs is a set. cancelRequestedByRun has one entry for each unfinished run, keyed by run ID.
	queuedInputIDs, cancelRequestedByRun map[string]bool
	currentRunID                         string
}

// checkEventLogInvariants validates the events appended to log during the simulation. If finished is true, log must contain no
// unfinished tool call, queued input or unfinished run.
func (w *simulation) checkEventLogInvariants(log []*session.Event, finished bool) {
	l := &logChecker{simulation: w, callStates: map[string]string{}, callNames: map[string]string{}, seen: map[string]bool{}, queuedInputIDs: map[string]bool{}, cancelRequestedByRun: map[string]bool{}}
	for i, e := range log[w.template.lastSeq:] {
		if e.Seq != w.template.lastSeq+int64(i)+1 || !l.applyAndValidateEvent(e) {
			data, _ := json.Marshal(e)
			w.recordViolation("the log has an invalid or out-of-order event: %s", data)
			return
		}
	}
	if finished && len(l.callStates)+len(l.queuedInputIDs)+len(l.cancelRequestedByRun) > 0 {
		w.recordViolation("left open: calls %v, input %v, runs %v", l.callStates, l.queuedInputIDs, l.cancelRequestedByRun)
	}
}

// applyAndValidateEvent updates the checker's state with event e, and reports whether e was valid in the previous state.
func (l *logChecker) applyAndValidateEvent(e *session.Event) bool {
	cancelled, open := l.cancelRequestedByRun[e.RunID]
	switch e.Type {
	case session.MessageUser, session.InputQueued, session.InputWithdrawn:
		return l.applyAndValidateInputEvent(e)
	case session.MessageAssistant:
		l.checkStreamedText("the log", e.Message.Content, !e.Interrupted)
		ok := l.currentRunID != "" && len(l.callStates) == 0 && l.recordKeyIfUnseen(e.Message.ID)
		for _, block := range e.Message.Content {
			if block.Type == session.ToolCallBlock {
				l.callStates[block.Data.ID], l.callNames[block.Data.ID] = "called", parseCallNameFromArguments(block.Data.Arguments)
			}
		}
		return ok
	case session.ApprovalRequested:
		return l.transitionToolCallState(e, "called", "requested")
	case session.ApprovalResolved:
		return l.transitionToolCallState(e, "requested", string(e.Decision))
	case session.ToolDispatched:
		return l.transitionToolCallState(e, "allow", "dispatched")
	case session.ToolResult:
		state, text, ran := l.callStates[e.CallID], session.TextOf(e.Content), l.executionCounts[l.callNames[e.CallID]] > 0
		delete(l.callStates, e.CallID)
		if l.machine != nil && state == "called" { // a coding agent may run a call without a request, so its outcome is unknown
			return e.OutcomeUnknown && (!ran || l.restoreStep > 0)
		}
		// After a backup restore (restoreStep > 0), a tool call may have executed although the log has no tool_dispatched event
		// for the call.
		return state != "" && (state == "dispatched") != (strings.Contains(text, "did not run") || strings.Contains(text, "No tool")) &&
			(ran || !strings.HasPrefix(text, "ran ")) && (!ran || state == "dispatched" || l.restoreStep > 0)
	case session.RunQueued:
		l.cancelRequestedByRun[e.RunID] = false
		return l.recordKeyIfUnseen(e.RunID)
	case session.RunStarted:
		idle := l.currentRunID == ""
		l.currentRunID = e.RunID
		return idle && open && !cancelled
	case session.RunCancelRequested:
		l.cancelRequestedByRun[e.RunID] = true
		return open && !cancelled
	case session.RunCompleted, session.RunCancelled, session.RunFailed:
		delete(l.cancelRequestedByRun, e.RunID)
		if e.RunID == l.currentRunID {
			l.currentRunID = ""
		}
		expected := e.Error == "" || slices.ContainsFunc([]string{"The server stopped", "The model stream failed", "This run was still open", "The runner stopped"},
			func(cause string) bool { return strings.HasPrefix(e.Error, cause) })
		keepsInput := strings.HasPrefix(e.Error, "The runner stopped") // the next event queues a run for the waiting input
		return open && expected && cancelled == (e.Type == session.RunCancelled) &&
			(l.currentRunID != "" || len(l.callStates) == 0) && (len(l.cancelRequestedByRun) > 0 || len(l.queuedInputIDs) == 0 || keepsInput)
	}
	return true
}

func (l *logChecker) applyAndValidateInputEvent(e *session.Event) bool {
	switch {
	case e.Type == session.InputQueued:
		l.queuedInputIDs[e.InputID] = true
		return l.recordKeyIfUnseen(session.TextOf(e.Blocks()))
	case e.InputID == "":
		return len(l.cancelRequestedByRun) == 0 && l.recordKeyIfUnseen(session.TextOf(e.Blocks()))
	}
	waited := l.queuedInputIDs[e.InputID]
	delete(l.queuedInputIDs, e.InputID)
	return waited && (e.Type == session.InputWithdrawn || len(l.callStates) == 0)
}

func (l *logChecker) recordKeyIfUnseen(key string) bool {
	defer func() { l.seen[key] = true }()
	return !l.seen[key]
}

// transitionToolCallState sets the state of e's tool call to the value to. It reports whether the transition is valid: the
// previous state equals from, and a run is active with no cancel request.
func (l *logChecker) transitionToolCallState(e *session.Event, from, to string) bool {
	defer func() { l.callStates[e.CallID] = to }()
	return l.callStates[e.CallID] == from && l.currentRunID != "" && !l.cancelRequestedByRun[l.currentRunID]
}

// checkIdleSessionHasNoDraft records a violation if the idle session still has a partial reply (draft) in memory or in the
// database.
func (n *node) checkIdleSessionHasNoDraft(sessionID string) {
	saved, err := n.store.Read(context.Background(), func(v *store.View) (*session.Draft, error) { return eventlog.GetDraft(v, sessionID) })
	if live := n.hub.GetDraft(sessionID); err != nil || saved != nil || live != nil {
		n.recordViolation("an idle session has the drafts %v and %v (%v)", live, saved, err)
	}
}
