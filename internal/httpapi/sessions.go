package httpapi

import (
	"net/http"

	"example.com/wheelhouse/internal/archive"
	"example.com/wheelhouse/internal/service"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func (a *API) listSessions(r *request) (session.InfoPage, error) {
	listing, limit := service.SessionFilter{Waiting: r.parseBoolParameter("waiting"), Archived: r.parseBoolParameter("archived")}, r.parseLimitParameter()
	if r.firstQueryErr != nil {
		return session.InfoPage{}, r.firstQueryErr
	}
	return a.Service.ListSessions(r.Context(), r.principal, listing, r.query.Get("cursor"), limit)
}

func (a *API) searchSessions(r *request) (*wire.SearchPage, error) {
	limit := r.parseLimitParameter()
	if r.firstQueryErr != nil {
		return nil, r.firstQueryErr
	}
	return a.Service.SearchEvents(r.Context(), r.principal, r.query.Get("q"), r.query.Get("cursor"), limit)
}

func (a *API) listEvents(r *request) (wire.EventPage, error) {
	span := eventlog.Range{
		After: r.parseEventSeqParameter("after_seq", 0), Before: r.parseEventSeqParameter("before_seq", 1),
		Descending: r.parseEnumParameter("order", "asc", "desc") != "asc", Limit: r.parseLimitParameter(),
	}
	if r.firstQueryErr != nil {
		return wire.EventPage{}, r.firstQueryErr
	}
	return a.Service.ListEvents(r.Context(), r.principal, r.getPathID(), span)
}

func (a *API) exportSession(w http.ResponseWriter, r *request) error {
	if format := r.parseEnumParameter("format", "jsonl", "markdown"); r.firstQueryErr != nil {
		return r.firstQueryErr
	} else if format == "markdown" {
		file := &download{w: w, name: "wheelhouse-" + r.getPathID() + ".md", contentType: "text/markdown; charset=utf-8"}
		return file.finishOrAbortResponse(r, a.Service.ExportMarkdown(r.Context(), r.principal, r.getPathID(), file))
	}
	file := &download{w: w, name: "wheelhouse-" + r.getPathID() + ".jsonl", contentType: jsonLines}
	return file.finishOrAbortResponse(r, a.Service.ExportSession(r.Context(), r.principal, r.getPathID(), file))
}

func (a *API) importSession(r *request) (*session.Info, error) {
	if r.ContentLength > archive.MaxBytes {
		return nil, archive.ErrTooLarge
	}
	return a.Service.ImportSession(r.Context(), r.principal, r.query.Get("agent_id"), r.body)
}

func (a *API) uploadFile(r *request) (wire.Upload, error) {
	return a.Service.CreateUpload(r.Context(), r.principal, r.query.Get("name"), r.body)
}

// serveBlob serves a stored attachment or tool output.
func (a *API) serveBlob(w http.ResponseWriter, r *request) error {
	blob, err := a.Service.GetBlob(r.Context(), r.principal, r.getPathID(), r.PathValue("blob"))
	if err == nil {
		writeUntrustedContent(w, blob.MimeType, blob.Data)
	}
	return err
}

func (a *API) deleteSession(r *request) error {
	return a.Service.DeleteSession(r.Context(), r.principal, r.getPathID(), wire.WorktreeAction(r.query.Get("worktree")))
}
