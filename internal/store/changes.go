package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"example.com/wheelhouse/internal/wakeup"
)

// Nodes that share a database read each other's commits from the changes table, before every write and after every PostgreSQL
// NOTIFY. A lost notification therefore delays commits but never drops them.

const notificationChannel = "wheelhouse"

// acquireWriteLock takes the cluster-wide write lock for this transaction, and publishes other nodes' new commits.
func (s *Store) acquireWriteLock() error {
	if !s.IsShared() {
		return nil
	}
	return s.publishChanges(`SELECT change_id FROM installation FOR UPDATE`)
}

// pollChanges publishes other nodes' new commits to this node's observers, without taking the write lock.
func (s *Store) pollChanges() {
	if s.writer.conn != nil {
		_ = s.publishChanges(`SELECT change_id FROM installation`) // The next write reconnects and retries.
	}
}

// publishChanges publishes the changes after s.lastChangeID, up to the id that latestIDQuery returns.
func (s *Store) publishChanges(latestIDQuery string) error {
	latestID, err := s.writer.QueryValue[int64](latestIDQuery)
	if err != nil || latestID == s.lastChangeID {
		return err
	}
	if s.lastChangeID < 0 {
		s.lastChangeID = latestID
		return nil
	}
	changes, err := s.writer.Query(ScanJSON[[]Commit], `SELECT commits FROM changes WHERE id > ? AND id <= ? ORDER BY id`, s.lastChangeID, latestID)
	if err != nil {
		return err
	}
	if int64(len(changes)) != latestID-s.lastChangeID {
		s.publishCommit(Commit{Gap: true})
		s.lastChangeID = latestID
		return nil
	}
	for _, commits := range changes {
		for _, commit := range commits {
			commit.Remote = true
			s.publishCommit(commit)
		}
		s.lastChangeID++
	}
	return nil
}

// commitAndNotify commits the transaction. On PostgreSQL it also adds commits to the changes table and notifies other nodes.
func (s *Store) commitAndNotify(commits []Commit) error {
	if !s.IsShared() || len(commits) == 0 {
		return s.writer.exec(`COMMIT`)
	}
	if err := s.writer.exec(`WITH updated AS (UPDATE installation SET change_id = ?1), inserted AS (INSERT INTO changes VALUES (?1, ?2))
		SELECT pg_notify(?3, '')`, s.lastChangeID+1, JSON{commits}, notificationChannel); err != nil {
		return err
	}
	// If COMMIT fails but took effect, lastChangeID is unchanged, so the next write reads the row and publishes it.
	if err := s.writer.exec(`COMMIT`); err != nil {
		return err
	}
	s.lastChangeID++
	return nil
}

// ListenForChanges makes the writer poll the changes table after each PostgreSQL NOTIFY, until ctx ends or the connection fails.
// It requires [Store.IsShared].
func (s *Store) ListenForChanges(ctx context.Context) error {
	listener, err := pgx.ConnectConfig(ctx, s.db.postgres)
	if err != nil {
		return err
	}
	defer listener.Close(context.WithoutCancel(ctx))
	for _, err = listener.Exec(ctx, `LISTEN `+notificationChannel); err == nil; _, err = listener.WaitForNotification(ctx) {
		wakeup.Send(s.changeSignal)
	}
	return err
}
