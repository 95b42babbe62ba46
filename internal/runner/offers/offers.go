// Package offers keeps a node's catalog equal to the agents that the stored machines offer.
package offers

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent/catalog"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/machines"
	"example.com/wheelhouse/internal/wakeup"
)

const retryInterval = time.Second

// Loader copies the stored machines into a catalog. It is safe for concurrent use.
type Loader struct {
	store  *store.Store
	agents *catalog.Catalog
	// stale receives a value after each commit that may have changed a machine, and changed after each change to the catalog.
	stale, changed chan struct{}
	// refreshing keeps an older read from replacing a newer read in the catalog.
	refreshing sync.Mutex
}

// Start loads the stored machines into agents. Call [Loader.Run] to load later changes.
func Start(ctx context.Context, s *store.Store, agents *catalog.Catalog) (*Loader, error) {
	l := &Loader{store: s, agents: agents, stale: make(chan struct{}, 1), changed: make(chan struct{}, 1)}
	s.AddObserver(func(commit store.Commit) {
		if commit.MachinesChanged || commit.Gap {
			wakeup.Send(l.stale)
		}
	})
	return l, l.Refresh(ctx)
}

// Refresh returns once the catalog has every change to a machine that was committed before the call.
func (l *Loader) Refresh(ctx context.Context) error {
	l.refreshing.Lock()
	defer l.refreshing.Unlock()
	stored, err := l.store.Read(ctx, machines.List)
	if err != nil {
		return err
	}
	var loaded []catalog.Machine
	for _, m := range stored {
		machine := catalog.Machine{ID: m.ID, AddedBy: m.AddedBy, Connected: m.NodeID != ""}
		if err := json.Unmarshal(m.Agents, &machine.Agents); err != nil {
			return fmt.Errorf("decode the agents of machine %q: %w", m.ID, err)
		}
		loaded = append(loaded, machine)
	}
	if l.agents.ReplaceMachines(loaded) {
		wakeup.Send(l.changed)
	}
	return nil
}

// Run refreshes the catalog after each commit that changes a machine, and then calls onChange, until ctx ends.
func (l *Loader) Run(ctx context.Context, onChange func()) {
	for {
		select {
		case <-l.stale:
			if err := l.Refresh(ctx); err != nil && ctx.Err() == nil {
				slog.Warn("load the machines; retrying", "error", err)
				time.AfterFunc(retryInterval, func() { wakeup.Send(l.stale) })
			}
		case <-l.changed:
			onChange()
		case <-ctx.Done():
			return
		}
	}
}
