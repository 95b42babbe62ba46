package agui

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/llm/provider"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
	"example.com/wheelhouse/session/truncate"
)

// This file logs the tool calls and results of a response.

const (
	noResultText     = "The agent reported no result for this call, so its outcome is unknown."
	pausedText       = "The agent paused this call to ask for input."
	confirmationText = "The agent asked for approval of another call."
	maxNameRunes     = 200
)

type loggedCall struct {
	// id is the call's id in the log. key is that of its callState, and is empty for a question.
	id, key, name string
	arguments     json.RawMessage
	// isDispatched means that the call was allowed. isRunning is the last value that setCallRunning logged.
	isDispatched, isRunning bool
}

func (t *transcript) findOpenCall(key string) *loggedCall {
	for _, call := range t.openCalls {
		if call.key == key && key != "" {
			return call
		}
	}
	return nil
}

// announceCall shows in the draft that the arguments of a new call are being streamed.
func (t *transcript) announceCall(key, name string) {
	if _, isRefused := t.refusedCalls[key]; !isRefused && t.findOpenCall(key) == nil && t.flushSteps() == nil {
		t.history.turn.OpenReply().StartToolCall(truncate.WithEllipsis(name, maxNameRunes))
	}
}

func buildAction(name string, arguments json.RawMessage) *session.Action {
	return toolcall.TruncateForLog(toolcall.Normalize(session.Request{Server: config.AGUIServer, Tool: name, Arguments: arguments}, ""))
}

func isEqualJSON(a, b json.RawMessage) bool {
	a, b = a.Clone(), b.Clone()
	return a.Compact() == nil && b.Compact() == nil && slices.Equal(a, b)
}

// logToolCall logs call, unless it repeats a call that is open or that this request refuses.
func (t *transcript) logToolCall(call *toolCall, subagentID string) {
	name, arguments := truncate.WithEllipsis(call.Function.Name, maxNameRunes), provider.NormalizeArguments(call.Function.Arguments, false)
	if index := slices.IndexFunc(t.openCalls, func(open *loggedCall) bool { return open.key == call.ID && open.name == name }); index >= 0 {
		t.updateArguments(t.openCalls[index], arguments)
	} else if refused := t.refusedCalls[call.ID]; refused.Name != name || !isEqualJSON(refused.Arguments, arguments) {
		data := session.BlockData{Name: name, Arguments: arguments, Action: buildAction(name, arguments), Parent: t.getParentCall(subagentID)}
		t.setCallRunning(t.logNewCall(call.ID, data), true)
	}
}

// setCallRunning logs whether call may be running. AG-UI has no event for the start of a tool, so a call counts as running from its
// last argument until a result or an interrupt. An allowed call is already shown as running.
func (t *transcript) setCallRunning(call *loggedCall, isRunning bool) {
	if call.isDispatched || call.isRunning == isRunning {
		return
	}
	code := session.CallPaused
	if call.isRunning = isRunning; isRunning {
		code = session.CallStarted
	}
	t.steps = append(t.steps, agent.Step{Type: session.ToolUpdated, CallID: call.id, Code: code})
}

// findDenyPattern returns the deny pattern that matches call, or "".
func (t *transcript) findDenyPattern(call *loggedCall) string {
	rule, _ := t.denyPolicy.FindMatchingRule(session.Request{Server: config.AGUIServer, Tool: call.name}, nil, nil)
	return rule.Tool
}

// reportBypassedDenyRule logs a notice if a deny pattern matches call, which ended without an approval request.
func (t *transcript) reportBypassedDenyRule(call *loggedCall) {
	if pattern := t.findDenyPattern(call); pattern != "" && !call.isDispatched {
		t.appendNotice(fmt.Sprintf("The deny rule %q did not stop %s.%s, because the agent called it without asking for approval. "+
			"Require approval for this tool in the agent's own code, or remove it there.", pattern, config.AGUIServer, call.name))
	}
}

