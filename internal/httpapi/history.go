package httpapi

import (
	"encoding/csv"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func (a *API) serveApprovalHistory(w http.ResponseWriter, r *request) error {
	filter := approvals.HistoryFilter{
		AgentID: r.query.Get("agent"), Tool: r.query.Get("tool"), Text: r.query.Get("q"),
		State: session.ApprovalState(r.parseEnumParameter("state", string(session.Allowed), string(session.Denied), string(session.Voided))),
	}
	format, limit := r.parseEnumParameter("format", "csv", "jsonl"), r.parseLimitParameter()
	if r.firstQueryErr != nil {
		return r.firstQueryErr
	}
	switch format {
	case "csv":
		file := &download{w: w, name: "wheelhouse-history.csv", contentType: "text/csv; charset=utf-8"}
		return file.finishOrAbortResponse(r, a.writeApprovalHistoryCSV(r, filter, file))
	case "jsonl":
		file := &download{w: w, name: "wheelhouse-history.jsonl", contentType: jsonLines}
		lines := json.NewEncoder(file)
		return file.finishOrAbortResponse(r, a.forEachDecidedApproval(r, filter, func(decided *wire.Approval) error { return lines.Encode(decided) }))
	}
	page, err := a.Service.ListApprovalHistory(r.Context(), r.principal, filter, r.query.Get("cursor"), limit)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, page)
}

func (a *API) forEachDecidedApproval(r *request, filter approvals.HistoryFilter, visit func(*wire.Approval) error) error {
	for cursor := new(""); cursor != nil; {
		page, err := a.Service.ListApprovalHistory(r.Context(), r.principal, filter, *cursor, defaultPageSize)
		if err != nil {
			return err
		}
		for _, decided := range page.Items {
			if err := visit(decided); err != nil {
				return err
			}
		}
		cursor = page.NextCursor
	}
	return nil
}

func (a *API) writeApprovalHistoryCSV(r *request, filter approvals.HistoryFilter, file *download) error {
	// csv.Writer buffers the header row, so a failure to read the first page can still produce an HTTP error response. The
	// header starts with a byte order mark, which Excel needs to read the file as UTF-8.
	rows := csv.NewWriter(file)
	rows.UseCRLF = true
	if err := rows.Write([]string{
		"\uFEFFresolved_at", "state", "resolved_by", "rule", "deny_message", "outcome", "agent_id", "tool", "title",
		"arguments", "original_arguments", "requested_at", "session_name", "session_id", "call_id", "imported", "working_directory", "machine",
	}); err != nil {
		return err
	}
	if err := a.forEachDecidedApproval(r, filter, func(d *wire.Approval) error {
		return rows.Write([]string{
			d.ResolvedAt.Format(time.RFC3339), string(d.State), escapeSpreadsheetFormula(d.ResolvedBy), escapeSpreadsheetFormula(d.Rule), escapeSpreadsheetFormula(d.DenyMessage), string(d.Outcome),
			escapeSpreadsheetFormula(d.AgentID), escapeSpreadsheetFormula(d.ToolName()), escapeSpreadsheetFormula(d.Title), escapeSpreadsheetFormula(string(d.Arguments)), escapeSpreadsheetFormula(string(d.OriginalArguments)),
			d.CreatedAt.Format(time.RFC3339), escapeSpreadsheetFormula(d.SessionName), d.SessionID, escapeSpreadsheetFormula(d.CallID), strconv.FormatBool(d.Imported),
			escapeSpreadsheetFormula(d.Folder), escapeSpreadsheetFormula(d.Machine),
		})
	}); err != nil {
		return err
	}
	rows.Flush()
	return rows.Error()
}

// escapeSpreadsheetFormula prefixes cell with an apostrophe if a spreadsheet would evaluate it as a formula.
func escapeSpreadsheetFormula(cell string) string {
	if strings.IndexAny(strings.TrimLeftFunc(cell, unicode.IsSpace), "=+-@＝＋－＠") == 0 || strings.IndexAny(cell, "\t\r\n") == 0 {
		return "'" + cell
	}
	return cell
}
