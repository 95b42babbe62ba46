// Package settings implements the settings page. Each section loads and edits one kind of resource.
package settings

import (
	"context"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/install"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session/wire"
)

// Page is the component for the /settings route.
type Page struct {
	app.Compo
	Env *ui.Env
}

// Render implements [app.Composer].
func (p *Page) Render() app.UI {
	return app.Div().Class("page settings").Body(
		app.H1().Text("Settings"),
		renderSection("Install", "The app opens in its own window, also with no network.", &install.Prompt{}),
		&devicesSection{Env: p.Env},
		renderSection("Rules", "Rules decide tool calls without asking, also when no browser is open. Deny beats always ask, which beats allow.", &rulesSection{Env: p.Env}),
		ui.RenderIf(p.Env.Me.Role == wire.OwnerRole, func() app.UI {
			return renderSection("Machines", "A machine runs coding agents beside its own files, and their turns continue while this server restarts.", &machinesSection{Env: p.Env})
		}),
		ui.RenderIf(p.Env.Me.Role == wire.OwnerRole, func() app.UI {
			return renderSection("People", "Sessions are private until shared. Members chat and decide, viewers read, and owners also manage this page.", &usersSection{Env: p.Env})
		}),
		ui.RenderIf(p.Env.Me.Role == wire.OwnerRole, func() app.UI {
			return renderSection("Tokens", "A token lets a script or another program use this server.", &tokensSection{Env: p.Env})
		}),
		ui.RenderIf(p.Env.Me.Role == wire.OwnerRole, func() app.UI { return &mcpSignInsSection{Env: p.Env} }),
		renderSection("Usage", usageDescription, &usageSection{Env: p.Env}).ID("usage"),
		// This section's height changes as checks finish, so it follows every Revoke button.
		ui.RenderIf(p.Env.Me.Role == wire.OwnerRole, func() app.UI {
			return renderSection("Agents", "Each check sends the model a minimal request, or starts the program. Changes to the configuration file apply when you save it.", &agentsSection{Env: p.Env})
		}),
		renderSection("This browser", "Signed in as "+p.Env.Me.Name+", with the "+string(p.Env.Me.Role)+" role. Signing out ends this browser’s access, and deletes its drafts and unsent messages. Agents keep running.", &signOutButton{Env: p.Env}),
	)
}

func renderSection(title, description string, body app.UI) app.HTMLSection {
	return app.Section().Body(app.H2().Text(title), app.P().Class("muted").Text(description), body)
}

type signOutButton struct {
	app.Compo
	Env *ui.Env
}

func (s *signOutButton) Render() app.UI {
	return ui.DisableIfPrerendered(app.Button().Class("button").Text("Sign out").OnClick(func(ctx app.Context, _ app.Event) {
		s.Env.RunButtonCommand(ctx, ctx.JSSrc(), func(ctx context.Context) error {
			if err := s.Env.Client.Logout(ctx); err != nil {
				return ui.AddAdviceIfUnreachable(err, "Sign out again when the connection is back")
			}
			s.Env.Device.DeleteUserData()
			// A full page load also discards the user's data in memory.
			app.Window().Get("location").Call("assign", s.Env.BuildURL())
			return nil
		})
	}))
}
