package server

import (
	"context"
	"io"
	"net/http"

	"example.com/wheelhouse/internal/httpapi"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session/wire"
)

func serveLiveness(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

// newReadinessHandler serves /readyz, which fails during shutdown and when the database cannot be read.
func newReadinessHandler(shutdownCtx context.Context, s *eventlog.Store) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, err := s.Read(r.Context(), eventlog.GetRevision)
		if shutdownCtx.Err() != nil {
			err = wire.Errorf(wire.Unavailable, "The server is shutting down.")
		}
		if err != nil {
			httpapi.WriteJSONError(w, r, err)
			return
		}
		serveLiveness(w, r)
	}
}
