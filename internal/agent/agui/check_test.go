package agui

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/config"
)

func TestCheckSendsNoRunInput(t *testing.T) {
	const apiKey = "secret-api-key"
	redirectTarget := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer redirectTarget.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if json.Valid(body) || len(body) == 0 && r.URL.Path != "/fastapi" {
			t.Errorf("%s received %q, which could start a run", r.URL.Path, body)
		}
		switch actualKey := r.Header.Get("X-Key"); {
		case r.URL.Path == "/redirect":
			http.Redirect(w, r, redirectTarget.URL+"/"+actualKey, http.StatusTemporaryRedirect)
		case r.URL.Path == "/missing":
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Path == "/gateway":
			w.WriteHeader(http.StatusBadGateway)
		case r.URL.Path == "/page":
			fmt.Fprint(w, "<html>")
		case r.URL.Path == "/public":
			w.WriteHeader(http.StatusBadRequest)
		case r.URL.Path == "/fastapi" && (len(body) > 0 || actualKey == apiKey):
			w.WriteHeader(http.StatusUnprocessableEntity)
		case actualKey != apiKey:
			http.Error(w, "unknown key "+actualKey, http.StatusUnauthorized)
		default:
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	defer server.Close()
	for _, test := range []struct{ path, key, summary, failure string }{
		{path: "/", key: apiKey, summary: "accepts the credentials"},
		{path: "/fastapi", key: apiKey, summary: "accepts the credentials"},
		{path: "/public", key: apiKey, summary: "Not verified: the credentials"},
		{path: "/", key: "secret-other-key", failure: "unknown key [hidden]"},
		{path: "/fastapi", key: "secret-other-key", failure: "401"},
		{path: "/redirect", key: apiKey, failure: "Redirects are not followed"},
		{path: "/missing", key: apiKey, failure: "404"},
		{path: "/gateway", key: apiKey, failure: "502"},
		{path: "/page", key: apiKey, failure: "not an event stream"},
	} {
		summary, err := New(config.Agent{URL: server.URL + test.path, Headers: map[string]string{"X-Key": test.key}}).CheckConnectivity(t.Context(), nil)
		failure := fmt.Sprint(err)
		if (err != nil) != (test.failure != "") || !strings.Contains(summary, test.summary) || !strings.Contains(failure, test.failure) || strings.Contains(failure, test.key) {
			t.Errorf("summary = %q, error = %v, expected %+v", summary, err, test)
		}
	}
}
