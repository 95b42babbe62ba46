package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func (f *fixture) createRequestOfSize(key string, byteCount int) wire.Approval {
	return requestJSON[wire.Approval](f, "POST /v1/approvals", fmt.Sprintf(`{"tool":"t","key":%q,"arguments":{"x":%q}}`, key, strings.Repeat("x", byteCount)))
}

// inboxSubscriber merges the frames of a socket into an inbox, and counts their bytes.
type inboxSubscriber struct {
	t         *testing.T
	conn      *websocket.Conn
	inbox     *session.Inbox
	byteCount int
}

func (f *fixture) subscribeToInbox() *inboxSubscriber {
	conn, _, err := websocket.Dial(f.t.Context(), f.url+"/v1/stream?topic=inbox", &websocket.DialOptions{HTTPHeader: f.header})
	must(f.t, err)
	f.t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	s := &inboxSubscriber{t: f.t, conn: conn}
	s.readUntil(wire.Subscribed)
	s.inbox = session.NewInbox(new(requestJSON[session.InboxSnapshot](f, "GET /v1/inbox", "")))
	return s
}

func (s *inboxSubscriber) readUntil(frameType session.MutationType) (frame wire.Frame) {
	for frame.Type != frameType {
		_, data, err := s.conn.Read(s.t.Context())
		must(s.t, err)
		frame, s.byteCount = wire.Frame{}, s.byteCount+len(data)
		must(s.t, json.Unmarshal(data, &frame))
	}
	return frame
}

// mergeNextInfo merges one frame, and checks that the inbox then has the requests expectedCallIDs.
func (s *inboxSubscriber) mergeNextInfo(expectedCallIDs []string) {
	s.t.Helper()
	if outcome := s.inbox.Merge(s.readUntil(session.SessionMutation).Mutation); outcome != session.Applied {
		s.t.Fatalf("merge outcome = %d, expected Applied", outcome)
	}
	var callIDs []string
	for _, w := range s.inbox.Approvals() {
		callIDs = append(callIDs, w.Request.CallID)
	}
	if !slices.Equal(callIDs, expectedCallIDs) {
		s.t.Fatalf("pending call ids = %v, expected %v", callIDs, expectedCallIDs)
	}
}

func TestPendingRequestsCostLinearBytesOnTheSocket(t *testing.T) {
	const requestCount, maxOverheadBytes = 100, 1200
	for requestBytes, listedBytes := range map[int]int{2000: 2000, 20_000: 0} {
		f := startServer(t, config.Config{})
		subscribers := []*inboxSubscriber{f.subscribeToInbox()}
		var requests []wire.Approval
		var callIDs []string
		expectPendingRequests := func() {
			for _, s := range subscribers {
				s.mergeNextInfo(callIDs)
			}
		}
		for i := range requestCount {
			if i == requestCount/2 {
				subscribers = append(subscribers, f.subscribeToInbox())
			}
			requests = append(requests, f.createRequestOfSize("one", requestBytes))
			callIDs = append(callIDs, requests[i].CallID)
			expectPendingRequests()
		}
		for len(requests) > 0 {
			i := len(requests) / 2
			f.sendRequestExpecting2xx("POST "+formatApprovalPath(requests[i]), `{"decision":"deny"}`)
			requests, callIDs = slices.Delete(requests, i, i+1), slices.Delete(callIDs, i, i+1)
			expectPendingRequests()
		}
		// The factor 2 allows for the frames that repeat a short list.
		if actual, limit := subscribers[0].byteCount, 2*requestCount*(listedBytes+maxOverheadBytes); actual > limit {
			t.Errorf("%d requests of %d bytes cost %d bytes, expected at most %d", requestCount, requestBytes, actual, limit)
		}
	}
}

func TestListsSummarizeLargeRequests(t *testing.T) {
	const largeBytes = 50_000
	f := startServer(t, config.Config{})
	f.createRequestOfSize("one", 100)
	large := f.createRequestOfSize("one", largeBytes)
	sessionPath := "/v1/sessions/" + large.SessionID
	for route, body := range map[string]string{"GET /v1/inbox": "", "GET /v1/sessions": "", "POST " + sessionPath + "/marks": `{"pinned":true}`} {
		if response := f.sendRequestExpecting2xx(route, body); len(response) > largeBytes/10 || !strings.Contains(response, large.CallID) {
			t.Errorf("%s has %d bytes, expected a summary of the large request", route, len(response))
		}
	}
	listed := requestJSON[session.InboxSnapshot](f, "GET /v1/inbox", "").Waiting.Items[0].Approvals
	if listed[0].OmittedBytes != 0 || listed[0].Arguments == nil || listed[1].OmittedBytes != len(large.Arguments) {
		t.Errorf("expected the small request and a summary, got %+v and %+v", listed[0], listed[1])
	}
	f.sendRequestExpectingError("POST "+formatApprovalPath(large), fmt.Sprintf(`{"decision":"allow","args_hash":%q}`, listed[1].ArgsHash), http.StatusConflict, "args_hash")
	if whole := requestJSON[session.Info](f, "GET "+sessionPath, "").Approvals[1]; string(whole.Arguments) != string(large.Arguments) {
		t.Errorf("GET %s has %d bytes of the large request's arguments, expected %d", sessionPath, len(whole.Arguments), len(large.Arguments))
	}
}
