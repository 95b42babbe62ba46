package client

import (
	"context"
	"io"
)

// HistoryFormat is a file format of [Client.ExportHistory].
type HistoryFormat string

// The formats of [Client.ExportHistory].
const (
	// HistoryCSV starts with a byte order mark and a header row.
	HistoryCSV HistoryFormat = "csv"
	// HistoryJSONLines has one wire.Approval per line.
	HistoryJSONLines HistoryFormat = "jsonl"
)

// Export streams a session's log as JSON Lines. The caller must close the returned reader.
func (c *Client) Export(ctx context.Context, id string) (io.ReadCloser, error) {
	return c.openDownload(ctx, buildSessionPath(id)+"/export")
}

// ExportMarkdown streams a session's transcript as Markdown. The caller must close the returned reader.
func (c *Client) ExportMarkdown(ctx context.Context, id string) (io.ReadCloser, error) {
	return c.openDownload(ctx, buildSessionPath(id)+"/export?format=markdown")
}

// ExportHistory streams every past approval request that matches q, newest first. q.Cursor and q.Limit are ignored. The caller
// must close the returned reader.
func (c *Client) ExportHistory(ctx context.Context, q HistoryQuery, format HistoryFormat) (io.ReadCloser, error) {
	params := q.buildFilterParams()
	params["format"] = string(format)
	return c.openDownload(ctx, "/v1/history"+params.String())
}

// ExportAuditLog streams the audit log, with one wire.AuditRecord per line. The caller must be an owner, and must close the
// returned reader.
func (c *Client) ExportAuditLog(ctx context.Context) (io.ReadCloser, error) {
	return c.openDownload(ctx, "/v1/audit")
}

func (c *Client) openDownload(ctx context.Context, path string) (io.ReadCloser, error) {
	return c.openBody(ctx, Request{Method: "GET", Path: path}, stallTimeout)
}
