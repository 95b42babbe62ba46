// Package provider holds the code that the model adapters share: streaming requests with retries and a stall timeout,
// reply assembly, redacted user-facing errors, and tool schema normalization.
package provider

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tmaxmax/go-sse"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/config"
)

const (
	// stallTimeout is long because a local model may take minutes to load and to produce its first token.
	stallTimeout = 10 * time.Minute
	// drainTimeout limits the wait for EOF after the last event. An HTTP connection is reused only if its body is read to EOF.
	drainTimeout = 20 * time.Millisecond
	// maxErrorBytes limits how much of a non-stream response is read for its error message.
	maxErrorBytes = 16 << 10
)

// Client requests streamed replies from one model server. It is safe for concurrent use.
type Client struct {
	url    string
	header http.Header
	// secrets holds the API key and the values of headers_env, which are redacted from errors.
	secrets   []string
	extraBody json.RawMessage
	api       config.API
	// isAgent means that url is a remote agent's instead of a model server's, which changes the advice in errors.
	isAgent bool

	mu sync.Mutex
	// rejectedFormats maps a model id to the request formats that the server has rejected for that model.
	rejectedFormats map[string]FormatError

	transport http.RoundTripper // nil except in tests
}

// NewClient returns a client that posts to url. header holds the API's own headers, which settings.Headers may override.
func NewClient(settings config.Agent, url string, header http.Header) *Client {
	c := &Client{url: url, header: header, extraBody: settings.ExtraBody, api: settings.API, isAgent: settings.URL != "", rejectedFormats: map[string]FormatError{}}
	if settings.APIKey != "" {
		c.secrets = append(c.secrets, settings.APIKey)
	}
	for name, value := range settings.Headers {
		c.header.Set(name, value)
		// A server may quote only the token of a value such as "Bearer TOKEN".
		c.secrets = append(append(c.secrets, value), strings.Fields(value)...)
	}
	return c
}

// BuildURL appends version (unless present) and path to baseURL. It preserves the query string, which Azure requires.
func BuildURL(baseURL, version, path string) string {
	base, query, hasQuery := strings.Cut(baseURL, "?")
	url := strings.TrimSuffix(strings.TrimRight(base, "/"), version) + version + path
	if hasQuery {
		url += "?" + query
	}
	return url
}

type Events = iter.Seq2[sse.Event, error]

// Decoder builds a reply from events, and streams it to out. Its errors complete a sentence that begins with "The model server".
type Decoder func(events Events, out agent.Stream) (agent.Reply, error)

// Generate posts request as JSON and decodes the response. It retries transient failures only before the first write to out.
func (c *Client) Generate(ctx context.Context, request any, decode Decoder, out agent.Stream) (agent.Reply, error) {
	body, err := c.encodeBody(request)
	if err != nil {
		return agent.Reply{}, fmt.Errorf("cannot encode the request to the model: %w", err)
	}
	tracked := &writeTrackingStream{Stream: out}
	for attempt := 1; ; attempt++ {
		var reply agent.Reply
		err := c.sendRequestOnce(ctx, body, func(events Events) (err error) {
			reply, err = decode(events, tracked)
			return err
		})
		if err == nil {
			return reply, nil
		}
		if delay, shouldRetry := computeRetryDelay(err, attempt); shouldRetry && !tracked.written {
			if delay >= minReportedDelay {
				out.ReportDelay(fmt.Sprintf("The model server is busy. Retrying in %s.", delay.Round(time.Second)))
			}
			select {
			case <-time.After(delay):
				continue
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return agent.Reply{}, ctx.Err()
		}
		if tracked.written { // Strip sentinel errors such as llm.ErrOverflow, so that no caller retries after partial output.
			err = errors.New(err.Error())
		}
		return agent.Reply{}, c.formatUserError(err, attempt)
	}
}

// StreamOnce posts body and passes the response's events to readEvents, whose errors complete a sentence about the server. It
// never retries, so it suits a request that has side effects.
func (c *Client) StreamOnce(ctx context.Context, body []byte, readEvents func(Events) error) error {
	err := c.sendRequestOnce(ctx, body, readEvents)
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.formatUserError(err, 1)
}

func (c *Client) sendRequestOnce(ctx context.Context, body []byte, readEvents func(Events) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stallTimer := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer stallTimer.Stop()

	response, err := c.postJSON(ctx, body)
	if err != nil {
		return c.newConnectionError(ctx, "cannot be reached", err)
	}
	defer response.Body.Close()
	reader := bufio.NewReader(response.Body)
	if response.StatusCode != http.StatusOK || !isEventStream(response.Header, reader) {
		bodyPrefix, _ := io.ReadAll(io.LimitReader(reader, maxErrorBytes))
		return c.newResponseError(response, bodyPrefix)
	}

	err = readEvents(func(yield func(sse.Event, error) bool) {
		// JSON escaping can make an event larger than the content that it carries.
		for event, err := range sse.Read(reader, &sse.ReadConfig{MaxEventSize: 2 * MaxReplyBytes}) {
			stallTimer.Reset(stallTimeout)
			if err != nil {
				err = c.newConnectionError(ctx, "interrupted its response stream", err)
			}
			if !yield(event, err) {
				return
			}
		}
	})
	if err == nil {
		stallTimer.Reset(drainTimeout)
		_, _ = io.Copy(io.Discard, reader) // the reply is complete; a failure only prevents connection reuse
	}
	return err
}

func (c *Client) postJSON(ctx context.Context, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "text/event-stream")
	return c.sendRequest(request)
}

func (c *Client) sendRequest(request *http.Request) (*http.Response, error) {
	request.Header.Set("User-Agent", "wheelhouse")
	maps.Copy(request.Header, c.header)
	// Redirects are not followed: they could send the API key and the conversation to another host.
	client := http.Client{Transport: c.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return client.Do(request)
}

// isEventStream detects server-sent events by Content-Type or, since some servers omit that, by the first bytes.
func isEventStream(header http.Header, body *bufio.Reader) bool {
	if strings.HasPrefix(header.Get("Content-Type"), "text/event-stream") {
		return true
	}
	start, _ := body.Peek(len("data:"))
	return string(start) == "data:" || string(start) == "event"
}

var errStalled = fmt.Errorf("sent nothing for %.0f minutes", stallTimeout.Minutes())

type writeTrackingStream struct {
	agent.Stream
	written bool
}

func (s *writeTrackingStream) WriteText(delta string) { s.written = true; s.Stream.WriteText(delta) }
func (s *writeTrackingStream) WriteReasoning(delta string) {
	s.written = true
	s.Stream.WriteReasoning(delta)
}
func (s *writeTrackingStream) StartToolCall(name string) {
	s.written = true
	s.Stream.StartToolCall(name)
}
