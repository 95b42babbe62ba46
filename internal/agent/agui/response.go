package agui

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"example.com/wheelhouse/internal/agent/llm/provider"
	"example.com/wheelhouse/session"
)

// Limits on one response.
const (
	maxStreamBytes = 256 << 20
	// maxRetainedBytes limits the text, arguments, results and annotations that a response adds to its thread.
	maxRetainedBytes = 16 << 20
	// maxSavedBytes limits the sum of the thread's saves, each of which repeats the messages that changed.
	maxSavedBytes = 64 << 20
	// maxItems limits the sum of the messages, tool calls, tool results and subagents.
	maxItems = 2000
	// closeTimeout limits the wait for the end of the stream after RUN_FINISHED, which a RUN_ERROR may still follow.
	closeTimeout = 2 * time.Second
)

var errTruncated = errors.New("ended its stream before RUN_FINISHED")

// response applies the events of one response to the thread, and to the log through transcript. Its methods' errors complete a
// sentence that begins with "The agent".
type response struct {
	*transcript
	thread *thread
	runID  string

	isRunActive bool
	// finished is the RUN_FINISHED event of the last run in the stream, or nil while that run is active.
	finished *event
	usage    *session.Usage
	// openItems lists the messages and tool calls that are being streamed, in the order in which they were opened.
	openItems []*item
	// queuedPatches holds the STATE_DELTA patches that are not yet applied to thread.state.
	queuedPatches    []jsonpatch.Patch
	queuedPatchBytes int
	hasPatchWarning  bool
	// hasCustomInterrupt means that the stream has a langGraphInterruptEvent.
	hasCustomInterrupt bool

	retainedBytes int
}

func newResponse(h *history, runID string, denyPatterns []string) *response {
	return &response{transcript: newTranscript(h, denyPatterns), thread: h.thread, runID: runID}
}

// eventHandlers has no entry for steps, reasoning spans, activities and RAW, which have no equivalent in the transcript.
var eventHandlers = map[string]func(*response, *event) error{
	"RUN_STARTED":               (*response).startRun,
	"RUN_FINISHED":              (*response).finishRun,
	"RUN_ERROR":                 (*response).failRun,
	"TEXT_MESSAGE_START":        (*response).startItem,
	"TEXT_MESSAGE_CONTENT":      (*response).continueItem,
	"TEXT_MESSAGE_END":          (*response).endItem,
	"TEXT_MESSAGE_CHUNK":        (*response).applyChunk,
	"REASONING_MESSAGE_START":   (*response).startItem,
	"REASONING_MESSAGE_CONTENT": (*response).continueItem,
	"REASONING_MESSAGE_END":     (*response).endItem,
	"REASONING_MESSAGE_CHUNK":   (*response).applyChunk,
	"REASONING_ENCRYPTED_VALUE": (*response).applyEncryptedValue,
	"TOOL_CALL_START":           (*response).startItem,
	"TOOL_CALL_ARGS":            (*response).continueItem,
	"TOOL_CALL_END":             (*response).endItem,
	"TOOL_CALL_CHUNK":           (*response).applyChunk,
	"TOOL_CALL_RESULT":          (*response).applyToolResult,
	"STATE_SNAPSHOT":            (*response).applyStateSnapshot,
	"STATE_DELTA":               (*response).queueStateDelta,
	"MESSAGES_SNAPSHOT":         (*response).applyMessagesSnapshot,
	"SUBAGENT_STARTED":          (*response).startSubagent,
	"SUBAGENT_FINISHED":         (*response).endSubagent,
	"CUSTOM":                    (*response).recordCustomInterrupt,
	"SUBAGENT_ERROR":            (*response).endSubagent,
}

// parseEvents yields the events that have a handler. The caller must stop at the first error.
func parseEvents(events provider.Events) iter.Seq2[*event, error] {
	return func(yield func(*event, error) bool) {
		streamBytes := 0
		for raw, err := range events {
			var e *event
			if streamBytes += len(raw.Data); streamBytes > maxStreamBytes {
				err = fmt.Errorf("sent a stream of more than %d MB", maxStreamBytes>>20)
			} else if err == nil && strings.TrimSpace(raw.Data) != "" {
				if e, err = parseEvent(raw.Data); err != nil {
					err = fmt.Errorf("sent an invalid AG-UI event (%w)", err)
				}
			}
			if (e != nil || err != nil) && !yield(e, err) {
				return
			}
		}
	}
}

