package acp

import (
	"context"
	"encoding/json"

	sdk "github.com/coder/acp-go-sdk"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// logReader reads a session's log incrementally, and keeps the open calls and queued input in fold. Its memory does not grow
// with the output of a turn.
type logReader struct {
	run  agent.Turn
	seq  int64
	fold session.Fold
}

func (f *logReader) readNewEvents(ctx context.Context) ([]*session.Event, error) {
	events, err := f.run.ListEvents(ctx, f.seq)
	for _, e := range events {
		f.seq = e.Seq
		if f.fold.Append(e.WithoutContent()); e.Type == session.ToolResult && f.fold.CanCut() {
			f.fold = *session.NewFold(f.fold.InForce())
		}
	}
	return events, err
}

// forwardUserActions sends settings changes and new user messages to the agent until turnEnded is closed.
func (t *turn) forwardUserActions(log *logReader, turnEnded <-chan struct{}) {
	for agentContinued := false; ; {
		changed := t.run.WatchSession()
		err := t.forwardSettings(log)
		inputReady := len(log.fold.Waiting()) > 0 && len(log.fold.Unanswered()) == 0
		t.mu.Lock()
		// Mid-turn input (steering) requires a prompt in progress. During an unprompted turn, input stays queued.
		canSteer := t.handshake.Meta.Steering.Supported && t.prompting && !t.aborting
		t.mu.Unlock()
		if err == nil && canSteer {
			err = t.sendMidTurnInput(agentContinued, inputReady)
		}
		if err != nil {
			t.fail(err)
			return
		}
		select {
		case <-changed:
			agentContinued = false
		case <-t.agentContinued:
			agentContinued = true
		case <-turnEnded:
			return
		}
	}
}

func (t *turn) forwardSettings(log *logReader) error {
	events, err := log.readNewEvents(t.ctx)
	if wire.CodeOf(err) == wire.Unavailable {
		return nil // The next commit after the database recovers triggers another read.
	}
	for _, e := range events {
		t.aborting = t.aborting || (e.Decision == session.Deny || e.Code == session.StaleEdit) && t.config.Preset == "codex"
		if e.Type == session.AgentChanged && e.Agent != nil && t.hasAppliedSelection {
			t.correctOutdatedReport(e.Agent)
		}
		if e.Type != session.SettingsChosen || e.Agent == nil {
			continue
		}
		if err := t.applySelection(e); err != nil {
			t.stopProcess() // The process may be in the wrong mode, so it must not be reused.
			return err
		}
	}
	return err
}

type steeringRequest struct {
	SessionID string             `json:"sessionId"`
	Prompt    []sdk.ContentBlock `json:"prompt"`
	Meta      json.RawMessage    `json:"_meta"`
}

// sendMidTurnInput sends the queued user input and t.unsent to the agent during its turn.
func (t *turn) sendMidTurnInput(agentContinued, inputReady bool) error {
	if !agentContinued && !inputReady {
		return nil
	}
	var input []*session.Message
	var err error
	t.mu.Lock()
	if inputReady {
		t.translator.endMessage()
		t.flushSteps(true)
		input, err = t.run.ConsumeQueuedInput()
	}
	unsent := t.unsent
	t.unsent = nil
	t.mu.Unlock()
	if err != nil {
		return err
	}
	blocks, err := t.buildPromptBlocks(t.ctx, t.run, input)
	if blocks = append(unsent, blocks...); err != nil || blocks == nil {
		return err
	}
	// Without idleBehavior "promptRequired", an agent whose turn has just ended would start a new turn for this input.
	meta := json.RawMessage(`{"steering":{"idleBehavior":"promptRequired"}}`)
	response, err := sendRequest[struct{ Outcome string }](t.ctx, t.process, "_session/steering", steeringRequest{t.sessionID, blocks, meta})
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil || response.Outcome != "injected" && response.Outcome != "startedNewTurn" {
		t.declined = append(t.declined, blocks...)
	}
	return nil
}
