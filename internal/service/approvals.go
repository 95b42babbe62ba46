package service

import (
	"context"
	"errors"

	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/internal/approval/rules"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// ListPendingApprovals returns every pending approval request that p may see, oldest first.
func (s *Service) ListPendingApprovals(ctx context.Context, p wire.Principal) ([]*wire.Approval, error) {
	return s.authorizeAndRead(ctx, p, auth.Browse, func(v *store.View) ([]*wire.Approval, error) {
		pending, err := approvals.ListPending(v, s.buildAudience(p))
		if err != nil {
			return nil, err
		}
		return s.filterVisibleApprovals(v, p, pending...)
	})
}

// WaitForApproval waits until an approval request is no longer pending or waitCtx ends, and returns its current state.
func (s *Service) WaitForApproval(ctx, waitCtx context.Context, p wire.Principal, id, callID string) (*wire.Approval, error) {
	read := func(v *store.View) (*wire.Approval, error) {
		a, err := approvals.Get(v, id, callID)
		if err == nil {
			_, err = s.filterVisibleApprovals(v, p, a)
		}
		return a, err
	}
	a, err := s.readSession(ctx, p, auth.ReadRequest, id, read)
	if err != nil || a.State != session.Pending || waitCtx.Err() != nil {
		return a, err
	}
	_, _ = approvals.WaitUntilSettled(waitCtx, s.store.Store, id, callID) // Errors are ignored, because the request is read again below.
	return s.readSession(ctx, p, auth.ReadRequest, id, read)
}

func (s *Service) ResolveApproval(ctx context.Context, p wire.Principal, id, callID string, r wire.Resolve) (*wire.Approval, error) {
	var targets rules.PathTargets
	if r.Always != nil && r.Always.Kind == session.FolderScope {
		a, err := s.readSession(ctx, p, auth.Decide, id, func(v *store.View) (*wire.Approval, error) { return approvals.Get(v, id, callID) })
		if err != nil {
			return nil, err
		}
		if r.Always, targets, err = s.approvalManager.ResolveDirectoryGrant(a, r); err != nil {
			return nil, err
		}
	}
	return s.updateSession(ctx, p, auth.Decide, id, func(log *eventlog.Log) (*wire.Approval, error) {
		if r.Always != nil && r.Always.Reach == wire.ThisAgent {
			if err := auth.Authorize(p, auth.Administer, auth.Target{}); err != nil {
				return nil, err
			}
		}
		a, err := approval.ResolveRequest(log, callID, p.ActorName(), r, targets)
		if wireErr, ok := errors.AsType[*wire.Error](err); ok && wireErr.Approval != nil {
			wireErr.Approval.SessionName = "" // An approver may lack permission to read the session's name.
		}
		// No run dispatches a terminal agent's call, so a deny rule that is newer than the request must be checked here.
		if err == nil && a.Terminal && a.State == session.Allowed {
			if reason := s.approvalManager.GetDenialReason(a.AgentID, a.Request); reason != "" {
				return nil, wire.Errorf(wire.Forbidden, "%s", reason)
			}
		}
		if err == nil && a.OriginalArguments != nil && !a.Question {
			err = s.authorizeSession(log.View, p, auth.EditArguments, id)
		}
		if err == nil {
			_, err = s.filterVisibleApprovals(log.View, p, a)
		}
		return a, err
	})
}

// CreateApproval creates an approval request on behalf of an external program.
func (s *Service) CreateApproval(ctx context.Context, p wire.Principal, ask wire.Ask) (*wire.Approval, error) {
	if err := auth.Authorize(p, auth.CreateRequest, auth.Target{}); err != nil {
		return nil, err
	}
	action := approval.BuildLoggedAction(session.Request{Tool: ask.Tool, Title: ask.Title, Arguments: ask.Arguments}, "")
	return s.runIdempotentCommand(ctx, p, func(tx *eventlog.Tx) (*wire.Approval, error) {
		return s.approvalManager.CreateExternalRequest(tx, p.Person, p.Name, ask, action)
	})
}

func (s *Service) WithdrawApproval(ctx context.Context, p wire.Principal, id, callID string) (*wire.Approval, error) {
	return s.updateSession(ctx, p, auth.UpdateOwnRequest, id, func(log *eventlog.Log) (*wire.Approval, error) { return approval.WithdrawExternalRequest(log, callID) })
}

// ClaimAllowedRequestForExecution records that an external program is about to execute its allowed request. It succeeds only once.
func (s *Service) ClaimAllowedRequestForExecution(ctx context.Context, p wire.Principal, id, callID string) (*wire.Approval, error) {
	return s.updateSession(ctx, p, auth.UpdateOwnRequest, id, func(log *eventlog.Log) (*wire.Approval, error) { return approval.ClaimExternalRequest(log, callID) })
}

// ReportApprovalResult records the result of executing a claimed request.
func (s *Service) ReportApprovalResult(ctx context.Context, p wire.Principal, id, callID string, report wire.Report) (*wire.Approval, error) {
	return s.updateSession(ctx, p, auth.UpdateOwnRequest, id, func(log *eventlog.Log) (*wire.Approval, error) {
		return approval.ReportExternalResult(log, callID, report)
	})
}

// ListApprovalHistory returns a page of the approval requests that are no longer pending, latest first.
func (s *Service) ListApprovalHistory(ctx context.Context, p wire.Principal, filter approvals.HistoryFilter, cursor string, limit int) (*wire.HistoryPage, error) {
	return s.authorizeAndRead(ctx, p, auth.Browse, func(v *store.View) (*wire.HistoryPage, error) {
		page, err := approvals.ListHistory(v, s.buildAudience(p), filter, cursor, limit, maxPageBytes)
		if err == nil {
			page.Items, err = s.filterVisibleApprovals(v, p, page.Items...)
		}
		return page, err
	})
}

// ListRules returns the stored "always allow" rules, followed by the rules in the configuration.
func (s *Service) ListRules(ctx context.Context, p wire.Principal) ([]wire.Rule, error) {
	listed, err := s.authorizeAndRead(ctx, p, auth.Browse, func(v *store.View) ([]wire.Rule, error) { return approvals.ListGrants(v, s.buildAudience(p)) })
	if err != nil {
		return nil, err
	}
	for _, settings := range s.agents.ListSettingsWithTerminal() {
		listed = append(listed, s.approvalManager.GetPolicy(settings.ID).ListRules(settings.ID)...)
	}
	return listed, nil
}

// RevokeRule deletes an "always allow" rule, so that the tool calls it matched need approval again.
func (s *Service) RevokeRule(ctx context.Context, p wire.Principal, id string) error {
	return s.authorizeAndWrite(ctx, p, auth.Write, func(tx *store.Tx) error {
		rule, err := approvals.GetGrant(tx.View, id)
		switch {
		case err != nil:
		case rule.SessionID == "":
			err = auth.Authorize(p, auth.Administer, auth.Target{})
		default:
			err = s.authorizeSession(tx.View, p, auth.Read, rule.SessionID)
		}
		if err != nil {
			return err
		}
		rule.SessionName = "" // Readers of the audit log may lack permission to read the session's name.
		return approvals.DeleteGrant(tx, rule, p.ActorName())
	})
}
