package search

import (
	"cmp"
	"context"
	"strings"
	"time"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

const (
	// titleTerm marks the search documents of session titles. The tokenizer never produces it.
	titleTerm = "§"
	// indexBatchSize is how many documents are added to SQLite's full-text index at once. FTS5 writes an index segment at every
	// savepoint, so indexing each document separately would make appends slow.
	indexBatchSize = 1000
	// backlogBatchBytes limits the terms that one write of [IndexBacklog] indexes, so that other writes wait only briefly. Smaller
	// batches cost more in total, because FTS5 must merge their segments.
	backlogBatchBytes = 512 << 10
	// backlogBatchDelay separates those writes, so that a run's consecutive writes do not each wait for another batch.
	backlogBatchDelay = 20 * time.Millisecond
)

// IndexEvent is the [eventlog.Listener] that makes events searchable.
func IndexEvent(log *eventlog.Log, e *session.Event, _ []session.ToolCall) error {
	id, err := addDocument(log, e)
	if err != nil || id == 0 || id%indexBatchSize != 0 || !log.IsSQLite() {
		return err
	}
	// The limit matters only while the index is being refilled.
	throughID, err := log.QueryValue[int64](`SELECT min(?, indexed_through + ?) FROM installation`, id, 2*indexBatchSize)
	return cmp.Or(err, indexDocuments(log.Tx, throughID))
}

// addDocument stores the terms of e, and returns the document's id, or 0 if e has no terms.
func addDocument(log *eventlog.Log, e *session.Event) (id int64, err error) {
	parts, err := readTextParts(log.View, log.Session().ID, e)
	if err != nil {
		return 0, err
	}
	terms, isTitle := extractTerms(joinTextParts(parts)), e.Type == session.DisplayNameChanged
	if isTitle { // Only the current title is searchable.
		if err := log.Exec(`DELETE FROM documents WHERE session_id = ? AND title = TRUE`, log.Session().ID); err != nil {
			return 0, err
		}
		terms = strings.TrimSpace(terms + " " + titleTerm)
	}
	if terms == "" {
		return 0, nil
	}
	// The new id must exceed installation.indexed_through, even if the documents with the highest ids were deleted.
	id, err = log.QueryValue[int64](`SELECT 1 + coalesce((SELECT max(id) FROM documents WHERE id > indexed_through), indexed_through) FROM installation`)
	if err != nil {
		return 0, err
	}
	return id, log.Exec(`INSERT INTO documents (id, session_id, seq, title, terms) VALUES (?, ?, ?, ?, ?)`, id, log.Session().ID, e.Seq, isTitle, terms)
}

// UpdateIndex adds the documents with id > installation.indexed_through to SQLite's full-text index. PostgreSQL needs no update.
func UpdateIndex(tx *store.Tx) error {
	if !tx.IsSQLite() {
		return nil
	}
	throughID, err := tx.QueryValue[int64](`SELECT coalesce(max(id), 0) FROM documents`)
	return cmp.Or(err, indexDocuments(tx, throughID))
}

func indexDocuments(tx *store.Tx, throughID int64) error {
	return cmp.Or(
		tx.Exec(`INSERT INTO search (rowid, terms) SELECT id, terms FROM documents WHERE id > (SELECT indexed_through FROM installation) AND id <= ?`, throughID),
		tx.Exec(`UPDATE installation SET indexed_through = max(indexed_through, ?)`, throughID),
	)
}

// IndexBacklog refills SQLite's full-text index after [ClearIndex], in many short writes, until fewer than indexBatchSize documents
// remain. Meanwhile a search is slower but complete, because it scans the documents that are not indexed.
func IndexBacklog(ctx context.Context, s *store.Store) error {
	for {
		throughID, err := s.Read(ctx, findBacklogBatchEnd)
		if err != nil || throughID == 0 {
			return err
		}
		if err := s.Write(ctx, func(tx *store.Tx) error { return indexDocuments(tx, throughID) }); err != nil {
			return err
		}
		time.Sleep(backlogBatchDelay)
	}
}

// findBacklogBatchEnd returns the id of the last document that the next write of [IndexBacklog] indexes, or 0 if there is no backlog.
func findBacklogBatchEnd(v *store.View) (throughID int64, err error) {
	batchBytes := 0
	sizes, err := v.Query(func(scan store.Scanner) (size int, err error) {
		var id int64
		if err = scan(&id, &size); batchBytes < backlogBatchBytes {
			throughID, batchBytes = id, batchBytes+size
		}
		return size, err
	}, `SELECT id, octet_length(terms) FROM documents WHERE id > (SELECT indexed_through FROM installation) ORDER BY id LIMIT ?`, indexBatchSize)
	if len(sizes) < indexBatchSize {
		return 0, err
	}
	return throughID, err
}

// ClearIndex empties SQLite's full-text index. Deleting a document leaves its terms in the index, so only ClearIndex erases them.
func ClearIndex(tx *store.Tx) error {
	if !tx.IsSQLite() {
		return nil
	}
	return cmp.Or(tx.Exec(`INSERT INTO search (search) VALUES ('delete-all')`), tx.Exec(`UPDATE installation SET indexed_through = 0`))
}

// Reindex rebuilds a session's documents from its log. Call it between [ClearIndex] and [UpdateIndex].
func Reindex(tx *eventlog.Tx, sessionID string) error {
	if err := tx.Exec(`DELETE FROM documents WHERE session_id = ?`, sessionID); err != nil {
		return err
	}
	return tx.Replay(sessionID, func(log *eventlog.Log, e *session.Event, _ []session.ToolCall) error {
		_, err := addDocument(log, e)
		return err
	})
}
