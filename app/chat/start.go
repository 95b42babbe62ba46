package chat

import (
	"cmp"
	"slices"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/offline"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session/wire"
)

// StartPage is the new-chat page. Sending the first message creates the session.
type StartPage struct {
	app.Compo
	Env             *ui.Env
	Agents          []wire.Agent
	RejectedMessage RejectedMessage

	agent     wire.Agent
	directory string
	settings  wire.Settings
	worktree  worktreeSelection
	// destination is where the last message was sent. createdSession is the session that the server created for destination, or
	// nil.
	destination    offline.Destination
	createdSession *client.Session
	cleanups       []func()
}

// OnMount restores the last agent and its settings, and subscribes to the outbox to detect the new session. An agent that was
// selected in the prerendered page takes precedence.
func (s *StartPage) OnMount(ctx app.Context) {
	var rememberedID string
	s.Env.Device.LoadJSON(rememberedAgentKey, &rememberedID)
	if choice := s.findAgentSelect(); choice.Truthy() {
		if choice.Get("selectedIndex").Int() == 0 && !s.Env.FindAgent(rememberedID).ReadOnly {
			choice.Set("value", rememberedID)
		}
		s.selectAgent(choice.Get("value").String())
		s.resumeUnsentChat()
		ctx.Update()
	}
	s.cleanups = append(s.cleanups, s.Env.Outbox.Subscribe(func() {
		if id := s.Env.Outbox.GetSessionID(s.destination.ChatID); id != "" && s.createdSession == nil {
			s.openCreatedSession(ctx, id)
		}
	}))
}

// OnUpdate selects the agent again, because a change to s.Agents replaces the select element.
func (s *StartPage) OnUpdate(ctx app.Context) {
	ctx.Defer(func(app.Context) {
		if choice := s.findAgentSelect(); choice.Truthy() {
			choice.Set("value", s.agent.ID)
		}
	})
}

// resumeUnsentChat sends further messages to the selected agent's new chat that is waiting in the outbox, if there is one.
func (s *StartPage) resumeUnsentChat() {
	if to, found := s.Env.Outbox.FindUnsentNewChat(); found && to.AgentID == s.agent.ID && !s.Env.Outbox.IsSending() {
		s.destination, s.directory, s.settings = to, to.Directory, to.Settings
	}
}

// openCreatedSession loads session id before navigating to its page, so that the message input stays usable throughout.
func (s *StartPage) openCreatedSession(ctx app.Context, id string) {
	s.createdSession = s.Env.Conn.Session(id, nil)
	ctx.Update()
	show := func() {
		if s.createdSession.View().State != client.Connecting {
			ctx.Dispatch(func(ctx app.Context) { ctx.Defer(func(ctx app.Context) { ctx.Navigate(s.Env.BuildSessionURL(id)) }) })
		}
	}
	// Close the session in a goroutine, so that the chat page subscribes to it before this page unsubscribes.
	s.cleanups = append(s.cleanups, s.createdSession.Subscribe(show), func() { go s.createdSession.Close() })
	show()
}

// OnDismount unsubscribes from the outbox and closes the session.
func (s *StartPage) OnDismount() {
	for _, cleanup := range s.cleanups {
		cleanup()
	}
}

func (s *StartPage) findAgentSelect() app.Value {
	return s.JSValue().Call("querySelector", "select[name=agent_id]")
}

func (s *StartPage) selectAgent(id string) {
	s.agent, s.directory, s.settings = s.Env.FindAgent(id), "", loadRememberedSettings(s.Env, id)
}

func (s *StartPage) readAgentSelection(app.Context, app.Event) {
	if choice := s.findAgentSelect(); choice.Truthy() && choice.Get("value").String() != s.agent.ID {
		s.selectAgent(choice.Get("value").String())
		s.Env.Device.StoreJSON(rememberedAgentKey, s.agent.ID)
	}
}

