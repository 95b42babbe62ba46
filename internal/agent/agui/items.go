package agui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/session"
)

// itemFamily is the prefix that the types of an item's events share.
type itemFamily string

const (
	reasoningFamily itemFamily = "REASONING_MESSAGE"
	toolCallFamily  itemFamily = "TOOL_CALL"
)

// item is a text message, a reasoning message or a tool call that is being streamed.
type item struct {
	family         itemFamily
	id, subagentID string
	// isChunked means that a *_CHUNK event opened the item, so no *_END event closes it.
	isChunked bool

	// message is nil for a tool call, which joins the message parentMessageID only once its arguments are complete.
	message         *message
	call            toolCall
	arguments       strings.Builder
	parentMessageID string
}

func identifyItem(e *event) (family itemFamily, id string) {
	if family = itemFamily(e.Type[:strings.LastIndexByte(e.Type, '_')]); family == toolCallFamily {
		return family, e.ToolCallID
	}
	return family, e.MessageID
}

func (r *response) findOpenItem(family itemFamily, id string) *item {
	for _, open := range r.openItems {
		if open.family == family && open.id == id {
			return open
		}
	}
	return nil
}

func (r *response) startItem(e *event) error {
	family, id := identifyItem(e)
	switch {
	case id == "" || family == toolCallFamily && e.ToolCallName == "":
		return fmt.Errorf("sent %s without an id or a tool name", e.Type)
	case r.findOpenItem(family, id) != nil:
		return fmt.Errorf("sent %s for %q, which is already open", e.Type, id)
	}
	opened := &item{family: family, id: id, subagentID: e.SubagentID, isChunked: strings.HasSuffix(e.Type, "_CHUNK"), parentMessageID: e.ParentMessageID}
	switch family {
	case toolCallFamily:
		opened.call.ID, opened.call.Type, opened.call.Function.Name = id, "function", e.ToolCallName
		r.announceCall(id, e.ToolCallName)
	case reasoningFamily:
		opened.message = r.thread.findOrAppendMessage(&message{ID: id, Role: roleReasoning, SubagentID: e.SubagentID})
	default:
		opened.message = r.thread.findOrAppendMessage(&message{ID: id, Role: cmp.Or(e.Role, roleAssistant), Name: e.Name, SubagentID: e.SubagentID})
	}
	r.itemCount++
	r.retainedBytes += len(id) + len(e.Name) + len(e.ToolCallName) + len(e.ParentMessageID) + len(e.SubagentID)
	r.openItems = append(r.openItems, opened)
	r.extendItem(opened, e)
	return nil
}

func (r *response) continueItem(e *event) error {
	family, id := identifyItem(e)
	switch open := r.findOpenItem(family, id); {
	case open == nil:
		return fmt.Errorf("sent %s for %q, which is not open", e.Type, id)
	case e.SubagentID != "" && e.SubagentID != open.subagentID:
		return fmt.Errorf("sent %s for %q from the subagent %q, which did not open it", e.Type, id, e.SubagentID)
	default:
		r.extendItem(open, e)
		return nil
	}
}

func (r *response) endItem(e *event) error {
	err := r.continueItem(e)
	if err == nil {
		r.closeItem(r.findOpenItem(identifyItem(e)))
	}
	return err
}

// extendItem adds the delta and the metadata of e to open.
func (r *response) extendItem(open *item, e *event) {
	m := open.message
	if m == nil {
		r.mergeMetadata(&open.call.annotations, e.Metadata)
		open.arguments.Write(e.Delta.text)
		return
	}
	r.mergeMetadata(&m.annotations, e.Metadata)
	m.Content.text, m.isUnsaved = append(m.Content.text, e.Delta.text...), true
	r.showMessageText(m, string(e.Delta.text))
}

// mergeMetadata counts only growth as retained, because an agent may repeat the same metadata with every delta.
func (r *response) mergeMetadata(target *annotations, metadata jsonObject) {
	for key, value := range metadata {
		if previous, exists := target.Metadata[key]; exists {
			r.retainedBytes -= len(key) + len(previous)
		}
		r.retainedBytes += len(key) + len(value)
	}
	target.mergeMetadata(metadata)
}

// showMessageText adds text of m to the reply. A subagent's text is addressed to its parent, so it only becomes its call's result.
func (r *response) showMessageText(m *message, text string) {
	switch {
	case text == "":
	case m.SubagentID != "":
		if m.Role == roleAssistant {
			r.findOrLogSubagent(m.SubagentID).lastMessage = m
		}
	case m.Role == roleAssistant:
		r.appendText(session.TextBlock, m.ID, text)
	case m.Role == roleReasoning:
		r.appendText(session.ReasoningBlock, m.ID, text)
	}
}

