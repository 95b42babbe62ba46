package chat

import (
	"cmp"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session/wire"
)

// worktreeSelection is whether a new chat gets its own worktree.
type worktreeSelection struct {
	isEnabled bool
	// isKnown means that the user or the response about the checkout has set isEnabled.
	isKnown bool
	// isFinal means that the user has set isEnabled or sent a message, so the default no longer applies.
	isFinal bool
}

// worktreeOption is the checkbox on the new-chat page that creates the session in a worktree. It is checked by default while a run
// is open in the checkout, and is hidden outside a git repository.
type worktreeOption struct {
	app.Compo
	Env                *ui.Env
	AgentID, Directory string
	MachineOffline     bool

	selection *worktreeSelection
	checkout  wire.Checkout
	// requestedInboxState is the result of summarizeInbox at the last request. requestGeneration identifies that request.
	requestedInboxState string
	requestGeneration   int
	unsubscribe         func()
}

// CompoID makes go-app mount a new option, with the default selection, for each directory.
func (o *worktreeOption) CompoID() string { return o.AgentID + " " + o.Directory }

func (o *worktreeOption) OnMount(ctx app.Context) {
	o.loadCheckout(ctx)
	o.unsubscribe = o.Env.Inbox.Subscribe(func() {
		if o.summarizeInbox() != o.requestedInboxState {
			o.loadCheckout(ctx)
		}
	})
}

// OnUpdate loads the checkout when the agent's machine reconnects.
func (o *worktreeOption) OnUpdate(ctx app.Context) {
	if !o.MachineOffline {
		o.loadCheckout(ctx)
	}
}

func (o *worktreeOption) OnDismount() {
	*o.selection = worktreeSelection{}
	if o.unsubscribe != nil {
		o.unsubscribe()
	}
}

// summarizeInbox returns a string that changes when the connection's state changes, or a run in a directory starts or ends.
func (o *worktreeOption) summarizeInbox() string {
	view := o.Env.Inbox.View()
	parts := []string{string(view.State)}
	for _, info := range view.Sessions {
		if info.IsRunning && info.Folder != "" {
			parts = append(parts, info.ID)
		}
	}
	return strings.Join(parts, " ")
}

// loadCheckout keeps the last response after an error, so that the option stays usable offline.
func (o *worktreeOption) loadCheckout(ctx app.Context) {
	o.requestGeneration++
	o.requestedInboxState = o.summarizeInbox()
	generation := o.requestGeneration
	ctx.Async(func() {
		checkout, err := o.Env.Client.GetCheckout(ctx, o.AgentID, o.Directory)
		ctx.Dispatch(func(app.Context) {
			if err != nil || generation != o.requestGeneration {
				return
			}
			if o.checkout = *checkout; !o.selection.isFinal {
				o.selection.isEnabled, o.selection.isKnown = checkout.PrefersWorktree(), true
			}
		})
	})
}

func (o *worktreeOption) Render() app.UI {
	return app.Div().Class("worktree-option").Body(ui.RenderIf(o.checkout.IsRepository, func() app.UI {
		checkbox := app.Input().Type("checkbox").Checked(o.selection.isEnabled).Disabled(o.checkout.WorktreeError != "" && !o.selection.isEnabled).
			OnChange(func(ctx app.Context, _ app.Event) {
				*o.selection = worktreeSelection{isEnabled: ctx.JSSrc().Get("checked").Bool(), isKnown: true, isFinal: true}
			})
		return app.Div().Body(
			app.Label().Class("option").Body(checkbox, app.Span().Text("Work in a new worktree")),
			app.P().Text(o.describeSelection()),
		)
	}))
}

func (o *worktreeOption) describeSelection() string {
	var description string
	if o.checkout.RunOpen {
		description = "Another session is working in this checkout. "
	}
	if o.selection.isEnabled {
		description += "This one gets its own branch, from the last commit of " + cmp.Or(o.checkout.Branch, "the checkout") + "."
	}
	return description + o.checkout.WorktreeError
}
