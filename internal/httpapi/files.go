package httpapi

import (
	"net/http"

	"example.com/wheelhouse/session/wire"
)

func (a *API) findSessionFiles(r *request) (wire.List[string], error) {
	return wrapItemsInList(a.Service.FindSessionFiles(r.Context(), r.principal, r.getPathID(), r.query.Get("q")))
}

func (a *API) findAgentFiles(r *request) (wire.List[string], error) {
	return wrapItemsInList(a.Service.FindAgentFiles(r.Context(), r.principal, r.getPathID(), r.query.Get("folder"), r.query.Get("q")))
}

func (a *API) readSessionFile(r *request) (*wire.File, error) {
	return a.Service.ReadSessionFile(r.Context(), r.principal, r.getPathID(), r.query.Get("path"))
}

func (a *API) serveSessionImage(w http.ResponseWriter, r *request) error {
	data, mimeType, err := a.Service.ReadSessionImage(r.Context(), r.principal, r.getPathID(), r.query.Get("path"))
	if err == nil {
		writeUntrustedContent(w, mimeType, data)
	}
	return err
}
