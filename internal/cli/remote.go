package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"example.com/wheelhouse/client"
)

func getServerURL() string {
	return strings.TrimRight(cmp.Or(os.Getenv("WHEELHOUSE_URL"), "http://127.0.0.1:8321"), "/")
}

func getTokenFromEnv() string { return strings.TrimSpace(os.Getenv("WHEELHOUSE_TOKEN")) }

func newClientFromEnv() (*client.Client, error) {
	token := getTokenFromEnv()
	if token == "" {
		return nil, errors.New("WHEELHOUSE_TOKEN is not set: set it to a token from the app's settings, or to the one that the server was started with")
	}
	c, err := client.New(getServerURL(), token)
	if err != nil {
		return nil, fmt.Errorf("WHEELHOUSE_URL: %w", err)
	}
	return c, nil
}

func formatSessionURL(id string) string { return getServerURL() + "/s/" + url.PathEscape(id) }

// checkSessionExists returns an error at once for an unknown id or an unreachable server, without retrying.
func checkSessionExists(ctx context.Context, c *client.Client, id string) error {
	if id == "" {
		return errors.New("the session id is empty: it is the last part of the session's address in the app")
	}
	_, err := c.Session(ctx, id)
	return err
}

// isRemotePlainHTTP reports whether requests to serverURL leave this machine unencrypted.
func isRemotePlainHTTP(serverURL *url.URL) bool {
	return serverURL.Scheme == "http" && serverURL.Hostname() != "localhost" && !net.ParseIP(serverURL.Hostname()).IsLoopback()
}
