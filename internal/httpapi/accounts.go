package httpapi

import (
	"net/http"

	"example.com/wheelhouse/session/wire"
)

func (a *API) handleLogin(w http.ResponseWriter, r *request) error {
	return newJSONBodyHandler(http.StatusOK, func(r *request, login wire.Login) (wire.Principal, error) {
		return a.Auth.Login(w, r.Request, login.Token)
	})(w, r)
}

func (a *API) handleLogout(w http.ResponseWriter, r *request) error {
	return newNoContentHandler(func(r *request) error { return a.Auth.Logout(w, r.Request) })(w, r)
}

func getPrincipal(r *request) (wire.Principal, error) { return r.principal, nil }

func (a *API) setUserRole(r *request, change wire.SetRole) (wire.Person, error) {
	return a.Service.SetUserRole(r.Context(), r.principal, r.getPathID(), change.Role)
}

func (a *API) exportAuditLog(w http.ResponseWriter, r *request) error {
	file := &download{w: w, name: "wheelhouse-audit.jsonl", contentType: jsonLines}
	return file.finishOrAbortResponse(r, a.Service.ExportAuditLog(r.Context(), r.principal, file))
}