func (r *response) closeItem(open *item) {
	r.openItems = slices.DeleteFunc(r.openItems, func(other *item) bool { return other == open })
	if open.message != nil {
		return
	}
	call := &open.call
	call.Function.Arguments = open.arguments.String()
	earlier, messageIndex := r.thread.findToolCall(call.ID)
	if _, hasResult := r.thread.findResult(messageIndex, call.ID); earlier != nil && !hasResult && earlier.Function.Name == call.Function.Name {
		// The agent either continues the arguments of a closed call, or repeats the call that it resumes. A call to
		// another tool only reuses the id.
		if !json.Valid([]byte(earlier.Function.Arguments)) {
			call.Function.Arguments = earlier.Function.Arguments + call.Function.Arguments
		}
		earlier.Function.Arguments = cmp.Or(call.Function.Arguments, earlier.Function.Arguments)
		call, r.thread.messages[messageIndex].isUnsaved = earlier, true
	} else {
		parent := r.thread.findOrAppendMessage(&message{ID: cmp.Or(open.parentMessageID, randomid.New()), Role: roleAssistant, SubagentID: open.subagentID})
		parent.ToolCalls, parent.isUnsaved = append(parent.ToolCalls, call), true
		open.subagentID = cmp.Or(open.subagentID, parent.SubagentID)
	}
	r.logToolCall(call, open.subagentID)
}

// applyChunk continues the chunked item that e refers to, or else opens one. Each subagent, and the main agent, has at most one.
func (r *response) applyChunk(e *event) error {
	family, id := identifyItem(e)
	var candidates []*item
	for _, open := range r.openItems {
		if !open.isChunked || open.family != family || id != "" && id != open.id {
			continue
		}
		if open.subagentID == e.SubagentID {
			candidates = []*item{open}
			break
		} else if e.SubagentID == "" {
			candidates = append(candidates, open)
		}
	}
	switch len(candidates) {
	case 0:
		r.closeChunkedItemsIf(func(open *item) bool { return open.subagentID == e.SubagentID })
		return r.startItem(e)
	case 1:
		r.extendItem(candidates[0], e)
		return nil
	}
	return fmt.Errorf("sent %s without an id while several subagents were streaming", e.Type)
}

// closeChunkedItems closes the chunked items that cannot continue after e.
func (r *response) closeChunkedItems(e *event) {
	switch {
	case strings.HasSuffix(e.Type, "_CHUNK"), e.Type == "REASONING_ENCRYPTED_VALUE", e.Type == "SUBAGENT_STARTED", e.Type == "RUN_ERROR":
	case e.Type == "RUN_FINISHED", e.Type == "MESSAGES_SNAPSHOT":
		r.closeChunkedItemsIf(func(*item) bool { return true })
	default:
		r.closeChunkedItemsIf(func(open *item) bool { return open.subagentID == e.SubagentID })
	}
}

func (r *response) closeChunkedItemsIf(matches func(*item) bool) {
	for _, open := range slices.Clone(r.openItems) {
		if open.isChunked && matches(open) {
			r.closeItem(open)
		}
	}
}

func (r *response) applyToolResult(e *event) error {
	r.itemCount++
	result := &message{ID: e.MessageID, Role: roleTool, ToolCallID: e.ToolCallID, Content: e.Content, SubagentID: e.SubagentID}
	r.mergeMetadata(&result.annotations, e.Metadata)
	r.thread.putResult(result)
	r.logToolResult(result)
	return nil
}

// applyEncryptedValue drops a value whose entity is unknown, as the specification allows.
func (r *response) applyEncryptedValue(e *event) error {
	switch e.Subtype {
	case "message":
		if m := r.thread.findMessage(e.EntityID); m != nil {
			m.EncryptedValue, m.isUnsaved = e.EncryptedValue, true
		}
	case "tool-call":
		if open := r.findOpenItem(toolCallFamily, e.EntityID); open != nil {
			open.call.EncryptedValue = e.EncryptedValue
		} else if call, messageIndex := r.thread.findToolCall(e.EntityID); call != nil {
			call.EncryptedValue, r.thread.messages[messageIndex].isUnsaved = e.EncryptedValue, true
		}
	}
	return nil
}
