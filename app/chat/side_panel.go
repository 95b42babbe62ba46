package chat

import (
	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/changes"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
)

func (p *Page) renderSidePanel() app.UI {
	state := changes.SessionState{
		SessionID: p.ID, CanWrite: p.getReadOnlyReason() == "", CanDecide: !p.view.Info.Onlooker,
		IsLive:             p.view.State == client.Live && !p.Env.FindAgent(p.view.Info.AgentID).MachineOffline,
		HasPendingApproval: len(p.view.Approvals) > 0, HasWorktree: p.view.Info.Worktree != nil,
	}
	state.ChangeSeq, state.LastTurnSeq = changes.FindChangeSeqs(p.view.Events)
	return &changes.Panel{Env: p.Env, Host: p, SessionState: state}
}

// renderChangesButton returns the header's button that opens and closes the panel, which handles the click.
func renderChangesButton() app.UI {
	return ui.DisableIfPrerendered(app.Button().Class("button quiet changes-button").Aria("label", "Changes").
		Attr("data-changes", "toggle").DataSet("command", "Changes").Body(ui.RenderIcon("diff"), app.Span().Class("wide-only").Text("Changes")))
}

func (s *rowContext) canRestoreFiles() bool { return s.directory != "" && !s.cannotDecide }
