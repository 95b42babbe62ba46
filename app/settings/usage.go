package settings

import (
	"cmp"
	"context"
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const usageDescription = "Tokens in the last 30 days, in the sessions that you can read. Input includes cached tokens. A cost appears only where the agent or provider reports one."

// usageSection shows a table of tokens and costs by day and agent, in the browser's time zone.
type usageSection struct {
	app.Compo
	Env *ui.Env

	list remoteList[wire.DailyUsage]
}

func (u *usageSection) OnMount(ctx app.Context) {
	u.list.startLoading(ctx, u.Env, func(ctx context.Context) ([]wire.DailyUsage, error) {
		ui.WaitForNextTask() // The first use of Intl loads the time zone data, which takes tens of milliseconds.
		timeZone := app.Window().Get("Intl").Call("DateTimeFormat").Call("resolvedOptions").Get("timeZone").String()
		return u.Env.Client.DailyUsage(ctx, wire.DefaultUsageDays, timeZone)
	})
}

func (u *usageSection) Render() app.UI {
	if len(u.list.items) == 0 {
		return app.Div().Body(u.list.renderItems("No usage yet. It appears here after an agent’s next reply.", nil))
	}
	return app.Div().Body(renderUsageTable(u.list.items).ToUI())
}

func renderUsageTable(days []wire.DailyUsage) ui.HTML {
	var total session.UsageTotal
	for _, day := range days {
		total = total.Add(session.Usage{InputTokens: day.InputTokens, CachedTokens: day.CachedTokens, OutputTokens: day.OutputTokens})
		for _, cost := range day.Costs {
			total = total.Add(session.Usage{Cost: &cost})
		}
	}
	renderRow := func(cellTag string, texts ...string) ui.HTML {
		if len(total.Costs) == 0 {
			texts = texts[:len(texts)-1]
		}
		var cells ui.HTML
		for _, text := range texts {
			cells += ui.RenderTag(cellTag, nil, ui.EscapeText(text))
		}
		return ui.RenderTag("tr", nil, cells)
	}
	renderUsageRow := func(day, agent string, usage session.UsageTotal) ui.HTML {
		return renderRow("td", day, agent, ui.FormatTokenCount(usage.InputTokens), ui.FormatTokenCount(usage.CachedTokens),
			ui.FormatTokenCount(usage.OutputTokens), cmp.Or(ui.FormatCosts(usage.Costs), "–"))
	}
	var rows ui.HTML
	for _, day := range days {
		date, _ := time.Parse(time.DateOnly, day.Date) // The server sends only this format.
		rows += renderUsageRow(date.Format("Jan\u00a02"), day.AgentID, day.UsageTotal)
	}
	return ui.RenderTag("div", ui.Attrs{"class", "usage-days", "role", "region", "aria-label", "Usage by day", "tabindex", "0"}, ui.RenderTag("table", nil,
		ui.RenderTag("thead", nil, renderRow("th", "Day", "Agent", "Input", "Cached", "Output", "Cost")),
		ui.RenderTag("tbody", nil, rows),
		ui.RenderTag("tfoot", nil, renderUsageRow("Total", "", total)),
	))
}
