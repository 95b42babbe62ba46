package card

import (
	"cmp"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/toolargs"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
)

// Card shows one approval request and, while it is pending, the controls to allow or deny it.
type Card struct {
	app.Compo
	Env       *ui.Env
	SessionID string
	// Request is the approval_requested event.
	Request *session.Event
	// SummaryStatus is set if Request is only a summary. The card then shows this text, and has no controls.
	SummaryStatus string
	// Outcome is the request's result according to the event log. The zero value means pending.
	Outcome Outcome
	// StaleFiles lists the files that changed after this edit was requested.
	StaleFiles []string
	// Origin is set on the dashboard. It is nil in a chat, where the page already shows the agent and its messages.
	Origin *Origin
	// Directory is the session's working directory, if it has one. Paths inside it are shown as relative paths.
	Directory string
	// AgentRunsTool means that the agent, not the server, executes the tool. Without a Schema, such an agent accepts no edited arguments.
	AgentRunsTool bool
	// CannotDecide means that the user may view the request but not allow or deny it.
	CannotDecide bool
	// CannotEdit means that the user may decide the request but not edit its arguments.
	CannotEdit bool

	// ctx is the card's context. Button handlers use it, because go-app drops a dispatch on the context of a dismounted button.
	ctx      app.Context
	cleanups []func()
	sending  bool
	err      error
	// action caches the result of getAction.
	action *session.Action
	// conflictingOutcome is set if the server rejected this card's decision because the request was already decided. It holds
	// that earlier decision.
	conflictingOutcome Outcome
}

// Origin identifies the agent and session that an approval request comes from.
type Origin struct {
	Agent, Machine, Session string
	// Directory is a coding agent's working directory.
	Directory string
	// Private means that the user may decide the request but not open its session.
	Private bool
	// CannotDecide means that the user may not allow or deny the request. CannotEdit means that the user may not edit the tool
	// arguments.
	CannotDecide, CannotEdit bool
	// StaleFiles is the session's [session.Info.StaleFiles].
	StaleFiles map[string][]string
}

// GetRequesterName returns the agent's name, or a generic label for a request from an external program, with its machine.
func (o Origin) GetRequesterName() string {
	return session.FormatAgentName(cmp.Or(o.Agent, "Outside program"), o.Machine)
}

// RenderHTML returns the requesting agent's name, the working directory and the session name. The session name is a link unless
// o.Private is set.
func (o Origin) RenderHTML(env *ui.Env, sessionID string) ui.HTML {
	requester, name := ui.EscapeAndMarkInvisibleText(o.GetRequesterName()), ui.EscapeAndMarkInvisibleText(cmp.Or(o.Session, "Untitled chat"))
	if o.Directory != "" {
		requester += " in " + ui.RenderUntrustedText("code", "", o.Directory)
	}
	if !o.Private {
		name = ui.RenderTag("a", ui.Attrs{"href", env.BuildSessionURL(sessionID)}, name)
	}
	return ui.RenderElement("span", "origin", requester, " · ", name)
}

// CompoID returns a key that is unique to the approval request. go-app then creates new elements for each request, so focus,
// typed text and a click in progress never carry over to another request.
func (c *Card) CompoID() string { return formatRequestKey(c.SessionID, c.Request) }

// OnMount implements [app.Mounter].
func (c *Card) OnMount(ctx app.Context) {
	c.ctx = ctx
	trackPointerDown()
	c.restoreDraft()
	if strings.Join(c.getFieldValues("deny_message"), "") != "" { // the user typed a reason into the prerendered page
		c.saveDraft()
	}
	// Use native event listeners: go-app runs its handlers asynchronously, too late for preventDefault to stop the form
	// submission.
	c.cleanups = []func(){
		ui.AddEventListener(c.JSValue(), "submit", app.Event.PreventDefault),
		ui.AddEventListener(c.JSValue(), "input", func(app.Event) { c.saveDraft() }),
		c.Env.Inbox.Subscribe(func() {
			if c.err != nil { // the error message depends on the connection state
				ctx.Update()
			}
		}),
	}
}

// OnDismount implements [app.Dismounter].
func (c *Card) OnDismount() {
	for _, cleanup := range c.cleanups {
		cleanup()
	}
}

// OnUpdate implements [app.Updater].
func (c *Card) OnUpdate(app.Context) {
	c.action = nil
	c.freezeHeight()
}

// freezeHeight sets a dashboard card's min-height to its current height when its request is settled, so that the cards below do
// not move.
func (c *Card) freezeHeight() {
	if el := c.JSValue(); c.Origin != nil && c.getOutcome().IsSettled() && el.Call("matches", ".pending").Bool() {
		el.Get("style").Set("minHeight", app.Window().Call("getComputedStyle", el).Get("height"))
	}
}

func (c *Card) getOutcome() Outcome {
	if c.Outcome.IsSettled() {
		return c.Outcome
	}
	return c.conflictingOutcome
}

