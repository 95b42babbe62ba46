package agui

import (
	"cmp"
	"errors"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/truncate"
)

// subagentKeyPrefix separates the ids of subagents from those of tool calls in a callState.
const subagentKeyPrefix = "subagent "

// subagent is one invocation of a subagent.
type subagent struct {
	// call is the tool call that started the subagent, or else a call that was logged to represent it.
	call  *loggedCall
	title string
	// lastMessage is the subagent's latest text message, or nil.
	lastMessage *message
}

func getSubagentKey(subagentID string) string { return subagentKeyPrefix + subagentID }

func (r *response) startSubagent(e *event) error {
	if e.SubagentID == "" {
		return errors.New("sent SUBAGENT_STARTED without a subagentRunId")
	}
	r.logSubagent(e)
	return nil
}

// logSubagent registers the subagent that the SUBAGENT_STARTED event e describes. A resumed subagent continues in its open call.
func (t *transcript) logSubagent(e *event) *subagent {
	child := &subagent{title: truncate.WithEllipsis(cmp.Or(e.Name, e.Description, "Untitled task"), maxNameRunes)}
	action := &session.Action{Kind: session.SubagentAction, Subject: child.title}
	if child.call = cmp.Or(t.findOpenCall(e.ParentToolCallID), t.findOpenCall(getSubagentKey(e.SubagentID))); child.call == nil {
		data := session.BlockData{Name: "subagent", Action: action, Parent: t.getParentCall(e.ParentSubagentID)}
		if e.Description != "" {
			data.Arguments = encodeJSON(jsonObject{"description": encodeJSON(e.Description)})
		}
		child.call = t.logNewCall(getSubagentKey(e.SubagentID), data)
		t.setCallRunning(child.call, true)
	} else if e.Name != "" {
		t.steps = append(t.steps, agent.Step{Type: session.ToolUpdated, CallID: child.call.id, Action: action})
	}
	t.subagents[e.SubagentID] = child
	t.itemCount++
	return child
}

// findOrLogSubagent accepts an unknown subagentID, because SUBAGENT_STARTED is optional.
func (t *transcript) findOrLogSubagent(subagentID string) *subagent {
	if child := t.subagents[subagentID]; child != nil {
		return child
	}
	return t.logSubagent(&event{SubagentID: subagentID})
}

// getParentCall returns nil for the main agent, whose subagentID is empty.
func (t *transcript) getParentCall(subagentID string) *session.ParentCall {
	if subagentID == "" {
		return nil
	}
	child := t.findOrLogSubagent(subagentID)
	return &session.ParentCall{CallID: child.call.id, Title: child.title}
}

// endSubagent closes a call that only represents the subagent. A tool call that started the subagent gets its own result.
func (r *response) endSubagent(e *event) error {
	call, child := r.findOpenCall(getSubagentKey(e.SubagentID)), r.subagents[e.SubagentID]
	switch {
	case call == nil || child == nil || e.Outcome.Type == "suspended":
	case e.Type == "SUBAGENT_ERROR":
		r.closeCall(call, agent.NewErrorResult(e.Message))
	default:
		r.closeCall(call, child.buildResult(e.Result))
	}
	return nil
}

// buildResult returns reported, or the subagent's last text if reported is empty.
func (s *subagent) buildResult(reported content) agent.Result {
	if reported.parts == nil && len(reported.text) == 0 && s.lastMessage != nil {
		reported = s.lastMessage.Content
	}
	return agent.Result{Content: convertContent(reported)}
}
