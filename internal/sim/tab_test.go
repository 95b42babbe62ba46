package sim

import (
	"context"
	"fmt"
	"slices"
	"testing/synctest"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// tab simulates a browser tab and its user, who acts on the tab's current view even if it is stale.
type tab struct {
	*fakeTransport
	api             *client.Client
	conn            *client.Conn
	inbox           *client.Inbox
	session         *client.Session
	sessionID       string
	lastCheckedView *client.SessionView
}

func (w *simulation) newTab(name, token string) *tab {
	t := &tab{fakeTransport: &fakeTransport{simulation: w, name: name, token: token}, sessionID: w.template.sessions[0]}
	t.api = client.NewWithTransport(t.fakeTransport)
	t.openConnection(nil)
	return t
}

func (t *tab) openConnection(seed *client.SessionSeed) {
	t.conn = t.api.Connect()
	synctest.Wait() // let the connection start dialing first, so that the dial does not race with the subscriptions
	t.inbox, t.session = t.conn.Inbox(nil), t.conn.Session(t.sessionID, seed)
}

// performRandomUserAction performs one of the user actions that the current view allows.
func (t *tab) performRandomUserAction() {
	view, id := t.session.View(), t.sessionID
	actions := []func(){t.sendMessage, t.navigateRandomly}
	if !view.IsRunning {
		actions = append(actions, t.sendMessage, t.sendMessage, t.sendMessage)
	} else if t.machine == nil || t.drawBoolWithProbability(0.3) { // otherwise few of a runner's turns would reach a tool
		actions = append(actions, func() { t.cancelRun(id, view.RunID) })
	}
	for _, request := range view.Approvals {
		decide := func() { t.decideApprovalRandomly(id, request) }
		race := func() {
			for _, otherTab := range t.tabs {
				otherTab.decideApprovalRandomly(id, request)
			}
		}
		actions = append(actions, decide, decide, decide, race, race)
	}
	for _, queued := range view.Waiting {
		actions = append(actions, func() { t.withdrawInput(id, queued.InputID) })
	}
	if n := len(view.Events); n > 0 && view.Events[n-1].Type == session.RunFailed {
		actions = append(actions, func() { t.retryRun(id, view.Events[n-1].RunID) })
	}
	pickRandom(t.random, actions...)()
}

func (t *tab) navigateRandomly() {
	action := pickRandom(t.random, "reload", "reload from memory", "switch", "wake", "scroll up")
	t.appendTrace("%s: %s", t.name, action)
	switch shown := t.session; action {
	case "reload":
		t.conn.Close()
		t.openConnection(nil)
	case "reload from memory":
		t.conn.Close()
		t.openConnection(shown.Seed())
	case "switch":
		shown.Close()
		t.sessionID = pickRandom(t.random, t.template.sessions...)
		t.session = t.conn.Session(t.sessionID, nil)
	case "wake":
		t.conn.Check()
	case "scroll up":
		go func() { _ = shown.LoadEarlier(t.ctx) }() // the error is ignored, because injected network faults can make LoadEarlier fail
	}
}

// sendCommand calls send in a new goroutine. If send succeeds, a later check requires the session's log to contain an event that
// satisfies the returned match function.
func (t *tab) sendCommand(description, sessionID string, send func(context.Context) (match func(*session.Event) bool, err error)) {
	t.appendTrace("%s: %s", t.name, description)
	ctx, sent := client.WithKey(t.ctx, t.newUniqueName("key")), len(t.trace)
	go func() {
		if match, err := send(ctx); err == nil && match != nil {
			t.recordAcknowledgement(acknowledgement{description: t.name + ": " + description, sessionID: sessionID, fromStep: sent, match: match})
		}
	}()
}

func (t *tab) sendMessage() {
	id, text := t.sessionID, t.newUniqueName("input")
	t.sendCommand("send "+text, id, func(ctx context.Context) (func(*session.Event) bool, error) {
		_, err := t.api.Send(ctx, id, text)
		return func(e *session.Event) bool { return session.TextOf(e.Blocks()) == text }, err
	})
}

func (t *tab) cancelRun(id, runID string) {
	t.sendCommand("stop", id, func(ctx context.Context) (func(*session.Event) bool, error) {
		receipt, err := t.api.Cancel(ctx, id, runID)
		if err != nil || receipt.Outcome != wire.Cancelling {
			return nil, err
		}
		return func(e *session.Event) bool { return e.Type == session.RunCancelRequested && e.RunID == runID }, nil
	})
}

func (t *tab) withdrawInput(id, inputID string) {
	t.sendCommand("withdraw", id, func(ctx context.Context) (func(*session.Event) bool, error) {
		_, err := t.api.Withdraw(ctx, id, inputID)
		return func(e *session.Event) bool { return e.Type == session.InputWithdrawn && e.InputID == inputID }, err
	})
}

func (t *tab) retryRun(id, runID string) {
	t.sendCommand("retry", id, func(ctx context.Context) (func(*session.Event) bool, error) {
		receipt, err := t.api.Retry(ctx, id, runID)
		return func(e *session.Event) bool { return e.Type == session.RunQueued && e.RunID == receipt.RunID }, err
	})
}

func (t *tab) decideApprovalRandomly(id string, request *session.Event) {
	name, marker := parseCallNameFromArguments(request.Arguments), t.newUniqueName("decision")
	decision := wire.Resolve{Decision: session.Allow, ArgsHash: request.ArgsHash}
	action := pickRandom(t.random, "allow", "allow", "edit", "deny", "allow another card as")
	t.mu.Lock()
	switch action {
	case "allow":
		t.allowed[string(request.Arguments)] = true
	case "edit":
		decision.Arguments = fmt.Appendf(nil, `{"call":%q,"edit":%q}`, name, marker)
		t.allowed[string(decision.Arguments)] = true
	case "deny":
		decision.Decision, decision.DenyMessage = session.Deny, marker
	default:
		decision.ArgsHash = marker
	}
	t.mu.Unlock()
	t.sendCommand(action+" "+name, id, func(ctx context.Context) (func(*session.Event) bool, error) {
		_, err := t.api.Resolve(ctx, id, request.CallID, decision)
		return func(e *session.Event) bool {
			return e.Type == session.ApprovalResolved && e.CallID == request.CallID && e.Decision == decision.Decision &&
				e.DenyMessage == decision.DenyMessage && slices.Equal(e.Arguments, decision.Arguments)
		}, err
	})
}

// sendUnauthorizedRequests sends commands with a wrong or missing token. deliverRequest checks for status 401.
func (w *simulation) sendUnauthorizedRequests() {
	t := w.newTab(w.newUniqueName("unauthorized"), pickRandom(w.random, "", "guess", ownerToken+"x"))
	w.unauthorizedTabs = append(w.unauthorizedTabs, t)
	t.sendMessage()
	for _, request := range w.tabs[0].session.View().Approvals {
		t.sendCommand("allow", t.sessionID, func(ctx context.Context) (func(*session.Event) bool, error) {
			_, err := t.api.Resolve(ctx, w.template.sessions[0], request.CallID, wire.Resolve{Decision: session.Allow})
			return nil, err
		})
	}
}