// Render implements [app.Composer].
func (c *Card) Render() app.UI {
	request, outcome := c.Request, c.getOutcome()
	outcome.IsQuestion, outcome.IsFromTerminal = request.Question, request.Terminal
	class, renderFooter := "card pending", c.renderDecisionControls
	if outcome.IsSettled() {
		class, renderFooter = "card settled", outcome.RenderSummary().ToUI
	}
	var body app.UI
	switch {
	case c.SummaryStatus != "" && outcome.IsSettled():
		body = ui.RenderNothing()
	case c.SummaryStatus != "":
		body, renderFooter = app.P().Class("muted card-placeholder").Text(c.SummaryStatus), ui.RenderNothing
	case request.Question || outcome.EditedArguments != nil:
		body = outcome.RenderArguments(request.Arguments, request.Question)
	default:
		body = &toolargs.ActionView{Request: request.Request, Directory: c.Directory, HasHeading: c.hasActionHeading()}
	}
	return app.Section().Class(class).Role("group").Aria("label", "Approval request").Body(
		app.Div().Class("card-head").Body(
			c.renderHeading().ToUI(),
			ui.RenderIf(c.Origin != nil || !outcome.IsSettled(), func() app.UI {
				return &requestTimer{Env: c.Env, RequestedAt: request.CreatedAt, ExpiresAt: request.ExpiresAt, Settled: outcome.IsSettled()}
			}),
		),
		ui.RenderIf(c.Origin != nil && c.Request.Preamble != "", func() app.UI { return &preamble{Text: c.Request.Preamble} }),
		c.renderTitleAndHints().ToUI(),
		body,
		ui.RenderIf(c.AgentRunsTool && request.Schema == nil && !request.Question, func() app.UI {
			return app.P().Class("card-hints wide-only").Text("This agent cannot take edited arguments. To change them, deny and say how.")
		}),
		app.Div().Class("card-foot").Body(
			ui.RenderIf(c.StaleFiles != nil, func() app.UI { return renderStaleNotice(c.StaleFiles).ToUI() }),
			renderFooter(),
			ui.RenderIf(c.err != nil && !outcome.IsSettled(), func() app.UI {
				return ui.RenderTag("p", ui.Attrs{"class", "error", "role", "alert"}, ui.EscapeAndMarkInvisibleText(c.formatError())).ToUI()
			}),
		),
	)
}

func (c *Card) getAction() *session.Action {
	if c.action == nil {
		c.action = toolcall.GetActionOutline(c.Request.Request, c.Directory)
	}
	return c.action
}

// hasActionHeading reports whether the heading describes the action instead of naming the tool. Only a coding agent's tool names
// are generic kinds. For any other tool, the name identifies what the user would allow.
func (c *Card) hasActionHeading() bool {
	action := c.getAction()
	return c.Request.Server == session.CodingServer && !c.Request.Question && action.Kind != session.OtherAction && action.Title == ""
}

func (c *Card) renderHeading() ui.HTML {
	name := ui.RenderUntrustedText("strong", "card-tool", c.Request.ToolName())
	switch isCodingAgent := c.Request.Server == session.CodingServer; {
	case c.hasActionHeading():
		name = ui.RenderElement("strong", "card-action", toolargs.RenderActionHeading(c.getAction()))
	case isCodingAgent && c.Request.Question:
		name = ui.RenderElement("strong", "card-action", "The agent asks you")
	case isCodingAgent:
		name = ui.RenderElement("strong", "card-action", "The agent asks for permission") + ui.RenderUntrustedText("code", "muted", c.Request.Tool)
	case c.Request.Question:
		name += ui.RenderUntrustedText("span", "muted", "asks you")
	}
	if c.Origin != nil {
		name += c.Origin.RenderHTML(c.Env, c.SessionID)
	}
	return ui.RenderElement("div", "card-name", name)
}

// renderTitleAndHints renders the approval request's title and tool hints, followed by notes on how the tool call will be
// executed.
func (c *Card) renderTitleAndHints() ui.HTML {
	var parts []ui.HTML
	if title := c.Request.Title; title != "" && !c.hasActionHeading() {
		parts = append(parts, ui.RenderUntrustedText("p", "card-title", title))
	}
	if hints := c.Request.Hints; len(hints) > 0 {
		parts = append(parts, ui.RenderUntrustedText("p", "card-hints", "The tool describes itself as: "+strings.Join(hints, ", ")+". Not verified."))
	}
	if c.Request.Duration == session.TurnDuration {
		parts = append(parts, ui.RenderUntrustedText("p", "card-title", "Allow grants these permissions for the rest of the agent's turn. Until then, its commands and edits use them without asking."))
	}
	if c.Request.Unsandboxed {
		parts = append(parts, ui.RenderUntrustedText("p", "sandbox-warning", "No sandbox: this call can read the server's data and approve later requests."))
	}
	if c.Request.AfterCallID != "" {
		parts = append(parts, ui.RenderUntrustedText("p", "card-hints", "Once allowed, this waits for the earlier call to "+c.Request.Server+" to end."))
	}
	return ui.RenderElement("div", "card-context", parts...)
}
