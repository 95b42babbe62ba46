package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"
	"golang.org/x/sync/errgroup"

	"example.com/wheelhouse/app/card"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// maxConcurrentDecisions limits the parallel requests of a bulk decision. It is below the browser's limit of six HTTP/1.1
// connections per host.
const maxConcurrentDecisions = 4

func isSelected(r row) bool { return r.selected }

// renderBulkActionBar returns the toolbar for the selected requests. It overlays the list, so selecting a card causes no
// layout shift.
func (p *Page) renderBulkActionBar() app.UI {
	selectedCount := p.queue.countRows(isSelected)
	if selectedCount == 0 {
		return ui.RenderNothing()
	}
	button := func(class, label string, action func(app.Context)) app.HTMLButton {
		return app.Button().Class("button "+class).Text(label).Disabled(p.deciding).OnClick(func(_ app.Context, click app.Event) {
			if card.DidClickStartOnButton(click) && !p.deciding {
				action(p.ctx)
			}
		}, app.EventScope(label))
	}
	selectableCount := p.queue.countRows(row.isSelectable)
	return app.Div().Class("bulk").Role("group").Aria("label", "Selected requests").Body(
		app.Strong().Text(fmt.Sprint(selectedCount, " selected")),
		ui.RenderIf(selectedCount < selectableCount, func() app.UI {
			return button("quiet", fmt.Sprint("Select all ", selectableCount), func(app.Context) { p.queue.setAllRowsSelected(true) }).Title("Shift X")
		}),
		button("quiet", "Clear", func(app.Context) { p.queue.setAllRowsSelected(false) }).Title("Escape"),
		app.Div().Class("bulk-actions").Body(
			&bulkReasonField{page: p},
			button("", "Deny selected", p.denySelectedRequests).Title("Shift D"),
			button("primary", "Allow selected", p.allowSelectedRequests).Title("Shift A"),
		),
	)
}

func (p *Page) allowSelectedRequests(ctx app.Context) {
	p.sendDecisionForSelectedRequests(ctx, wire.Resolve{Decision: session.Allow})
}

func (p *Page) denySelectedRequests(ctx app.Context) {
	p.sendDecisionForSelectedRequests(ctx, wire.Resolve{Decision: session.Deny, DenyMessage: strings.TrimSpace(p.bulkReason)})
}

func (p *Page) focusBulkReasonField(ctx app.Context) {
	ctx.Defer(func(app.Context) {
		if field := p.querySelector(".bulk .field"); field.Truthy() {
			field.Call("focus")
		}
	})
}

// sendDecisionForSelectedRequests sends decision for each selected approval request. It stops at the first failure, and the
// undecided requests stay selected. A denial reason typed into a request's card overrides decision.DenyMessage.
func (p *Page) sendDecisionForSelectedRequests(ctx app.Context, decision wire.Resolve) {
	if p.deciding || p.queue.countRows(isSelected) == 0 {
		return
	}
	var selectedRows []row
	skippedCount := 0
	for _, r := range p.queue.rows {
		switch {
		case !r.selected:
		case decision.Decision == session.Allow && card.GetUnsentCardInput(r.sessionID, r.request).IsEditing():
			// Skip a request whose arguments the user is editing: a bulk allow would run the unedited arguments.
			p.Env.ShowToast("A request that is being edited was left out. Decide it on its card.")
		case decision.Decision == session.Allow && isSummary(r.request):
			skippedCount++
		case isSummary(r.request): // A summary's hash matches no request, and a denial needs none.
			r.request = &session.Event{ID: r.request.ID, CallID: r.request.CallID}
			fallthrough
		default:
			selectedRows = append(selectedRows, r)
		}
	}
	if skippedCount > 0 {
		p.Env.ShowToast("Left out " + ui.FormatCount(skippedCount, "large request") + " not shown yet. Scroll to each one first.")
	}
	p.deciding = true
	p.Env.RunAsync(ctx, func(background context.Context) error {
		defer ctx.Dispatch(func(app.Context) { p.deciding = false })
		group, groupCtx := errgroup.WithContext(background)
		group.SetLimit(maxConcurrentDecisions)
		for _, r := range selectedRows {
			decision := decision
			if decision.Decision == session.Deny {
				decision.DenyMessage = cmp.Or(card.GetUnsentCardInput(r.sessionID, r.request).DenyMessage(), decision.DenyMessage)
			}
			group.Go(func() error {
				if groupCtx.Err() != nil {
					return nil
				}
				err := card.SendDecision(background, p.Env, r.sessionID, r.request, decision)
				if wire.CodeOf(err) == wire.Conflict { // another user has already decided this request; continue with the rest
					p.Env.ReportError(err)
					return nil
				}
				return err
			})
		}
		err := group.Wait()
		if err == nil {
			p.bulkReason = ""
		}
		return err
	})
}

// bulkReasonField is the denial reason input in the bulk action bar. It stores its value in page.bulkReason, because the bar
// is dismounted whenever no request is selected.
type bulkReasonField struct {
	app.Compo
	page *Page
}

func (f *bulkReasonField) OnMount(app.Context) { f.JSValue().Set("value", f.page.bulkReason) }

func (f *bulkReasonField) Render() app.UI {
	return app.Input().Class("field").Aria("label", "Reason for denying the selected").Placeholder("Reason, if you deny").
		OnInput(func(app.Context, app.Event) { f.page.bulkReason = f.JSValue().Get("value").String() }).
		OnKeyDown(func(_ app.Context, key app.Event) {
			if key.Get("key").String() == "Enter" && !ui.IsIMEComposing(key) {
				f.page.ctx.Dispatch(f.page.denySelectedRequests)
			}
		})
}
