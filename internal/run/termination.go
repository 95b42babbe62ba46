package run

import (
	"errors"
	"slices"
	"unicode"
	"unicode/utf8"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

// Result texts that the model receives for a call whose tool returned no result.
const (
	cancelledBeforeRunning = "The user stopped the run before this call was made. The tool did not run."
	cancelledWhileRunning  = "The user cancelled this call while the tool was working, so its outcome is unknown: it may have done all, part or none of its work."
	endedBeforeRunning     = "The run ended before this call was made. The tool did not run."
	outcomeUnknown         = "The run ended while the tool was working, so its outcome is unknown: it may have done all, part or none of its work. It was not run again."
)

// endRun ends r as cancelled if it has a cancel request, as failed if failure is not nil, and otherwise as completed. It also
// logs any draft as a message, gives every open tool call a result, and withdraws input that no run will read.
func endRun(log *eventlog.Log, r session.Run, failure error) error {
	if draft, err := eventlog.GetDraft(log.View, log.Session().ID); err != nil {
		return err
	} else if draft != nil {
		log.Append(newInterruptedMessage(draft))
	}
	appendRunEnd(log, r, failure)
	return nil
}

// appendRunEnd does what [endRun] does, except that it ignores the saved draft.
func appendRunEnd(log *eventlog.Log, r session.Run, failure error) {
	endEvent, skipReason := session.Event{Type: session.RunCompleted, RunID: r.ID}, endedBeforeRunning
	switch {
	case r.Cancel != nil:
		endEvent.Type, skipReason = session.RunCancelled, cancelledBeforeRunning
	case failure != nil:
		endEvent.Type, endEvent.Error = session.RunFailed, capitalizeError(failure)
		if errors.Is(failure, agent.ErrPromptRefused) {
			endEvent.Code = session.PromptRefused
		}
	}
	closeOpenCalls(log, skipReason)
	// Input that has waited for an offline machine goes to the runner's next process, in a new run.
	needsNewRun := r.Cancel == nil && errors.Is(failure, agent.ErrRunnerStopped) && len(log.Fold().Waiting()) > 0
	if next, ok := findUncancelledRun(log); !needsNewRun && (!ok || next.ID == r.ID) {
		withdrawUndeliveredInput(log)
	}
	endRemoteTurn(log, r.ID)
	if log.Append(endEvent); needsNewRun {
		queueRun(log, false)
	}
}

// newInterruptedMessage converts an unfinished draft to a message event. It omits tool call blocks, which are
// incomplete and were never executed.
func newInterruptedMessage(draft *session.Draft) session.Event {
	message := &session.Message{ID: draft.ID, Role: session.Assistant, Content: []session.Block{}}
	for _, block := range draft.Content {
		if block.Type != session.ToolCallBlock {
			message.Content = append(message.Content, block)
		}
	}
	return session.Event{Type: session.MessageAssistant, Message: message, Interrupted: true}
}

// closeOpenCalls gives an error result to every call that has no result.
func closeOpenCalls(log *eventlog.Log, skipReason string) {
	for _, call := range log.Fold().Unanswered() {
		if call.MayHaveRun() {
			markOutcomeUnknown(log, call.ID)
		} else {
			appendErrorResult(log, call.ID, describeSkippedCall(call, skipReason))
		}
	}
}

// describeSkippedCall returns the result text for a tool call that did not run: reason, or the denial message if it was denied.
func describeSkippedCall(call session.ToolCall, reason string) string {
	switch {
	case call.Approval != session.Denied:
		return reason
	case call.Resolution.DenyMessage == "":
		return "This call was denied. The tool did not run."
	}
	return "This call was denied. The tool did not run. Reason: " + call.Resolution.DenyMessage
}

func appendErrorResult(log *eventlog.Log, callID, text string) {
	log.Append(session.Event{Type: session.ToolResult, CallID: callID, Content: session.Text(text), IsError: true})
}

// markOutcomeUnknown gives an error result to a call that may have run but whose real result is lost.
func markOutcomeUnknown(log *eventlog.Log, callID string) {
	log.Append(session.Event{Type: session.ToolResult, CallID: callID, Content: session.Text(outcomeUnknown), IsError: true, OutcomeUnknown: true})
}

func withdrawUndeliveredInput(log *eventlog.Log) {
	for _, queued := range log.Fold().Waiting() {
		log.Append(session.Event{Type: session.InputWithdrawn, InputID: queued.InputID, Stranded: true})
	}
}

// FailOpenRuns fails every open run of an imported or restored log with reason. Such a log may be out of date, so its pending
// tool calls and queued input must not be executed.
func FailOpenRuns(log *eventlog.Log, reason string) error {
	for _, r := range log.Fold().Runs() {
		if err := endRun(log, r, errors.New(reason)); err != nil {
			return err
		}
	}
	withdrawUndeliveredInput(log)
	return nil
}

// CloseStateCopiedByFork closes the tool calls, queued input, runs and approval requests that a fork copied in an open state. They
// continue in the original session, so the fork logs them without a run failure or a Stranded flag.
func CloseStateCopiedByFork(log *eventlog.Log) {
	closeOpenCalls(log, "The session was forked before this call was made. The tool did not run here.")
	for _, queued := range log.Fold().Waiting() {
		log.Append(session.Event{Type: session.InputWithdrawn, InputID: queued.InputID})
	}
	for _, r := range log.Fold().Runs() {
		log.Append(session.Event{Type: session.RunCompleted, RunID: r.ID})
	}
	approval.WithdrawPendingRequests(log)
}

// recoverRuns ends each open run that cannot continue after a server stop. The remaining runs resume from the log.
func recoverRuns(log *eventlog.Log, configured agent.Agent) error {
	for _, r := range log.Fold().Runs() {
		var failure string
		switch draft, err := eventlog.GetDraft(log.View, log.Session().ID); {
		case err != nil:
			return err
		case r.Cancel != nil: // The run ends as cancelled, not failed.
		case slices.ContainsFunc(log.Fold().Unanswered(), func(call session.ToolCall) bool { return call.Dispatched }):
			failure = "The server stopped while a tool was running, so its outcome is unknown. It was not run again."
		case draft != nil:
			failure = "The server stopped while the reply was being written."
		case r.Started != nil && configured != nil && !configured.Capabilities().Resumable:
			failure = "The server stopped, and the agent's process with it. Send a message to continue."
		default:
			continue
		}
		if err := endRun(log, r, errors.New(failure)); err != nil {
			return err
		}
	}
	return nil
}

func capitalizeError(err error) string {
	first, size := utf8.DecodeRuneInString(err.Error())
	return string(unicode.ToUpper(first)) + err.Error()[size:]
}
