package changes

import (
	"context"

	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session/wire"
)

// RestorePlan is what a restore would do.
type RestorePlan struct {
	// Checkpoint holds the new side of Changes.
	Checkpoint string
	// Changes holds the changes to apply, without the skipped ones.
	Changes []git.Change
	Preview wire.RestorePreview
}

// PlanRestore returns the changes that lead to the target from currentCheckpoint, which holds the files on disk. requestPaths is
// [wire.Restore.Paths].
func (t *RestoreTarget) PlanRestore(ctx context.Context, repository git.Repository, currentCheckpoint string, requestPaths []string) (*RestorePlan, error) {
	target := t.history.events[t.index]
	changes, err := repository.Compare(ctx, currentCheckpoint, target.Checkpoint)
	if err == nil && t.undone != nil {
		changes, err = keepChangesBetween(ctx, repository, changes, target, t.undone)
	}
	if err != nil {
		return nil, err
	}
	if changes, err = SelectChanges(changes, requestPaths); err != nil {
		return nil, err
	}
	skipReasons, err := repository.FindUnsafeChanges(ctx, target.Checkpoint, changes)
	if err != nil {
		return nil, err
	}
	externalEdits, err := repository.ListChangedPaths(ctx, t.history.listExternalIntervals(t.index, currentCheckpoint))
	if err != nil {
		return nil, err
	}

	plan := &RestorePlan{Checkpoint: target.Checkpoint}
	var flagged, unflagged []wire.RestoredFile
	for i, change := range changes {
		file := wire.RestoredFile{ChangedFile: describeChange(change), EditedByOthers: hasAnyPath(change, externalEdits), Skipped: skipReasons[i]}
		if file.Skipped == "" {
			plan.Changes = append(plan.Changes, change)
		}
		if file.EditedByOthers || file.Skipped != "" {
			flagged = append(flagged, file)
		} else {
			unflagged = append(unflagged, file)
		}
	}
	// Flagged files come first, so that the limit on the list does not hide them.
	items := append(append([]wire.RestoredFile{}, flagged...), unflagged...)
	plan.Preview = wire.RestorePreview{Items: items[:min(len(items), wire.MaxChangedFiles)], Total: Summarize(plan.Changes), Version: computeVersion(plan.Changes...)}
	return plan, nil
}
