package eventlog

import (
	"context"

	"example.com/wheelhouse/internal/store"
)

// Lease is a fencing token for a node's right to run a session's agent. It increases whenever another node takes over.
type Lease int64

type LeaseStatus int

const (
	// LeaseDenied means that another live node holds the lease.
	LeaseDenied LeaseStatus = iota
	// LeaseRetained means that this node already held the lease.
	LeaseRetained
	// LeaseAcquired means that the lease has moved to this node, so the session's open runs may need recovery.
	LeaseAcquired
)

// AcquireLease requests this node's exclusive right to run the session's agent. A node keeps the lease between runs, since a
// coding agent's process and files are on that node.
func (l *Log) AcquireLease() (Lease, LeaseStatus, error) { return l.acquireLease(false) }

// PreemptLease is like [Log.AcquireLease], but also takes the lease from a live node.
func (l *Log) PreemptLease() (Lease, LeaseStatus, error) { return l.acquireLease(true) }

func (l *Log) acquireLease(preempt bool) (lease Lease, status LeaseStatus, err error) {
	var holderID string
	var holderIsAlive bool
	if err := l.QueryRow(`SELECT node, lease, node IN (SELECT id FROM nodes) FROM sessions WHERE id = ?`, l.info.ID)(&holderID, &lease, &holderIsAlive); err != nil {
		return 0, LeaseDenied, err
	}
	switch {
	case holderID == l.store.Node.ID:
		return lease, LeaseRetained, nil
	case holderIsAlive && !preempt:
		return 0, LeaseDenied, nil
	}
	l.tail.lease, l.dirty = 0, true
	l.Publish(store.Commit{SessionID: l.info.ID, LeaseChanged: true})
	return lease + 1, LeaseAcquired, l.Exec(`UPDATE sessions SET node = ?, lease = ? WHERE id = ?`, l.store.Node.ID, lease+1, l.info.ID)
}

// HoldsLease reports whether lease is current. The cached value is never stale,
// because a node applies all other nodes' commits before it writes.
func (l *Log) HoldsLease(lease Lease) (_ bool, err error) {
	if l.tail.lease == 0 {
		l.tail.lease, err = l.QueryValue[Lease](`SELECT lease FROM sessions WHERE id = ?`, l.info.ID)
	}
	return l.tail.lease == lease, err
}

// ListRunnableSessions returns the ids of the sessions that have an open run and are not leased by another live node.
func (s *Store) ListRunnableSessions(ctx context.Context) ([]string, error) {
	return s.Read(ctx, func(v *store.View) ([]string, error) {
		return v.Query(store.ScanValue[string], `SELECT id FROM sessions WHERE running AND node NOT IN (SELECT id FROM nodes WHERE id != ?)`, s.Node.ID)
	})
}
