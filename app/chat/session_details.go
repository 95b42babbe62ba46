package chat

import (
	"cmp"
	"context"
	"path"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
	"example.com/wheelhouse/session/wire"
)

const planID = "session-plan"

// renderSessionDetails renders the session's agent, mode, working directory, model, plan, fork origin and token usage.
func (h *header) renderSessionDetails() app.UI {
	info, agent := h.Info, h.Env.FindAgent(h.AgentID)
	state := cmp.Or(info.Agent, &session.AgentState{})
	offer := cmp.Or(state.Offer, &session.Offer{})
	if agent.ReadOnly {
		offer = &session.Offer{}
	}
	renderDetail := func(show bool, icon, title string, content ui.HTML) app.UI {
		return ui.RenderIf(show, func() app.UI {
			return ui.RenderTag("span", ui.Attrs{"class", "fact", "title", title}, ui.RenderTag("span", ui.Attrs{"class", "icon icon-" + icon}), content).ToUI()
		})
	}
	if cmp.Or(state.Model, agent.Model) != agent.Model { // The configured context window describes only the configured model.
		agent.ContextWindow = 0
	}
	hasPicker := state.Model != "" || agent.HasChoices && (state.Offer == nil || len(offer.Efforts)+len(offer.Options) > 0)
	plan, used := findLatestPlan(h.page.view.Timeline), findLatestTokenCount(h.page.view.Timeline)
	used = cmp.Or(state.ContextUsed, used)
	agentClass := "agent"
	if info.Machine != "" { // A narrow screen shows the agent only if its name includes a machine.
		agentClass += " remote"
	}
	return app.Div().Class("facts").Body(
		app.Span().Class(agentClass).Text(session.FormatAgentName(h.AgentID, info.Machine)),
		ui.RenderIf(state.Mode != "", func() app.UI {
			return &settingSelect{Label: modeLabel, Current: state.Mode, Choices: offer.Modes, Disabled: isModeForbidden(info), onSelect: h.selectMode}
		}),
		renderDetail(info.Folder != "", "folder", info.Folder, ui.EscapeText(path.Base(info.GetProjectDirectory()))),
		ui.RenderIf(info.Worktree != nil, func() app.UI {
			return renderDetail(true, "fork", "The branch of this session's worktree", ui.EscapeText(info.Worktree.Branch))
		}),
		ui.RenderIf(hasPicker, func() app.UI {
			return &settingsPicker{Env: h.Env, Agent: agent, Directory: info.GetProjectDirectory(), Info: info}
		}),
		ui.RenderIf(len(plan) > 0, func() app.UI {
			return app.Div().Body(
				app.Button().Class("button quiet").Attr("popovertarget", planID).DataSet("command", "Show the plan").Text("Plan: "+toolcall.FormatPlanProgress(plan)),
				app.Div().ID(planID).Class("sheet").Attr("popover", "auto").Body(renderPlanSteps(plan).ToUI()),
			)
		}),
		renderDetail(info.OriginID != "", "fork", "The session that this one was forked from", h.page.rowContext.renderForkOriginLink(info.OriginID, info.OriginSeq, "Forked from…")),
		renderDetail(info.ImportedThrough > 0, "upload", "Who wrote and who decided before the import is only what the file says", "Imported"),
		renderDetail(len(agent.UnsandboxedServers) > 0, "alert", unsandboxedAgentWarning, "No sandbox"),
		renderDetail(info.Shared, "people", "The whole team can read this session", "Shared"),
		renderDetail(info.Archived, "archive", "Not among your recent sessions", "Archived"),
		ui.RenderIf(used > 0, func() app.UI {
			return app.Span().Class("usage").Text(formatTokenUsage(used, cmp.Or(state.ContextWindow, agent.ContextWindow)))
		}),
		ui.RenderIf(info.Usage != nil, func() app.UI { return renderSessionUsage(h.Env, info.Usage) }),
	)
}

// findLatestTokenCount returns the token count of the last model request, or 0 if the history was summarized after that request.
func findLatestTokenCount(timeline []*session.Entry) (tokens int) {
	for _, entry := range timeline {
		switch e := entry.Event; {
		case e.Type == session.HistorySummarized:
			tokens = 0
		case e.Usage != nil && e.Usage.InputTokens > 0: // An event may report only a cost.
			tokens = e.Usage.InputTokens + e.Usage.OutputTokens
		}
	}
	return tokens
}

func formatTokenUsage(used, contextWindow int) string {
	if contextWindow == 0 {
		return ui.FormatTokenCount(used) + " tokens in context"
	}
	return ui.FormatTokenCount(used) + " of " + ui.FormatTokenCount(contextWindow) + " tokens"
}

func (s *rowContext) renderForkOriginLink(id string, seq int64, label ui.HTML) ui.HTML {
	return ui.RenderTag("a", ui.Attrs{"href", BuildPermalink(s.env, id, seq)}, label)
}

func (h *header) selectMode(id string) {
	h.Env.RunAsync(h.ctx, func(ctx context.Context) error {
		_, err := h.Env.Client.Choose(ctx, h.ID, wire.Settings{Mode: id})
		return err
	})
}
