package settings

import (
	"context"
	"slices"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session/wire"
)

var roleLabels = map[wire.Role]string{wire.AgentRole: "Agent: can ask, never decide", wire.OwnerRole: "Owner: can do everything"}

type tokensSection struct {
	app.Compo
	Env *ui.Env

	list     remoteList[wire.Token]
	creating bool
	// created is the token just created. The server cannot return its secret again.
	created *wire.Token
	err     error
}

func (t *tokensSection) OnMount(ctx app.Context) {
	t.list.startLoading(ctx, t.Env, func(ctx context.Context) ([]wire.Token, error) {
		tokens, err := t.Env.Client.Tokens(ctx)
		// machinesSection lists the runners' tokens.
		return slices.DeleteFunc(tokens, func(token wire.Token) bool { return token.Role == wire.RunnerRole }), err
	})
}

func (t *tokensSection) Render() app.UI {
	role := func(r wire.Role) app.UI { return app.Option().Value(r).Text(roleLabels[r]) }
	return app.Div().Body(
		t.list.renderItems("No tokens yet.", t.renderToken),
		app.Form().Class("token-form").OnSubmit(t.createToken).Body(
			app.Input().Class("field").Aria("label", "Token name").Placeholder("Name, such as deploy-script").Required(true),
			app.Select().Class("field").Aria("label", "Role").Body(role(wire.AgentRole), role(wire.OwnerRole)),
			ui.DisableIfPrerendered(app.Button().Class("button").Text("Create token")),
		),
		ui.RenderIf(t.err != nil, func() app.UI { return app.P().Class("error").Role("alert").Text(ui.FormatError(t.err)) }),
		ui.RenderIf(t.created != nil, t.renderSecret),
	)
}

func (t *tokensSection) renderToken(token wire.Token) app.UI {
	return app.Li().Body(
		app.Div().Body(
			ui.RenderUntrustedText("strong", "", token.Name).ToUI(),
			app.P().Class("origin").Text(roleLabels[token.Role]+" · created "+ui.FormatTimeAgo(token.CreatedAt, t.Env.GetServerTime())),
		),
		t.list.renderRevokeButton("Revoke", token.ID, t.Env.Client.RevokeToken),
	)
}

func (t *tokensSection) createToken(ctx app.Context, e app.Event) {
	e.PreventDefault()
	if t.creating {
		return
	}
	form := ctx.JSSrc()
	value := func(selector string) string { return form.Call("querySelector", selector).Get("value").String() }
	request := wire.NewToken{Name: strings.TrimSpace(value("input")), Role: wire.Role(value("select"))}
	t.creating = true
	ctx.Async(func() {
		token, err := t.Env.Client.CreateToken(ctx, request)
		ctx.Dispatch(func(ctx app.Context) {
			if t.creating, t.err = false, err; err == nil {
				t.created = token
				form.Call("reset")
				t.list.loadItems(ctx)
				ctx.Defer(t.selectSecretText)
			}
		})
	})
}

func (t *tokensSection) selectSecretText(app.Context) {
	if field := t.JSValue().Call("querySelector", ".token-secret input"); field.Truthy() {
		field.Call("focus")
		field.Call("select")
	}
}

func (t *tokensSection) renderSecret() app.UI {
	return app.Div().Class("token-secret").Body(
		ui.RenderUntrustedText("p", "", "Copy the token for “"+t.created.Name+"” now. It is not shown again.").ToUI(),
		app.Input().Class("field").Aria("label", "New token").ReadOnly(true).Value(t.created.Secret),
		app.Button().Class("button").Text("Done").OnClick(func(app.Context, app.Event) { t.created = nil }),
	)
}
