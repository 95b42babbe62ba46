package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/accounts"
	"example.com/wheelhouse/internal/store/audit"
	"example.com/wheelhouse/internal/store/machines"
	"example.com/wheelhouse/internal/store/notifications"
	"example.com/wheelhouse/session/wire"
)

const maxTokens = 1_000

// CreateToken creates a named API token. The token's secret is returned only by this call.
func (s *Service) CreateToken(ctx context.Context, p wire.Principal, spec wire.NewToken) (wire.Token, error) {
	return s.runSecretCommand(ctx, p, auth.Administer, func(tx *store.Tx) (zero wire.Token, err error) {
		if spec.Role != wire.AgentRole && spec.Role != wire.RunnerRole && validateUserRole(spec.Role) != nil {
			return zero, wire.Errorf(wire.Invalid, `A token's role is "agent", "runner", "viewer", "member" or "owner", not %q.`, spec.Role)
		}
		name, err := validateNewPrincipalName(tx.View, spec.Name)
		if err != nil {
			return zero, err
		}
		if users, err := accounts.ListUsersByName(tx.View, name); err != nil {
			return zero, err
		} else if len(users) > 0 { // Decisions record a token by name, so the token would be indistinguishable from the removed user.
			return zero, wire.Errorf(wire.Conflict, "%q was the name of a person here. Choose another.", users[0].Name)
		}
		if tokens, err := accounts.ListCredentials(tx.View, accounts.TokenCredential); err != nil {
			return zero, err
		} else if len(tokens) >= maxTokens {
			return zero, wire.Errorf(wire.RateLimited, "There are %d tokens, which is the limit. Revoke one first.", maxTokens)
		}
		c := &accounts.Credential{Principal: wire.Principal{Name: name, Role: spec.Role, Person: p.Person}, Kind: accounts.TokenCredential}
		if spec.Role != wire.OwnerRole {
			if c.Person, err = accounts.AllocateTokenIdentity(tx, name, spec.KeepSessions); err != nil {
				return zero, err
			}
		}
		secret, err := auth.IssueCredential(tx, c, 0)
		if err == nil && c.Role == wire.RunnerRole {
			err = addMachine(tx, c.Principal, p)
		}
		if err != nil {
			return zero, err
		}
		return wire.Token{Principal: c.Principal, CreatedAt: c.CreatedAt, Secret: secret}, errors.Join(
			notifications.Announce(tx, p, fmt.Sprintf("New %s token: %s.", c.Role, c.Name)),
			audit.Add(tx, wire.AuditRecord{Actor: p.ActorName(), Action: wire.TokenCreated, Subject: c.Name, Role: c.Role}),
		)
	})
}

// ListTokens returns the named tokens, without their secrets.
func (s *Service) ListTokens(ctx context.Context, p wire.Principal) ([]wire.Token, error) {
	stored, err := s.authorizeAndRead(ctx, p, auth.Administer, func(v *store.View) ([]*accounts.Credential, error) {
		return accounts.ListCredentials(v, accounts.TokenCredential)
	})
	tokens := make([]wire.Token, len(stored))
	for i, c := range stored {
		tokens[i] = wire.Token{Principal: c.Principal, CreatedAt: c.CreatedAt}
	}
	return tokens, err
}

// RevokeToken revokes an API token, and every login link and device credential that was created with that token.
func (s *Service) RevokeToken(ctx context.Context, p wire.Principal, idOrName string) error {
	return s.authorizeAndWrite(ctx, p, auth.Administer, func(tx *store.Tx) error {
		c, err := findToken(tx.View, idOrName)
		if err != nil {
			return err
		}
		if c == nil {
			return wire.Errorf(wire.NotFound, "There is no token %q. `wheelhouse token list` shows them.", idOrName)
		}
		if c.Role == wire.RunnerRole {
			err = machines.Delete(tx, c.ID)
		}
		return errors.Join(
			err, accounts.DeleteInvitationsByCredential(tx, c.ID), accounts.DeleteCredential(tx, c.ID),
			audit.Add(tx, wire.AuditRecord{Actor: p.ActorName(), Action: wire.TokenRevoked, Subject: c.Name}),
		)
	})
}

// findToken returns the named token with this ID or name, or nil. An exact match takes precedence over a match in another case.
func findToken(v *store.View, idOrName string) (*accounts.Credential, error) {
	tokens, err := accounts.ListCredentials(v, accounts.TokenCredential)
	if i := slices.IndexFunc(tokens, func(c *accounts.Credential) bool { return c.ID == idOrName || c.Name == idOrName }); i >= 0 {
		return tokens[i], nil
	}
	key := accounts.FoldName(idOrName)
	if i := slices.IndexFunc(tokens, func(c *accounts.Credential) bool { return accounts.FoldName(c.Name) == key }); i >= 0 {
		return tokens[i], nil
	}
	return nil, err
}
