package webhook

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/httpapi/site"
	"example.com/wheelhouse/internal/notify"
	"example.com/wheelhouse/internal/store/notifications"
	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// The expected values are from: printf 'call-1.1700000000.{"a":1}' | openssl dgst -sha256 -hmac KEY -binary | base64
func TestComputeSignature(t *testing.T) {
	for secret, expected := range map[string]string{
		"key bytes":          "v1,ay6Ph7gacVa+NLaFRBm7AvmalfXlfywlTKXRq3+AowQ=",
		"whsec_a2V5IGJ5dGVz": "v1,ay6Ph7gacVa+NLaFRBm7AvmalfXlfywlTKXRq3+AowQ=",
		"whsec_not base64":   "v1,+hxe7qkurFoUfkipizrhtTfJGOTrnZYWjUECyVDZTkE=",
	} {
		if actual := computeSignature(secret, "call-1", "1700000000", []byte(`{"a":1}`)); actual != expected {
			t.Errorf("secret %q: got %s, expected %s", secret, actual, expected)
		}
	}
}

type receivedRequest struct {
	header http.Header
	body   []byte
}

// newTestSender returns a sender whose receiver responds with status and records its requests.
func newTestSender(t *testing.T, secret string, status int) (*sender, chan receivedRequest) {
	requests := make(chan receivedRequest, 16)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- receivedRequest{r.Header, body}
		w.Header().Set("Location", "/redirected")
		w.WriteHeader(status)
	}))
	t.Cleanup(receiver.Close)
	ownSite, err := site.New("127.0.0.1:1", "https://wheelhouse.test/prefix")
	storetest.Must(t, err)
	getConfig := func() *config.Config {
		return &config.Config{Webhook: &config.Webhook{URL: receiver.URL, Secret: secret}}
	}
	return &sender{storetest.Open(t), ownSite, getConfig, notify.NewHTTPClient(http.DefaultTransport)}, requests
}

var (
	requested = session.Event{Type: session.ApprovalRequested, CallID: "call-1", Request: session.Request{Tool: "<!everyone>", Arguments: []byte(`{}`)}}
	resolved  = session.Event{Type: session.ApprovalResolved, CallID: "call-1", Decision: session.Deny, ResolvedBy: "owner"}
)

func TestPayloadAndHeaders(t *testing.T) {
	for _, secret := range []string{"", "secret"} {
		s, requests := newTestSender(t, secret, http.StatusNoContent)
		sessionID := storetest.CreateSession(t, s.store, requested)
		storetest.Must(t, s.sendDelivery(t.Context(), notifications.Webhook{SessionID: sessionID, CallID: "call-1"}))
		request := <-requests
		var actual payload
		storetest.Must(t, json.Unmarshal(request.body, &actual))
		link := "https://wheelhouse.test/prefix/s/" + sessionID + "#call-1"
		if actual.Type != session.ApprovalRequested || actual.URL != link || actual.Text != "Approval needed for &lt;!everyone&gt;: "+link || actual.State != session.Pending {
			t.Errorf("unexpected payload: %s", request.body)
		}
		var signature string
		if secret != "" {
			signature = computeSignature(secret, "call-1", request.header.Get("Webhook-Timestamp"), request.body)
		}
		if request.header.Get("Webhook-Id") != "call-1" || request.header.Get("Webhook-Signature") != signature {
			t.Errorf("secret %q: unexpected headers: %v", secret, request.header)
		}
	}
}

func TestOnly2xxCountsAsDelivered(t *testing.T) {
	for status, expected := range map[int]bool{200: true, 202: true, 302: false, 307: false, 404: false, 503: false} {
		s, requests := newTestSender(t, "", status)
		err := s.sendDelivery(t.Context(), notifications.Webhook{SessionID: storetest.CreateSession(t, s.store, requested), CallID: "call-1"})
		if (err == nil) != expected || len(requests) != 1 {
			t.Errorf("status %d: error %v after %d requests, expected delivered=%t after 1", status, err, len(requests), expected)
		}
	}
}

func TestRetryIsSkippedUnlessApprovalIsPending(t *testing.T) {
	s, requests := newTestSender(t, "", http.StatusOK)
	pendingID, resolvedID := storetest.CreateSession(t, s.store, requested), storetest.CreateSession(t, s.store, requested, resolved)
	for name, test := range map[string]struct {
		sessionID                          string
		attemptCount, expectedRequestCount int
	}{
		"retry, pending":          {pendingID, 1, 1},
		"retry, resolved":         {resolvedID, 1, 0},
		"first attempt, resolved": {resolvedID, 0, 1},
		"deleted session":         {"missing", 0, 0},
	} {
		before := len(requests)
		storetest.Must(t, s.sendDelivery(t.Context(), notifications.Webhook{SessionID: test.sessionID, CallID: "call-1", Attempts: test.attemptCount}))
		if requestCount := len(requests) - before; requestCount != test.expectedRequestCount {
			t.Errorf("%s: %d requests, expected %d", name, requestCount, test.expectedRequestCount)
		}
	}
}

func TestPayloadNamesMachine(t *testing.T) {
	s, requests := newTestSender(t, "", http.StatusNoContent)
	storetest.Must(t, s.postApproval(t.Context(), s.getConfig().Webhook, &wire.Approval{Machine: "laptop", Request: session.Request{Tool: "deploy"}}))
	var actual payload
	storetest.Must(t, json.Unmarshal((<-requests).body, &actual))
	if actual.Machine != "laptop" || !strings.HasPrefix(actual.Text, "Approval needed for deploy on laptop: ") {
		t.Errorf("machine = %q and text = %q, expected laptop in both", actual.Machine, actual.Text)
	}
}
