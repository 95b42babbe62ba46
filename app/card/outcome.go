package card

import (
	"encoding/json"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/toolargs"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// SettledUnknown is the state of an approval request that stopped being pending while the page was disconnected, so the page
// does not know the decision.
const SettledUnknown session.ApprovalState = "gone"

// Outcome is the result of an approval request.
type Outcome struct {
	State session.ApprovalState
	// ResolvedBy is the user who decided. Rule is set if an approval rule decided instead.
	ResolvedBy, Rule string
	Reason           string
	// EditedArguments holds the tool arguments as edited by the user. If IsQuestion is set, it holds the user's answer.
	EditedArguments json.RawMessage
	// IsQuestion means that the request was a question to the user, so the state "allowed" means "answered".
	IsQuestion bool
	// IsFromTerminal is [session.Request.Terminal].
	IsFromTerminal bool
}

// LeftToTerminalLabel describes a terminal agent's voided request, which the terminal's own prompt has answered or can still answer.
const LeftToTerminalLabel = "Left to the terminal"

// GetToolCallApprovalOutcome returns the approval outcome of a tool call in a transcript.
func GetToolCallApprovalOutcome(call session.ToolCall) Outcome {
	r := call.Resolution
	if r == nil {
		return Outcome{State: call.Approval, IsFromTerminal: call.Request != nil && call.Request.Terminal}
	}
	return Outcome{State: call.Approval, ResolvedBy: r.ResolvedBy, Rule: r.Rule, Reason: r.DenyMessage, EditedArguments: r.Arguments, IsQuestion: call.Request.Question}
}

// GetApprovalOutcome returns the outcome of an approval record from the API.
func GetApprovalOutcome(a *wire.Approval) Outcome {
	o := Outcome{State: a.State, ResolvedBy: a.ResolvedBy, Rule: a.Rule, Reason: a.DenyMessage, IsQuestion: a.Question, IsFromTerminal: a.Terminal}
	if a.OriginalArguments != nil {
		o.EditedArguments = a.Arguments
	}
	return o
}

// IsSettled reports whether the request can no longer be decided.
func (o Outcome) IsSettled() bool { return o.State != "" && o.State != session.Pending }

// RenderSummary returns one line with the decision, the user or rule that made it, and the reason.
func (o Outcome) RenderSummary() ui.HTML {
	icon, verb, rest := "clock", "No longer waiting", ""
	switch o.State {
	case session.Pending:
		verb = "Waiting"
	case session.Allowed:
		icon, verb = "check", "Allowed"
	case session.Denied:
		icon, verb = "close", "Denied"
	case session.Voided:
		verb, rest = "Withdrawn", " before anyone decided"
		if o.IsFromTerminal {
			verb, rest = LeftToTerminalLabel, ""
		}
	}
	if o.IsQuestion && o.State == session.Allowed {
		verb = "Answered"
	}
	if o.Rule != "" {
		rest = " by rule (" + o.Rule + ")"
	} else if o.ResolvedBy != "" && o.State != session.Voided {
		rest = " by " + o.ResolvedBy
	}
	if o.Reason != "" {
		rest += ": " + o.Reason
	}
	return ui.RenderTag("p", ui.Attrs{"class", "verdict", "data-state", string(o.State)},
		ui.RenderElement("span", "icon icon-"+icon), ui.RenderElement("span", "", ui.RenderUntrustedText("strong", "", verb), ui.EscapeAndMarkInvisibleText(rest)))
}

// RenderArguments shows the requested arguments beside any edited ones, or, if question is true, its details or its answer.
func (o Outcome) RenderArguments(requested json.RawMessage, question bool) app.UI {
	captioned := func(caption string, arguments json.RawMessage) app.UI {
		return app.Div().Body(app.P().Class("caption").Text(caption), &toolargs.View{JSON: arguments})
	}
	switch {
	case o.EditedArguments == nil && question && len(requested) <= len("{}"): // Only some questions have details.
		return ui.RenderNothing()
	case o.EditedArguments == nil:
		return &toolargs.View{JSON: requested}
	case question:
		return captioned("Answer", o.EditedArguments)
	}
	return app.Div().Class("side-by-side").Body(captioned("As asked", requested), captioned("As edited and allowed", o.EditedArguments))
}
