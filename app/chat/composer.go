package chat

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/offline"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// RejectedMessage describes a chat message that was posted as an HTML form and rejected by the server. Text is the user's input,
// and Message is the error to display.
type RejectedMessage struct {
	Text    string `json:"text,omitempty"`
	Message string `json:"message,omitempty"`
}

// storedDraft is the composer content that is saved in localStorage across reloads.
type storedDraft struct {
	Text  string        `json:"text"`
	Files []wire.Upload `json:"files,omitempty"`
}

// composer is the message input form. The typed text is kept in the DOM, not in a component field, so typing triggers no render.
type composer struct {
	app.Compo
	Env *ui.Env
	// Action is the URL that the form posts to before the WebAssembly bundle starts. It is also the draft's storage
	// key.
	Action          string
	Placeholder     string
	RejectedMessage RejectedMessage
	// Agent is the message's recipient. Capabilities lists the features that a coding agent advertised, and is nil until that
	// agent has run.
	Agent        wire.Agent
	Capabilities *session.Offer
	// Agents, if not empty, are the options of the agent selector.
	Agents []wire.Agent
	// Selection, if not nil, receives the settings of a new chat, which a coding agent starts in Directory.
	Selection *wire.Settings
	Directory string
	// SessionID is empty for a new chat.
	SessionID string
	// Stoppable shows the Stop button, which cancels the current run.
	Stoppable bool
	// StopCancelsCall means that the run is already stopping, and that Stop now cancels its running tool call.
	StopCancelsCall bool
	Host            composerHost
	// SuccessorAction is set when the start page is about to navigate to a new session. It is the Action of that session's
	// composer, which takes over the draft.
	SuccessorAction string

	textareaHTML ui.HTML
	draft        storedDraft
	files        []*attachment
	uploadMutex  sync.Mutex // serializes uploads
	errorMessage string
	// sendAfterUpload means that the user pressed Send during an upload and has not edited the draft since.
	sendAfterUpload bool
	// restoredInputs holds the IDs of queued messages that the user withdrew and whose text is already in the draft.
	restoredInputs []string
	cleanups       []func()
	ctx            app.Context

	completions    completionList
	commandRequest *commandRequest
	isFindingPaths bool
}

// composerHost is the page that contains a composer.
type composerHost interface {
	getMessageDestination() offline.Destination
	// OnMessageQueued is called after each message is added to the outbox.
	OnMessageQueued(ctx app.Context)
}

func (c *composer) getTextarea() app.Value { return c.JSValue().Call("querySelector", "textarea") }

func (c *composer) getText() string { return c.getTextarea().Get("value").String() }

func (c *composer) getDraftStorageKey() string {
	return "draft " + cmp.Or(c.SuccessorAction, c.Action)
}

func (c *composer) OnMount(ctx app.Context) {
	c.ctx = ctx
	c.Env.Device.LoadJSON(c.getDraftStorageKey(), &c.draft)
	c.addUploadedFiles(c.draft.Files)
	// Prepend the stored draft to any text typed into the prerendered page, unless the textarea already contains the draft.
	if typed := c.getText(); !strings.Contains(typed, c.draft.Text) {
		c.getTextarea().Set("value", joinParagraphs(c.draft.Text, typed))
	}
	c.saveDraft(c.getText())
	c.cleanups = []func(){
		ui.AddEventListener(c.getTextarea(), "input", func(app.Event) {
			text := c.getText()
			c.saveDraft(text)
			c.updateCompletions(ctx, text)
			if c.sendAfterUpload {
				c.sendAfterUpload = false
				ctx.Update()
			}
		}),
		ui.AddEventListener(c.getTextarea(), "keydown", func(key app.Event) {
			switch name := key.Get("key").String(); {
			case key.Get("shiftKey").Truthy() || ui.IsIMEComposing(key):
			case c.handleCompletionKey(ctx, name):
				key.PreventDefault()
			// A virtual keyboard has no Shift Enter, so its Enter breaks the line.
			case name == "Enter" && (!ui.IsTouchScreen() || key.Get("ctrlKey").Bool() || key.Get("metaKey").Bool()):
				key.PreventDefault()
				c.submitMessage(ctx) // submit synchronously, before the next key event can change the text
			}
		}),
	}
	c.addFileAttachListeners(ctx)
	ctx.Handle(restoreMessageAction, c.handleRestoreMessageAction)
	// Autofocus, except on a touch screen, where the virtual keyboard would cover the transcript.
	if !ui.GetDocument().Get("activeElement").Call("matches", "main *, :focus-visible").Bool() &&
		ui.GetDocument().Call("getSelection").Get("isCollapsed").Bool() &&
		!ui.IsTouchScreen() {
		c.getTextarea().Call("focus")
	}
}

// OnUpdate sets the placeholder directly in the DOM, because re-rendering the textarea would lose its text and caret. If
// SuccessorAction is set, it also moves the stored draft to that key.
func (c *composer) OnUpdate(app.Context) {
	c.getTextarea().Set("placeholder", c.Placeholder)
	if c.SuccessorAction != "" {
		c.Env.Device.RemoveValue("draft " + c.Action)
		c.saveDraft(c.getText())
	}
}

