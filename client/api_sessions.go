package client

import (
	"context"
	"iter"
	"net/url"
	"strconv"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// queryParams holds URL query parameters. Empty values are omitted.
type queryParams map[string]string

func (q queryParams) String() string {
	values := url.Values{}
	for name, value := range q {
		if value != "" {
			values.Set(name, value)
		}
	}
	if len(values) == 0 {
		return ""
	}
	return "?" + values.Encode()
}

// formatNonZero formats n in decimal, or returns "" for zero so that the query parameter is omitted.
func formatNonZero[N int | int64](n N) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(int64(n), 10)
}

func buildSessionPath(id string) string { return "/v1/sessions/" + url.PathEscape(id) }

// Agents lists the agents that a session can be started with.
func (c *Client) Agents(ctx context.Context) ([]wire.Agent, error) {
	return getList[wire.Agent](ctx, c, "/v1/agents")
}

// CreateSession starts a session.
func (c *Client) CreateSession(ctx context.Context, s wire.NewSession) (*session.Info, error) {
	if s.Continue != "" || s.Worktree || s.WorktreeIfBusy {
		ctx = withPeerTimeout(ctx)
	}
	return sendJSON[session.Info](ctx, c, "POST", "/v1/sessions", s)
}

// Session returns a session's info.
func (c *Client) Session(ctx context.Context, id string) (*session.Info, error) {
	return getJSON[session.Info](ctx, c, buildSessionPath(id))
}

// SessionsQuery selects a page of sessions. The zero value selects the most recently updated.
type SessionsQuery struct {
	Cursor string
	Limit  int
	// Waiting lists only sessions with pending approvals, the longest waiting first.
	Waiting bool
	// Archived lists the archived sessions, which the default list leaves out.
	Archived bool
}

// Sessions returns a page of sessions.
func (c *Client) Sessions(ctx context.Context, q SessionsQuery) (*session.InfoPage, error) {
	params := queryParams{"cursor": q.Cursor, "limit": formatNonZero(q.Limit)}
	if q.Waiting {
		params["waiting"] = "true"
	}
	if q.Archived {
		params["archived"] = "true"
	}
	return getJSON[session.InfoPage](ctx, c, "/v1/sessions"+params.String())
}

// Inbox returns the inbox's total counts, the first page of recent sessions, and the first page of sessions with pending
// approvals.
func (c *Client) Inbox(ctx context.Context) (*session.InboxSnapshot, error) {
	return getJSON[session.InboxSnapshot](ctx, c, "/v1/inbox")
}

// Rename gives a session a display name.
func (c *Client) Rename(ctx context.Context, id, name string) (*session.Info, error) {
	return sendJSON[session.Info](ctx, c, "PATCH", buildSessionPath(id), wire.Rename{DisplayName: name})
}

// Delete permanently deletes a session and its log. It fails with [wire.Conflict] if the session's worktree has uncommitted or
// unmerged work: see [Client.DeleteWithWorktree].
func (c *Client) Delete(ctx context.Context, id string) error {
	return c.DeleteWithWorktree(ctx, id, "")
}

// EventsQuery selects a range of a log. The zero value selects the whole log, newest first.
type EventsQuery struct {
	// AfterSeq and BeforeSeq are exclusive bounds on the events' sequence numbers.
	AfterSeq, BeforeSeq int64
	Ascending           bool
	// PageSize is how many events one request loads, up to [wire.MaxPageSize].
	PageSize int
}

// Events iterates over a session's events, loading pages lazily. Iteration stops after the first error.
func (c *Client) Events(ctx context.Context, id string, q EventsQuery) iter.Seq2[*session.Event, error] {
	return func(yield func(*session.Event, error) bool) {
		params := queryParams{"after_seq": formatNonZero(q.AfterSeq), "before_seq": formatNonZero(q.BeforeSeq), "limit": formatNonZero(q.PageSize)}
		cursor := "before_seq"
		if q.Ascending {
			params["order"], cursor = "asc", "after_seq"
		}
		for {
			page, err := getJSON[wire.EventPage](ctx, c, buildSessionPath(id)+"/events"+params.String())
			if err != nil {
				yield(nil, err)
				return
			}
			for _, e := range page.Items {
				if !yield(e, nil) {
					return
				}
			}
			if page.NextCursor == nil {
				return
			}
			params[cursor] = formatNonZero(*page.NextCursor)
		}
	}
}

