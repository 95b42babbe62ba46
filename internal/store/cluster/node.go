// Package cluster tracks which servers are alive, elects one of them as leader, and runs background jobs on the leader. With
// SQLite there is exactly one node.
//
// A node is alive while it has a row in the nodes table. Liveness uses no clock: a node removes a peer after writing
// maxMissedHeartbeats heartbeats while the peer wrote none. A database outage stops all heartbeats, so it removes no node.
package cluster

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/store"
)

const (
	maxMissedHeartbeats = 8
	// changeRetention is the number of heartbeats for which a row stays in the changes table.
	changeRetention = 60
)

// Node is this server's membership in the cluster.
type Node struct {
	// ID is random, and regenerated at each server start.
	ID string

	store         *store.Store
	onNodeRemoved func(*store.Tx) error
	isLeader      atomic.Bool
	cancel        context.CancelFunc
	goroutines    sync.WaitGroup

	// peers is keyed by node id.
	peers map[string]peerState
	// changeIDs holds the highest id in the changes table at each of the last changeRetention heartbeats.
	changeIDs []int64
}

type peerState struct {
	id          string
	heartbeat   int64
	missedCount int
}

// Join adds this server to the cluster of s. onNodeRemoved runs in each transaction in which this server removes a node.
func Join(s *store.Store, onNodeRemoved func(*store.Tx) error) (*Node, error) {
	n := &Node{ID: randomid.New(), store: s, onNodeRemoved: onNodeRemoved}
	if err := s.Write(context.Background(), func(tx *store.Tx) error {
		if !s.IsShared() { // With SQLite, this process holds the directory lock, so every other node has exited.
			if err := tx.Exec(`DELETE FROM nodes`); err != nil {
				return err
			}
		}
		return n.writeHeartbeat(tx)
	}); err != nil {
		return nil, err
	}
	if s.IsShared() {
		ctx, cancel := context.WithCancel(context.Background())
		n.cancel = cancel
		n.goroutines.Go(func() { n.runChangeListener(ctx) })
		n.goroutines.Go(func() { n.runHeartbeats(ctx) })
	}
	return n, nil
}

// Leave removes n from a shared cluster, so that its peers take over without waiting for missed heartbeats.
func (n *Node) Leave() {
	if !n.store.IsShared() {
		return
	}
	n.cancel()
	n.goroutines.Wait()
	if err := n.store.Write(context.Background(), func(tx *store.Tx) error { return n.removeNode(tx, n.ID) }); err != nil {
		slog.Warn("leave the cluster; other nodes take over after the heartbeat timeout", "error", err)
	}
}

func (n *Node) runChangeListener(ctx context.Context) {
	for ok := true; ok; ok = waitForHeartbeatInterval(ctx) {
		if err := n.store.ListenForChanges(ctx); ctx.Err() == nil {
			slog.Warn("listen for other nodes' changes; polling until reconnected", "error", err)
		}
	}
}

func (n *Node) runHeartbeats(ctx context.Context) {
	for waitForHeartbeatInterval(ctx) {
		if err := n.store.Write(ctx, n.writeHeartbeat); err != nil && ctx.Err() == nil {
			slog.Warn("write heartbeat", "node", n.ID, "error", err)
			n.isLeader.Store(false)
			clear(n.peers)
		}
	}
}

// waitForHeartbeatInterval returns false if ctx ends before the interval has elapsed.
func waitForHeartbeatInterval(ctx context.Context) bool {
	select {
	case <-time.After(store.HeartbeatInterval):
		return true
	case <-ctx.Done():
		return false
	}
}

// writeHeartbeat advances n's heartbeat, removes dead peers, and makes n the leader if n has the lowest id.
func (n *Node) writeHeartbeat(tx *store.Tx) error {
	if err := tx.Exec(`INSERT INTO nodes (id, beat) VALUES (?, 0) ON CONFLICT (id) DO UPDATE SET beat = nodes.beat + 1`, n.ID); err != nil {
		return err
	}
	peers, err := tx.Query(func(scan store.Scanner) (peer peerState, err error) {
		err = scan(&peer.id, &peer.heartbeat)
		return peer, err
	}, `SELECT id, beat FROM nodes ORDER BY id`)
	if err != nil {
		return err
	}
	n.isLeader.Store(peers[0].id == n.ID)
	previous := n.peers
	n.peers = make(map[string]peerState, len(peers))
	for _, peer := range peers {
		if last, ok := previous[peer.id]; ok && last.heartbeat == peer.heartbeat {
			peer.missedCount = last.missedCount + 1
		}
		if peer.missedCount < maxMissedHeartbeats {
			n.peers[peer.id] = peer
		} else if err := n.removeNode(tx, peer.id); err != nil {
			return err
		}
	}
	return n.deleteOldChangeFeedRows(tx)
}

func (n *Node) deleteOldChangeFeedRows(tx *store.Tx) error {
	latestID, err := tx.QueryValue[int64](`SELECT change_id FROM installation`)
	if err != nil {
		return err
	}
	if n.changeIDs = append(n.changeIDs, latestID); len(n.changeIDs) <= changeRetention {
		return nil
	}
	n.changeIDs = n.changeIDs[1:]
	return tx.Exec(`DELETE FROM changes WHERE id <= ?`, n.changeIDs[0])
}

func (n *Node) removeNode(tx *store.Tx, nodeID string) error {
	tx.Publish(store.Commit{MachinesChanged: true}) // The runners that were connected to the node are now offline.
	return cmp.Or(tx.Exec(`DELETE FROM nodes WHERE id = ?`, nodeID), n.onNodeRemoved(tx))
}
