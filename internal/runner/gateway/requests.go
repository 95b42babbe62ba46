package gateway

import (
	"context"
	"slices"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/remoteturns"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// This file handles a runner's requests. Each reaches either an attached turn, or a session of one of the runner's own agents.

// Limits on one page of events.
const (
	maxPageEvents = 1000
	maxPageBytes  = 1 << 20
)

// searchableTypes are the event types that [protocol.FindLastEvent] accepts. The type becomes part of an SQL statement.
var searchableTypes = []session.Type{session.MessageAssistant, session.RunCompleted, session.RunCancelled}

// handleTurnRequest registers handler for method. The error ErrMachineOffline makes the runner repeat its request after the next
// [protocol.AttachTurn].
func handleTurnRequest[Query, Response any](c *connection, h *protocol.Handlers, method protocol.Method[protocol.TurnRequest[Query], Response], handler func(*attachment, context.Context, Query) (Response, error)) {
	method.Handle(h, func(ctx context.Context, request protocol.TurnRequest[Query]) (response Response, err error) {
		a := c.beginTurnRequest(request.TurnRef)
		if a == nil {
			return response, agent.ErrMachineOffline
		}
		defer a.requests.Done()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(a.ctx, cancel)()
		if err = a.waitForFrame(ctx, request.Seq); err == nil {
			response, err = handler(a, ctx, request.Query)
		}
		if err != nil && (a.ctx.Err() != nil || a.turn.IsReleased()) {
			return response, agent.ErrMachineOffline
		}
		a.forwardCancel() // The agent's context must end before the agent sees a result of the cancel request.
		return response, err
	})
}

// handleTurnRead is handleTurnRequest for a request that reads the store. A response can be large, so each connection has a limit on
// concurrent reads.
func handleTurnRead[Query, Response any](c *connection, h *protocol.Handlers, method protocol.Method[protocol.TurnRequest[Query], Response], handler func(*attachment, context.Context, Query) (Response, error)) {
	handleTurnRequest(c, h, method, func(a *attachment, ctx context.Context, query Query) (zero Response, _ error) {
		if err := c.readSlots.Acquire(ctx, 1); err != nil {
			return zero, err
		}
		defer c.readSlots.Release(1)
		return handler(a, ctx, query)
	})
}

// handleDecisionWait is handleTurnRequest for a request that waits for the decision on a call. A waiting request holds the call's
// arguments in memory, so each call has at most one.
func handleDecisionWait[Response any](c *connection, h *protocol.Handlers, method protocol.Method[protocol.TurnRequest[string], Response], handler func(*attachment, context.Context, string) (Response, error)) {
	handleTurnRequest(c, h, method, func(a *attachment, ctx context.Context, callID string) (zero Response, _ error) {
		a.mu.Lock()
		isAwaited := a.awaitedCallIDs[callID]
		a.awaitedCallIDs[callID] = true
		a.mu.Unlock()
		if isAwaited {
			return zero, wire.Errorf(wire.Conflict, "Another request is waiting for the decision on the call %.80q.", callID)
		}
		defer func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			delete(a.awaitedCallIDs, callID)
		}()
		return handler(a, ctx, callID)
	})
}

// beginTurnRequest returns the attached turn ref, or nil. The caller must call Done on the result's requests.
func (c *connection) beginTurnRequest(ref protocol.TurnRef) *attachment {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.turns[ref]
	if a != nil {
		a.requests.Add(1)
	}
	return a
}

func (c *connection) addTurnHandlers(h *protocol.Handlers) {
	handleTurnRead(c, h, protocol.ListEvents, (*attachment).listEvents)
	handleTurnRead(c, h, protocol.FindLastEvent, (*attachment).findLastEvent)
	handleTurnRead(c, h, protocol.ListInput, (*attachment).listInput)
	handleTurnRead(c, h, protocol.GetBlob, func(a *attachment, ctx context.Context, id string) (agent.Content, error) {
		return a.turn.GetBlob(ctx, id)
	})
	handleTurnRead(c, h, protocol.GetTurnInfo, func(a *attachment, ctx context.Context, _ struct{}) (*session.Info, error) {
		return c.readInfo(ctx, a.ref.SessionID)
	})
	handleDecisionWait(c, h, protocol.DispatchCall, (*attachment).dispatchCall)
	handleDecisionWait(c, h, protocol.WaitForAnswer, func(a *attachment, ctx context.Context, callID string) (protocol.Answer, error) {
		values, err := a.remoteTurn.WaitForAnswer(ctx, callID)
		return protocol.Answer{Values: values}, err
	})
}

func (a *attachment) listEvents(ctx context.Context, afterSeq int64) (protocol.EventPage, error) {
	return a.gateway.store.Read(ctx, func(v *store.View) (page protocol.EventPage, err error) {
		page.Events, page.HasMore, err = eventlog.ListEventPage(v, a.ref.SessionID, eventlog.Range{After: afterSeq, Limit: maxPageEvents}, maxPageBytes)
		return page, err
	})
}

