package approval

import (
	"context"
	"time"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const expiredMessage = "Nobody decided before the request expired."

func isExpired(a *wire.Approval, now time.Time) bool {
	return !a.ExpiresAt.IsZero() && !a.ExpiresAt.After(now)
}

// RunExpiryJob denies each pending request at its ExpiresAt, and withdraws a terminal request when its lease ends, until ctx ends.
func RunExpiryJob(ctx context.Context, s *eventlog.Store) {
	s.Node.RunBackgroundJob(ctx, "expire approvals", session.ApprovalRequested, func() (next time.Time, err error) {
		expiring, err := s.Read(ctx, func(v *store.View) ([]approvals.Expiry, error) { return approvals.ListExpiring(v, 1) })
		if err != nil || len(expiring) == 0 {
			return time.Time{}, err
		}
		if !expiring[0].At.After(time.Now()) {
			err = s.Write(ctx, settleExpiredRequests)
		}
		return expiring[0].At, err
	})
}

func settleExpiredRequests(tx *eventlog.Tx) error {
	const batchSize = 100
	expiring, err := approvals.ListExpiring(tx.View, batchSize)
	if err != nil {
		return err
	}
	for _, expiry := range expiring {
		if expiry.At.After(tx.Now) {
			break
		}
		a, err := approvals.Get(tx.View, expiry.SessionID, expiry.CallID)
		if err != nil {
			return err
		}
		log, err := tx.OpenLog(a.SessionID)
		if err != nil {
			return err
		}
		if a.Terminal {
			log.Append(session.Event{Type: session.ApprovalWithdrawn, CallID: a.CallID})
			continue
		}
		log.Append(session.Event{Type: session.ApprovalResolved, CallID: a.CallID, Decision: session.Deny, ResolvedBy: ByTimeout, DenyMessage: expiredMessage})
	}
	return nil
}
