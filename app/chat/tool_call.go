package chat

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/card"
	"example.com/wheelhouse/app/termview"
	"example.com/wheelhouse/app/toolargs"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
)

const (
	doneLabel    = "Done"
	runningLabel = "Running…"
)

// toolCallView shows a tool call: an approval card while it is pending, and otherwise an expandable one-line summary.
type toolCallView struct {
	app.Compo
	RowContext *rowContext
	Call       session.ToolCall
	// External marks a request from an external program, which may never report a result.
	External bool
}

func (c *toolCallView) Render() app.UI {
	if c.Call.Approval == session.Pending && !c.RowContext.historical {
		return &card.Card{Env: c.RowContext.env, SessionID: c.RowContext.sessionID, Request: c.Call.Request, Directory: c.RowContext.directory, StaleFiles: c.Call.StaleFiles, AgentRunsTool: c.Call.Own, CannotDecide: c.RowContext.cannotDecide, CannotEdit: c.RowContext.cannotEdit}
	}
	action := toolcall.GetActionOutline(toolcall.GetRequest(c.Call), c.RowContext.directory)
	outcome := card.GetToolCallApprovalOutcome(c.Call)
	class, statusLabel := getToolCallStatus(c.Call, c.External)
	statusLabel = omitImpliedStatus(statusLabel, c.Call, action)
	isOpen := action.Markdown != "" || isNewPlan(action.Steps)
	return newDetails(isOpen).Class("fold call "+class).Body(
		app.Summary().Body(
			ui.RenderIcon("chevron"),
			c.RowContext.renderCallSummary(action, getCallTense(c.Call, c.External)).ToUI(),
			ui.RenderIf(statusLabel != "", ui.RenderElement("span", "", "· ", ui.RenderUntrustedText("span", "call-outcome", statusLabel)).ToUI),
			ui.RenderIf(c.Call.Progress != nil && !c.Call.Own, func() app.UI {
				return ui.RenderUntrustedText("span", "call-progress", toolcall.TruncateToLine(session.TextOf(c.Call.Progress.Content))).ToUI()
			}),
			renderToolCallWarning(c.Call, action),
			c.renderDeciderName(outcome),
		),
		ui.RenderIf(isOpen || !c.RowContext.omitsCallBodies, func() app.UI { return c.renderBody(action, outcome) }),
	)
}

// renderBody renders the expanded part of the row. The result of a successful edit or plan only repeats its arguments, so that
// result is collapsed, or omitted for a todo list.
func (c *toolCallView) renderBody(action *session.Action, outcome card.Outcome) app.UI {
	request := session.Request{Arguments: c.Call.Arguments}
	if c.Call.Request != nil {
		request = c.Call.Request.Request
	}
	content := ui.RenderNothing()
	switch {
	case request.Question || c.Call.Edited():
		content = outcome.RenderArguments(request.Arguments, request.Question)
	case action.Steps != nil && c.Call.Request == nil && (c.Call.Result == nil || !c.Call.Result.IsError):
		return app.Div().Class("call-body").Body(renderPlanSteps(action.Steps).ToUI())
	case request.Arguments != nil:
		content = &toolargs.ActionView{Request: toolcall.GetRequest(c.Call), Directory: c.RowContext.directory, HasHeading: true}
	}
	result := ui.RenderIf(c.Call.Result != nil, func() app.UI { return c.renderResult("Result", c.Call.Result) })
	if c.Call.Own && c.Call.Result != nil && !c.Call.Result.IsError && (action.Diffs != nil || action.Kind == session.PlanAction) {
		result = app.Details().Class("call-details").Body(app.Summary().Text("Show the result"), result)
	}
	return app.Div().Class("call-body").Body(
		ui.RenderIf(!c.Call.Own && request.Title != "" && action.Title == "", ui.RenderUntrustedText("p", "card-title", request.Title).ToUI),
		content,
		c.RowContext.renderFileButtons(action),
		ui.RenderIf(outcome.IsSettled(), func() app.UI { return outcome.RenderSummary().ToUI() }),
		ui.RenderIf(c.Call.Progress != nil, func() app.UI { return c.renderResult("Output so far", c.Call.Progress) }),
		result,
		ui.RenderIf(hasRunWithoutRequest(c.Call) && isHarmlessAction(action), func() app.UI { return app.P().Class("call-note").Text("Ran without asking.") }),
	)
}

func (c *toolCallView) renderResult(label string, e *session.Event) app.UI {
	parts := []app.UI{app.Span().Class("label").Text(label)}
	for _, block := range e.Content {
		if block.Type == session.TextBlock {
			parts = append(parts, &termview.View{Env: c.RowContext.env, SessionID: c.RowContext.sessionID, Data: block.Data, IsFromCodingAgent: c.Call.Own})
		} else {
			parts = append(parts, c.RowContext.renderAttachment(block))
		}
	}
	if len(parts) == 1 {
		parts = append(parts, app.Span().Class("muted").Text("No output"))
	}
	return app.Div().Class("call-result").Body(parts...)
}

