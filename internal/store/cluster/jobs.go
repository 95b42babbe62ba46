package cluster

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/wakeup"
	"example.com/wheelhouse/session"
)

const jobRetryDelay = time.Second

// RunBackgroundJob calls job repeatedly until ctx ends, but only while n is the leader. job runs at once, again at the non-zero
// time that it returns, and after each commit that sets JobScheduled, creates a session or appends an event of type trigger. job
// must read its work from the database, so that a restart loses none.
func (n *Node) RunBackgroundJob(ctx context.Context, name string, trigger session.Type, job func() (next time.Time, err error)) {
	wake := make(chan struct{}, 1)
	isTrigger := func(m session.Mutation) bool {
		return m.Event != nil && m.Event.Type == trigger || m.Change.Sessions > 0
	}
	n.store.AddObserver(func(commit store.Commit) {
		if commit.JobScheduled || slices.ContainsFunc(commit.Mutations, isTrigger) {
			wakeup.Send(wake)
		}
	})
	for ctx.Err() == nil {
		var next time.Time
		var err error
		if n.isLeader.Load() {
			next, err = job()
		}
		if err != nil && ctx.Err() == nil {
			slog.Error(name, "error", err)
			next = time.Now().Add(jobRetryDelay)
		}
		if poll := time.Now().Add(store.HeartbeatInterval); n.store.IsShared() && (next.IsZero() || next.After(poll)) {
			next = poll // Poll, because n can become the leader at any heartbeat.
		}
		var timer <-chan time.Time
		if !next.IsZero() {
			timer = time.After(time.Until(next))
		}
		select {
		case <-wake:
		case <-timer:
		case <-ctx.Done():
		}
	}
}
