package run

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/internal/approval/rules"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// maxPreambleRunes limits the assistant text that is shown on an approval card.
const maxPreambleRunes = 400

func (t *Turn) RequestApprovals(requests ...agent.ApprovalRequest) error {
	return t.requestApprovals(nil, requests)
}

func (t *Turn) requestApprovals(hook writeHook, requests []agent.ApprovalRequest) error {
	capabilities := t.getCapabilities()
	targets := make([]rules.PathTargets, len(requests))
	for i, request := range requests {
		requests[i].Action = approval.BuildLoggedAction(request.Request, t.info.Folder)
		files := t.inspectRequestFiles(requests[i])
		targets[i], requests[i].FileVersions = files.Targets, files.Versions
	}
	var loggedEditIDs []string
	defer func() {
		for _, callID := range loggedEditIDs {
			go t.pollPendingEdit(callID)
		}
	}()
	return t.writeUnlessStopped(hook.prependTo(func(log *eventlog.Log) error {
		loggedEditIDs = nil
		preamble := extractRecentAssistantText(log.Fold().Transcript())
		for i, request := range requests {
			if call, ok := log.Fold().Call(request.CallID); !ok || call.Request != nil || call.Result != nil {
				continue
			}
			if request.FileVersions != nil {
				loggedEditIDs = append(loggedEditIDs, request.CallID)
			}
			request.Preamble = preamble
			request.Unsandboxed = slices.Contains(capabilities.UnsandboxedServers, request.Server)
			if err := t.appendApprovalRequest(log, request, targets[i]); err != nil {
				return err
			}
		}
		return nil
	}))
}

// resolveCallPaths reads the file system, so it must not be called inside a write.
func (t *Turn) resolveCallPaths(ctx context.Context, request session.Request) (targets rules.PathTargets, err error) {
	configured := t.getAgent()
	err = retryWhileOffline(ctx, configured, func() (err error) {
		targets, err = approval.ResolveCallPaths(configured, t.info.Folder, request)
		return err
	})
	return targets, err
}

// appendApprovalRequest logs request, or an error result for its call if request is invalid or over a limit.
func (t *Turn) appendApprovalRequest(log *eventlog.Log, request agent.ApprovalRequest, targets rules.PathTargets) error {
	err := t.engine.approvals.RequestApproval(log, request.CallID, request.Request, targets)
	if wire.CodeOf(err) == "" {
		return err
	}
	appendErrorResult(log, request.CallID, err.Error()+" The tool did not run.")
	return nil
}

// extractRecentAssistantText returns the tail of the last non-empty assistant text after the last user message.
func extractRecentAssistantText(transcript []*session.Entry) string {
	for _, entry := range slices.Backward(transcript) {
		if entry.Role == session.User {
			break
		}
		text := []rune(strings.TrimSpace(session.TextOf(entry.Message.Content)))
		if len(text) > maxPreambleRunes {
			return "…" + string(text[len(text)-maxPreambleRunes:])
		}
		if len(text) > 0 {
			return string(text)
		}
	}
	return ""
}

func (t *Turn) DispatchWhenAllowed(ctx context.Context, callID string) (arguments json.RawMessage, err error) {
	for requestedAgain := true; requestedAgain; {
		// NotFound means that the call's request was rejected as invalid, so there is no decision to wait for.
		a, err := approvals.WaitUntilSettled(ctx, t.engine.store.Store, t.info.ID, callID)
		if err != nil && wire.CodeOf(err) != wire.NotFound {
			return nil, err
		}
		var targets rules.PathTargets
		if a != nil && a.ResolvedBy == approval.ByRule {
			if targets, err = t.resolveCallPaths(ctx, a.Request); err != nil {
				return nil, err
			}
		}
		if arguments, requestedAgain, err = t.checkAndDispatchCall(ctx, callID, a, targets); err != nil {
			return nil, err
		}
	}
	return arguments, nil
}

