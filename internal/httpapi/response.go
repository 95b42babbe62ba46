package httpapi

import (
	"encoding/json"
	"errors"
	"log/slog"
	"mime"
	"net/http"
	"strconv"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const jsonLines = "application/x-ndjson"

var statusByCode = map[wire.Code]int{
	wire.Invalid:          http.StatusBadRequest,
	wire.Unauthenticated:  http.StatusUnauthorized,
	wire.IncompleteSignIn: http.StatusUnauthorized,
	wire.Forbidden:        http.StatusForbidden,
	wire.NotFound:         http.StatusNotFound,
	wire.NotAllowed:       http.StatusMethodNotAllowed,
	wire.Conflict:         http.StatusConflict,
	wire.TooLarge:         http.StatusRequestEntityTooLarge,
	wire.KeyReused:        http.StatusUnprocessableEntity,
	wire.RateLimited:      http.StatusTooManyRequests,
	wire.Internal:         http.StatusInternalServerError,
	wire.Unavailable:      http.StatusServiceUnavailable,
}

// PrepareErrorResponse converts err to a client-visible error and an HTTP status, and sets the related headers on w. An internal
// error is logged and replaced with a generic message.
func PrepareErrorResponse(w http.ResponseWriter, r *http.Request, err error) (*wire.Error, int) {
	clientErr, known := toClientError(err)
	if !known && r.Context().Err() == nil {
		slog.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	if statusByCode[clientErr.Code] == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if clientErr.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(clientErr.RetryAfter))
	}
	return clientErr, statusByCode[clientErr.Code]
}

func toClientError(err error) (_ *wire.Error, known bool) {
	if clientErr, ok := errors.AsType[*wire.Error](err); ok {
		return clientErr, true
	}
	return wire.Errorf(wire.Internal, "An internal error occurred; the server's log has the details. Try again."), false
}

func WriteJSONError(w http.ResponseWriter, r *http.Request, err error) {
	clientErr, status := PrepareErrorResponse(w, r, err)
	_ = writeJSON(w, status, wire.ErrorBody{Error: clientErr}) // Encoding an ErrorBody cannot fail.
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // Fails only if the client has disconnected.
	return nil
}

func newJSONResponseHandler[Out any](status int, serve func(*request) (Out, error)) handler {
	return func(w http.ResponseWriter, r *request) error {
		out, err := serve(r)
		if err != nil {
			return err
		}
		return writeJSON(w, status, out)
	}
}

// newJSONBodyHandler returns a handler that passes the decoded JSON request body to serve and writes the result as JSON.
func newJSONBodyHandler[In, Out any](status int, serve func(*request, In) (Out, error)) handler {
	return newJSONResponseHandler(status, func(r *request) (none Out, err error) {
		in, err := decodeBody[In](r)
		if err != nil {
			return none, err
		}
		return serve(r, in)
	})
}

func newNoContentHandler(serve func(*request) error) handler {
	return func(w http.ResponseWriter, r *request) error {
		err := serve(r)
		if err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
		return err
	}
}

func wrapItemsInList[T any](items []T, err error) (wire.List[T], error) {
	return wire.List[T]{Items: items}, err
}

// download streams a response as a file attachment. It sets the headers on the first Write.
type download struct {
	w                 http.ResponseWriter
	name, contentType string
	started           bool
}

func (d *download) Write(data []byte) (int, error) {
	if !d.started {
		d.started = true
		d.w.Header().Set("Content-Type", d.contentType)
		d.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
	}
	return d.w.Write(data)
}

// finishOrAbortResponse ends the download. It returns err if no byte has been written. After the first byte, a non-nil err
// aborts the connection, so that the client cannot mistake a truncated file for a complete file.
func (d *download) finishOrAbortResponse(r *request, err error) error {
	if err == nil {
		_, _ = d.Write(nil) // Sets the headers if the file is empty.
	} else if d.started {
		_, _ = PrepareErrorResponse(d.w, r.Request, err) // Called only to log err.
		panic(http.ErrAbortHandler)
	}
	return err
}

// writeUntrustedContent responds with data, and with a Content-Type that is never executable.
func writeUntrustedContent(w http.ResponseWriter, mimeType string, data []byte) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	switch {
	case session.IsImage(mimeType):
		header.Set("Content-Type", mimeType)
	case mimeType == "text/plain":
		header.Set("Content-Type", "text/plain; charset=utf-8")
	default:
		header.Set("Content-Type", "application/octet-stream")
		header.Set("Content-Disposition", "attachment")
	}
	_, _ = w.Write(data) // Fails only if the client has disconnected.
}
