package hook

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/wheelhouse/client"
)

// scriptedTransport returns its responses in order, and then blocks until each request's context ends.
type scriptedTransport struct {
	client.Transport
	responses []client.Response
}

func (s *scriptedTransport) Do(ctx context.Context, _ client.Request) (client.Response, error) {
	if len(s.responses) == 0 {
		<-ctx.Done()
		return client.Response{}, ctx.Err()
	}
	response := s.responses[0]
	s.responses = s.responses[1:]
	return response, nil
}

func newResponse(status int, body string) client.Response {
	return client.Response{Status: status, Body: io.NopCloser(strings.NewReader(body))}
}

func TestFailurePrintsNoReply(t *testing.T) {
	const payload = `{"hook_event_name":"PermissionRequest","session_id":"s","cwd":"/p","tool_name":"Bash","tool_input":{"command":"make"}}`
	newPending := func() client.Response { return newResponse(201, `{"session_id":"s","call_id":"c","state":"pending"}`) }
	newPage := func() client.Response { return newResponse(200, "<html>allowed</html>") }
	newRevoked := func() client.Response {
		return newResponse(401, `{"error":{"code":"unauthenticated","message":"revoked"}}`)
	}
	for name, c := range map[string]struct {
		responses        []client.Response
		expectedError    string
		expectedDuration time.Duration
	}{
		"no response":                     {nil, "no response within 4s", requestTimeout},
		"no response during the wait":     {[]client.Response{newPending()}, "no response within 4s", longPollDuration + requestTimeout},
		"a proxy's page":                  {[]client.Response{newPage()}, "not valid Wheelhouse JSON", 0},
		"a proxy's page during the wait":  {[]client.Response{newPending(), newPage(), newPage()}, "not valid Wheelhouse JSON", 0},
		"a revoked token":                 {[]client.Response{newRevoked()}, "revoked", 0},
		"a revoked token during the wait": {[]client.Response{newPending(), newRevoked(), newRevoked()}, "revoked", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var stdout bytes.Buffer
			connect := func() (*client.Client, error) {
				return client.NewWithTransport(&scriptedTransport{responses: c.responses}), nil
			}
			start := time.Now()
			err := codexAgent.HandlePayload(t.Context(), Options{Connect: connect, BlockingWait: DefaultBlockingWait, Stdin: strings.NewReader(payload), Stdout: &stdout})
			if elapsed := time.Since(start); err == nil || !strings.Contains(err.Error(), c.expectedError) || stdout.Len() > 0 || elapsed != c.expectedDuration {
				t.Errorf("%s: the hook returned %v and printed %q after %v, expected %q after %v", name, err, &stdout, elapsed, c.expectedError, c.expectedDuration)
			}
		})
	}
}

func TestOversizedPayloadIsNotSent(t *testing.T) {
	connect := func() (*client.Client, error) { return nil, errors.New("the hook connected") }
	err := claudeAgent.HandlePayload(t.Context(), Options{Connect: connect, Stdin: bytes.NewReader(make([]byte, maxPayloadBytes+1))})
	if err == nil || !strings.Contains(err.Error(), "exceeds") {
		t.Errorf("the hook returned %v, expected the payload limit", err)
	}
}
