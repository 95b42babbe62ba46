package client

import (
	"context"
	"net/url"
	"time"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func buildApprovalPath(id, callID string) string {
	return buildSessionPath(id) + "/approvals/" + url.PathEscape(callID)
}

// Resolve allows or denies an approval request. If the request is no longer pending, Resolve returns a [wire.Error] with code
// [wire.Conflict], and the error's Approval field holds the request's current state.
func (c *Client) Resolve(ctx context.Context, id, callID string, decision wire.Resolve) (*wire.Approval, error) {
	return sendJSON[wire.Approval](ctx, c, "POST", buildApprovalPath(id, callID), decision)
}

// Approvals lists all pending approval requests.
func (c *Client) Approvals(ctx context.Context) ([]*wire.Approval, error) {
	return getList[*wire.Approval](ctx, c, "/v1/approvals")
}

// Approval returns an approval request's current state. If the request is pending, Approval blocks until the state changes or
// the duration wait elapses.
func (c *Client) Approval(ctx context.Context, id, callID string, wait time.Duration) (*wire.Approval, error) {
	path := buildApprovalPath(id, callID)
	if wait > 0 {
		path += queryParams{"wait": wait.String()}.String()
	}
	return decodeResponse[wire.Approval](c.fetchBody(ctx, Request{Method: "GET", Path: path}, max(wait, 0)+stallTimeout))
}

// Ask creates an approval request for a user to decide.
func (c *Client) Ask(ctx context.Context, ask wire.Ask) (*wire.Approval, error) {
	return sendJSON[wire.Approval](ctx, c, "POST", "/v1/approvals", ask)
}

// WithdrawApproval withdraws a request created with [Client.Ask].
func (c *Client) WithdrawApproval(ctx context.Context, id, callID string) error {
	return c.sendWithoutBody(ctx, "DELETE", buildApprovalPath(id, callID))
}

// Claim records that the caller is about to execute the tool call of an allowed approval request. Only one Claim per request
// succeeds, so the call is executed at most once.
func (c *Client) Claim(ctx context.Context, id, callID string) (*wire.Approval, error) {
	return sendJSON[wire.Approval](ctx, c, "POST", buildApprovalPath(id, callID)+"/claim", struct{}{})
}

// Report records the result of a tool call that the caller executed after [Client.Claim].
func (c *Client) Report(ctx context.Context, id, callID string, report wire.Report) (*wire.Approval, error) {
	return sendJSON[wire.Approval](ctx, c, "POST", buildApprovalPath(id, callID)+"/result", report)
}

// HistoryQuery selects a page of past approval requests. The zero value selects the newest page.
type HistoryQuery struct {
	Agent, Tool string
	State       session.ApprovalState
	// Text, if set, filters the requests by a text search.
	Text   string
	Cursor string
	Limit  int
}

func (q HistoryQuery) buildFilterParams() queryParams {
	return queryParams{"agent": q.Agent, "tool": q.Tool, "state": string(q.State), "q": q.Text}
}

// History returns a page of past approval requests, newest first.
func (c *Client) History(ctx context.Context, q HistoryQuery) (*wire.HistoryPage, error) {
	params := q.buildFilterParams()
	params["cursor"], params["limit"] = q.Cursor, formatNonZero(q.Limit)
	return getJSON[wire.HistoryPage](ctx, c, "/v1/history"+params.String())
}

// Rules lists the approval rules, which decide tool calls automatically.
func (c *Client) Rules(ctx context.Context) ([]wire.Rule, error) {
	return getList[wire.Rule](ctx, c, "/v1/rules")
}

// RevokeRule deletes a rule created by an "always allow" decision.
func (c *Client) RevokeRule(ctx context.Context, id string) error {
	return c.sendWithoutBody(ctx, "DELETE", "/v1/rules/"+url.PathEscape(id))
}
