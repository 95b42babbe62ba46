package runner

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestDialNamesCauseOfForeignResponse(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/moved/", http.RedirectHandler("/sign-in?state=1", http.StatusFound))
	mux.HandleFunc("/down/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	proxy := httptest.NewServer(mux)
	defer proxy.Close()
	for path, expected := range map[string]string{
		"/wrong": "status 404 for /wrong/v1/runner is not from Wheelhouse: the host, port or path in WHEELHOUSE_URL is wrong",
		"/moved": "it redirects to " + proxy.URL + "/sign-in, and",
		"/down":  "status 502 for /down/v1/runner is not from Wheelhouse: check that the server is running",
	} {
		_, err := Options{URL: proxy.URL + path}.dialWebSocket(t.Context())
		if !strings.Contains(fmt.Sprint(err), expected) || isPermanentRefusal(err) {
			t.Errorf("%s: error = %v, expected a retryable error with %q", path, err, expected)
		}
	}
}
