package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// copiedTables are the tables that CopyFrom copies, in foreign key order. Cluster state and derived tables are omitted.
var copiedTables = []string{
	"installation", "sessions", "events", "segments", "drafts", "blobs", "approvals",
	"marks", "uploads", "documents", "grants", "deliveries", "responses", "people", "credentials", "audit",
	"subscriptions", "pushes", "usage_periods", "case_sensitive_names", "token_names",
	"mcp_sign_ins", "machines", "remote_turns",
}

// hasDataQuery returns false only for a database that no server has used, since the first server start adds an audit record.
const hasDataQuery = `SELECT EXISTS (SELECT 1 FROM sessions) OR EXISTS (SELECT 1 FROM audit)`

// CopyFrom copies all of source into the database of tx, which must be unused.
// SQLite's full-text index is left empty.
func (tx *Tx) CopyFrom(ctx context.Context, source *View) error {
	if err := cmp.Or(source.disableIdleTimeouts(), tx.disableIdleTimeouts()); err != nil {
		return err
	}
	if hasData, err := source.QueryValue[bool](hasDataQuery); err != nil || !hasData {
		return cmp.Or(err, fmt.Errorf("%s contains no data: if it is a backup, it is incomplete", source.db.name))
	}
	if inUse, err := tx.QueryValue[bool](hasDataQuery + ` OR EXISTS (SELECT 1 FROM nodes)`); err != nil || inUse {
		return cmp.Or(err, fmt.Errorf("%s is already in use, and nothing is ever overwritten: name a new or empty one", tx.db.name))
	}
	changeID, err := tx.QueryValue[int64](`DELETE FROM installation RETURNING change_id`)
	if err := cmp.Or(err, tx.Exec(`DELETE FROM people`)); err != nil {
		return err
	}
	for _, table := range copiedTables {
		if err := tx.copyTable(ctx, source, table); err != nil {
			return fmt.Errorf("copy table %s: %w", table, err)
		}
	}
	// change_id and indexed_through refer to the changes and search tables, which are not copied. Neither is deleted text.
	if err := tx.Exec(`UPDATE installation SET change_id = ?, indexed_through = 0, unerased_deletions = 0`, changeID); err != nil || tx.IsSQLite() {
		return err
	}
	// Without statistics, PostgreSQL may scan a whole log for one page.
	return tx.Exec(`ANALYZE ` + strings.Join(copiedTables, ", "))
}

// disableIdleTimeouts stops PostgreSQL from ending this transaction while a copy waits for the other database.
func (v *View) disableIdleTimeouts() error {
	if v.IsSQLite() {
		return nil
	}
	return cmp.Or(v.exec(`SET LOCAL idle_in_transaction_session_timeout = 0`), v.exec(`SET LOCAL tcp_user_timeout = 0`))
}

func (tx *Tx) copyTable(ctx context.Context, source *View, table string) error {
	query := `SELECT * FROM ` + table
	if table == "credentials" {
		query += ` ORDER BY parent_id IS NOT NULL` // Parent rows come first, for the foreign key.
	}
	rows, err := source.conn.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names, values := make([]string, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		names[i], values[i] = column.Name(), new(any)
		if strings.HasPrefix(column.DatabaseTypeName(), "BOOL") { // SQLite returns booleans as integers.
			values[i] = new(bool)
		}
	}
	insert := `INSERT INTO ` + table + ` (` + strings.Join(names, ", ") + `) VALUES (?` + strings.Repeat(", ?", len(names)-1) + `)`
	for rows.Next() {
		if err := rows.Scan(values...); err != nil {
			return err
		}
		if err := tx.Exec(insert, slices.Clone(values)...); err != nil {
			return err
		}
	}
	return rows.Err()
}
