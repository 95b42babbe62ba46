package service

import (
	"context"
	"fmt"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/changes"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func findRestoreTarget(v *store.View, id string, seq int64) (*changes.RestoreTarget, error) {
	history, err := changes.LoadHistory(v, id)
	if err != nil {
		return nil, err
	}
	return history.FindRestoreTarget(v, seq)
}

// PreviewRestore returns what [Service.RestoreFiles] would change.
func (s *Service) PreviewRestore(ctx context.Context, p wire.Principal, id string, restore wire.Restore) (*wire.RestorePreview, error) {
	info, err := s.readSessionMetadata(ctx, p, auth.Read, id)
	if err != nil {
		return nil, err
	}
	preview, err := s.readRepository(ctx, info.AgentID, info.Folder, func(ctx context.Context, repository git.Repository) (*wire.RestorePreview, error) {
		target, err := s.store.Read(ctx, func(v *store.View) (*changes.RestoreTarget, error) { return findRestoreTarget(v, id, restore.Seq) })
		if err != nil {
			return nil, err
		}
		current, err := repository.RecordTemporaryCheckpoint(ctx)
		if err != nil {
			return nil, err
		}
		plan, err := target.PlanRestore(ctx, repository, current, restore.Paths)
		if err != nil {
			return nil, err
		}
		plan.Preview.RunOpen, err = s.hasOpenRun(ctx, repository)
		return &plan.Preview, err
	})
	return preview, translateGitError(err, "The restore cannot be previewed")
}

// RestoreFiles makes the files of a session's directory what they were before the event at restore.Seq.
func (s *Service) RestoreFiles(ctx context.Context, p wire.Principal, id string, restore wire.Restore) (*wire.RestoreResult, error) {
	result, err := s.runFileCommand(ctx, p, id, changes.LockForRestore, func(ctx context.Context, repository git.Repository) (*wire.RestoreResult, error) {
		if isOpen, err := s.hasOpenRun(ctx, repository); err != nil {
			return nil, err
		} else if isOpen {
			return nil, wire.Errorf(wire.Conflict, "A run is open in %s, in this session or another. Nothing was restored: wait for the run to end, or stop it.", repository.GetLocation().Directory)
		}
		target, err := s.store.Read(ctx, func(v *store.View) (*changes.RestoreTarget, error) { return findRestoreTarget(v, id, restore.Seq) })
		if err != nil {
			return nil, err
		}
		current, err := repository.RecordDurableCheckpoint(ctx, id)
		if err != nil {
			return nil, err
		}
		plan, err := target.PlanRestore(ctx, repository, current, restore.Paths)
		if err != nil {
			return nil, err
		}
		if restore.Version != "" && restore.Version != plan.Preview.Version {
			return nil, wire.Errorf(wire.Conflict, "The files have changed since the preview with version %q. Nothing was restored: preview it again.", restore.Version)
		}
		result := wire.RestoreResult{Items: plan.Preview.Items, Total: plan.Preview.Total}
		if len(plan.Changes) == 0 {
			return s.logFileCommand(ctx, p, id, nil, func(int64) *wire.RestoreResult { return &result })
		}

		// The log must name the checkpoint before any file changes, so that the restore can be undone after a crash.
		event := session.Event{Type: session.RestoreStarted, Checkpoint: current, RestoredSeq: restore.Seq, Changes: &result.Total, ResolvedBy: p.ActorName()}
		var startedSeq int64
		if err := s.store.WriteLog(ctx, id, func(log *eventlog.Log) error {
			startedSeq = log.Append(event).Seq
			return nil
		}); err != nil {
			return nil, err
		}
		if event.Checkpoint, err = repository.ApplyChanges(ctx, id, current, plan.Checkpoint, plan.Changes); err != nil {
			return nil, translateGitError(err, fmt.Sprintf("The restore did not finish. Repeat it, or restore to seq %d to undo any part that was applied", startedSeq))
		}
		event.Type = session.FilesRestored
		return s.logFileCommand(ctx, p, id, []session.Event{event}, func(seq int64) *wire.RestoreResult {
			result.Seq = seq
			return &result
		})
	})
	return result, translateGitError(err, "The restore failed")
}
