package eventlog

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/session"
)

// A session is deleted in two steps, so that a long log never blocks other writes: SoftDelete hides the session by setting the
// sessions.staged column, and Purge then deletes its rows in batches.

// purgeTimeout is how long Purge waits before it continues in the background.
const purgeTimeout = 3 * time.Second

// fromAbandoned selects the unpublished and soft-deleted sessions whose node has left the cluster.
const fromAbandoned = `FROM sessions WHERE staged AND node NOT IN (SELECT id FROM nodes)`

// SoftDelete hides the session from everyone and ends its run. Follow it with [Store.Purge].
func (l *Log) SoftDelete() error {
	l.store.tails.Remove(l.info.ID)
	// The tombstone tells subscribers about the deletion. It keeps the fields that are needed to authorize them.
	tombstone := &session.Info{ID: l.info.ID, Deleted: true, Owner: l.info.Owner, AgentID: l.info.AgentID, Shared: l.info.Shared}
	if err := l.queueInfoMutation(tombstone, session.Counts{Sessions: -1, Approvals: -len(l.Fold().PendingApprovals())}); err != nil {
		return err
	}
	l.hidden = true
	return l.Exec(`UPDATE sessions SET staged = TRUE, running = FALSE, ask_key = NULL, node = ? WHERE id = ?`, l.store.Node.ID, l.info.ID)
}

// Purge deletes an unpublished or soft-deleted session, and ignores any other. It blocks for at most purgeTimeout.
func (s *Store) Purge(ctx context.Context, sessionID string) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.purgeSession(context.WithoutCancel(ctx), sessionID)
	}()
	select {
	case <-done:
	case <-time.After(purgeTimeout):
	}
}

// PurgeAbandonedSessions deletes the unpublished and soft-deleted sessions that stopped servers left behind.
func (s *Store) PurgeAbandonedSessions(ctx context.Context) { s.purgeSessions(ctx, fromAbandoned) }

// PurgeHiddenSessions deletes every unpublished and soft-deleted session. Only a stopping server that is alone on its database may
// call it.
func (s *Store) PurgeHiddenSessions(ctx context.Context) {
	s.purgeSessions(ctx, `FROM sessions WHERE staged`)
}

func (s *Store) purgeSessions(ctx context.Context, fromClause string) {
	ids, err := s.Read(ctx, func(v *store.View) ([]string, error) {
		return v.Query(store.ScanValue[string], `SELECT id `+fromClause)
	})
	if err != nil && ctx.Err() == nil {
		slog.Warn("list hidden sessions", "error", err)
	}
	for _, id := range ids {
		s.purgeSession(ctx, id)
	}
}

// purgeSession deletes a hidden session's rows in batches. A failure is logged, and retried at the next server start.
func (s *Store) purgeSession(ctx context.Context, sessionID string) {
	deleted := false
	for more := true; more; {
		if err := s.Write(ctx, func(tx *Tx) (err error) {
			if more, err = tx.QueryValue[bool](`SELECT EXISTS (SELECT 1 FROM sessions WHERE id = ? AND staged)`, sessionID); more {
				deleted = true
				more, err = tx.purgeBatch(sessionID)
			}
			return err
		}); err != nil {
			slog.Warn("purge session; retrying at the next start", "session", sessionID, "error", err)
			return
		}
	}
	if !deleted || s.IsShared() {
		return
	}
	// The write-ahead log holds the deleted rows. If it is in use, database.Eraser truncates it later.
	if err := s.TruncateWAL(ctx); err != nil && !errors.Is(err, store.ErrWALInUse) {
		slog.Warn("truncate the write-ahead log", "error", err)
	}
}

// purgeBatch deletes one batch of the session's rows from the tables that can be large. If none remain, it deletes the session row.
func (tx *Tx) purgeBatch(sessionID string) (more bool, err error) {
	for _, statement := range []string{
		`DELETE FROM documents WHERE id IN (SELECT id FROM documents WHERE session_id = ?1 LIMIT 200) RETURNING 1`,
		`DELETE FROM approvals WHERE session_id = ?1 AND seq IN (SELECT seq FROM approvals WHERE session_id = ?1 LIMIT 200) RETURNING 1`,
		`DELETE FROM events WHERE session_id = ?1 AND seq IN (SELECT seq FROM events WHERE session_id = ?1 LIMIT 200) RETURNING 1`,
		`DELETE FROM blobs WHERE session_id = ?1 AND id IN (SELECT id FROM blobs WHERE session_id = ?1 LIMIT 20) RETURNING 1`,
	} {
		if deleted, err := tx.Query(store.ScanValue[int64], statement, sessionID); err != nil || len(deleted) > 0 {
			return true, err
		}
	}
	tx.store.tails.Remove(sessionID)
	return false, tx.Exec(`DELETE FROM sessions WHERE id = ?`, sessionID)
}
