package agui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/llm/provider"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/truncate"
)

const (
	maxInterrupts = 100
	// maxQuestionRunes limits the text of an interrupt on its card.
	maxQuestionRunes = 8000
	// answerField is the only field of the form for an interrupt whose answer is not a JSON object.
	answerField = "answer"
	// defaultResponseSchema is the schema of an interrupt that has none, and whose reason implies none.
	defaultResponseSchema = `{"type":"string","description":"Text, or a JSON object if the agent expects one"}`
)

// payloadFormat selects how a card's decision becomes the payload of a resume entry.
type payloadFormat string

const (
	approvalObjectFormat  payloadFormat = "approval_object"  // {"approved": …}, with "editedArgs" after an edit
	approvalBooleanFormat payloadFormat = "approval_boolean" // true or false
	formObjectFormat      payloadFormat = "form_object"      // the form's fields
	formValueFormat       payloadFormat = "form_value"       // the value of answerField
	formTextFormat        payloadFormat = "form_text"        // the text of answerField, or the JSON object that the text encodes
)

// openInterrupt is an interrupt with the card that answers it.
type openInterrupt struct {
	ID         string `json:"id"`
	ToolCallID string `json:"tool_call_id,omitempty"`
	// CallID is the logged call to which Request belongs. If it is empty, the interrupt can only be cancelled.
	CallID string `json:"call_id,omitempty"`
	// Request has no Arguments, because they are in its call.
	Request session.Request `json:"request,omitzero"`
	Format  payloadFormat   `json:"format,omitempty"`
	// AcceptsReason means that the payload of a denial can have a "reason".
	AcceptsReason bool `json:"accepts_reason,omitempty"`
}

type schemaSummary struct {
	Type       string     `json:"type"`
	Properties jsonObject `json:"properties"`
	Required   []string   `json:"required"`
}

func validateInterrupts(interrupts []interrupt) error {
	if len(interrupts) > maxInterrupts {
		return fmt.Errorf("sent %d interrupts at once, and the limit is %d", len(interrupts), maxInterrupts)
	}
	for index, i := range interrupts {
		if i.ID == "" || slices.ContainsFunc(interrupts[:index], func(earlier interrupt) bool { return earlier.ID == i.ID }) {
			return fmt.Errorf("sent an interrupt whose id %q is empty or repeated", i.ID)
		}
	}
	return nil
}

// logInterrupts logs a call for each interrupt that needs one, and adds the interrupts to the thread.
func (r *response) logInterrupts(interrupts []interrupt) {
	for _, i := range interrupts {
		open := openInterrupt{ID: i.ID, ToolCallID: i.ToolCallID, Request: session.Request{Title: truncate.WithEllipsis(i.Message, maxQuestionRunes)}}
		open.Request.ExpiresAt, _ = time.Parse(time.RFC3339, i.ExpiresAt) // The protocol allows any format. Another one never expires.
		schema, call := getResponseSchema(i), r.findOrLogPausedCall(i)
		summary := provider.DecodeState[schemaSummary](schema)
		isApprovalObject := provider.DecodeState[schemaSummary](summary.Properties["approved"]).Type == "boolean" &&
			!slices.ContainsFunc(summary.Required, func(name string) bool { return name != "approved" })
		switch {
		// Only a call whose name and arguments are known can be approved: the card must show what would run.
		case call != nil && (isApprovalObject || summary.Type == "boolean"):
			open.Format, open.AcceptsReason = approvalBooleanFormat, summary.Properties["reason"] != nil
			if isApprovalObject {
				open.Format = approvalObjectFormat
			}
			open.Request.Server, open.Request.Tool, open.Request.Schema = config.AGUIServer, call.name, extractEditSchema(schema)
		case call != nil && r.findDenyPattern(call) != "":
			// No rule decides a question, but its answer would continue the call. An interrupt whose call has a result is cancelled.
			r.closeCall(call, agent.NewErrorResult(fmt.Sprintf("The deny rule %q matches this call, so its request for input was cancelled.", r.findDenyPattern(call))))
		default:
			if open.Format = formObjectFormat; summary.Type != "object" && summary.Properties == nil {
				if open.Format = formValueFormat; string(schema) == defaultResponseSchema {
					open.Format = formTextFormat
				}
				schema = fmt.Appendf(nil, `{"type":"object","properties":{%q:%s},"required":[%[1]q]}`, answerField, schema)
			}
			// The page words a question from CodingServer as the agent's own, instead of a tool's.
			open.Request.Server, open.Request.Tool, open.Request.Question, open.Request.Schema = session.CodingServer, "question", true, schema
			open.Request.Title = cmp.Or(open.Request.Title, truncate.WithEllipsis("The agent needs input: "+i.Reason, maxNameRunes))
			call = r.logNewCall("", session.BlockData{Name: open.Request.Tool, Title: open.Request.Title, Arguments: buildQuestionArguments(i, call), Parent: r.getParentCall(i.SubagentID)})
		}
		open.CallID = call.id
		r.thread.Interrupts = append(r.thread.Interrupts, open)
	}
}

