package agui

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/llm/provider"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	expiredText = "The agent's deadline passed before the answer could be sent. The tool did not run."
	answerText  = "The answer was passed to the agent."
)

// collectAnswers shows a card for each open interrupt, waits for all decisions, and adds a resume entry for each to input. An
// interrupt whose call already has a result, as after Stop, is cancelled without a card.
func (h *history) collectAnswers(ctx context.Context, input *runInput) error {
	var requests []agent.ApprovalRequest
	for _, i := range h.thread.Interrupts {
		call, _ := h.fold.Call(i.CallID)
		requests = append(requests, i.buildApprovalRequest(call))
	}
	if err := h.turn.RequestApprovals(requests...); err != nil {
		return err
	}
	// No call is dispatched before the last decision, because a restart would then end the run.
	if err := h.waitForDecisions(ctx); err != nil {
		return err
	}
	for _, i := range h.thread.Interrupts {
		entry := resumeEntry{InterruptID: i.ID, Status: statusCancelled}
		var err error
		if entry.Payload, err = h.dispatchAnswer(ctx, i, input); err != nil {
			return err
		} else if entry.Payload != nil {
			entry.Status = statusResolved
		}
		input.Resume = append(input.Resume, entry)
	}
	return h.readNewEvents(ctx)
}

func (h *history) waitForDecisions(ctx context.Context) error {
	for {
		changed := h.turn.WatchSession()
		var retry <-chan time.Time
		if err := h.readNewEvents(ctx); wire.CodeOf(err) == wire.Unavailable { // Failing the run would void the cards.
			retry = time.After(time.Second)
		} else if err != nil || len(h.fold.PendingApprovals()) == 0 {
			return err
		}
		select {
		case <-retry:
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// dispatchAnswer returns the payload that answers i, or nil if i must be cancelled. It returns an approval or a form's answer only
// after logging its dispatch. A reason for a denial that the payload cannot hold is added to input.Context.
func (h *history) dispatchAnswer(ctx context.Context, i openInterrupt, input *runInput) (json.RawMessage, error) {
	call, exists := h.fold.Call(i.CallID)
	switch deadline := i.Request.ExpiresAt; {
	case !exists || call.Result != nil && call.Approval != session.Denied:
		return nil, nil
	case !deadline.IsZero() && !deadline.After(time.Now()):
		return nil, h.turn.SkipCall(i.CallID, expiredText)
	}
	arguments, err := h.turn.DispatchWhenAllowed(ctx, i.CallID)
	if err == nil {
		err = h.readNewEvents(ctx)
	}
	switch call, _ = h.fold.Call(i.CallID); {
	case err != nil:
		return nil, err
	case arguments == nil && (i.Request.Question || call.Resolution == nil || call.Resolution.ResolvedBy == session.ResolvedByTimeout):
		return nil, nil
	case arguments == nil:
		return buildDenialPayload(i, call, input), nil
	case i.Request.Question:
		return buildAnswerPayload(i.Format, arguments), h.turn.RecordResult(i.CallID, agent.Result{Content: []agent.Content{{Text: answerText}}})
	case i.Format == approvalBooleanFormat:
		return encodeJSON(true), nil
	case call.Edited():
		return encodeJSON(jsonObject{"approved": encodeJSON(true), "editedArgs": arguments}), nil
	}
	return encodeJSON(jsonObject{"approved": encodeJSON(true)}), nil
}

func buildAnswerPayload(format payloadFormat, formFields json.RawMessage) json.RawMessage {
	if format == formObjectFormat {
		return formFields
	}
	value := provider.DecodeState[jsonObject](formFields)[answerField]
	if text := strings.TrimSpace(provider.DecodeState[string](value)); format == formTextFormat && agent.IsJSONObject(text) {
		return json.RawMessage(text)
	}
	return value
}

func buildDenialPayload(i openInterrupt, call session.ToolCall, input *runInput) json.RawMessage {
	payload := jsonObject{"approved": encodeJSON(false)}
	if reason := call.Resolution.DenyMessage; reason != "" && i.AcceptsReason {
		payload["reason"] = encodeJSON(reason)
	} else if reason != "" {
		input.Context = append(input.Context, contextEntry{Description: "Why the call to " + call.Name + " was denied", Value: reason})
	}
	if i.Format == approvalBooleanFormat {
		return encodeJSON(false)
	}
	return encodeJSON(payload)
}
