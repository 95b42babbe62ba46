package agui

import (
	"cmp"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/llm/provider"
	"example.com/wheelhouse/internal/approval/rules"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/session"
)

// transcript writes one response to the event log as messages, tool calls and results.
type transcript struct {
	history    *history
	denyPolicy rules.Policy
	// steps are not logged yet. logErr is the error of the first write that failed.
	steps  []agent.Step
	logErr error

	// parts holds the text and reasoning of the draft reply. lastMessageID is the agent's id for the last text in it.
	parts         []*replyPart
	lastMessageID string

	// openCalls lists the logged calls that have no result, in log order.
	openCalls []*loggedCall
	// refusedCalls holds, by key, the calls that this request denies or cancels. They already have a result in the log.
	refusedCalls map[string]session.ToolCall
	subagents    map[string]*subagent

	isResume, hasOutput              bool
	itemCount, textBytes, savedBytes int
}

type replyPart struct {
	blockType session.BlockType
	text      strings.Builder
}

func newTranscript(h *history, denyPatterns []string) *transcript {
	t := &transcript{history: h, denyPolicy: rules.Policy{Deny: denyPatterns}, refusedCalls: map[string]session.ToolCall{}, subagents: map[string]*subagent{}, isResume: len(h.thread.Interrupts) > 0}
	for _, call := range h.fold.Unanswered() {
		t.openCalls = append(t.openCalls, &loggedCall{id: call.ID, key: h.keys[call.ID], name: call.Name, arguments: call.Arguments, isDispatched: call.Dispatched})
	}
	for _, resumed := range h.thread.Interrupts {
		key := cmp.Or(h.keys[resumed.CallID], resumed.ToolCallID)
		if call, _ := h.fold.Call(h.callIDs[key]); call.Result != nil && !call.Dispatched {
			t.refusedCalls[key] = call
		}
	}
	return t
}

// flushSteps logs t.steps. A tool result also saves the thread, so that a crash cannot hide a completed call from the agent.
func (t *transcript) flushSteps() error {
	steps := t.steps
	if t.steps = nil; t.logErr != nil {
		return t.logErr
	}
	if slices.ContainsFunc(steps, func(step agent.Step) bool { return step.Type == session.ToolResult }) {
		var size int
		size, t.logErr = t.history.saveThread(nil, steps...)
		t.savedBytes += size
	} else if len(steps) > 0 {
		t.logErr = t.history.turn.RecordSteps(steps...)
	}
	return t.logErr
}

func (t *transcript) appendNotice(text string) {
	t.steps = append(t.steps, agent.Step{Type: session.Notice, Text: text})
}

func (t *transcript) appendText(blockType session.BlockType, messageID, text string) {
	// A write of t.steps would close the draft, so they must be logged before the draft gets text that follows them.
	if t.textBytes += len(text); t.textBytes > provider.MaxReplyBytes || t.flushSteps() != nil {
		return
	}
	if len(t.parts) == 0 || t.parts[len(t.parts)-1].blockType != blockType {
		t.parts = append(t.parts, &replyPart{blockType: blockType})
		t.textBytes += provider.BlockOverheadBytes
	} else if messageID != t.lastMessageID {
		text = "\n\n" + text
	}
	t.hasOutput, t.lastMessageID = true, messageID
	t.parts[len(t.parts)-1].text.WriteString(text)
	if draft := t.history.turn.OpenReply(); blockType == session.ReasoningBlock {
		draft.WriteReasoning(text)
	} else {
		draft.WriteText(text)
	}
}

// commitReply replaces the draft with a message that ends with calls. It does nothing if that message would be empty.
func (t *transcript) commitReply(isInterrupted bool, calls ...session.Block) {
	var blocks []session.Block
	for _, part := range t.parts {
		blocks = append(blocks, session.Block{Type: part.blockType, Data: session.BlockData{Text: part.text.String()}})
	}
	if blocks, t.parts = append(blocks, calls...), nil; blocks != nil {
		reply := &session.Message{ID: randomid.New(), Role: session.Assistant, Content: blocks}
		t.steps = append(t.steps, agent.Step{Type: session.MessageAssistant, Message: reply, Interrupted: isInterrupted})
	}
}
