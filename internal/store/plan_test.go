package store_test

import (
	"database/sql"
	"errors"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/database"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/quota"
	"example.com/wheelhouse/internal/store/search"
	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/session"
)

// openWithRawConnection returns a SQLite store, and a second connection to its file.
func openWithRawConnection(t *testing.T, dir string) (*eventlog.Store, *sql.DB) {
	s, err := database.Open(dir)
	must(t, err)
	db, err := sql.Open("sqlite", filepath.Join(dir, "wheelhouse.db"))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return s, db
}

func TestEventQueriesUseIndex(t *testing.T) {
	dir := t.TempDir()
	must(t, store.CreateDatabaseInFormat(dir, 7)) // Migrate beforehand, so that the migrations' table scans are not among the checked queries.
	s, db := openWithRawConnection(t, dir)
	defer s.Close()
	id := storetest.CreateSession(t, s, storetest.NewMessage(session.MessageUser, "lighthouse"), session.Event{Type: session.ApprovalRequested, CallID: "c"})
	var statements []string
	must(t, s.Write(t.Context(), func(tx *eventlog.Tx) error {
		log, err := tx.OpenLog(id)
		if err != nil {
			return err
		}
		log.Append(session.Event{Type: session.ApprovalRequested, CallID: "d", Request: session.Request{Title: "counted"}})
		_, _, err = eventlog.GetSegment(log.View, id, math.MaxInt64)
		err = errors.Join(err, quota.NewDefaultQuotas().Check(tx),
			discardResult(eventlog.ListEvents(log.View, id, eventlog.Range{Descending: true, Limit: 1})), discardResult(eventlog.GetResumeSnapshot(log.View, id, 1, "")),
			discardResult(eventlog.FindLastEvent(log.View, id, session.RunQueued)), discardResult(eventlog.FindLastEvent(log.View, id, session.MessageUser)),
			discardResult(eventlog.FindNextMessageSeq(log.View, id, 1)), discardResult(eventlog.GetHead(log.View, id)), discardResult(eventlog.GetInfo(log.View, id)),
			discardResult(approvals.Get(log.View, id, "c")), discardResult(approvals.ListPending(log.View, storetest.Owner)), discardResult(approvals.ListAwaitingResult(log.View, id, log.Now, 1)),
			discardResult(approvals.ListHistory(log.View, storetest.Owner, approvals.HistoryFilter{}, "", 1, 1)), discardResult(search.Find(log.View, storetest.Owner, "lighthouse", "", 9)))
		statements = slices.DeleteFunc(log.ListStatements(), func(query string) bool { return !regexp.MustCompile(`FROM events\b`).MatchString(query) })
		return err
	}))
	if len(statements) < 15 {
		t.Fatalf("%d statements read events, expected at least 15", len(statements))
	}
	fullScan := regexp.MustCompile(`SCAN \w*events`)
	for _, query := range statements {
		if plan := explainQuery(t, db, query); fullScan.MatchString(plan) || !strings.Contains(plan, "SEARCH events") {
			t.Errorf("%s\nexpected an index search of events, but the plan is\n%s", query, plan)
		}
	}
}

func discardResult[T any](_ T, err error) error { return err }

func explainQuery(t *testing.T, db *sql.DB, query string) (plan string) {
	rows, err := db.Query(`EXPLAIN QUERY PLAN `+query, slices.Repeat([]any{1}, 16)...)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var step string
		must(t, rows.Scan(new(int), new(int), new(int), &step))
		plan += step + "\n"
	}
	must(t, rows.Err())
	return plan
}
