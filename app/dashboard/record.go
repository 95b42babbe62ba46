package dashboard

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/card"
	"example.com/wheelhouse/app/toolargs"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
	"example.com/wheelhouse/session/truncate"
	"example.com/wheelhouse/session/wire"
)

// previewRunes is the maximum length of a record's preview, about one line.
const previewRunes = 120

var outcomeLabels = map[wire.CallOutcome]string{
	wire.NotRun:         "Not run",
	wire.WaitingOutcome: "Waiting for an earlier call",
	wire.Dispatched:     "May have run",
	wire.Succeeded:      "Succeeded",
	wire.Failed:         "Failed",
}

// historyRecord shows one settled request as a summary that expands to show all its arguments.
type historyRecord struct {
	app.Compo
	Env      *ui.Env
	Approval *wire.Approval

	startsOpen, opened bool
	entry              *ui.HistoryEntry
}

func (r *historyRecord) CompoID() string { return r.Approval.SessionID + "/" + r.Approval.CallID }

func formatRecordID(a *wire.Approval) string {
	return "record-" + a.SessionID + "-" + strconv.FormatInt(a.Seq, 10)
}

func (r *historyRecord) handleToggle(app.Context, app.Event) {
	r.opened = true
	r.entry.Save()
}

func (r *historyRecord) Render() app.UI {
	a := r.Approval
	outcome := card.GetApprovalOutcome(a)
	details := app.Details().ID(formatRecordID(a)).Class("record").OnToggle(r.handleToggle)
	if r.startsOpen {
		details = details.Open(true)
	}
	return details.Body(
		r.renderSummary(outcome).ToUI(),
		ui.RenderIf(r.opened || r.startsOpen, func() app.UI {
			return app.Div().Class("record-body").Body(
				ui.RenderIf(!a.CardsOnly, func() app.UI {
					return app.A().Class("record-link").Href(r.Env.BuildSessionURL(a.SessionID) + "#" + url.PathEscape(a.CallID)).Text("Show in the session")
				}),
				ui.RenderIf(a.Imported, func() app.UI {
					return app.P().Class("muted").Text("This record came from an imported log. This server did not witness it.")
				}),
				ui.RenderIf(a.Title != "" && !hasSummary(a), ui.RenderUntrustedText("p", "card-title", a.Title).ToUI),
				renderRecordArguments(a, outcome),
			)
		}),
	)
}

// renderSummary returns the record's collapsed content as markup, which mounts faster than separate elements.
func (r *historyRecord) renderSummary(outcome card.Outcome) ui.HTML {
	a := r.Approval
	timestamp := cmp.Or(a.ResolvedAt, a.CreatedAt)
	head := ui.RenderElement("div", "record-head",
		ui.RenderElement("span", "icon icon-chevron"),
		ui.RenderUntrustedText("strong", "card-tool", toolcall.FormatRequestName(a.Request, a.Folder)),
		renderLabelIf(a.OriginalArguments != nil && !a.Question, "Edited"),
		renderLabelIf(a.Imported, "Imported"),
		renderLabelIf(a.State == session.Allowed && a.Outcome != wire.UnknownOutcome, formatToolCallOutcome(a)),
		ui.RenderTag("time", ui.Attrs{"class", "card-clock", "datetime", timestamp.Format(time.RFC3339)}, ui.EscapeText(timestamp.Local().Format("2 Jan 2006, 15:04:05"))),
	)
	var preview ui.HTML
	if !hasSummary(a) {
		preview = ui.RenderUntrustedText("p", "record-preview", formatApprovalPreview(a))
	}
	// Private omits the session's link, which a <summary> must not contain.
	origin := card.Origin{Agent: a.AgentID, Machine: a.Machine, Session: a.SessionName, Directory: a.Folder, Private: true}
	return ui.RenderElement("summary", "", head, preview, origin.RenderHTML(r.Env, a.SessionID), outcome.RenderSummary())
}

// hasSummary reports whether the record's heading is a summary of its arguments, which makes a preview of them redundant.
func hasSummary(a *wire.Approval) bool {
	return a.Server == session.CodingServer && toolcall.GetLoggedRequestAction(a.Request, a.Folder).Title == ""
}

func renderRecordArguments(a *wire.Approval, outcome card.Outcome) app.UI {
	if a.OriginalArguments != nil || a.Question {
		return outcome.RenderArguments(a.OriginalArguments, a.Question)
	}
	return &toolargs.ActionView{Request: a.Request, Directory: a.Folder}
}

func formatToolCallOutcome(a *wire.Approval) string {
	if a.ExitStatus != nil {
		return outcomeLabels[a.Outcome] + " · exit " + strconv.Itoa(*a.ExitStatus)
	}
	return outcomeLabels[a.Outcome]
}

func renderLabelIf(show bool, label string) ui.HTML {
	if !show {
		return ""
	}
	return ui.RenderElement("span", "record-tag", ui.EscapeText(label))
}

func formatApprovalPreview(a *wire.Approval) string {
	return truncate.WithEllipsis(strings.TrimSpace(a.Title+" "+toolargs.FormatPlainText(a.Arguments)), previewRunes)
}
