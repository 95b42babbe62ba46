// Package agui drives a remote agent over AG-UI 1.0. A session is one AG-UI thread, and a run makes one request for each user
// message and for each set of answered interrupts.
//
// The thread is saved in the event log before each request, and no request is ever repeated automatically. A run that waits for
// answers therefore survives a restart, and an answer is sent at most once.
package agui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/llm/provider"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/session/wire"
)

const maxRequestBytes = 64 << 20

type Agent struct {
	settings config.Agent
	client   *provider.Client
}

func New(settings config.Agent) *Agent {
	return &Agent{settings: settings, client: provider.NewClient(settings, settings.URL, http.Header{})}
}

func (a *Agent) StopIdleProcesses() {}
func (a *Agent) Close()             {}

func (a *Agent) Capabilities() agent.Capabilities {
	return agent.Capabilities{Resumable: true, HasUnlistedTools: true, CanSkipApproval: true, Agent: wire.Agent{
		Description: "AG-UI agent", QueuesInput: true, Files: true, Images: !a.settings.NoImages, PDFs: !a.settings.NoImages,
	}}
}

func (a *Agent) Run(ctx context.Context, turn agent.Turn) error {
	h, err := loadHistory(ctx, turn)
	if err != nil {
		return err
	}
	if h.hasRequestInRun && h.thread.IsRequestOpen {
		return errors.New("the server stopped while the agent was responding. The request was not sent again")
	}
	needsReply := !h.hasRequestInRun // A retried run has no new message.
	for requestCount := 0; ; requestCount++ {
		if _, err := turn.ConsumeQueuedInput(); err != nil {
			return err
		}
		if err := h.readNewEvents(ctx); err != nil {
			return err
		}
		t, input := h.thread, newRunInput(turn.SessionID())
		switch {
		case len(t.Interrupts) == 0 && len(t.unsent) == 0 && (!needsReply || len(t.messages) == 0):
			return nil
		case requestCount == a.settings.MaxSteps:
			return fmt.Errorf("the agent reached its limit of %d requests in one run (max_steps). Retry continues the conversation", requestCount)
		case len(t.Interrupts) > 0:
			// t.unsent waits for the next request, because agents such as Mastra ignore new messages in a resume.
			if err := h.collectAnswers(ctx, &input); err != nil {
				return err
			}
		default:
			if len(t.unsent) == 0 {
				t.removeTrailingReply()
			}
			t.messages, t.unsent = append(t.messages, t.unsent...), nil
			t.addMissingResults(h.getResultText)
		}
		hasOutput, err := a.sendRequest(ctx, h, input)
		if err != nil {
			return err
		}
		needsReply = needsReply && input.Resume != nil && !hasOutput
	}
}

func newRunInput(threadID string) runInput {
	return runInput{ThreadID: threadID, RunID: randomid.New(), ProtocolVersion: protocolVersion, State: json.RawMessage("{}"), Context: []contextEntry{}}
}

// sendRequest sends input with the thread's messages and state, and logs the response.
func (a *Agent) sendRequest(ctx context.Context, h *history, input runInput) (hasOutput bool, err error) {
	t := h.thread
	input.Messages, input.State = append([]*message{}, t.messages...), t.state
	body, err := json.Marshal(input)
	switch {
	case err != nil:
		return false, fmt.Errorf("cannot encode the request to the agent: %w", err)
	case len(body) > maxRequestBytes:
		return false, fmt.Errorf("the conversation is %d bytes long, and the limit of a request to the agent is %d MB. Start a new session", len(body), maxRequestBytes>>20)
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	}
	response := newResponse(h, input.RunID, a.settings.Deny)
	for _, resumed := range t.Interrupts {
		t.UnconfirmedIDs = append(t.UnconfirmedIDs, resumed.ID)
	}
	t.IsRequestOpen, t.Interrupts = true, nil
	if _, err := h.saveThread(nil); err != nil {
		return false, err
	}

	streamCtx, closeStream := context.WithCancel(ctx)
	defer closeStream()
	err = a.client.StreamOnce(streamCtx, body, func(events provider.Events) error { return response.readEvents(events, closeStream) })
	switch {
	case err == nil || response.hasOutput:
		t.UnconfirmedIDs = nil
	case input.Resume == nil && ctx.Err() == nil:
		// The agent may have rejected this request because it still waits for those answers, so the next request cancels them.
		for _, id := range t.UnconfirmedIDs {
			t.Interrupts = append(t.Interrupts, openInterrupt{ID: id})
		}
		t.UnconfirmedIDs = nil
	}
	return response.hasOutput, response.finish(err)
}
