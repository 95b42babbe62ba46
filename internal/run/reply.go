package run

import (
	"strings"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/remoteturns"
	"example.com/wheelhouse/session"
)

// deltaInterval is the minimum time between two text deltas of a draft. Twenty deltas per second look continuous, and the
// browser's CPU use depends on the number of deltas, not on their size.
const deltaInterval = 50 * time.Millisecond

type Reply struct {
	turn *Turn
	id   string

	mu                 sync.Mutex
	closed             bool
	drafter            session.Drafter // drafter holds the draft as published so far.
	pendingText        strings.Builder // unpublished text of the last part
	unsaved            []session.Mutation
	deltaThrottle      *throttle
	checkpointThrottle *throttle
	// On a runner's turn, writtenFrame is the number of the last text frame, and publishedFrame that of the last one in drafter.
	writtenFrame, publishedFrame int64
}

func (t *Turn) OpenReply() agent.ReplyStream { return t.openReply() }

func (t *Turn) openReply() *Reply {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reply == nil {
		r := &Reply{turn: t, id: randomid.New()}
		r.deltaThrottle = newThrottle(func(last time.Time) time.Time { return last.Add(deltaInterval) }, r.flushText)
		r.checkpointThrottle = newThrottle(t.engine.drafts.GetNextCheckpointTime, r.saveCheckpoint)
		t.reply = r
	}
	return t.reply
}

func (t *Turn) getCurrentReply() *Reply {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reply
}

func (t *Turn) clearReply() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reply = nil
}

func (r *Reply) WriteText(delta string) { r.appendText(session.TextBlock, delta, 0) }

func (r *Reply) WriteReasoning(delta string) { r.appendText(session.ReasoningBlock, delta, 0) }

func (r *Reply) StartToolCall(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.beginDraftPart(session.Block{Type: session.ToolCallBlock, Data: session.BlockData{Name: name}})
	}
}

// ReportDelay logs notice. It ignores a write error, because Commit will then fail too.
func (r *Reply) ReportDelay(notice string) { _ = r.turn.AppendNotice(notice) }

// appendText appends delta to the draft. frameSeq is 0 unless delta is a frame of a runner.
func (r *Reply) appendText(kind session.BlockType, delta string, frameSeq int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || delta == "" {
		return
	}
	r.writtenFrame = frameSeq
	if parts := r.getDraftParts(); len(parts) == 0 || parts[len(parts)-1].Type != kind {
		r.beginDraftPart(session.Block{Type: kind, Data: session.BlockData{Text: delta}})
		return
	}
	r.pendingText.WriteString(delta)
	r.deltaThrottle.scheduleCall()
}

func (r *Reply) getDraftParts() []session.Block {
	if draft := r.drafter.Draft(); draft != nil {
		return draft.Content
	}
	return nil
}

// getDraftSize returns the length of the draft's text, published or not, and the number of its parts.
func (r *Reply) getDraftSize() (byteCount, partCount int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	parts := r.getDraftParts()
	for _, part := range parts {
		byteCount += len(part.Data.Text)
	}
	return byteCount + r.pendingText.Len(), len(parts)
}

// beginDraftPart publishes a new part immediately, so that the first token is never delayed by deltaThrottle.
func (r *Reply) beginDraftPart(part session.Block) {
	r.flushTextLocked()
	r.publishMutation(session.Mutation{Type: session.PartMutation, PartID: len(r.getDraftParts()), Part: &part})
}

func (r *Reply) flushText() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flushTextLocked()
}

// flushTextLocked publishes pendingText as a delta. The caller holds r.mu.
func (r *Reply) flushTextLocked() {
	if r.pendingText.Len() > 0 {
		r.publishMutation(session.Mutation{Type: session.DeltaMutation, PartID: len(r.getDraftParts()) - 1, Text: r.pendingText.String()})
		r.pendingText.Reset()
	}
}

func (r *Reply) publishMutation(m session.Mutation) {
	m.MessageID, m.Revision = r.id, r.drafter.Revision()+1
	r.drafter.Merge(m)
	r.turn.engine.drafts.Publish(r.turn.info.ID, m)
	r.unsaved, r.publishedFrame = append(r.unsaved, m), r.writtenFrame
	r.checkpointThrottle.scheduleCall()
}

// saveCheckpoint writes the draft's unsaved mutations to the store. It checks r.closed inside the transaction, so that no
// checkpoint is saved after Commit.
func (r *Reply) saveCheckpoint() {
	if !r.isOpenWithUnsavedMutations() {
		return
	}
	var batch []session.Mutation
	var savedFrame int64
	remote := r.turn.GetRemoteTurn()
	err := r.turn.writeLog(func(log *eventlog.Log, _ session.Run) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if batch, r.unsaved, savedFrame = append(batch, r.unsaved...), nil, 0; r.closed || len(batch) == 0 {
			return nil
		}
		if savedFrame = r.publishedFrame; remote != nil {
			if err := remoteturns.SetLastFrame(log, savedFrame); err != nil {
				return err
			}
		}
		return r.turn.engine.drafts.SaveCheckpoint(log, batch)
	})
	if err == nil && remote != nil {
		remote.markCommitted(savedFrame)
	} else if err != nil && batch != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unsaved = append(batch, r.unsaved...)
	}
}

func (r *Reply) isOpenWithUnsavedMutations() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.closed && len(r.unsaved) > 0
}

// closeDraft makes the reply ignore further text, and returns its draft, or nil if there is none.
func (r *Reply) closeDraft() *session.Draft {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flushTextLocked()
	r.closed = true
	return r.drafter.Draft()
}

func (r *Reply) Commit(reply agent.Reply) error {
	message := &session.Message{ID: r.id, Role: session.Assistant, Content: append([]session.Block{}, reply.Content...), Provider: reply.Provider}
	for i, block := range message.Content {
		if block.Type == session.ToolCallBlock {
			message.Content[i].Data.ID = randomid.NewCallID()
		}
	}
	return r.turn.RecordSteps(agent.Step{Type: session.MessageAssistant, Message: message, Usage: reply.Usage, Interrupted: reply.Truncated})
}
