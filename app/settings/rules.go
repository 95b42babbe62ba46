package settings

import (
	"cmp"
	"encoding/json"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/toolargs"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

var effectLabels = map[wire.Effect]string{wire.Allows: "Allow", wire.Denies: "Deny", wire.AlwaysAsks: "Always ask for"}

type rulesSection struct {
	app.Compo
	Env *ui.Env

	list remoteList[wire.Rule]
}

func (r *rulesSection) OnMount(ctx app.Context) { r.list.startLoading(ctx, r.Env, r.Env.Client.Rules) }

func (r *rulesSection) Render() app.UI {
	return r.list.renderItems("No rules, so every tool call asks. Choose “Always…” on a request to make one.", r.renderRule)
}

func (r *rulesSection) renderRule(rule wire.Rule) app.UI {
	description := ui.RenderUntrustedText("strong", "", effectLabels[rule.Effect]) + " " + ui.RenderUntrustedText("code", "", rule.Tool)
	origin, action := ui.EscapeAndMarkInvisibleText("Agent "+rule.AgentID), app.UI(app.Span().Class("muted").Text("Config file"))
	if rule.SessionID != "" {
		link := ui.RenderTag("a", ui.Attrs{"href", r.Env.BuildSessionURL(rule.SessionID)}, ui.EscapeAndMarkInvisibleText(cmp.Or(rule.SessionName, "one session")))
		origin += ", only in " + link
	}
	if rule.ID != "" {
		description += " " + toolargs.RenderRuleScope(rule.Scope)
		origin += ui.EscapeAndMarkInvisibleText(" · granted by " + rule.CreatedBy + " " + ui.FormatTimeAgo(rule.CreatedAt, r.Env.GetServerTime()))
		action = ui.RenderIf(r.canRevoke(rule), func() app.UI { return r.list.renderRevokeButton("Revoke", rule.ID, r.Env.Client.RevokeRule) })
	}
	return app.Li().Class("rule").Body(
		app.Div().Body(
			ui.RenderTag("p", nil, description).ToUI(),
			ui.RenderIf(rule.Scope.Kind == session.ExactScope, func() app.UI { return &toolargs.View{JSON: json.RawMessage(rule.Scope.Value)} }),
			ui.RenderTag("p", ui.Attrs{"class", "origin"}, origin).ToUI(),
		),
		action,
	)
}

func (r *rulesSection) canRevoke(rule wire.Rule) bool {
	return r.Env.Me.Role == wire.OwnerRole || r.Env.Me.Role == wire.MemberRole && rule.SessionID != ""
}
