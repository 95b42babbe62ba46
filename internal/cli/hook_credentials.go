package cli

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/internal/hook"
	"example.com/wheelhouse/session/wire"
)

// obtainHookCredentials returns credentials with the agent role: WHEELHOUSE_TOKEN, or else stored if they are still valid, or else
// those of a new token.
func obtainHookCredentials(ctx context.Context, dataLocation *storeLocation, agent *hook.Agent, stored hook.Credentials) (hook.Credentials, error) {
	// Unless the command names a server, a working hook keeps its own, even if another server runs on this machine.
	if stored.Token != "" && getTokenFromEnv() == "" && !dataLocation.hasDataOrDatabaseFlag() {
		if _, _, err := identifyToken(ctx, stored.URL, stored.Token); err == nil {
			return stored, nil
		}
	}
	url, token, err := dataLocation.obtainURLAndToken(ctx)
	if err != nil && stored.Token == "" {
		return stored, fmt.Errorf("%w; for a server on another machine, set WHEELHOUSE_URL and WHEELHOUSE_TOKEN", err)
	} else if err != nil { // The command names no reachable server, so the stored credentials apply.
		url, token = stored.URL, stored.Token
	}
	url = strings.TrimRight(url, "/")
	c, me, err := identifyToken(ctx, url, token)
	switch {
	case wire.CodeOf(err) == wire.Unauthenticated:
		return stored, fmt.Errorf("%s rejects the token; set WHEELHOUSE_URL and a valid WHEELHOUSE_TOKEN, and install the hook again: %w", url, err)
	case err != nil:
		return stored, err
	case url == stored.URL && token == stored.Token:
		return stored, nil
	case me.Role == wire.AgentRole:
		return hook.Credentials{URL: url, Token: token, TokenName: me.Name}, nil
	case url == stored.URL:
		if _, _, err := identifyToken(ctx, url, stored.Token); wire.CodeOf(err) != wire.Unauthenticated {
			return stored, err
		}
	}
	created, err := createHookToken(ctx, c, agent)
	if err != nil {
		return stored, fmt.Errorf("cannot create the hook's token, which needs an owner's access: %w", err)
	}
	return hook.Credentials{URL: url, Token: created.Secret, TokenName: created.Name, IsTokenOwned: true}, nil
}

func identifyToken(ctx context.Context, url, token string) (*client.Client, *wire.Principal, error) {
	c, err := client.New(url, token)
	if err != nil {
		return nil, nil, err
	}
	me, err := c.Me(ctx)
	return c, me, err
}

// createHookToken creates a token with a name such as "claude-laptop", or "claude-laptop-2" if that name is taken.
func createHookToken(ctx context.Context, c *client.Client, agent *hook.Agent) (*wire.Token, error) {
	const maxAttempts = 100
	hostName, _ := os.Hostname() // After an error, baseName ends with "-".
	baseName := agent.Program + "-" + regexp.MustCompile(`^[A-Za-z0-9-]*`).FindString(hostName)
	for attempt, name := 1, baseName; ; attempt, name = attempt+1, fmt.Sprintf("%s-%d", baseName, attempt+1) {
		token, err := c.CreateToken(ctx, wire.NewToken{Name: name, Role: wire.AgentRole})
		if wire.CodeOf(err) != wire.Conflict || attempt == maxAttempts {
			return token, err
		}
	}
}

// revokeHookToken revokes the token by its id, because its name may since have been given to another token.
func revokeHookToken(ctx context.Context, dataLocation *storeLocation, credentials hook.Credentials) error {
	_, principal, err := identifyToken(ctx, credentials.URL, credentials.Token)
	if wire.CodeOf(err) == wire.Unauthenticated {
		return nil
	} else if err != nil {
		return err
	}
	owner, err := dataLocation.connectAsOwner(ctx)
	if err != nil {
		return err
	}
	return owner.RevokeToken(ctx, principal.ID)
}