// Render shows the composer, with a selector of the agents that the user may write to.
func (s *StartPage) Render() app.UI {
	agents := slices.DeleteFunc(slices.Clone(s.Agents), func(agent wire.Agent) bool { return agent.ReadOnly })
	if len(agents) == 0 {
		return app.Div().Class("page").Body(
			app.H1().Class("unseen").Text("New chat"),
			ui.RenderEmptyState("chat", "You can read here, but not start a chat", "Sessions that are shared with you are in the list. An owner of this server can let you write."),
			&outboxView{Env: s.Env},
		)
	}
	index := slices.IndexFunc(agents, func(agent wire.Agent) bool { return agent.ID == s.agent.ID })
	if s.agent = agents[max(0, index)]; index < 0 { // The settings and the directory belong to an agent that is no longer available.
		s.settings, s.directory = wire.Settings{}, ""
	}
	c := &composer{Env: s.Env, Action: s.Env.BuildURL("s"), Placeholder: "Ask for something…", RejectedMessage: s.RejectedMessage, Agent: s.agent, Agents: agents, Host: s}
	c.Selection, c.Directory = &s.settings, s.directory
	if s.createdSession != nil {
		c.SuccessorAction = s.Env.BuildURL("s", s.createdSession.ID(), string(ui.SendAction))
	}
	return app.Div().Class("page start").OnChange(s.readAgentSelection).Body(
		app.H1().Body(ui.RenderIcon("wheel"), app.Span().Text("What shall we work on?")),
		renderMachineNotice(s.agent, "A new chat waits until it reconnects."),
		c,
		ui.RenderIf(len(s.agent.Roots) > 0, func() app.UI { return &workspacePicker{Env: s.Env, Agent: s.agent, Directory: &s.directory} }),
		ui.RenderIf(len(s.agent.Roots) > 0, func() app.UI {
			return &worktreeOption{Env: s.Env, AgentID: s.agent.ID, Directory: cmp.Or(s.directory, s.agent.Roots[0]), MachineOffline: s.agent.MachineOffline, selection: &s.worktree}
		}),
		ui.RenderIf(len(s.agent.UnsandboxedServers) > 0, renderSandboxWarning),
		&outboxView{Env: s.Env, Editable: true},
		ui.RenderIf(len(s.Agents) == 1 && s.Agents[0].Scripted, renderDemoNotice),
	)
}

// getMessageDestination returns the destination for a new chat. It returns the same value until the user selects another agent,
// directory or setting, so that consecutive messages go to one session.
func (s *StartPage) getMessageDestination() offline.Destination {
	if s.destination.AgentID != s.agent.ID || s.destination.Directory != s.directory || s.destination.Settings != s.settings || s.destination.Worktree != s.worktree.isEnabled {
		s.destination = offline.Destination{ChatID: client.NewKey(), AgentID: s.agent.ID, Directory: s.directory, Settings: s.settings, Worktree: s.worktree.isEnabled}
		s.destination.WorktreeIfBusy = len(s.agent.Roots) > 0 && !s.worktree.isKnown
	}
	return s.destination
}

// OnMessageQueued keeps the new session's own run from changing the worktree default, which would change the destination.
func (s *StartPage) OnMessageQueued(app.Context) { s.worktree.isFinal = true }

const unsandboxedAgentWarning = "This agent or one of its tools has sandbox = false, so it can read the server's data and approve its own requests."

func renderSandboxWarning() app.UI {
	return app.P().Class("sandbox-warning").Text("No sandbox. " + unsandboxedAgentWarning)
}

func renderDemoNotice() app.UI {
	return app.Aside().Class("advice").Body(
		app.H2().Text("This is the scripted demo"),
		app.P().Text("It needs no model. Send anything to see streaming, markdown and an approval. To add a real agent, start the server with any OpenAI-compatible model:"),
		app.Pre().Text("wheelhouse serve --base-url http://127.0.0.1:11434/v1 --model qwen3"),
		app.P().Text("Or name your agents and their tools in a file, as docs/configuration.md describes, and pass it with --config."),
	)
}
