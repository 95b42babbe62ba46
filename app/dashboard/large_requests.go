package dashboard

import (
	"slices"
	"time"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// The inbox has only a summary of a large request. The page loads the request when its card is mounted, or when the text filter
// needs its arguments.

const requestRetryDelay = 3 * time.Second

// requestLoader is the state of loading large requests, one at a time.
type requestLoader struct {
	isBusy bool
	// err is the failure of the last attempt.
	err error
}

func isSummary(request *session.Event) bool { return request.OmittedBytes > 0 }

// findNextSummaryToLoad returns the oldest summary whose request is needed and not loaded.
func (p *Page) findNextSummaryToLoad() (session.Waiting, bool) {
	var mountedKeys []string
	for _, el := range ui.QueryAll(p.JSValue(), ".approval:has(.card-placeholder)") {
		mountedKeys = append(mountedKeys, el.Get("dataset").Get("key").String())
	}
	i := slices.IndexFunc(p.view.Approvals, func(w session.Waiting) bool {
		if !isSummary(w.Request) {
			return false
		}
		key := buildRowKey(w)
		return p.queue.loadedRequestByKey[key] == nil && (p.queue.filter.text != "" || slices.Contains(mountedKeys, key))
	})
	if i < 0 {
		return session.Waiting{}, false
	}
	return p.view.Approvals[i], true
}

func (p *Page) loadNextLargeRequest(ctx app.Context) {
	if p.loader.isBusy || p.view.State != client.Live || len(p.queue.loadedRequestByKey) == 0 || !p.Mounted() {
		return
	}
	w, found := p.findNextSummaryToLoad()
	if !found {
		return
	}
	p.loader.isBusy = true
	continueLoading := func(ctx app.Context) {
		p.loader.isBusy = false
		p.scheduleRowLoadingAndRemoval(ctx)
	}
	ctx.Async(func() {
		approval, err := p.Env.Client.Approval(ctx, w.Session.ID, w.Request.CallID, 0)
		// If the request was deleted, replaced or decided, its summary stays until the inbox removes it.
		request := w.Request
		if err == nil && approval.Seq == request.Seq && approval.State == session.Pending {
			request = &session.Event{Seq: request.Seq, ID: request.ID, CreatedAt: request.CreatedAt, Type: request.Type, CallID: request.CallID, Request: approval.Request}
		} else if wire.CodeOf(err) == wire.NotFound {
			err = nil
		}
		ctx.Dispatch(func(ctx app.Context) {
			if p.loader.err = err; err != nil {
				ctx.After(requestRetryDelay, continueLoading)
				return
			}
			p.queue.storeLoadedRequest(buildRowKey(w), request)
			p.queue.mergeInboxView(p.view, time.Now())
			continueLoading(ctx)
		})
	})
}

// formatSummaryStatus returns the text that a card shows in place of a request that is not loaded.
func (p *Page) formatSummaryStatus() string {
	switch {
	case p.view.State != client.Live && p.view.State != client.Connecting:
		return "This request is large. It loads when the connection is back."
	case p.loader.err != nil:
		return "Could not load this request. " + ui.FormatError(p.loader.err) + " Retrying…"
	}
	return "Loading this request…"
}
