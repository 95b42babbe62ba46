package chat

import (
	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session/wire"
)

// renderMachineNotice shows a notice that includes consequence while the machine of agent is offline. The element is always
// present, because a screen reader announces only the changes to a live region.
func renderMachineNotice(agent wire.Agent, consequence ui.HTML) app.UI {
	return app.Div().Class("machine-notice").Aria("live", "polite").Body(ui.RenderIf(agent.MachineOffline, func() app.UI {
		return ui.RenderElement("p", "", ui.RenderUntrustedText("strong", "", agent.Machine+" is offline."),
			" "+consequence+" Check that it is awake and that ", ui.RenderElement("code", "", "wheelhouse runner"), " is running.").ToUI()
	}))
}
