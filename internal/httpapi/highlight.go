package httpapi

import (
	"encoding/json"
	"errors"
	"net/http"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/session/wire"
)

const maxHighlightBytes = 256 << 10

func (a *API) highlightCodeBlocks(w http.ResponseWriter, r *request) error {
	if err := auth.Authorize(r.principal, auth.Browse, auth.Target{}); err != nil {
		return err
	}
	var blocks []wire.CodeBlock
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxHighlightBytes)).Decode(&blocks)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return wire.Errorf(wire.TooLarge, "The request is over %d KB. Send the code in smaller batches.", maxHighlightBytes>>10)
	} else if err != nil {
		return wire.Errorf(wire.Invalid, `Send a JSON list like [{"language":"go","chunks":["…"]}]: %v`, err)
	}
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)                                           // The response is mostly HTML tags, which escaping would triple in size.
	_ = encoder.Encode(a.Highlighter.HighlightBlocks(r.Context(), blocks)) // Fails only if the client has disconnected.
	return nil
}
