package client

import (
	"context"
	"encoding/json"
	"net/url"

	"example.com/wheelhouse/session/wire"
)

const (
	mePath   = "/v1/me"
	pushPath = "/v1/push"
)

// Me returns the principal that the client is authenticated as.
func (c *Client) Me(ctx context.Context) (*wire.Principal, error) {
	return getJSON[wire.Principal](ctx, c, mePath)
}

// IsSignedOut reports whether err means that the server did not accept the client's credential.
func IsSignedOut(err error) bool {
	code := wire.CodeOf(err)
	return code == wire.Unauthenticated || code == wire.IncompleteSignIn
}

// Login exchanges token for the sign-in cookie and the device secret. Only the browser transport stores them.
func (c *Client) Login(ctx context.Context, token string) (*wire.Principal, error) {
	return sendJSON[wire.Principal](ctx, c, "POST", "/v1/login", wire.Login{Token: token})
}

// Logout invalidates the client's sign-in cookie and device secret.
func (c *Client) Logout(ctx context.Context) error {
	return c.sendWithoutBody(ctx, "POST", "/v1/logout")
}

// LoginLink creates a single-use sign-in link.
func (c *Client) LoginLink(ctx context.Context) (*wire.LoginLink, error) {
	return sendJSON[wire.LoginLink](ctx, c, "POST", "/v1/login-links", struct{}{})
}

// Tokens lists the named API tokens, without their secrets.
func (c *Client) Tokens(ctx context.Context) ([]wire.Token, error) {
	return getList[wire.Token](ctx, c, "/v1/tokens")
}

// ListMachines lists the machines, each of which is a token with [wire.RunnerRole].
func (c *Client) ListMachines(ctx context.Context) ([]wire.Machine, error) {
	return getList[wire.Machine](ctx, c, "/v1/machines")
}

// CreateToken creates a named token. Its secret is returned only in this response.
func (c *Client) CreateToken(ctx context.Context, token wire.NewToken) (*wire.Token, error) {
	return sendJSON[wire.Token](ctx, c, "POST", "/v1/tokens", token)
}

// RevokeToken revokes the token with this id or name.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	return c.sendWithoutBody(ctx, "DELETE", "/v1/tokens/"+url.PathEscape(id))
}

// Pair creates a sign-in link, its QR image and a short code, for signing in on a phone.
func (c *Client) Pair(ctx context.Context) (*wire.Pairing, error) {
	return sendJSON[wire.Pairing](ctx, c, "POST", "/v1/pairings", struct{}{})
}

// Devices lists the browsers in which the current user is signed in.
func (c *Client) Devices(ctx context.Context) ([]wire.Device, error) {
	return getList[wire.Device](ctx, c, "/v1/devices")
}

// RevokeDevice signs out the device with this id.
func (c *Client) RevokeDevice(ctx context.Context, id string) error {
	return c.sendWithoutBody(ctx, "DELETE", "/v1/devices/"+url.PathEscape(id))
}

// DismissAnnouncement dismisses, for this browser, the security notice that [Conn.Announcement] returns.
func (c *Client) DismissAnnouncement(ctx context.Context) error {
	return c.sendWithoutBody(ctx, "DELETE", "/v1/announcement")
}

// PushKey returns the public key that a browser needs to subscribe to Web Push notifications.
func (c *Client) PushKey(ctx context.Context) (*wire.PushKey, error) {
	return getJSON[wire.PushKey](ctx, c, pushPath)
}

// StartPushes registers subscription to receive this browser's push notifications.
func (c *Client) StartPushes(ctx context.Context, subscription wire.PushSubscription) error {
	body, err := json.Marshal(subscription)
	if err == nil {
		_, err = c.sendWithRetries(ctx, newRequestWithBody("POST", pushPath, "application/json", body))
	}
	return err
}

// StopPushes deletes this browser's push subscription.
func (c *Client) StopPushes(ctx context.Context) error {
	return c.sendWithoutBody(ctx, "DELETE", pushPath)
}
