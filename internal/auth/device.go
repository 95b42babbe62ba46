package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/accounts"
	"example.com/wheelhouse/internal/store/audit"
	"example.com/wheelhouse/internal/store/idempotency"
	"example.com/wheelhouse/session/wire"
)

// A browser authenticates with two secrets. Browsers send the cookie to every port of the host, so a server on another port can
// read and overwrite the cookie. The device secret is in localStorage, which only this server's origin can access.

func newMissingDeviceSecretError() *wire.Error {
	return wire.Errorf(wire.IncompleteSignIn, "The request has no device secret, and the sign-in cookie alone grants no access. "+
		"Reload the page, or send a token as `Authorization: Bearer`.")
}

// ExtractDeviceSecret returns the device secret in r's [wire.DeviceSecretHeader] or WebSocket subprotocols, or "".
func ExtractDeviceSecret(r *http.Request) string {
	for _, protocols := range r.Header.Values("Sec-WebSocket-Protocol") {
		for protocol := range strings.SplitSeq(protocols, ",") {
			if secret, ok := strings.CutPrefix(strings.TrimSpace(protocol), wire.DeviceSecretSubprotocolPrefix); ok {
				return secret
			}
		}
	}
	return r.Header.Get(wire.DeviceSecretHeader)
}

// HasCookie reports whether r has a sign-in cookie, valid or not.
func (a *Auth) HasCookie(r *http.Request) bool { return len(r.CookiesNamed(a.cookieName)) > 0 }

// hasDeviceCookie reports whether r has the cookie of device. It checks every cookie with the name, because a server on
// another port can add cookies with a longer path, which browsers send first.
func (a *Auth) hasDeviceCookie(r *http.Request, device *accounts.Credential) bool {
	return slices.ContainsFunc(r.CookiesNamed(a.cookieName), func(c *http.Cookie) bool { return hashSecret(c.Value) == device.Hash })
}

func (a *Auth) findDevice(ctx context.Context, deviceSecret string) (*accounts.Credential, error) {
	return a.store.Read(ctx, func(v *store.View) (*accounts.Credential, error) {
		return accounts.FindDeviceBySecret(v, hashSecret(deviceSecret))
	})
}

// IdentifyDevice returns the principal that deviceSecret was issued to, or the zero value. It does not check the cookie, so use
// the result only to name an account on the sign-in page.
func (a *Auth) IdentifyDevice(ctx context.Context, deviceSecret string) (wire.Principal, error) {
	device, err := a.findDevice(ctx, deviceSecret)
	if device == nil {
		return wire.Principal{}, err
	}
	return device.Principal, err
}

// authenticateDevice requires a device secret and the cookie of the same sign-in. A browser deletes its drafts on
// [wire.Unauthenticated], so every failure that a server on another port can cause is [wire.IncompleteSignIn].
func (a *Auth) authenticateDevice(r *http.Request) (wire.Principal, error) {
	secret := ExtractDeviceSecret(r)
	if secret == "" && !a.HasCookie(r) {
		return wire.Principal{}, wire.Errorf(wire.Unauthenticated, "You are not signed in. Ask an owner for a sign-in link, or send a token as `Authorization: Bearer`.")
	}
	if secret == "" || secret == wire.NoDeviceSecret {
		err := newMissingDeviceSecretError()
		if secret == "" && r.Header.Get("Idempotency-Key") != "" {
			// A tab that still runs release 0.1.0 may be retrying a message that has arrived. Without RetryAfter, its outbox would
			// mark the message as not sent, instead of keeping it for the reloaded page to confirm.
			err.RetryAfter = 5
		}
		return wire.Principal{}, err
	}
	device, err := a.findDevice(r.Context(), secret)
	switch {
	case err != nil:
		return wire.Principal{}, err
	case device == nil:
		return wire.Principal{}, wire.Errorf(wire.Unauthenticated, "This browser has been signed out. Ask an owner for a new sign-in link.")
	case !a.hasDeviceCookie(r, device):
		return wire.Principal{}, wire.Errorf(wire.IncompleteSignIn, "This browser's sign-in cookie was deleted or overwritten. Sign in again.")
	}
	device.Until = device.ExpiresAt
	return device.Principal, nil
}

// issueDeviceSecret generates the device secret of the device credential id, and stores the secret's hash.
func issueDeviceSecret(tx *store.Tx, id string) (string, error) {
	secret := "whd_" + strings.ToLower(rand.Text())
	return secret, accounts.SetDeviceSecret(tx, id, hashSecret(secret))
}

// revokeDevice revokes the sign-in of r's device secret, and returns the revoked credential or nil.
func revokeDevice(tx *store.Tx, r *http.Request) (*accounts.Credential, error) {
	device, err := accounts.FindDeviceBySecret(tx.View, hashSecret(ExtractDeviceSecret(r)))
	if device == nil {
		return nil, err
	}
	return device, errors.Join(accounts.DeleteCredential(tx, device.ID), audit.Add(tx, wire.AuditRecord{Actor: device.ActorName(), Action: wire.SignedOut, Subject: device.ID}))
}

// EnrollDevice issues a device secret to a browser that signed in before device secrets existed. The browser proves its origin
// with signInID, which the page saved in localStorage and which the cookie does not reveal. A sign-in enrolls once. Repeated
// calls within loginRetryWindow return the same secret, because several tabs may enroll concurrently.
// Audit exports contain signInID, so an enrollment is announced and audited like a new sign-in.
func (a *Auth) EnrollDevice(r *http.Request, signInID string) (deviceSecret string, err error) {
	errRejected := wire.Errorf(wire.IncompleteSignIn, "This browser's sign-in cannot be upgraded. Sign in again.")
	for _, cookie := range r.CookiesNamed(a.cookieName) {
		device, err := a.findCredential(r.Context(), cookie.Value)
		if err != nil {
			return "", err
		}
		if device == nil || hashSecret(device.ID) != hashSecret(signInID) { // Comparing hashes hides the ID from timing.
			continue
		}
		var login deviceLogin
		ctx := idempotency.WithKey(idempotency.WithSecret(r.Context(), cookie.Value), "enroll "+signInID, func() string { return "" })
		err = a.store.Write(ctx, func(tx *store.Tx) (err error) {
			login, err = idempotency.RunEncrypted(ctx, tx, idempotency.Anonymous, func(tx *store.Tx) (deviceLogin, error) {
				if unenrolled, err := accounts.FindDeviceWithoutSecret(tx.View, signInID); unenrolled == nil {
					return deviceLogin{}, cmp.Or(err, error(errRejected))
				}
				secret, err := issueDeviceSecret(tx, signInID)
				return deviceLogin{DeviceSecret: secret, CreatedAt: tx.Now}, errors.Join(err, recordSignIn(tx, device))
			})
			if err == nil && tx.Now.Sub(login.CreatedAt) > loginRetryWindow {
				return errRejected
			}
			return err
		})
		if err != nil {
			return "", err
		}
		return login.DeviceSecret, nil
	}
	return "", errRejected
}
