package acp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/wakeup"
	"example.com/wheelhouse/session"
)

const (
	// Steps are batched into one write for up to batchInterval, or until there are maxBatchSteps.
	batchInterval = 25 * time.Millisecond
	maxBatchSteps = 500
	// cancelGracePeriod is the time between session/cancel and stopping a process whose turn has not ended.
	cancelGracePeriod = 10 * time.Second
)

// turn binds a process to a run for one prompt and its response, or for one unprompted turn.
type turn struct {
	*process
	run agent.Turn
	// ctx is cancelled when the agent must stop. fail cancels it with a cause.
	ctx  context.Context
	fail context.CancelCauseFunc
	// requests counts the agent's requests that this turn is handling.
	requests sync.WaitGroup
	// agentContinued is signalled when the agent produces output while unsent is not empty.
	agentContinued chan struct{}
	// aborting means that a denial is ending Codex's turn, so mid-turn input would be lost. Only forwardUserActions uses it.
	aborting bool
	// hasAppliedSelection means that a user has changed a setting during this turn. Only forwardUserActions uses it.
	hasAppliedSelection bool

	// process.mu guards the fields below.
	logged session.AgentState
	// unsent holds denial reasons, and declined holds input that the agent rejected mid-turn. The next prompt includes both.
	unsent, declined []sdk.ContentBlock
	timer            *time.Timer
	// prompting means that a prompt awaits its response.
	prompting bool
	// closing means that this turn is ending, so the agent's new requests wait for the next turn.
	closing bool
}

// runTurn sends prompt and logs the agent's output until the turn ends. A nil prompt only logs the output of a turn that the
// agent started. runTurn returns the blocks that must be sent as the next prompt.
func (p *process) runTurn(ctx context.Context, handle agent.Turn, log *logReader, logged session.AgentState, prompt []sdk.ContentBlock) ([]sdk.ContentBlock, error) {
	t := &turn{process: p, run: handle, logged: logged, prompting: prompt != nil, agentContinued: make(chan struct{}, 1)}
	t.ctx, t.fail = context.WithCancelCause(ctx)
	p.mu.Lock()
	if p.translator == nil {
		p.translator = newUpdateTranslator(p.directory, false)
		p.translator.steps, p.inheritedSteps = p.inheritedSteps, nil
	}
	if p.turn = t; t.prompting {
		p.translator.endMessage()
		p.guard.hasTurnGrant = false
	}
	if p.guard.violation != nil {
		t.fail(p.guard.violation)
	}
	t.logStateChanges()
	t.flushSteps(true)
	t.streamAndScheduleFlush()
	p.changed.notifyAll()
	p.mu.Unlock()

	// Wait for forwardUserActions instead of cancelling it, because cancelling a request to the agent stops the process.
	turnEnded := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() { t.forwardUserActions(log, turnEnded) })
	end, err := t.waitForTurnEnd(prompt)
	close(turnEnded)
	watching.Wait()
	err = cmp.Or(context.Cause(t.ctx), err)

	p.mu.Lock()
	t.logTurnEnd(end, err == nil)
	p.translator.endTurn(err == nil)
	p.turn, p.guard.chosenMode = nil, getChosenMode(t.logged)
	p.mu.Unlock()
	err = cmp.Or(err, context.Cause(t.ctx), stopReasonErrors[end.StopReason])
	t.fail(agent.ErrStopped)
	t.requests.Wait()
	return slices.Concat(t.declined, t.unsent), err
}

// waitForTurnEnd sends prompt, if not nil, and returns when the agent's turn has ended. A request that is undecided
// when the prompt completes belongs to background work, and extends the turn.
func (t *turn) waitForTurnEnd(prompt []sdk.ContentBlock) (end promptResponse, err error) {
	if prompt == nil {
		return end, t.waitForUnpromptedTurnEnd()
	}
	end, err = t.sendPrompt(prompt)
	t.mu.Lock()
	extend := err == nil && end.StopReason == "end_turn" && t.requestCount > 0 && t.ctx.Err() == nil
	t.prompting, t.closing = false, !extend
	if err != nil { // An agent that has failed may never report that it is idle.
		t.state = stateUnknown
	}
	t.mu.Unlock()
	if extend {
		err = t.waitForUnpromptedTurnEnd()
	}
	return end, err
}

