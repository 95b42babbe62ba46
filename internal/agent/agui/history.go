package agui

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/llm/provider"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// history is a run's view of the event log, and the thread that it derives from the log.
type history struct {
	turn   agent.Turn
	thread *thread
	fold   session.Fold
	seq    int64
	// callIDs maps a callState.Key to the id of the last call that was logged for it.
	// keys maps the id of each logged call to its callState.Key.
	callIDs, keys map[string]string
	// isLoaded means that later agent_data_saved events are this run's own, whose changes thread already has.
	isLoaded bool
	// hasRequestInRun means that the thread was saved in the current run, which happens before each request.
	hasRequestInRun bool
	// unsavedReplies holds the assistant text that no save includes: a draft recovered after a crash, or an imported reply.
	unsavedReplies []*message
}

// callState is the adapter state stored in a tool call's Provider field.
type callState struct {
	// Key is the agent's id for the call, or the result of getSubagentKey.
	Key string `json:"id,omitempty"`
}

func loadHistory(ctx context.Context, turn agent.Turn) (*history, error) {
	h := &history{turn: turn, thread: newThread(), callIDs: map[string]string{}, keys: map[string]string{}}
	err := h.readNewEvents(ctx)
	if !json.Valid(h.thread.state) { // Only an imported log can hold an invalid state.
		err = cmp.Or(err, errors.New("the session's saved agent state is not valid JSON. Start a new session"))
	}
	h.thread.markSaved()
	h.isLoaded = true
	return h, err
}

func (h *history) readNewEvents(ctx context.Context) error {
	events, err := h.turn.ListEvents(ctx, h.seq)
	for _, e := range events {
		h.fold.Append(e)
		if h.seq = e.Seq; err == nil {
			err = h.applyEvent(ctx, e)
		}
	}
	return err
}

func (h *history) applyEvent(ctx context.Context, e *session.Event) error {
	switch {
	case e.Type == session.RunStarted:
		h.hasRequestInRun = false
	case e.Type == session.AgentDataSaved:
		h.hasRequestInRun, h.unsavedReplies = true, nil
		if !h.isLoaded && len(e.Content) > 0 {
			return h.applySavedDelta(ctx, e.Content[0])
		}
	case e.Message == nil:
	case e.Type == session.MessageUser:
		converted, err := h.convertUserContent(ctx, e.Message.Content)
		h.thread.unsent = append(append(h.thread.unsent, h.unsavedReplies...), &message{ID: e.Message.ID, Role: roleUser, Content: converted})
		h.unsavedReplies = nil
		return err
	case e.Type == session.MessageAssistant:
		if text := session.TextOf(e.Message.Content); text != "" {
			h.unsavedReplies = append(h.unsavedReplies, &message{ID: e.Message.ID, Role: roleAssistant, Content: content{text: []byte(text)}})
		}
		for _, block := range e.Message.Content {
			if key := provider.DecodeState[callState](block.Data.Provider).Key; key != "" {
				h.callIDs[key], h.keys[block.Data.ID] = block.Data.ID, key
			}
		}
	}
	return nil
}

func (h *history) applySavedDelta(ctx context.Context, block session.Block) error {
	data, err := h.loadBlockData(ctx, block)
	var delta threadDelta
	if err != nil || json.Unmarshal(data, &delta) != nil { // Only an imported log can hold an invalid delta.
		return err
	}
	if delta.ThreadID != h.turn.SessionID() { // The interrupts of an imported session belong to the original's thread.
		delta.threadStatus = threadStatus{}
	}
	h.thread.applyDelta(delta)
	return nil
}

// loadBlockData returns the whole content of block, or only its text if the session was imported without the blob.
func (h *history) loadBlockData(ctx context.Context, block session.Block) ([]byte, error) {
	if block.Data.Blob != "" {
		if blob, err := h.turn.GetBlob(ctx, block.Data.Blob); wire.CodeOf(err) != wire.NotFound {
			return blob.Data, err
		}
	}
	return []byte(block.Data.Text), nil
}

func (h *history) convertUserContent(ctx context.Context, blocks []session.Block) (content, error) {
	if !slices.ContainsFunc(blocks, func(block session.Block) bool { return block.Data.Blob != "" }) {
		return content{text: []byte(session.TextOf(blocks))}, nil
	}
	parts := []contentPart{}
	for _, block := range blocks {
		data, err := h.loadBlockData(ctx, block)
		source := partSource{Type: "data", Value: base64.StdEncoding.EncodeToString(data), MimeType: block.Data.MimeType}
		switch {
		case err != nil:
			return content{}, err
		case len(data) == 0:
		case block.Type == session.TextBlock:
			parts = append(parts, contentPart{Type: "text", Text: string(data)})
		case block.Type == session.ImageBlock:
			parts = append(parts, contentPart{Type: "image", Source: source})
		case block.Data.MimeType == session.PDFMimeType:
			parts = append(parts, contentPart{Type: "document", Source: source})
		default:
			parts = append(parts, contentPart{Type: "text", Text: fmt.Sprintf("<file name=%q>\n%s\n</file>", block.Data.Name, data)})
		}
	}
	return content{parts: encodeJSON(parts)}, nil
}

// getResultText returns the logged result of the call that the agent knows as toolCallID, or "".
func (h *history) getResultText(toolCallID string) string {
	if call, _ := h.fold.Call(h.callIDs[toolCallID]); call.Result != nil {
		return session.TextOf(call.Result.Content)
	}
	return ""
}

// saveThread logs steps and the thread's changes in one transaction. It returns the size of those changes in bytes.
func (h *history) saveThread(usage *session.Usage, steps ...agent.Step) (size int, err error) {
	data, err := json.Marshal(h.thread.buildDelta(h.turn.SessionID()))
	if err != nil {
		return 0, fmt.Errorf("cannot encode the agent's messages and state: %w", err)
	}
	save := agent.Step{Type: session.AgentDataSaved, Usage: usage, Result: agent.Result{Content: []agent.Content{{Text: string(data)}}}}
	if err = h.turn.RecordSteps(append(steps, save)...); err == nil {
		h.thread.markSaved()
	}
	return len(data), err
}