// checkAndDispatchCall calls dispatchSettledCall for the settled request a, which may be nil. If a is an allowed edit, its files stay
// locked from before they are checked until the dispatched call has a result.
func (t *Turn) checkAndDispatchCall(ctx context.Context, callID string, a *wire.Approval, targets rules.PathTargets) (arguments json.RawMessage, requestedAgain bool, err error) {
	var versions []session.FileVersion
	if a != nil && a.State == session.Allowed && a.FileVersions != nil {
		defer func() {
			if arguments == nil || err != nil {
				t.engine.editLocks.finishEdit(t, callID, nil)
			}
		}()
		if versions, err = t.lockAndCheckFiles(ctx, a); err != nil {
			return nil, false, err
		}
	}
	err = t.writeUnlessStopped(func(log *eventlog.Log) (err error) {
		arguments, requestedAgain, err = t.dispatchSettledCall(log, callID, targets, versions)
		return err
	})
	if requestedAgain && versions != nil {
		go t.pollPendingEdit(callID)
	}
	return arguments, requestedAgain, err
}

// dispatchSettledCall logs the dispatch of an allowed call and returns its arguments, or logs an error result. If the rule that
// allowed the call no longer covers it, the call gets a new approval request instead, with versions as its file versions.
func (t *Turn) dispatchSettledCall(log *eventlog.Log, callID string, targets rules.PathTargets, versions []session.FileVersion) (arguments json.RawMessage, requestedAgain bool, err error) {
	call, ok := log.Fold().Call(callID)
	switch {
	case !ok || call.Result != nil:
		return nil, false, nil
	case !t.isAwaitingDispatch(call):
		markOutcomeUnknown(log, callID)
		return nil, false, nil
	case call.Approval != session.Allowed:
		appendErrorResult(log, callID, describeSkippedCall(call, "This call was not allowed. The tool did not run."))
		return nil, false, nil
	case call.StaleFiles != nil:
		appendStaleResult(log, callID, describeStaleEdit(call.StaleFiles))
		return nil, false, nil
	}
	request := call.Request.Request
	if reason := t.engine.approvals.GetDenialReason(t.info.AgentID, request); reason != "" {
		appendErrorResult(log, callID, reason+" The tool did not run.")
		return nil, false, nil
	}
	switch isStale, err := t.engine.approvals.IsRuleDecisionStale(log, call, targets); {
	case err != nil:
		return nil, false, err
	case call.Dispatched: // The log cannot hold a second request for a dispatched call.
		return call.FinalArguments(), false, nil
	case isStale:
		request.AfterCallID, request.Preamble = "", extractRecentAssistantText(log.Fold().Transcript())
		request.FileVersions = versions
		return nil, true, t.appendApprovalRequest(log, agent.ApprovalRequest{CallID: callID, Request: request}, targets)
	}
	log.Append(session.Event{Type: session.ToolDispatched, CallID: callID})
	return call.FinalArguments(), false, nil
}

// isAwaitingDispatch reports whether call, whose dispatch is being requested, has no result and cannot have started. A runner repeats
// that request only if the response was lost, so a logged dispatch has not reached its agent.
func (t *Turn) isAwaitingDispatch(call session.ToolCall) bool {
	return call.Result == nil && (!call.Dispatched || call.Approval == session.Allowed && t.GetRemoteTurn() != nil)
}

func (t *Turn) SkipCall(callID, reason string) error {
	return t.writeLog(func(log *eventlog.Log, _ session.Run) error {
		if call, ok := log.Fold().Call(callID); ok && call.Result == nil {
			appendErrorResult(log, callID, describeSkippedCall(call, reason))
		}
		return nil
	})
}

func (t *Turn) GetDenialReason(ctx context.Context, callID string) (reason string, isStale bool) {
	a, err := approvals.WaitUntilSettled(ctx, t.engine.store.Store, t.info.ID, callID)
	switch {
	case err != nil:
		return "", false
	case a.State == session.Allowed:
		laterEvents, _ := t.ListEvents(ctx, a.Seq) // After an error the agent gets a refusal without a reason.
		for _, e := range laterEvents {
			if e.CallID == callID && e.Code == session.StaleEdit {
				return session.TextOf(e.Content), true
			}
		}
	case a.ResolvedBy != approval.ByRule && a.ResolvedBy != approval.ByTimeout:
		return a.DenyMessage, false
	}
	return "", false
}