var stopReasonErrors = map[string]error{
	"max_tokens":        errors.New("the agent reached its token limit before it finished"),
	"max_turn_requests": errors.New("the agent reached its step limit. Retry continues from the last step"),
	"refusal":           agent.ErrPromptRefused,
}

func (t *turn) sendPrompt(blocks []sdk.ContentBlock) (promptResponse, error) {
	if t.ctx.Err() != nil {
		return promptResponse{}, context.Cause(t.ctx)
	}
	// Keep waiting for the response after t.ctx is cancelled, because a cancelled agent still reports its tool results.
	defer t.cancelTurnOnContextDone()()
	end, err := sdk.SendRequest[promptResponse](t.conn, context.WithoutCancel(t.ctx), sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: sdk.SessionId(t.sessionID), Prompt: blocks})
	if err != nil {
		return end, t.translateError(err)
	}
	return end, nil
}

// cancelTurnOnContextDone arranges to send session/cancel when t.ctx ends. The process is then stopped, unless turnEnded is called within
// cancelGracePeriod.
func (t *turn) cancelTurnOnContextDone() (turnEnded func()) {
	ended := make(chan struct{})
	unregister := context.AfterFunc(t.ctx, func() {
		defer time.AfterFunc(cancelGracePeriod, t.stopProcess).Stop()
		t.sendCancel()
		<-ended
	})
	return func() {
		unregister()
		close(ended)
	}
}

func (t *turn) sendCancel() {
	// The error is ignored: sending fails only if the agent process has exited.
	_ = t.conn.SendNotification(context.WithoutCancel(t.ctx), sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: sdk.SessionId(t.sessionID)})
}

// The methods below are called with the process's mutex held.

// streamAndBatchUpdate streams and batches the output of an update that the translator has just processed.
func (t *turn) streamAndBatchUpdate(u sessionUpdate, settingsChanged bool) {
	if settingsChanged {
		t.logStateChanges()
	}
	if t.unsent != nil && (u.SessionUpdate == "tool_call" || len(t.translator.parts) > 0) {
		wakeup.Send(t.agentContinued)
	}
	if t.unloggedTitle != "" {
		t.translator.appendEvent(session.Event{Type: session.DisplayNameChanged, DisplayName: t.unloggedTitle})
		t.unloggedTitle = ""
	}
	if len(t.translator.steps) >= maxBatchSteps {
		t.flushSteps(false)
	}
	t.streamAndScheduleFlush()
}

// streamAndScheduleFlush streams new reply text if all earlier steps are logged, and starts the timer for flushSteps.
func (t *turn) streamAndScheduleFlush() {
	s := t.translator
	if len(s.steps) == 0 && len(s.parts) > 0 {
		s.streamNewText(t.run.OpenReply())
	}
	if t.timer != nil || len(s.steps)+len(s.staleCalls) == 0 {
		return
	}
	t.timer = time.AfterFunc(batchInterval, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.timer = nil; t.turn == t {
			t.flushSteps(false)
			t.streamAndScheduleFlush()
		}
	})
}

// flushSteps writes the translator's steps to the log. A write error fails the turn, so no work goes unlogged.
func (t *turn) flushSteps(force bool) {
	if steps := t.translator.drainSteps(force); len(steps) > 0 {
		redactToolOutput(steps, t.mcpSecrets)
		if err := t.run.RecordSteps(steps...); err != nil {
			t.fail(err)
		}
	}
}

// logTurnEnd writes the remaining steps and the token usage. An incomplete reply stays a draft, which the engine logs
// as interrupted.
func (t *turn) logTurnEnd(end promptResponse, complete bool) {
	s := t.translator
	t.logStateChanges()
	if complete {
		s.endMessage()
	} else if t.unreadCommandID != "" || t.declined != nil {
		s.appendEvent(session.Event{Type: session.Notice, Text: "The turn ended before the agent read your last message. Send it again if it still applies."})
	}
	t.unreadCommandID = ""
	t.logUsage(end)
	t.flushSteps(true)
	t.streamAndScheduleFlush()
}
