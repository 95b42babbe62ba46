package agui

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"example.com/wheelhouse/internal/randomid"
)

// thread is the conversation in the protocol's own form. The transcript cannot replace it, because an agent expects its message
// ids, metadata, encrypted reasoning and state back unchanged.
type thread struct {
	messages []*message
	// unsent holds the messages that follow messages, and that no request has included yet.
	unsent []*message
	state  json.RawMessage
	threadStatus

	// savedIDs and savedState hold the ids of messages, and state, as they were at the last save.
	savedIDs   []string
	savedState json.RawMessage
}

// threadStatus is the part of a thread that every save holds in full.
type threadStatus struct {
	// IsRequestOpen means that the last request may have been sent, and did not end with RUN_FINISHED.
	IsRequestOpen bool `json:"request_open,omitempty"`
	// Interrupts are the interrupts that the next request must cover.
	Interrupts []openInterrupt `json:"interrupts,omitempty"`
	// UnconfirmedIDs names the interrupts of a resume that the agent may not have received.
	UnconfirmedIDs []string `json:"unconfirmed_ids,omitempty"`
}

// threadDelta is the content of an agent_data_saved event: the changes to a thread since the previous such event.
type threadDelta struct {
	ThreadID string `json:"thread_id"`
	// The thread's messages are the first KeptCount of its previous ones, followed by those that TailIDs names.
	KeptCount int      `json:"kept_count"`
	TailIDs   []string `json:"tail_ids,omitempty"`
	// Messages holds the new and changed messages, except those that a message_user event holds.
	Messages  []*message `json:"messages,omitempty"`
	StateDiff *stateDiff `json:"state_diff,omitempty"`
	threadStatus
}

func newThread() *thread { return &thread{state: json.RawMessage("{}")} }

func (t *thread) buildDelta(threadID string) threadDelta {
	delta := threadDelta{ThreadID: threadID, threadStatus: t.threadStatus}
	for index, m := range t.messages {
		if index == delta.KeptCount && index < len(t.savedIDs) && t.savedIDs[index] == m.ID && !m.isUnsaved {
			delta.KeptCount++
			continue
		}
		if delta.TailIDs = append(delta.TailIDs, m.ID); m.isUnsaved {
			delta.Messages = append(delta.Messages, m)
		}
	}
	if !bytes.Equal(t.state, t.savedState) {
		delta.StateDiff = computeStateDiff(t.savedState, t.state)
	}
	return delta
}

func (t *thread) markSaved() {
	t.savedIDs, t.savedState = t.savedIDs[:0], t.state
	for _, m := range t.messages {
		t.savedIDs, m.isUnsaved = append(t.savedIDs, m.ID), false
	}
}

// applyDelta tolerates any delta, because an imported log is untrusted.
func (t *thread) applyDelta(delta threadDelta) {
	keptCount := min(max(delta.KeptCount, 0), len(t.messages))
	candidates := map[string]*message{}
	for _, m := range removeNullEntries(slices.Concat(t.messages[keptCount:], t.unsent, delta.Messages)) {
		candidates[m.ID] = m
	}
	t.messages = t.messages[:keptCount]
	for _, id := range delta.TailIDs {
		if m := candidates[id]; m != nil {
			t.messages = append(t.messages, m)
			delete(candidates, id)
		}
	}
	t.unsent = slices.DeleteFunc(t.unsent, func(m *message) bool { return candidates[m.ID] == nil })
	if t.threadStatus = delta.threadStatus; delta.StateDiff != nil {
		t.state = delta.StateDiff.applyTo(t.state)
	}
}

// removeNullEntries removes the messages and tool calls that were decoded from a JSON null.
func removeNullEntries(messages []*message) []*message {
	messages = slices.DeleteFunc(messages, func(m *message) bool { return m == nil })
	for _, m := range messages {
		m.ToolCalls = slices.DeleteFunc(m.ToolCalls, func(call *toolCall) bool { return call == nil })
	}
	return messages
}

func (t *thread) findMessage(id string) *message {
	for _, m := range slices.Backward(t.messages) {
		if m.ID == id {
			return m
		}
	}
	return nil
}

// findOrAppendMessage returns the message with the id and role of initial, and appends initial if there is none. If a message with
// another role has that id, initial gets a derived one, so that ids stay unique.
func (t *thread) findOrAppendMessage(initial *message) *message {
	for {
		switch found := t.findMessage(initial.ID); {
		case found == nil:
			initial.isUnsaved, t.messages = true, append(t.messages, initial)
			return initial
		case found.Role == initial.Role:
			return found
		}
		initial.ID += "-" + initial.Role
	}
}

// findToolCall returns the last call with this id and the index of its message, or nil. Some models reuse ids in later replies.
func (t *thread) findToolCall(id string) (_ *toolCall, messageIndex int) {
	for index, m := range slices.Backward(t.messages) {
		for _, call := range slices.Backward(m.ToolCalls) {
			if call.ID == id {
				return call, index
			}
		}
	}
	return nil, 0
}

// findResult looks for the result of the call callID among the tool messages that directly follow messageIndex. If there is none,
// resultIndex is the index at which to insert it.
func (t *thread) findResult(messageIndex int, callID string) (resultIndex int, found bool) {
	for resultIndex = messageIndex + 1; resultIndex < len(t.messages) && t.messages[resultIndex].Role == roleTool; resultIndex++ {
		if t.messages[resultIndex].ToolCallID == callID {
			return resultIndex, true
		}
	}
	return resultIndex, false
}

// putResult inserts result after the message that holds its call, where model servers require it, or replaces the call's earlier
// result. It ignores a result whose call is not in the thread.
func (t *thread) putResult(result *message) {
	call, messageIndex := t.findToolCall(result.ToolCallID)
	if call == nil {
		return
	}
	if result.isUnsaved = true; result.ID == "" || t.findMessage(result.ID) != nil {
		result.ID = randomid.New()
	}
	if index, found := t.findResult(messageIndex, call.ID); found {
		t.messages[index] = result
	} else {
		t.messages = slices.Insert(t.messages, index, result)
	}
}

// addMissingResults gives an error result to each call that has none, because model servers reject such a history.
// getResultText may return "".
func (t *thread) addMissingResults(getResultText func(toolCallID string) string) {
	resultCounts := map[string]int{} // keyed by tool call id: the results after the current index that no call has claimed
	for index := len(t.messages) - 1; index >= 0; index-- {
		if m := t.messages[index]; m.Role == roleTool {
			resultCounts[m.ToolCallID]++
		}
		for _, call := range t.messages[index].ToolCalls {
			if resultCounts[call.ID] > 0 {
				resultCounts[call.ID]--
				continue
			}
			text := cmp.Or(getResultText(call.ID), noResultText)
			resultIndex, _ := t.findResult(index, call.ID)
			result := &message{ID: randomid.New(), Role: roleTool, ToolCallID: call.ID, Content: content{text: []byte(text)}, Error: text, isUnsaved: true}
			t.messages = slices.Insert(t.messages, resultIndex, result)
		}
	}
}

// removeTrailingReply prepares a retry. A model would continue a trailing assistant message instead of starting its reply again.
func (t *thread) removeTrailingReply() {
	for _, m := range slices.Backward(t.messages) {
		if m.Role != roleReasoning && (m.Role != roleAssistant || len(m.ToolCalls) > 0) {
			return
		}
		t.messages = t.messages[:len(t.messages)-1]
	}
}
