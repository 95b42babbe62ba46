// Package backup copies a whole installation: to a backup, back from one, or
// from SQLite to PostgreSQL. A backup is itself a SQLite data directory.
//
// The target of a copy must be unused, and afterwards is either complete or still empty.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/accounts"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/database"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/remoteturns"
	"example.com/wheelhouse/internal/store/search"
	"example.com/wheelhouse/session"
)

// These texts are the errors of the runs that [cancelUnfinishedWork] fails.
const (
	backupRunError   = "This run was still open when the backup was taken. What it did after that is not recorded here."
	migratedRunError = "This run was still open when the data was migrated to another database, where it continues."
)

// Create copies a snapshot of the database at location to the directory dir. A server may be using the database. The copy has no
// unfinished work, so a server that is started on dir itself repeats nothing.
func Create(ctx context.Context, location, dir string) error {
	return copyDatabase(ctx, location, dir, func(tx *eventlog.Tx) error { return cancelUnfinishedWork(tx, backupRunError) })
}

// Migrate copies the data directory dir to the database at location, where open runs resume as after a restart. It then cancels
// the unfinished work in dir. It fails while a server uses dir, since two servers would then execute the same runs.
func Migrate(ctx context.Context, dir, location string) error {
	source, err := lockDirectory(dir)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := copyDatabase(ctx, dir, location, nil); err != nil {
		return err
	}
	if err := source.Write(ctx, func(tx *eventlog.Tx) error { return cancelUnfinishedWork(tx, migratedRunError) }); err != nil {
		return fmt.Errorf("the copy is complete, but %s still has its open runs and must not be served again: %w", dir, err)
	}
	return nil
}

// Restore copies the backup in dir to the database at location. It cancels unfinished work, which a backup from an older version
// or a copied data directory can contain.
func Restore(ctx context.Context, dir, location string) error {
	source, err := lockDirectory(dir)
	if err != nil {
		return err
	}
	defer source.Close()
	return copyDatabase(ctx, dir, location, func(tx *eventlog.Tx) error { return cancelUnfinishedWork(tx, backupRunError) })
}

// lockDirectory opens the existing data directory dir exclusively, and migrates it to the current format.
func lockDirectory(dir string) (*eventlog.Store, error) {
	if err := store.CheckExists(dir); err != nil {
		return nil, err
	}
	return database.Open(dir)
}

// copyDatabase copies the database in one transaction. If finish is not nil, it runs at the end of that transaction.
func copyDatabase(ctx context.Context, from, to string, finish func(*eventlog.Tx) error) (err error) {
	source, err := store.Attach(from)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	target, err := database.OpenWithoutJoining(to)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close()) }()

	_, err = source.Read(ctx, func(v *store.View) (struct{}, error) {
		return struct{}{}, target.Write(ctx, func(tx *eventlog.Tx) error {
			if err := tx.CopyFrom(ctx, v); err != nil {
				return err
			}
			if err := search.UpdateIndex(tx.Tx); err != nil || finish == nil {
				return err
			}
			return finish(tx)
		})
	})
	return err
}

// cancelUnfinishedWork fails open runs with runError, and voids approval requests and single-use credentials, because another
// copy of the database may complete or use them.
func cancelUnfinishedWork(tx *eventlog.Tx, runError string) error {
	if err := cmp.Or(accounts.DeleteSingleUseCredentials(tx.Tx), eventlog.AdvanceRevision(tx.Tx), remoteturns.DeleteAll(tx.Tx)); err != nil {
		return err
	}
	ids, err := approvals.ListUnfinishedSessions(tx.View)
	if err != nil {
		return err
	}
	for _, id := range ids {
		log, err := tx.OpenLog(id)
		if err != nil {
			return err
		}
		if err := cancelRunsAndApprovals(log, runError); err != nil {
			return err
		}
	}
	return nil
}

func cancelRunsAndApprovals(log *eventlog.Log, runError string) error {
	if err := run.FailOpenRuns(log, runError); err != nil {
		return err
	}
	approval.WithdrawPendingRequests(log)
	if !session.IsExternalAgentID(log.Session().AgentID) {
		return nil
	}
	// An external program may have claimed these allowed requests after the backup, and must not claim them again.
	callIDs, err := approvals.ListUnclaimedCallIDs(log.View, log.Session().ID)
	for _, callID := range callIDs {
		log.Append(session.Event{Type: session.ToolDispatched, CallID: callID})
	}
	return err
}
