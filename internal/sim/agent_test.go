package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/llm"
	"example.com/wheelhouse/session"
)

var errModelStream = errors.New("the model stream failed")

// fakeModel streams numbered words and makes numbered tool calls, so that every reply and call is unique.
type fakeModel struct{ *node }

func (m fakeModel) Generate(ctx context.Context, prompt llm.Prompt, out agent.Stream) (reply agent.Reply, err error) {
	m.checkToolCallsHaveResults(prompt.History)
	f, err := m.waitUntilScheduled(ctx, external, "model")
	if err != nil {
		return reply, err
	}
	random, name := rand.New(rand.NewPCG(uint64(f.randomValue), 0)), m.newUniqueName("reply")
	for i := range 1 + random.IntN(4) {
		word := fmt.Sprintf("%s %d ", name, i)
		m.mu.Lock()
		m.streamed[name] += word
		reply.Content = session.Text(m.streamed[name])
		m.mu.Unlock()
		out.WriteText(word)
		if f, err = m.waitUntilScheduled(ctx, external, name); err != nil {
			return reply, err
		} else if f.fault {
			return reply, errModelStream
		}
	}
	if m.faultPhaseOver {
		return reply, nil
	}
	for range pickRandom(random, 0, 1, 1, 2, 2, 3) {
		tool := pickRandom(random, "risky", "risky", "risky", "safe", "safe", "banned", "unknown")
		out.StartToolCall(tool)
		arguments := fmt.Appendf(nil, `{"call":%q}`, m.newUniqueName("call"))
		reply.Content = append(reply.Content, session.Block{Type: session.ToolCallBlock, Data: session.BlockData{Name: tool, Arguments: arguments}})
	}
	return reply, nil
}

// checkToolCallsHaveResults records a violation unless each tool call in history has exactly one result, as strict model
// providers require.
func (m fakeModel) checkToolCallsHaveResults(history []llm.Exchange) {
	if len(history) == 0 {
		m.recordViolation("the model was sent no history")
	}
	for _, exchange := range history {
		var calls, results []string
		for _, block := range exchange.Message.Content {
			if block.Type == session.ToolCallBlock {
				calls = append(calls, block.Data.ID)
			}
		}
		for _, result := range exchange.Results {
			results = append(results, result.CallID)
		}
		if !slices.Equal(calls, results) {
			m.recordViolation("the model was sent the calls %v with results for %v", calls, results)
		}
	}
}

// checkStreamedText records a violation unless content is a prefix of a reply that the model streamed. If complete is true,
// content must equal the whole reply.
func (w *simulation) checkStreamedText(source string, content []session.Block, complete bool) {
	text := session.TextOf(content)
	name, _, _ := strings.Cut(text, " ")
	if sent := w.streamed[name]; text == "" || !strings.HasPrefix(sent, text) || complete && text != sent {
		w.recordViolation("%s has %q, and the model sent %q", source, text, sent)
	}
}

// fakeToolbox is the simulated tool server.
type fakeToolbox struct{ *node }

func (fakeToolbox) Close() error { return nil }

func (fakeToolbox) ListTools(context.Context, func(string)) (tools []agent.Tool) {
	for _, name := range []string{"risky", "safe", "banned"} {
		tools = append(tools, agent.Tool{Name: name, Server: "tools", Tool: name, Schema: json.RawMessage(`{"type":"object"}`)})
	}
	return tools
}

func (b fakeToolbox) CallTool(_ context.Context, tool agent.Tool, arguments json.RawMessage, _ agent.Caller) agent.Result {
	if b.processCtx.Err() != nil {
		return agent.Result{}
	}
	name := parseCallNameFromArguments(arguments)
	b.recordToolExecution(tool.Name == "safe", tool.Name == "risky", arguments)
	f, _ := b.waitUntilScheduled(b.processCtx, external, name)
	return agent.Result{Content: []agent.Content{{Text: "ran " + name}}, IsError: f.fault}
}

// recordToolExecution checks that the tool call with arguments executes at most once, was allowed, and has a committed
// tool_dispatched event.
func (w *simulation) recordToolExecution(isAllowedByRule, needsDecision bool, arguments json.RawMessage) {
	name := parseCallNameFromArguments(arguments)
	w.mu.Lock()
	w.executionCounts[name]++
	runs, allowed := w.executionCounts[name], isAllowedByRule || needsDecision && w.allowed[string(arguments)]
	w.mu.Unlock()
	switch {
	case runs > 1:
		w.recordViolation("%s ran %d times", name, runs)
	case !allowed:
		w.recordViolation("a tool ran with %s, which was not allowed", arguments)
	case w.machine != nil && w.restoreStep > 0: // a runner can execute a call that was dispatched before the restore
	case !w.hasToolDispatchedEvent(arguments):
		w.recordViolation("a tool ran with %s before tool_dispatched was committed", arguments)
	}
}

func (w *simulation) hasToolDispatchedEvent(arguments json.RawMessage) bool {
	return slices.ContainsFunc(w.template.sessions, func(id string) bool {
		return slices.ContainsFunc(session.NewFold(w.node.readEvents(id, w.template.lastSeq)).Unanswered(), func(call session.ToolCall) bool {
			return call.Dispatched && call.Approval == session.Allowed && string(call.FinalArguments()) == string(arguments)
		})
	})
}

func parseCallNameFromArguments(arguments json.RawMessage) string {
	var fields struct{ Call string }
	_ = json.Unmarshal(arguments, &fields) // on error the name is empty, which matches no call
	return fields.Call
}

func (fakeModel) ListModels(context.Context) ([]llm.ModelInfo, error) { return nil, nil }
