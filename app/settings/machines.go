package settings

import (
	"context"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/markdown"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// machinesSection lists, adds and revokes the machines that run `wheelhouse runner`.
type machinesSection struct {
	app.Compo
	Env *ui.Env

	list remoteList[wire.Machine]
	// created is the token of the machine just added. The server cannot return its secret again.
	created *wire.Token
	// revokingTokenID is the token of the machine whose revocation awaits confirmation, or empty.
	revokingTokenID string
	err             error
	unsubscribe     func()
}

func (m *machinesSection) OnMount(ctx app.Context) {
	m.list.startLoading(ctx, m.Env, m.Env.Client.ListMachines)
	handledChangeCount := m.Env.Conn.AgentChangeCount()
	m.unsubscribe = m.Env.Conn.Subscribe(func() {
		if changeCount := m.Env.Conn.AgentChangeCount(); changeCount != handledChangeCount {
			handledChangeCount = changeCount
			ctx.Dispatch(m.list.loadItems)
		}
	})
}

func (m *machinesSection) OnDismount() {
	if m.unsubscribe != nil {
		m.unsubscribe()
	}
}

func (m *machinesSection) Render() app.UI {
	return app.Div().Class("machines").Body(
		m.list.renderItems("No machines yet.", m.renderMachine),
		app.Form().Class("machine-form").OnSubmit(m.addMachine).Body(
			app.Input().Class("field").Aria("label", "Machine name").Placeholder("Name, such as laptop").Attr("autocapitalize", "off").Required(true),
			ui.DisableIfPrerendered(app.Button().Class("button").Text("Add a machine")),
		),
		ui.RenderIf(m.err != nil, func() app.UI { return app.P().Class("error").Role("alert").Text(ui.FormatError(m.err)) }),
		ui.RenderIf(m.created != nil, m.renderCommand),
	)
}

func (m *machinesSection) renderMachine(machine wire.Machine) app.UI {
	details := "Offline · last contact " + ui.FormatTimeAgo(machine.LastContactAt, m.Env.GetServerTime())
	if machine.Connected {
		details = "Connected"
	} else if machine.LastContactAt.IsZero() {
		details = "Not connected yet"
	}
	for _, agentID := range machine.AgentIDs {
		details += " · " + session.FormatAgentName(agentID, "")
	}
	if machine.HostName != "" {
		details += " · host " + machine.HostName
	}
	if machine.AddedBy != m.Env.Me.Person {
		details += " · added by " + machine.AddedBy
	}
	// Cancel takes the child index of Revoke, so that Cancel receives the focus and any repeated click.
	confirmButton, toggleClass, toggleLabel, nextTokenID := ui.RenderNothing(), "button danger", "Revoke", machine.TokenID
	if m.revokingTokenID == machine.TokenID {
		details = "Its runs end, its runner exits, and its sessions become read-only."
		confirmButton = m.list.renderRevokeButton("Revoke this machine", machine.TokenID, m.Env.Client.RevokeToken)
		toggleClass, toggleLabel, nextTokenID = "button", "Cancel", ""
	}
	return app.Li().Class("machine").Body(
		app.Div().Body(ui.RenderUntrustedText("strong", "", machine.Name).ToUI(), ui.RenderUntrustedText("p", "origin", details).ToUI()),
		app.Span().Class("controls").Role("group").Aria("label", machine.Name).Body(
			confirmButton,
			app.Button().Class(toggleClass).Text(toggleLabel).OnClick(func(app.Context, app.Event) { m.revokingTokenID = nextTokenID }, app.EventScope(machine.TokenID, toggleLabel)),
		),
	)
}

func (m *machinesSection) addMachine(ctx app.Context, e app.Event) {
	e.PreventDefault()
	form := ctx.JSSrc()
	request := wire.NewToken{Name: strings.TrimSpace(form.Call("querySelector", "input").Get("value").String()), Role: wire.RunnerRole}
	m.Env.RunButtonCommand(ctx, form.Call("querySelector", "button"), func(background context.Context) error {
		token, err := m.Env.Client.CreateToken(background, request)
		ctx.Dispatch(func(ctx app.Context) {
			if m.err = err; err == nil {
				m.created = token
				form.Call("reset")
				m.list.loadItems(ctx)
			}
		})
		return nil
	})
}

func (m *machinesSection) renderCommand() app.UI {
	location := app.Window().Get("location")
	command := "WHEELHOUSE_URL=" + location.Get("origin").String() + m.Env.Prefix + " WHEELHOUSE_TOKEN=" + m.created.Secret + ` wheelhouse runner --acp "opencode acp"`
	hostName := location.Get("hostname").String()
	return app.Div().Class("machine-command").Body(
		ui.RenderUntrustedText("p", "", "On “"+m.created.Name+"”, run this in the directory that holds your projects. Its token is not shown again.").ToUI(),
		ui.RenderElement("div", "md", ui.HTML(markdown.RenderHTML("```\n"+command+"\n```"))).ToUI(),
		ui.RenderElement("p", "", "Only you can use its agents. <code>--acp</code> also takes claude, codex or gemini.").ToUI(),
		ui.RenderIf(hostName == "localhost" || hostName == "127.0.0.1" || hostName == "[::1]", func() app.UI {
			return ui.RenderElement("p", "", "This address works only on the server’s own machine. For another, open this page at a <code>--public-url</code> that it can reach.").ToUI()
		}),
		app.Button().Class("button").Text("Done").OnClick(func(app.Context, app.Event) { m.created = nil }),
	)
}
