package agui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// maxSnapshotItems limits the sum of a snapshot's messages and tool calls, each of which is searched for in the thread.
const maxSnapshotItems = 20_000

// applyMessagesSnapshot reconciles the thread with e.Messages, and logs the output among them that was not streamed.
func (r *response) applyMessagesSnapshot(e *event) error {
	snapshot := slices.DeleteFunc(removeNullEntries(e.Messages), func(m *message) bool { return m.Role == roleActivity })
	unmatched, itemCount := map[string]*message{}, 0
	for _, m := range snapshot {
		if itemCount += 1 + len(m.ToolCalls); itemCount > maxSnapshotItems {
			return fmt.Errorf("sent a %s with more than %d messages and tool calls", e.Type, maxSnapshotItems)
		}
		if m.ID == "" || unmatched[m.ID] != nil {
			return fmt.Errorf("sent a %s in which the message id %q is empty or repeated", e.Type, m.ID)
		}
		unmatched[m.ID], m.isUnsaved = m, true
	}
	r.logUnstreamedOutput(snapshot)

	hasReasoning := slices.ContainsFunc(snapshot, func(m *message) bool { return m.Role == roleReasoning })
	var reconciled []*message
	for _, stored := range r.thread.messages {
		if replacement := unmatched[stored.ID]; replacement != nil {
			replacement.isUnsaved = stored.isUnsaved || !isEqualMessage(stored, replacement)
			*stored = *replacement // An open item may point to stored.
			reconciled = append(reconciled, stored)
			delete(unmatched, stored.ID)
		} else if stored.Role == roleReasoning && !hasReasoning { // Most agents do not track reasoning messages.
			reconciled = append(reconciled, stored)
		}
	}
	r.thread.messages = slices.Concat(reconciled, slices.DeleteFunc(snapshot, func(m *message) bool { return unmatched[m.ID] == nil }))
	return nil
}

func isEqualMessage(a, b *message) bool {
	encodedA, errA := json.Marshal(a)
	encodedB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}

// logUnstreamedOutput logs the text, calls and results after the last user message of snapshot that the thread does not have yet.
func (r *response) logUnstreamedOutput(snapshot []*message) {
	firstIndex := len(snapshot)
	for firstIndex > 0 && snapshot[firstIndex-1].Role != roleUser {
		firstIndex--
	}
	// An agent may restate a streamed message under another id, so equal text also identifies a message.
	streamedTexts := map[string]bool{}
	for _, m := range slices.Backward(r.thread.messages) {
		if m.Role == roleUser {
			break
		}
		streamedTexts[string(m.Content.text)] = true
	}
	for _, m := range snapshot[firstIndex:] {
		if r.itemCount > maxItems {
			return
		}
		if m.Role == roleTool {
			r.logToolResult(m)
			continue
		}
		if stored := r.thread.findMessage(m.ID); stored == nil {
			if r.itemCount++; !streamedTexts[string(m.Content.text)] {
				r.showMessageText(m, string(m.Content.text))
			}
		} else if suffix, isExtended := bytes.CutPrefix(m.Content.text, stored.Content.text); isExtended {
			r.showMessageText(m, string(suffix))
		}
		for _, call := range m.ToolCalls {
			if stored, _ := r.thread.findToolCall(call.ID); stored == nil && r.itemCount <= maxItems {
				r.itemCount++
				r.logToolCall(call, m.SubagentID)
			}
		}
	}
}
