//go:build !js

package client_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func readLines(body io.ReadCloser) []string {
	defer body.Close()
	return strings.Split(strings.TrimSpace(string(must(io.ReadAll(body)))), "\n")
}

func TestExportHistoryAuditLogAndMarkdown(t *testing.T) {
	ctx, _, _, c := startServer(t)
	var sessionID string
	for _, tool := range []string{"deploy", "migrate", "deploy"} {
		request := must(c.Ask(ctx, wire.Ask{Tool: tool, Arguments: json.RawMessage(`{}`)}))
		must(c.Resolve(ctx, request.SessionID, request.CallID, wire.Resolve{Decision: session.Allow}))
		sessionID = request.SessionID
	}

	query := client.HistoryQuery{Tool: "deploy", Limit: 1}
	lines := readLines(must(c.ExportHistory(ctx, query, client.HistoryJSONLines)))
	assertEqual(t, "JSON line count", len(lines), 2)
	var newest wire.Approval
	assertEqual(t, "error", json.Unmarshal([]byte(lines[0]), &newest), nil)
	assertEqual(t, "session of the first JSON line", newest.SessionID, sessionID)
	assertEqual(t, "CSV row count with the header", len(readLines(must(c.ExportHistory(ctx, query, client.HistoryCSV)))), 3)

	auditLog := strings.Join(readLines(must(c.ExportAuditLog(ctx))), "\n")
	assertEqual(t, "decisions in the audit log", strings.Count(auditLog, `"action":"decided"`), 3)

	must(c.Rename(ctx, sessionID, "Release"))
	assertEqual(t, "Markdown heading", readLines(must(c.ExportMarkdown(ctx, sessionID)))[0], "# Release")
}