// Page selects a segment of a log. Set at most one field; the zero value selects the active (newest) segment.
type Page struct {
	// BeforeSequence selects the segment that ends just before this sequence number.
	BeforeSequence int64
	// AtSeq selects the segment that contains the event with this sequence number.
	AtSeq int64
	// After restricts a snapshot to the events that follow the given event.
	After *session.Event
}

func (p Page) encodeQuery() string {
	params := queryParams{"before_sequence": formatNonZero(p.BeforeSequence), "at_seq": formatNonZero(p.AtSeq)}
	if p.After != nil {
		params["after_seq"], params["after_id"] = formatNonZero(p.After.Seq), p.After.ID
	}
	return params.String()
}

// Snapshot returns the events of the log segment that page selects.
func (c *Client) Snapshot(ctx context.Context, id string, page Page) (*session.Snapshot, error) {
	return getJSON[session.Snapshot](ctx, c, buildSessionPath(id)+"/snapshot"+page.encodeQuery())
}

// Transcript returns the messages of the log segment that page selects.
func (c *Client) Transcript(ctx context.Context, id string, page Page) (*wire.TranscriptPage, error) {
	return getJSON[wire.TranscriptPage](ctx, c, buildSessionPath(id)+"/transcript"+page.encodeQuery())
}

// Send starts a run with text, or sends text to the run in progress. attachments are ids from [Client.Upload].
func (c *Client) Send(ctx context.Context, id, text string, attachments ...string) (*wire.Receipt, error) {
	return c.sendInput(ctx, id, wire.Input{Type: wire.Say, Text: text, Attachments: attachments})
}

// Withdraw removes the queued input inputID, if it has not reached the agent yet.
func (c *Client) Withdraw(ctx context.Context, id, inputID string) (*wire.Receipt, error) {
	return c.sendInput(ctx, id, wire.Input{Type: wire.Withdraw, InputID: inputID})
}

// Retry starts a new run after the failed run runID.
func (c *Client) Retry(ctx context.Context, id, runID string) (*wire.Receipt, error) {
	return c.sendInput(ctx, id, wire.Input{Type: wire.Retry, RunID: runID})
}

// Compact starts a run that summarises the history for the model.
func (c *Client) Compact(ctx context.Context, id string) (*wire.Receipt, error) {
	return c.sendInput(ctx, id, wire.Input{Type: wire.Compact})
}

func (c *Client) sendInput(ctx context.Context, id string, input wire.Input) (*wire.Receipt, error) {
	return sendJSON[wire.Receipt](ctx, c, "POST", buildSessionPath(id)+"/events", input)
}

// Cancel cancels the run runID, or the current run if runID is empty.
func (c *Client) Cancel(ctx context.Context, id, runID string) (*wire.Receipt, error) {
	return sendJSON[wire.Receipt](ctx, c, "POST", buildSessionPath(id)+"/cancel", wire.Cancel{RunID: runID})
}

// Blob downloads content that is stored outside the log, such as an image. blob is a [session.BlockData.Blob] value.
func (c *Client) Blob(ctx context.Context, id, blob string) ([]byte, error) {
	return c.fetchBody(ctx, Request{Method: "GET", Path: buildSessionPath(id) + "/blobs/" + url.PathEscape(blob)}, stallTimeout)
}

// Import creates a session for the agent agentID from a log in JSON Lines.
func (c *Client) Import(ctx context.Context, agentID string, log []byte) (*session.Info, error) {
	path := "/v1/sessions/import" + queryParams{"agent_id": agentID}.String()
	return decodeResponse[session.Info](c.sendWithRetries(ctx, newRequestWithBody("POST", path, "application/jsonl", log)))
}

// Highlight requests syntax highlighting from the server. body and the result are JSON: see [wire.CodeBlock].
func (c *Client) Highlight(ctx context.Context, body []byte) ([]byte, error) {
	return c.fetchBody(ctx, newRequestWithBody("POST", "/v1/highlight", "application/json", body), stallTimeout)
}
