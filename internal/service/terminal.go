package service

import (
	"context"
	"time"

	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func (s *Service) findTerminalSession(ctx context.Context, p wire.Principal, terminal wire.TerminalSession) (*session.Info, error) {
	return s.authorizeAndRead(ctx, p, auth.ForwardTerminalRequest, func(v *store.View) (*session.Info, error) {
		return approval.FindTerminalSession(v, p.Person, terminal)
	})
}

// CreateTerminalApproval creates an approval request for a coding agent that runs in a terminal.
func (s *Service) CreateTerminalApproval(ctx context.Context, p wire.Principal, ask wire.TerminalAsk) (*wire.Approval, error) {
	info, err := s.findTerminalSession(ctx, p, ask.TerminalSession)
	if err != nil {
		return nil, err
	}
	sessionDirectory := ask.Directory
	if info != nil {
		sessionDirectory = info.Folder
	}
	request, err := approval.BuildTerminalRequest(ask, sessionDirectory)
	if err != nil {
		return nil, err
	}
	return s.runIdempotentCommand(ctx, p, func(tx *eventlog.Tx) (*wire.Approval, error) {
		return s.approvalManager.CreateTerminalRequest(tx, p.Person, ask, request)
	})
}

// RenewTerminalApproval extends the lease of a terminal agent's pending request. It stores no response, since a repeat is harmless.
func (s *Service) RenewTerminalApproval(ctx context.Context, p wire.Principal, id, callID string) error {
	return s.store.Store.Write(ctx, func(tx *store.Tx) error {
		if err := s.authorizeSession(tx.View, p, auth.UpdateOwnRequest, id); err != nil {
			return err
		}
		a, err := approvals.Get(tx.View, id, callID)
		if err != nil {
			return err
		} else if !a.Terminal {
			return wire.Errorf(wire.Invalid, "The request %q does not come from a terminal agent, so it has no lease.", callID)
		}
		return approvals.RenewLease(tx, a)
	})
}

// ReportTerminalResult records a call's result on its request. Most calls have no request, and then cause no write.
func (s *Service) ReportTerminalResult(ctx context.Context, p wire.Principal, result wire.TerminalResult) error {
	info, err := s.findTerminalSession(ctx, p, result.TerminalSession)
	if err != nil || info == nil {
		return err
	}
	request, err := s.store.Read(ctx, func(v *store.View) (*wire.Approval, error) {
		return approval.FindRequestForResult(v, info.ID, result, time.Now())
	})
	if err != nil || request == nil {
		return err
	}
	_, err = s.updateSession(ctx, p, auth.UpdateOwnRequest, info.ID, func(log *eventlog.Log) (struct{}, error) {
		latest, err := approvals.Get(log.View, info.ID, request.CallID) // A user may have decided since the read.
		if err != nil {
			return struct{}{}, err
		}
		return struct{}{}, approval.RecordTerminalResult(log, latest, result)
	})
	return err
}

// WithdrawTerminalApprovals withdraws the pending requests of a terminal session.
func (s *Service) WithdrawTerminalApprovals(ctx context.Context, p wire.Principal, terminal wire.TerminalSession) error {
	info, err := s.findTerminalSession(ctx, p, terminal)
	if err != nil || info == nil {
		return err
	}
	_, err = s.updateSession(ctx, p, auth.UpdateOwnRequest, info.ID, func(log *eventlog.Log) (struct{}, error) {
		approval.WithdrawPendingRequests(log)
		return struct{}{}, nil
	})
	return err
}
