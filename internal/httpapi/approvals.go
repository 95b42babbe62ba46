package httpapi

import (
	"context"
	"time"

	"example.com/wheelhouse/session/wire"
)

const maxLongPollWait = 10 * time.Minute

func (a *API) longPollApproval(r *request) (_ *wire.Approval, err error) {
	var wait time.Duration
	if text := r.query.Get("wait"); text != "" {
		if wait, err = time.ParseDuration(text); err != nil || wait < 0 {
			return nil, wire.Errorf(wire.Invalid, `wait must be a duration such as "30s", not %q.`, text)
		}
	}
	if wait > 0 {
		defer a.pollCount.Add(-1)
		if a.pollCount.Add(1) > int64(getLongPollLimit()) {
			return nil, wire.Busy(5*time.Second, "This server has %d long polls open, which is its limit. Omit the wait parameter, or try again later.", getLongPollLimit())
		}
	}
	until, stop := context.WithTimeout(r.Context(), min(wait, maxLongPollWait))
	defer stop()
	defer context.AfterFunc(a.ShutdownContext, stop)()
	approval, err := a.Service.WaitForApproval(r.Context(), until, r.principal, r.getPathID(), r.getPathCallID())
	if err == nil && wait > 0 {
		_, err = a.Auth.Authenticate(r.Request) // The token may have been revoked during the wait.
	}
	return approval, err
}

func (a *API) renewApproval(r *request) error {
	return a.Service.RenewTerminalApproval(r.Context(), r.principal, r.getPathID(), r.getPathCallID())
}