// getResponseSchema returns the schema of i, or the conventional one for its reason.
func getResponseSchema(i interrupt) json.RawMessage {
	switch {
	case len(provider.DecodeState[jsonObject](i.ResponseSchema)) > 0:
		return i.ResponseSchema
	case i.Reason == "tool_call":
		return json.RawMessage(`{"type":"object","properties":{"approved":{"type":"boolean"}},"required":["approved"]}`)
	case i.Reason == "confirmation":
		return json.RawMessage(`{"type":"boolean"}`)
	}
	return json.RawMessage(defaultResponseSchema)
}

// buildQuestionArguments returns what the card for i must show besides its message, or nil. pausedCall may be nil.
func buildQuestionArguments(i interrupt, pausedCall *loggedCall) json.RawMessage {
	fields := jsonObject{}
	if pausedCall != nil {
		if fields["tool"] = encodeJSON(pausedCall.name); string(pausedCall.arguments) != "{}" {
			fields["tool_arguments"] = pausedCall.arguments
		}
	}
	if details := extractInterruptDetails(i); details != nil {
		fields["details"] = details
	}
	if utf8.RuneCountInString(i.Message) > maxQuestionRunes {
		fields["message"] = encodeJSON(i.Message)
	}
	if len(fields) == 0 {
		return nil
	}
	return encodeJSON(fields)
}

// extractEditSchema returns the schema of the editedArgs property of responseSchema, or nil if the agent accepts no edit.
func extractEditSchema(responseSchema json.RawMessage) json.RawMessage {
	editSchema := provider.DecodeState[jsonObject](provider.DecodeState[schemaSummary](responseSchema).Properties["editedArgs"])
	if editSchema == nil {
		return nil
	}
	if definitions := provider.DecodeState[jsonObject](responseSchema)["$defs"]; definitions != nil {
		editSchema["$defs"] = definitions
	}
	return encodeJSON(editSchema)
}

// findOrLogPausedCall returns an open call without an approval request for the tool call that i concerns, or nil if that is unknown.
func (r *response) findOrLogPausedCall(i interrupt) *loggedCall {
	key, name, arguments := identifyPausedCall(i, r.thread)
	if name, arguments = truncate.WithEllipsis(name, maxNameRunes), provider.NormalizeArguments(string(arguments), false); name == "" {
		return nil
	}
	for _, open := range r.openCalls {
		// For a subagent's call, Mastra's toolCallId names the call that started the subagent.
		isPaused := open.key == key || i.SubagentID != "" && isEqualJSON(open.arguments, arguments)
		hasRequest := open.isDispatched || slices.ContainsFunc(r.thread.Interrupts, func(other openInterrupt) bool { return other.CallID == open.id })
		if isPaused && open.name == name && !hasRequest {
			r.updateArguments(open, arguments)
			return open
		}
	}
	return r.logNewCall(key, session.BlockData{Name: name, Arguments: arguments, Action: buildAction(name, arguments), Parent: r.getParentCall(i.SubagentID)})
}

// buildApprovalRequest returns the request for i, whose logged call is call.
func (i openInterrupt) buildApprovalRequest(call session.ToolCall) agent.ApprovalRequest {
	i.Request.Arguments = call.Arguments
	return agent.ApprovalRequest{CallID: i.CallID, Request: i.Request}
}
