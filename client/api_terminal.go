package client

import (
	"context"
	"encoding/json"

	"example.com/wheelhouse/session/wire"
)

// AskForTerminal creates an approval request for a coding agent that runs in a terminal. A rule may already have decided the
// returned request. A pending request needs [Client.RenewApproval] within each [wire.TerminalLease].
func (c *Client) AskForTerminal(ctx context.Context, ask wire.TerminalAsk) (*wire.Approval, error) {
	return sendJSON[wire.Approval](ctx, c, "POST", "/v1/terminal/approvals", ask)
}

// RenewApproval extends the lease of a request created with [Client.AskForTerminal]. It does nothing if the request is not pending.
func (c *Client) RenewApproval(ctx context.Context, id, callID string) error {
	return c.sendWithoutBody(ctx, "POST", buildApprovalPath(id, callID)+"/renew")
}

// ReportTerminalResult records the result on the request for that call, if there is one, and withdraws that request if it is pending.
func (c *Client) ReportTerminalResult(ctx context.Context, result wire.TerminalResult) error {
	return c.postWithoutResponse(ctx, "/v1/terminal/results", result)
}

// WithdrawTerminalApprovals withdraws all pending requests of a terminal session.
func (c *Client) WithdrawTerminalApprovals(ctx context.Context, terminal wire.TerminalSession) error {
	return c.postWithoutResponse(ctx, "/v1/terminal/withdrawals", terminal)
}

func (c *Client) postWithoutResponse(ctx context.Context, path string, body any) error {
	data, err := json.Marshal(body)
	if err == nil {
		_, err = c.sendWithRetries(ctx, newRequestWithBody("POST", path, "application/json", data))
	}
	return err
}