// updateArguments does not change a dispatched call, whose arguments are those that were allowed.
func (t *transcript) updateArguments(call *loggedCall, arguments json.RawMessage) {
	if !call.isDispatched && !isEqualJSON(call.arguments, arguments) {
		call.arguments = arguments
		t.savedBytes += len(arguments)
		t.steps = append(t.steps, agent.Step{Type: session.ToolUpdated, CallID: call.id, Arguments: arguments, Action: buildAction(call.name, arguments)})
	}
}

func (t *transcript) logNewCall(key string, data session.BlockData) *loggedCall {
	data.ID, data.Own, data.Provider = randomid.NewCallID(), true, provider.EncodeState(callState{Key: key})
	t.commitReply(false, session.Block{Type: session.ToolCallBlock, Data: data})
	call := &loggedCall{id: data.ID, key: key, name: data.Name, arguments: data.Arguments}
	t.hasOutput, t.openCalls = true, append(t.openCalls, call)
	return call
}

// logToolResult closes each open call with the result's key. A call that a subagent did not stream has the key of its parent call.
func (t *transcript) logToolResult(result *message) {
	if t.isADKConfirmationOpen(result.ToolCallID) {
		return
	}
	delete(t.refusedCalls, result.ToolCallID)
	for call := t.findOpenCall(result.ToolCallID); call != nil; call = t.findOpenCall(result.ToolCallID) {
		parts := convertContent(result.Content)
		if result.Error != "" && result.Error != string(result.Content.text) {
			parts = append(parts, agent.Content{Text: result.Error})
		}
		// The dispatch is logged only now: a call that an interrupt follows has not started, and a dispatched call fails its run at a restart.
		t.steps = append(t.steps, agent.Step{Type: session.ToolDispatched, CallID: call.id})
		t.hasOutput = true
		t.closeCall(call, agent.Result{Content: parts, IsError: result.Error != ""})
		t.reportBypassedDenyRule(call)
	}
}

func (t *transcript) closeCall(call *loggedCall, result agent.Result) {
	t.openCalls = slices.DeleteFunc(t.openCalls, func(open *loggedCall) bool { return open == call })
	t.steps = append(t.steps, agent.Step{Type: session.ToolResult, CallID: call.id, Result: result})
}

// closeCalls gives a result to the calls that a finished run left open. If isPaused, the next request continues that run, and
// a call stays open unless it is dispatched, which would fail the run at a restart.
func (t *transcript) closeCalls(isPaused bool) {
	for _, call := range slices.Clone(t.openCalls) {
		switch child := t.subagents[strings.TrimPrefix(call.key, subagentKeyPrefix)]; {
		case isPaused && call.isDispatched:
			t.closeCall(call, agent.Result{Content: []agent.Content{{Text: pausedText}}, Unknown: true})
		case isPaused && call.name == adkConfirmationTool:
			t.closeCall(call, agent.Result{Content: []agent.Content{{Text: confirmationText}}})
		case isPaused:
			t.setCallRunning(call, false)
		case child != nil && child.call == call:
			t.closeCall(call, child.buildResult(content{}))
		default:
			t.closeCall(call, agent.Result{Content: []agent.Content{{Text: noResultText}}, IsError: true, Unknown: true})
			t.reportBypassedDenyRule(call)
		}
	}
}

// convertContent converts a tool's result. A part's URL is shown as text and never fetched.
func convertContent(c content) (converted []agent.Content) {
	var parts []contentPart
	if c.parts == nil {
		return []agent.Content{{Text: string(c.text)}}
	} else if json.Unmarshal(c.parts, &parts) != nil || len(parts) > maxItems || slices.ContainsFunc(parts, func(part contentPart) bool { return part.Type == "" }) {
		return []agent.Content{{Text: string(c.parts)}}
	}
	for _, part := range parts {
		if data, err := base64.StdEncoding.DecodeString(part.Source.Value); part.Source.Type == "data" && err == nil {
			converted = append(converted, agent.Content{MimeType: part.Source.MimeType, Data: data})
		} else {
			converted = append(converted, agent.Content{Text: cmp.Or(part.Text, part.Source.Value)})
		}
	}
	return converted
}