func (a *attachment) findLastEvent(ctx context.Context, eventType session.Type) (*session.Event, error) {
	if !slices.Contains(searchableTypes, eventType) {
		return nil, wire.Errorf(wire.Invalid, "A runner cannot search for events of the type %.40q.", eventType)
	}
	return a.turn.FindLastEvent(ctx, eventType)
}

func (a *attachment) listInput(ctx context.Context, afterSeq int64) ([]*session.Event, error) {
	if a.runCtx.Err() != nil {
		return nil, agent.ErrStopped
	}
	return a.gateway.store.Read(ctx, func(v *store.View) ([]*session.Event, error) {
		return eventlog.ListEventsOfTypes(v, a.ref.SessionID, afterSeq, maxPageEvents, session.MessageUser)
	})
}

func (a *attachment) dispatchCall(ctx context.Context, callID string) (dispatch protocol.Dispatch, err error) {
	if dispatch.Arguments, err = a.turn.DispatchWhenAllowed(ctx, callID); err == nil && dispatch.Arguments == nil {
		dispatch.DenialReason, dispatch.IsStale = a.turn.GetDenialReason(ctx, callID)
		err = ctx.Err() // GetDenialReason hides its errors, and the runner must not take a missing reason as final.
	}
	return dispatch, err
}

func (c *connection) addSessionHandlers(h *protocol.Handlers) {
	protocol.IsTurnOpen.Handle(h, c.isTurnOpen)
	protocol.GetSessionInfo.Handle(h, func(ctx context.Context, sessionID string) (*session.Info, error) {
		if err := c.watchOwnSession(ctx, sessionID); err != nil {
			return nil, err
		}
		return c.readInfo(ctx, sessionID)
	})
	protocol.SetTitle.Handle(h, func(ctx context.Context, title protocol.Title) (struct{}, error) {
		return struct{}{}, c.writeOwnSession(ctx, title.SessionID, func(log *eventlog.Log) error { return run.AppendAgentTitle(log, title.Text) })
	})
	protocol.QueueRun.Handle(h, func(ctx context.Context, sessionID string) (struct{}, error) {
		return struct{}{}, c.writeOwnSession(ctx, sessionID, func(log *eventlog.Log) error { return run.QueueAgentInitiatedRun(ctx, log) })
	})
}

// authorizeSession fails as for a missing session, unless c is registered and an agent of c's machine runs the session.
func (c *connection) authorizeSession(info *session.Info) error {
	if session.GetMachineID(info.AgentID) != c.machineID {
		return eventlog.SessionNotFoundError(info.ID)
	}
	if c.gateway.findConnection(c.machineID) != c {
		return agent.ErrMachineOffline
	}
	return nil
}

// readInfo returns the part of an authorized session's info that an agent needs.
func (c *connection) readInfo(ctx context.Context, sessionID string) (*session.Info, error) {
	info, err := c.gateway.store.Read(ctx, func(v *store.View) (*session.Info, error) { return eventlog.GetMetadata(v, sessionID) })
	if err == nil {
		err = c.authorizeSession(info)
	}
	if err != nil {
		return nil, err
	}
	return &session.Info{ID: info.ID, Folder: info.Folder, Worktree: info.Worktree, Agent: info.Agent}, nil
}

// watchOwnSession subscribes c to an authorized session. A read that follows misses no change.
func (c *connection) watchOwnSession(ctx context.Context, sessionID string) error {
	_, err := c.readInfo(ctx, sessionID)
	if err == nil {
		c.gateway.watchSession(c, sessionID)
	}
	return err
}

func (c *connection) writeOwnSession(ctx context.Context, sessionID string, write func(*eventlog.Log) error) error {
	return c.gateway.store.WriteLog(ctx, sessionID, func(log *eventlog.Log) error {
		if err := c.authorizeSession(new(log.Session())); err != nil {
			return err
		}
		return write(log)
	})
}

func (c *connection) isTurnOpen(ctx context.Context, ref protocol.TurnRef) (bool, error) {
	var turn *remoteturns.Turn
	err := c.watchOwnSession(ctx, ref.SessionID)
	if err == nil {
		turn, err = c.gateway.store.Read(ctx, func(v *store.View) (*remoteturns.Turn, error) {
			if _, err := eventlog.GetMetadata(v, ref.SessionID); err != nil { // A deleted session keeps its row until it is purged.
				return nil, err
			}
			return remoteturns.FindOpen(v, ref.SessionID)
		})
	}
	if wire.CodeOf(err) == wire.NotFound {
		return false, nil
	}
	return turn != nil && turn.ID == ref.TurnID, err
}
