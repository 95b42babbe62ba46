package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/session"
)

// The kinds of fakeCodingAgent's tools. The runner's rules allow safeKind, deny bannedKind, and leave riskyKind to a user.
const (
	riskyKind  = "execute"
	safeKind   = "think"
	bannedKind = "fetch"
)

// fakeCodingAgent uses its [agent.Turn] as an ACP agent does. It streams numbered words and makes numbered tool calls, and records
// each write that the runner has accepted.
type fakeCodingAgent struct{ *runnerProcess }

func (fakeCodingAgent) Capabilities() agent.Capabilities {
	return agent.Capabilities{QueuesInput: true}
}
func (fakeCodingAgent) CheckConnectivity(context.Context, []agent.Tool) (string, error) {
	return "", nil
}
func (fakeCodingAgent) StopIdleProcesses() {}
func (fakeCodingAgent) Close()             {}

func (a fakeCodingAgent) Run(ctx context.Context, turn agent.Turn) error {
	a.activeRunCount.Add(1)
	defer a.activeRunCount.Add(-1)
	a.mu.Lock()
	turnID := a.attachedTurnIDs[turn.SessionID()]
	a.mu.Unlock()
	a.requireFirstUse(a.machine.startedTurnIDs, turnID, "the runner started a turn twice")
	for {
		input, err := turn.ConsumeQueuedInput()
		if err != nil {
			return err
		}
		for _, message := range input {
			a.requireFirstUse(a.machine.consumedInputs, session.TextOf(message.Content), "the agent received a message twice")
		}
		requests, err := a.writeReply(ctx, turn)
		if err != nil || len(requests) == 0 {
			return err
		}
		if err := turn.RequestApprovals(requests...); err != nil {
			return err
		}
		for _, request := range requests {
			if err := a.callToolIfAllowed(ctx, turn, request); err != nil {
				return err
			}
		}
	}
}

// requireFirstUse adds key to the set used, and records violation if it was there, unless a restore has made the server repeat itself.
func (a fakeCodingAgent) requireFirstUse(used map[string]bool, key, violation string) {
	a.mu.Lock()
	isRepeated := used[key]
	used[key] = true
	a.mu.Unlock()
	if isRepeated && a.restoreStep == 0 {
		a.recordViolation("%s: %s", violation, key)
	}
}

// writeReply streams and logs one message, and returns a request for each tool call in it.
func (a fakeCodingAgent) writeReply(ctx context.Context, turn agent.Turn) (requests []agent.ApprovalRequest, err error) {
	f, err := a.waitUntilScheduled(ctx, external, "agent "+turn.SessionID())
	if err != nil {
		return nil, err
	}
	random, name, text := rand.New(rand.NewPCG(uint64(f.randomValue), 0)), a.newUniqueName("reply"), ""
	for i := range 1 + random.IntN(6) {
		word := fmt.Sprintf("%s %d ", name, i)
		text += word
		a.mu.Lock()
		a.streamed[name] = text
		a.mu.Unlock()
		// WriteText fails only if the turn's ToolContext ends while the spool is full.
		if turn.OpenReply().WriteText(word); turn.ToolContext().Err() == nil {
			a.recordOutput(turn, word)
		}
		if f, err = a.waitUntilScheduled(ctx, external, name); err != nil {
			return nil, err
		} else if f.fault && f.randomValue%2 == 0 {
			return nil, errModelStream
		}
	}
	var calls []session.Block
	for range pickRandom(random, 0, 1, 1, 1, 2) {
		if a.faultPhaseOver {
			break
		}
		callID, kind := a.newUniqueName("call"), pickRandom(random, riskyKind, riskyKind, riskyKind, safeKind, safeKind, bannedKind)
		arguments := fmt.Appendf(nil, `{"call":%q}`, callID)
		calls = append(calls, session.Block{Type: session.ToolCallBlock, Data: session.BlockData{ID: callID, Own: true, Name: kind, Arguments: arguments}})
		requests = append(requests, agent.ApprovalRequest{CallID: callID, Server: session.CodingServer, Tool: kind, Arguments: arguments})
	}
	message := &session.Message{ID: name, Role: session.Assistant, Content: append(session.Text(text), calls...)}
	if err := turn.RecordSteps(agent.Step{Type: session.MessageAssistant, Message: message}); err != nil {
		return nil, err
	}
	a.recordOutput(turn, formatAgentOutput(session.MessageAssistant, calls))
	return requests, nil
}

func (a fakeCodingAgent) callToolIfAllowed(ctx context.Context, turn agent.Turn, request agent.ApprovalRequest) error {
	arguments, err := turn.DispatchWhenAllowed(ctx, request.CallID)
	if err != nil {
		return err
	}
	if arguments == nil {
		reason, _ := turn.GetDenialReason(ctx, request.CallID)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.machine.denialReasons[request.CallID] = reason
		return nil
	}
	if _, err := a.waitUntilScheduled(ctx, external, "start "+request.CallID); err != nil {
		return err
	}
	a.recordToolExecution(request.Tool == safeKind, request.Tool == riskyKind, arguments)
	// A cancelled tool still reports its result.
	if _, _ = a.waitUntilScheduled(ctx, external, request.CallID); a.processCtx.Err() != nil {
		return a.processCtx.Err()
	}
	result := "ran " + request.CallID
	if err := turn.RecordResult(request.CallID, agent.Result{Content: []agent.Content{{Text: result}}}); err != nil {
		return err
	}
	a.recordOutput(turn, formatAgentOutput(session.ToolResult, session.Text(result)))
	return nil
}

func (a fakeCodingAgent) recordOutput(turn agent.Turn, output string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.machine.outputs[turn.SessionID()] += output
}

// formatAgentOutput formats the part of an event that fakeCodingAgent wrote. It returns "" for an event that the server wrote.
func formatAgentOutput(eventType session.Type, content []session.Block) string {
	text := session.TextOf(content)
	if eventType == session.ToolResult && strings.HasPrefix(text, "ran ") {
		return "[" + text + "] "
	} else if eventType != session.MessageAssistant {
		return ""
	}
	for _, block := range content {
		if block.Type == session.ToolCallBlock {
			text += "[" + block.Data.ID + "] "
		}
	}
	return text
}
