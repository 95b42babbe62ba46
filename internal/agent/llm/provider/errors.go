package provider

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/llm"
	"example.com/wheelhouse/internal/config"
)

// requestError is a failed model request, classified for the retry loop and the adapters.
type requestError struct {
	text string
	// kind is the sentinel error from classifyError, or nil. If it is set, only a changed request can succeed.
	kind error
	// transient means that the same request may succeed later, after retryAfter if the server sent a delay.
	transient  bool
	retryAfter time.Duration
	// isBadRequest makes the error match llm.ErrBadRequest.
	isBadRequest bool
	// statusCode is the HTTP status of a response that was not an event stream, or 0.
	statusCode int
}

// GetStatusCode returns the HTTP status of the response that err describes, or 0 if err has another cause.
func GetStatusCode(err error) int {
	if failure, ok := errors.AsType[*requestError](err); ok {
		return failure.statusCode
	}
	return 0
}

func (e *requestError) Error() string { return e.text }
func (e *requestError) Unwrap() error { return e.kind }

func (e *requestError) Is(target error) bool { return e.isBadRequest && target == llm.ErrBadRequest }

// formatUserError returns an error with a redacted message for the user. It wraps only err's sentinel, which holds no secret.
func (c *Client) formatUserError(err error, attempts int) error {
	subject, _ := c.describeServer()
	text := subject + " " + err.Error()
	secrets := slices.Clone(c.secrets)
	if u, parseErr := url.Parse(c.url); parseErr == nil {
		text = fmt.Sprintf("%s at %s %v", subject, u.Host, err)
		secrets = append(secrets, agent.ListQueryValues(u)...)
	}
	// Truncate after redacting, because agent.Redact would not match a partial API key.
	text = strings.TrimSuffix(fmt.Sprintf("%.1000s", agent.Redact(text, secrets)), ".") + "."
	failure, isRequestError := errors.AsType[*requestError](err)
	if isRequestError && failure.retryAfter >= time.Second {
		text += fmt.Sprintf(" Try again in %s.", failure.retryAfter.Round(time.Second))
	}
	if attempts > 1 {
		text += fmt.Sprintf(" Tried %d times.", attempts)
	}
	if isRequestError {
		return &requestError{text: text, kind: failure.kind, isBadRequest: failure.isBadRequest, statusCode: failure.statusCode}
	}
	return errors.New(text)
}

// describeServer returns the subject of error messages, and the configuration key that holds the server's address.
func (c *Client) describeServer() (subject, urlKey string) {
	if c.isAgent {
		return "The agent", "url"
	}
	return "The model server", "base_url"
}

func (c *Client) newConnectionError(ctx context.Context, description string, err error) error {
	if cause := context.Cause(ctx); errors.Is(cause, errStalled) || errors.Is(cause, errListTimeout) {
		return cause
	}
	if errors.Is(err, bufio.ErrTooLong) {
		return ErrTooLarge
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("is not trusted: %w", err)
	}
	_, urlKey := c.describeServer()
	return &requestError{text: fmt.Sprintf("%s (%v). Check that it is running, and that %s is right", description, err, urlKey), transient: true}
}

func (c *Client) newResponseError(response *http.Response, body []byte) error {
	status := response.StatusCode
	text := strings.TrimSpace(fmt.Sprintf("answered %d %s", status, http.StatusText(status)))
	retryAfter := cmp.Or(parseRetryAfter(response.Header), findRetryDelayInBody(string(body)))
	kind := classifyError(status, string(body))
	_, urlKey := c.describeServer()
	switch {
	case c.isAgent && status == http.StatusOK:
		text = fmt.Sprintf("answered with %q, not an event stream. Check that url is the agent's AG-UI endpoint", response.Header.Get("Content-Type"))
	case c.isAgent && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		text += ". Check the credentials in headers_env"
	case c.isAgent && (status == http.StatusNotFound || status == http.StatusMethodNotAllowed):
		text += ". Check that url is the agent's AG-UI endpoint"
	case c.api == config.APIChat && status/100 == 4 && responsesOnlyPattern.Match(body):
		kind = nil // A fallback that omits reasoning_effort would hide the cause.
		text += `. This model needs the Responses API: set api = "responses" in the agent's configuration`
	case status/100 == 4 && bytes.Contains(body, []byte("anthropic-workspace-id")):
		text += ". Check that headers_env sets anthropic-workspace-id to one of the key's workspaces"
	case status == http.StatusOK:
		text = fmt.Sprintf("answered with %q, not an event stream. Check base_url, which usually ends in /v1, and that the server can stream", response.Header.Get("Content-Type"))
	case status == http.StatusUnauthorized && len(c.secrets) == 0:
		text += ". It needs a key: name the key's variable in api_key_env or --api-key-env"
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		text += ". Check the key that api_key_env names, any headers_env, and that the key may use this model"
	case status == http.StatusNotFound:
		text += ". Check the model's name and base_url, which usually ends in /v1"
		if c.api == config.APIResponses {
			text += `. If the server has no Responses API, set api = "chat"`
		}
	case status/100 == 3:
		target, _, _ := strings.Cut(response.Header.Get("Location"), "?")
		text += fmt.Sprintf(", pointing to %q. Redirects are not followed: correct %s", target, urlKey)
	}
	message := extractErrorMessage(body)
	if message == "" && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		message = string(body)
	}
	if serverMessage := strings.Join(strings.Fields(strings.ToValidUTF8(message, "")), " "); serverMessage != "" {
		text += ". It said: " + serverMessage
	}
	isBadRequest := status == http.StatusBadRequest || status == http.StatusUnsupportedMediaType || status == http.StatusUnprocessableEntity
	return &requestError{text: text, kind: kind, transient: isRetryableResponse(status, response.Header), retryAfter: retryAfter, isBadRequest: isBadRequest, statusCode: status}
}