// readEvents reads the stream to its end. closeStream must make events yield an error.
func (r *response) readEvents(events provider.Events, closeStream func()) error {
	closeTimer := time.AfterFunc(time.Hour, closeStream)
	closeTimer.Stop()
	defer closeTimer.Stop()
	for e, err := range parseEvents(events) {
		// A finished run with another id may be replayed history, which the requested run follows.
		if err != nil && r.finished != nil && r.finished.RunID == r.runID {
			return nil
		} else if err != nil {
			return err
		}
		if err := r.applyEvent(e); err != nil {
			return err
		}
		if r.finished != nil && r.finished.RunID == r.runID {
			closeTimer.Reset(closeTimeout)
		} else {
			closeTimer.Stop()
		}
	}
	if r.finished == nil {
		return errTruncated
	}
	return nil
}

func (r *response) applyEvent(e *event) error {
	if e.Type != "RUN_ERROR" && r.isRunActive == (e.Type == "RUN_STARTED") {
		return fmt.Errorf("sent %s at a point where AG-UI does not allow it", e.Type)
	}
	r.retainedBytes += len(e.Delta.text) + len(e.Content.text) + len(e.Content.parts) + len(e.EncryptedValue) + len(e.Description) + len(e.Result.text) + len(e.Result.parts)
	if r.retainedBytes > maxRetainedBytes {
		return fmt.Errorf("sent more than %d MB of messages in one response", maxRetainedBytes>>20)
	}
	r.closeChunkedItems(e)
	switch err := eventHandlers[e.Type](r, e); {
	case err != nil:
		return err
	case r.itemCount > maxItems:
		return fmt.Errorf("sent more than %d messages, tool calls and results in one response", maxItems)
	case r.savedBytes > maxSavedBytes:
		return fmt.Errorf("sent more than %d MB of changes to its messages and state in one response", maxSavedBytes>>20)
	case r.textBytes > provider.MaxReplyBytes:
		return provider.ErrTooLarge
	case len(r.steps) > 0: // Logging steps may save the thread.
		if err := r.applyQueuedPatches(); err != nil {
			return err
		}
	}
	return r.flushSteps()
}

func (r *response) startRun(*event) error {
	r.isRunActive, r.finished = true, nil
	for _, call := range r.openCalls { // The calls that an interrupt paused now continue.
		r.setCallRunning(call, true)
	}
	return nil
}

func (r *response) recordCustomInterrupt(*event) error {
	r.hasCustomInterrupt = true
	return nil
}

func (r *response) finishRun(e *event) error {
	if len(r.openItems) > 0 {
		return fmt.Errorf("sent RUN_FINISHED without %s_END for %q", r.openItems[0].family, r.openItems[0].id)
	}
	r.isRunActive, r.finished = false, e
	r.setUsage(e)
	return validateInterrupts(e.Outcome.Interrupts)
}

func (r *response) failRun(e *event) error {
	r.setUsage(e)
	return newRunError(e)
}

func newRunError(e *event) error {
	return errors.New("reported an error: " + cmp.Or(e.Message, "RUN_ERROR has no message"))
}

// setUsage replaces r.usage, because the earlier runs in a stream are replayed history.
func (r *response) setUsage(e *event) {
	if len(e.Usage) > 0 {
		r.usage = &session.Usage{}
	}
	for _, usage := range e.Usage {
		r.usage.InputTokens += usage.InputTokens
		r.usage.CachedTokens += usage.CachedInputTokens
		r.usage.OutputTokens += usage.OutputTokens
	}
}

// finish logs the rest of the response, given the error with which its stream ended, and returns the run's failure or nil.
func (r *response) finish(streamErr error) error {
	streamErr = cmp.Or(streamErr, r.applyQueuedPatches())
	isCancelled := streamErr == nil && r.finished.Outcome.Type == "cancelled"
	if streamErr == nil && r.finished.Outcome.Type == "interrupt" {
		r.logInterrupts(r.finished.Outcome.Interrupts)
	}
	r.commitReply(streamErr != nil || isCancelled)
	if streamErr == nil {
		r.thread.IsRequestOpen = false
		isPaused := len(r.thread.Interrupts) > 0
		hasConfirmationCall := slices.ContainsFunc(r.openCalls, func(call *loggedCall) bool { return call.name == adkConfirmationTool })
		r.closeCalls(isPaused)
		switch {
		case isCancelled:
			r.appendNotice("The agent stopped its run before completing it.")
		case !isPaused && (r.hasCustomInterrupt || hasConfirmationCall):
			r.appendNotice(missingOutcomeNotice)
		case !isPaused && !r.hasOutput && !r.isResume:
			r.appendNotice("The agent ended its run without a reply.")
		}
	}
	_, err := r.history.saveThread(r.usage, r.steps...)
	return cmp.Or(r.logErr, streamErr, err)
}
