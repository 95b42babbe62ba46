package httpapi

import (
	"math"
	"net/http"

	"example.com/wheelhouse/session/wire"
)

// firstScreenLineCount limits the highlighting of a list's first page, which delays the whole list.
const firstScreenLineCount = 64

func (r *request) parseChangeQuery() wire.ChangeQuery {
	scope := r.parseEnumParameter("scope", string(wire.ScopeSession), string(wire.ScopeTurn), string(wire.ScopeUncommitted))
	return wire.ChangeQuery{Scope: wire.ChangeScope(scope), Seq: r.parseEventSeqParameter("seq", 1), Version: r.query.Get("version")}
}

func (a *API) listChanges(r *request) (*wire.ChangeList, error) {
	query := r.parseChangeQuery()
	query.IncludesFirstPage = r.parseBoolParameter("first_page")
	if r.firstQueryErr != nil {
		return nil, r.firstQueryErr
	}
	list, err := a.Service.ListChanges(r.Context(), r.principal, r.getPathID(), query)
	if err == nil && list.FirstPage != nil {
		list.FirstPage.Syntax = a.Highlighter.HighlightHunks(list.FirstPage.Path, list.FirstPage.Hunks, firstScreenLineCount)
	}
	return list, err
}

func (a *API) getFileDiff(r *request) (*wire.FileDiffPage, error) {
	query, offset := r.parseChangeQuery(), r.parseIntegerParameter("offset", 0, math.MaxInt32)
	if r.firstQueryErr != nil {
		return nil, r.firstQueryErr
	}
	page, err := a.Service.GetFileDiff(r.Context(), r.principal, r.getPathID(), query, r.query.Get("path"), int(offset))
	if err == nil && offset == 0 {
		page.Syntax = a.Highlighter.HighlightHunks(page.Path, page.Hunks, wire.MaxDiffPageLines)
	}
	return page, err
}

func (a *API) serveChangedImage(w http.ResponseWriter, r *request) error {
	query, side := r.parseChangeQuery(), r.parseEnumParameter("side", string(wire.OldSide), string(wire.NewSide))
	if r.firstQueryErr != nil {
		return r.firstQueryErr
	}
	image, err := a.Service.GetChangedImage(r.Context(), r.principal, r.getPathID(), query, r.query.Get("path"), wire.DiffSide(side))
	if err == nil {
		writeUntrustedContent(w, image.MimeType, image.Data)
	}
	return err
}

func (a *API) previewRestore(r *request) (*wire.RestorePreview, error) {
	restore := wire.Restore{Seq: r.parseEventSeqParameter("seq", 1), Paths: r.query["path"]}
	if r.firstQueryErr != nil {
		return nil, r.firstQueryErr
	}
	return a.Service.PreviewRestore(r.Context(), r.principal, r.getPathID(), restore)
}