// renderDeciderName renders the name of the user who allowed or denied the tool call, or nothing if that is the current user.
func (c *toolCallView) renderDeciderName(outcome card.Outcome) app.UI {
	if outcome.ResolvedBy == "" || outcome.Rule != "" || outcome.State == session.Voided || outcome.ResolvedBy == c.RowContext.env.Me.ActorName() {
		return ui.RenderNothing()
	}
	by := "by " + outcome.ResolvedBy
	if _, statusLabel := getToolCallStatus(c.Call, c.External); outcome.State == session.Allowed && statusLabel != "Allowed" && !outcome.IsQuestion {
		by = "· allowed " + by
	}
	return ui.RenderUntrustedText("span", "call-decider", by).ToUI()
}

// renderToolCallWarning labels a call that ran without approval or with edited arguments.
func renderToolCallWarning(c session.ToolCall, action *session.Action) app.UI {
	switch {
	case hasRunWithoutRequest(c) && !isHarmlessAction(action):
		return app.Span().Class("call-caveat").Text("ran without asking")
	case c.Edited() && !c.Request.Question:
		return app.Span().Class("call-caveat").Text("edited")
	}
	return ui.RenderNothing()
}

func hasRunWithoutRequest(c session.ToolCall) bool {
	return c.Own && c.Approval == "" && (c.Dispatched || c.Progress != nil)
}

// isHarmlessAction reports whether action only plans, starts a subagent, or reads inside the session's directory. Agents never ask
// for those, so a label on each would hide the calls for which it matters.
func isHarmlessAction(action *session.Action) bool {
	if action.Kind == session.ReadAction || action.Kind == session.SearchAction {
		isOutside := func(path string) bool { return !filepath.IsLocal(path) || strings.HasPrefix(path, "~") }
		return (action.Paths != nil || action.Subject != "") && !slices.ContainsFunc(action.Paths, isOutside)
	}
	return action.Kind == session.PlanAction || action.Kind == session.SubagentAction
}

// getToolCallStatus returns the CSS class and the label for a tool call's status.
func getToolCallStatus(c session.ToolCall, external bool) (class, statusLabel string) {
	switch {
	case c.Approval == session.Pending:
		return "", "Waiting"
	case c.Approval == session.Denied:
		return "refused", "Denied"
	case c.Approval == session.Voided && c.Request.Question:
		return "", "Not answered"
	case c.Result != nil && c.Result.OutcomeUnknown && !c.Result.IsError: // the call continues in the background
		return "", "Started"
	case c.Result != nil && c.Result.Code == session.CallCancelled:
		return "failed", "Cancelled · outcome unknown"
	case c.Result != nil && c.Result.Code == session.StaleEdit:
		return "failed", "Not applied · file changed"
	case c.Result != nil && c.Result.OutcomeUnknown:
		return "failed", "Outcome unknown"
	case c.Approval == session.Voided && c.Result != nil && !c.Result.IsError: // the agent ran the tool without a decision
		return "", doneLabel
	case c.Approval == session.Voided && c.Request.Terminal && c.Result == nil:
		return "", card.LeftToTerminalLabel
	case c.Approval == session.Voided && !c.Request.Terminal:
		return "", "Not run"
	case c.Approval == session.Allowed && c.Request.Question:
		return "", "Answered"
	case c.Result != nil && c.Result.IsError && c.Result.ExitStatus != nil:
		return "failed", "Failed · exit " + strconv.Itoa(*c.Result.ExitStatus)
	case c.Result != nil && c.Result.IsError:
		return "failed", "Failed"
	case c.Result != nil:
		return "", doneLabel
	case c.Dispatched && external:
		return "", "Started"
	case c.Dispatched || c.MayBeRunning || c.Progress != nil:
		return "running", runningLabel
	case c.IsQueued():
		return "", "Waiting for an earlier call"
	case c.Approval == session.Allowed:
		return "", "Allowed"
	}
	return "", ""
}

// omitImpliedStatus removes from statusLabel what the summary's verb states: "Ran" implies "Done", and "Running" implies "Running…".
func omitImpliedStatus(statusLabel string, call session.ToolCall, action *session.Action) string {
	hasVerb := action.Kind != session.OtherAction && action.Title == ""
	switch {
	case !hasVerb:
		return statusLabel
	case statusLabel == doneLabel || statusLabel == runningLabel && action.Kind != session.SubagentAction:
		return ""
	case call.Result != nil && call.Result.ExitStatus != nil:
		return strings.TrimPrefix(statusLabel, "Failed · ")
	}
	return statusLabel
}

// getCallTense returns the tense of call's summary. An external program may never report a result, so its call is never shown as running.
func getCallTense(call session.ToolCall, external bool) toolcall.Tense {
	if external && call.Result == nil {
		return toolcall.Imperative
	}
	return toolcall.GetTense(call)
}
