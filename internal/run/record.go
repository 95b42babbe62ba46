package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

// maxResultBytes limits the text and data of one tool result.
const maxResultBytes = 64 << 20

func (t *Turn) RecordSteps(steps ...agent.Step) error { return t.recordSteps(nil, steps) }

func (t *Turn) recordSteps(hook writeHook, steps []agent.Step) error {
	reply, capabilities := t.getCurrentReply(), t.getCapabilities()
	messageIndex := slices.IndexFunc(steps, func(s agent.Step) bool { return s.Type == session.MessageAssistant })
	if reply != nil && messageIndex >= 0 {
		steps[messageIndex].Message.ID = reply.id
	}
	for i, step := range steps {
		if step.Type == session.ToolResult && step.CallID != "" {
			steps[i].FileTransitions = t.listFileTransitions(step.CallID, step.Result.FileVersions)
			defer t.engine.editLocks.finishEdit(t, step.CallID, steps[i].FileTransitions)
			t.mu.Lock()
			t.lastResultAt = time.Now()
			t.mu.Unlock()
		}
	}
	err := t.writeLog(func(log *eventlog.Log, _ session.Run) error {
		if err := hook.call(log); err != nil {
			return err
		}
		if messageIndex >= 0 {
			reply.closeDraft()
		}
		for _, step := range steps {
			if err := recordStep(log, step); err != nil {
				return err
			}
			t.appendSandboxNotice(log, step, capabilities)
		}
		return nil
	})
	if err == nil && messageIndex >= 0 {
		t.clearReply()
	}
	return err
}

func recordStep(log *eventlog.Log, step agent.Step) (err error) {
	if step.Type == session.DisplayNameChanged {
		return AppendAgentTitle(log, step.DisplayName)
	}
	if step.CallID != "" {
		call, ok := log.Fold().Call(step.CallID)
		// Skip steps for unknown or finished tool calls. Only [Turn.DispatchWhenAllowed] dispatches a call that needs approval.
		if !ok || call.Result != nil || step.Type == session.ToolDispatched && (call.Dispatched || call.Request != nil) {
			return nil
		}
	}
	if step.Type == session.ToolResult || step.Type == session.AgentDataSaved {
		step.IsError, step.OutcomeUnknown = step.Result.IsError, step.Result.Unknown
		if step.Content, err = storeResultContent(log, step.Result.Content); err != nil {
			return err
		}
	}
	log.Append(step.Event)
	return nil
}

// ImportHistory appends steps, the replayed history of a coding agent's own session, to a log that has no runs yet.
func ImportHistory(log *eventlog.Log, steps []agent.Step) error {
	for _, step := range steps {
		if step.Type == session.MessageUser || step.Type == session.Notice {
			closeOpenCalls(log, endedBeforeRunning)
		}
		if err := recordStep(log, step); err != nil {
			return err
		}
	}
	closeOpenCalls(log, endedBeforeRunning)
	return nil
}

func (t *Turn) RecordResult(callID string, result agent.Result) error {
	return t.RecordSteps(agent.Step{Type: session.ToolResult, CallID: callID, Result: result})
}

// storeResultContent saves a tool's output, and returns the blocks to log: one text block, then any images and files.
func storeResultContent(log *eventlog.Log, parts []agent.Content) ([]session.Block, error) {
	var texts []string
	var attachments []session.Block
	size := 0
	for _, part := range parts {
		if size += len(part.Text) + len(part.Data); size > maxResultBytes {
			texts = append(texts, fmt.Sprintf("[The rest of this result was dropped: it is over the limit of %d MB.]", maxResultBytes>>20))
			break
		}
		if part.Data == nil {
			texts = append(texts, part.Text)
			continue
		}
		block, err := log.PutFile("", eventlog.Blob{MimeType: part.MimeType, Data: part.Data})
		if err != nil {
			return nil, err
		}
		attachments = append(attachments, block)
	}
	if len(texts) == 0 {
		return attachments, nil
	}
	content, err := log.PutText(strings.Join(texts, "\n"))
	return append(content, attachments...), err
}