func (c *composer) OnDismount() {
	for _, cleanup := range c.cleanups {
		cleanup()
	}
}

// setText replaces the textarea's content and saves it as the draft.
func (c *composer) setText(ctx app.Context, text string) {
	c.getTextarea().Set("value", text)
	c.saveDraft(text)
	c.updateCompletions(ctx, text)
}

// saveDraft stores text and the completed uploads in localStorage, or deletes the draft if both are empty.
func (c *composer) saveDraft(text string) {
	c.draft.Text, c.draft.Files = text, c.getCompletedUploads()
	if text == "" && len(c.draft.Files) == 0 {
		c.Env.Device.RemoveValue(c.getDraftStorageKey())
	} else {
		c.Env.Device.StoreJSON(c.getDraftStorageKey(), c.draft)
	}
}

func (c *composer) handleSubmit(ctx app.Context, e app.Event) {
	e.PreventDefault()
	c.submitMessage(ctx)
	c.getTextarea().Call("focus")
}

// submitMessage validates the draft and moves it to the outbox.
func (c *composer) submitMessage(ctx app.Context) {
	defer ctx.Update()
	c.sendAfterUpload, c.errorMessage = false, ""
	switch text := c.getText(); {
	case slices.ContainsFunc(c.files, func(a *attachment) bool { return c.getAttachmentError(a) != "" }):
		c.errorMessage = "Not sent. Remove the files that cannot go with this message."
	case len(c.files) > wire.MaxAttachments:
		c.errorMessage = "Not sent. Remove some files. " + attachmentLimitsText
	case len(text) > wire.MaxInputBytes:
		c.errorMessage = "This message is " + ui.FormatByteSize(int64(len(text))) + ", and the limit is " + ui.FormatByteSize(wire.MaxInputBytes) + ". Shorten it, or send it in parts."
	case slices.ContainsFunc(c.files, (*attachment).isUploading):
		c.sendAfterUpload = true
	case strings.TrimSpace(text) != "" || len(c.files) > 0:
		c.Env.Outbox.AddMessage(c.Host.getMessageDestination(), text, c.getCompletedUploads())
		c.files = nil
		c.setText(ctx, "")
		ctx.Dispatch(c.Host.OnMessageQueued)
	}
}

func (c *composer) Render() app.UI {
	if c.textareaHTML == "" {
		c.errorMessage = c.RejectedMessage.Message
		c.textareaHTML = ui.RenderTag("textarea", ui.Attrs{
			"name", "text", "aria-label", "Message", "placeholder", c.Placeholder,
			"rows", "1", "dir", "auto",
		}, ui.EscapeText(c.RejectedMessage.Text))
	}
	class := "composer"
	if c.sendAfterUpload {
		class += " sending"
	}
	return app.Form().Class(class).Method("post").Action(c.Action).OnSubmit(c.handleSubmit).Body(
		ui.RenderIdempotencyKey(),
		ui.RenderTag("input", ui.Attrs{"type", "file", "multiple", "", "hidden", ""}).ToUI(),
		ui.RenderIf(c.errorMessage != "", func() app.UI { return app.P().Class("error").Role("alert").Text(c.errorMessage) }),
		c.renderCompletions(),
		c.renderAttachments(),
		app.Div().Class("composer-box").Body(
			c.textareaHTML.ToUI(),
			ui.RenderIf(len(c.Agents) > 0, c.renderAgentSelect),
			ui.RenderIf(c.Selection != nil && c.Agent.HasChoices, func() app.UI {
				return &settingsPicker{Env: c.Env, Agent: c.Agent, Directory: c.Directory, Selection: c.Selection}
			}),
			ui.RenderIf(c.Agent.Files || c.Agent.Images || c.Capabilities != nil && c.Capabilities.Images, c.renderAttachButton),
			ui.RenderIf(c.Stoppable, c.renderStopButton),
			app.Button().Class("button primary send").Title("Send (Enter)").Body(ui.RenderIcon("arrow-up"), app.Span().Class("unseen").Text("Send")),
		),
	)
}

func (c *composer) renderAgentSelect() app.UI {
	options := make([]ui.HTML, len(c.Agents))
	for i, agent := range c.Agents {
		label := session.FormatAgentName(agent.ID, agent.Machine)
		if agent.MachineOffline {
			label += " · offline"
		} else if agent.Machine == "" && agent.Model == "" && agent.Description != agent.ID { // The picker names the model, which may not be the configured one.
			label += " · " + agent.Description
		}
		options[i] = ui.RenderTag("option", ui.Attrs{"value", agent.ID}, ui.EscapeText(label))
	}
	return ui.RenderTag("select", ui.Attrs{"name", "agent_id", "aria-label", "Agent"}, options...).ToUI()
}

func (c *composer) renderStopButton() app.UI {
	label := "Stop"
	if c.StopCancelsCall {
		label = "Stop now"
	}
	return app.Button().Class("button stop").Form(stopFormID).Body(ui.RenderIcon("stop"), app.Span().Text(label))
}