// NewStreamError converts data, the payload of an error event in a response stream, to an error.
func NewStreamError(data string) error {
	text := "reported an error: " + cmp.Or(extractErrorMessage([]byte(data)), data)
	// OpenRouter, vLLM and llama.cpp put an HTTP status in error.code. Other servers put a string there, so Code stays 0.
	var coded struct{ Error struct{ Code int } }
	_ = json.Unmarshal([]byte(data), &coded)
	status := coded.Error.Code
	transient := isRetryableResponse(status, nil) || transientTypePattern.MatchString(data)
	return &requestError{text: text, kind: classifyError(status, data), transient: transient, retryAfter: findRetryDelayInBody(data)}
}

// extractErrorMessage returns the message of a JSON error body. Servers put it in error, message or detail, possibly
// nested, and Gemini wraps the object in an array.
func extractErrorMessage(data []byte) string {
	var value any
	if json.Unmarshal(data, &value) != nil {
		return ""
	}
	return findNestedErrorMessage(value)
}

func findNestedErrorMessage(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case map[string]any:
		message := cmp.Or(findNestedErrorMessage(value["message"]), findNestedErrorMessage(value["error"]), findNestedErrorMessage(value["detail"]))
		// OpenRouter's message is generic. The upstream provider's response is in metadata.raw.
		metadata, _ := value["metadata"].(map[string]any)
		if raw := findNestedErrorMessage(metadata["raw"]); raw != "" {
			message += ": " + raw
		}
		return message
	case []any:
		if len(value) > 0 {
			return findNestedErrorMessage(value[0])
		}
	}
	return ""
}

// Model servers have no common error codes for rejected requests, so these patterns match the error message.
var (
	overflowPattern = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`context_length_exceeded`,     // OpenAI, Groq
		`maximum (context|model) len`, // OpenAI, vLLM, OpenRouter, DeepSeek, Mistral
		`prompt (is )?too long`,       // Anthropic, Ollama
		`exceed(s|ed)?[ _](the )?(model's )?(available |max(imum)? )?context`, // llama.cpp, Ollama, Anthropic, OpenAI
		`context (size|length) (has been exceeded|is only)`,                   // llama.cpp, vLLM
		`input token count .* exceeds`,                                        // Gemini
	}, "|"))
	// imagePattern also matches the error with which llama.cpp's Responses API rejects an image in a tool result.
	imagePattern = regexp.MustCompile(`(?i)\b(images?|image_url|multi-?modal)\b|(^| )vision\b|tool call should be 'Input text'`)
	// responsesOnlyPattern matches the errors with which Chat Completions refers a model, or its tools, to the Responses API.
	responsesOnlyPattern = regexp.MustCompile(`(?i)v1/responses|responses (API|endpoint)|not supported in the v1/chat/completions|chatCompletion operation does not work`)
)

// classifyError maps an error response to a sentinel such as llm.ErrOverflow if a modified request may succeed, or else to nil.
func classifyError(status int, body string) error {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusTooManyRequests:
		return nil
	case status == http.StatusRequestEntityTooLarge, overflowPattern.MatchString(body):
		return llm.ErrOverflow
	}
	for _, format := range formatErrorPatterns {
		if format.pattern.MatchString(body) {
			return format.err
		}
	}
	if imagePattern.MatchString(extractErrorMessage([]byte(body))) {
		return llm.ErrImages
	}
	return nil
}
