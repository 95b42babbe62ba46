package agui

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/llm/provider"
	"example.com/wheelhouse/internal/config"
)

const checkTimeout = 20 * time.Second

// CheckConnectivity starts no run, because a run can have side effects and a cost. It posts a body that is not JSON, which the
// specification requires an agent to reject before a run starts.
func (a *Agent) CheckConnectivity(ctx context.Context, _ []agent.Tool) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, checkTimeout, fmt.Errorf("the agent timed out after %v. Check url and the agent's log", checkTimeout))
	defer cancel()
	status, err := postInvalidInput(ctx, a.client)
	if err != nil {
		return "", err
	}
	credentials := "Not verified: whether it requires credentials, its event stream, its model and its tools."
	if len(a.settings.Headers) > 0 {
		credentials = "Not verified: the credentials in headers_env, its event stream, its model and its tools."
		anonymousClient := provider.NewClient(config.Agent{URL: a.settings.URL}, a.settings.URL, http.Header{})
		if status, _ := postInvalidInput(ctx, anonymousClient); status == http.StatusUnauthorized || status == http.StatusForbidden {
			credentials = "It accepts the credentials in headers_env. Not verified: its event stream, its model and its tools."
		}
	}
	return fmt.Sprintf("The agent's URL answered an invalid request with status %d. No run was requested. %s", status, credentials), nil
}

// postInvalidInput returns an error unless the response's status shows that a handler received the body.
func postInvalidInput(ctx context.Context, client *provider.Client) (status int, err error) {
	// FastAPI checks a route's credentials only for a body that is valid JSON or empty. The empty body is sent only to a server that
	// validates its input, which status 422 shows, because Express converts an empty body to {}.
	for _, body := range []string{"{", ""} {
		if err = client.StreamOnce(ctx, []byte(body), func(provider.Events) error { return nil }); err == nil {
			return http.StatusOK, nil
		}
		if status = provider.GetStatusCode(err); status != http.StatusUnprocessableEntity {
			break
		}
	}
	switch status {
	// Hono and Next.js answer 500 if a handler fails to parse its body.
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError:
		return status, nil
	}
	return status, err
}
