package relay_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/runner/relay"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/accounts"
	"example.com/wheelhouse/internal/store/machines"
	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/session/wire"
)

// Both relays observe one store, whose node holds the runner's connection. The e2e tests use two processes.
func TestUnansweredRequestEndsOnBothNodes(t *testing.T) {
	s := storetest.Open(t)
	write := func(write func(*store.Tx) error) { storetest.Must(t, s.Store.Write(t.Context(), write)) }
	token := &accounts.Credential{Name: "laptop", Role: wire.RunnerRole, Person: "token:laptop", Kind: accounts.TokenCredential}
	write(func(tx *store.Tx) error {
		_, err := auth.IssueCredential(tx, token, 0)
		return errors.Join(err, machines.Add(tx, token.Principal, "owner"), machines.Connect(tx, token.ID, machines.Connection{NodeID: s.Node.ID, Agents: json.RawMessage("[]")}))
	})
	received := make(chan context.Context)
	relay.Start(t.Context(), s.Store, s.Node.ID, func(ctx context.Context, _, _ string, _ json.RawMessage) (json.RawMessage, error) {
		received <- ctx
		<-ctx.Done()
		return nil, ctx.Err()
	})
	caller := relay.Start(t.Context(), s.Store, "other node", nil)
	expectEnd := func(expected error, end func(cancel context.CancelFunc)) {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		errs := make(chan error)
		go func() {
			_, err := caller.CallRaw(ctx, "laptop", "method", json.RawMessage("{}"))
			errs <- err
		}()
		handlerCtx := <-received
		end(cancel)
		if err := <-errs; !errors.Is(err, expected) {
			t.Errorf("the request failed with %v, expected %v", err, expected)
		}
		if <-handlerCtx.Done(); !errors.Is(handlerCtx.Err(), context.Canceled) {
			t.Errorf("the handler's context ended with %v, expected a cancellation", handlerCtx.Err())
		}
	}
	expectEnd(context.Canceled, func(cancel context.CancelFunc) { cancel() })
	expectEnd(agent.ErrMachineOffline, func(context.CancelFunc) {
		write(func(tx *store.Tx) error { return machines.Disconnect(tx, token.ID, s.Node.ID) })
	})
}
