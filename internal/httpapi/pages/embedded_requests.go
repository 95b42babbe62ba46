package pages

import (
	"context"
	"slices"

	"example.com/wheelhouse/app"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	// maxEmbeddedApprovalBytes limits the total size of the pending approvals embedded in a page. Embedding and
	// prerendering them takes about twenty times their size in memory.
	maxEmbeddedApprovalBytes = 2 << 20
	// leadingRequestBytes is the total size of the oldest requests after which a prerendered dashboard keeps summaries. It is about
	// a second of a slow connection.
	leadingRequestBytes = 48 << 10
)

// selectEmbeddedRequests adds to boot the large requests that the dashboard shows first, and removes the session or the inbox if its
// requests exceed maxEmbeddedApprovalBytes. A request is never truncated, because a user must see all of it before allowing it.
func (p *Pages) selectEmbeddedRequests(ctx context.Context, boot *app.BootData) error {
	if boot.Session != nil && eventlog.EstimateRequestBytes(boot.Session.Info.Approvals...) > maxEmbeddedApprovalBytes {
		boot.Session = nil
	}
	rows, size := slices.Concat(boot.Inbox.Recent.Items, boot.Inbox.Waiting.Items), 0
	for _, row := range rows {
		for _, request := range row.Approvals {
			if request.OmittedBytes == 0 {
				size += eventlog.EstimateRequestBytes(request)
			}
		}
	}
	if size > maxEmbeddedApprovalBytes {
		boot.Inbox = nil
	} else if boot.Path == app.ApprovalsPath {
		return p.replaceLeadingSummaries(ctx, boot, maxEmbeddedApprovalBytes-size)
	}
	return nil
}

// replaceLeadingSummaries replaces the summaries among the oldest requests of boot.Inbox with the requests, up to maxBytes each.
func (p *Pages) replaceLeadingSummaries(ctx context.Context, boot *app.BootData, maxBytes int) error {
	expiredCtx, cancel := context.WithCancel(ctx)
	cancel()
	size := 0
	for _, w := range session.NewInbox(boot.Inbox).Approvals() {
		if size >= leadingRequestBytes || w.Request.OmittedBytes > maxBytes {
			break
		}
		if size += eventlog.EstimateRequestBytes(w.Request); w.Request.OmittedBytes == 0 {
			continue
		}
		a, err := p.Service.WaitForApproval(ctx, expiredCtx, boot.Me, w.Session.ID, w.Request.CallID)
		if err == nil && a.Seq == w.Request.Seq && a.State == session.Pending {
			w.Request.Request, w.Request.OmittedBytes = a.Request, 0
		} else if err != nil && wire.CodeOf(err) != wire.NotFound {
			return err
		}
	}
	return nil
}
