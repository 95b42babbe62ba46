package run

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// An edit's approval request logs the version of each file that the edit changes. The edit is stale, and is never dispatched, once
// a file has any other version, except one that the session's own edits derived from the logged version.

const (
	// stalePollInterval is how often the files of a pending edit are checked, so that its card can show a change.
	stalePollInterval = time.Second

	editLockTimedOut = "Another edit of the same file is still in progress, so this edit was not applied. Read the file again, and then repeat the edit."
)

func describeStaleEdit(files []string) string {
	return strings.Join(files, ", ") + " changed after this edit was requested, so the edit was not applied. Read the file again, and then make the edit against its current content."
}

// inspectRequestFiles returns the targets of request, and the versions of the files on which it is based if it is an edit. It may read
// the file system, so it must not be called inside a write.
func (t *Turn) inspectRequestFiles(request agent.ApprovalRequest) (files agent.RequestFiles) {
	if request.Files == nil {
		files = approval.InspectRequestFiles(t.getAgent(), t.info.Folder, request.Request)
	} else {
		files.Targets = request.Files.Targets
		for _, version := range request.Files.Versions {
			if isValidVersion(version) && len(files.Versions) < approval.MaxVersionedFiles {
				files.Versions = append(files.Versions, version)
			}
		}
	}
	// A coding agent computes the file's new content before it sends the request, at some time after its last tool result.
	if t.isCodingAgent() {
		t.mu.Lock()
		lastResultAt := t.lastResultAt
		t.mu.Unlock()
		for i, version := range files.Versions {
			files.Versions[i] = t.engine.editLocks.rewindConcurrentEdit(t, version, lastResultAt)
		}
	}
	return files
}

// isValidVersion reports whether a version from a runner is small enough to be logged.
func isValidVersion(version session.FileVersion) bool {
	const maxPathBytes, maxHashBytes = 4096, 64
	return filepath.IsAbs(version.Path) && len(version.Path) <= maxPathBytes && len(version.Hash) <= maxHashBytes
}

// findStaleFiles returns the files whose version in current makes the edit a stale, relative to the session's directory if possible.
func (t *Turn) findStaleFiles(ctx context.Context, a *wire.Approval, current []session.FileVersion) (files []string, err error) {
	if slices.Equal(current, a.FileVersions) {
		return nil, nil
	}
	laterEvents, err := t.ListEvents(ctx, a.Seq)
	for i, base := range a.FileVersions {
		validHashes := []string{base.Hash}
		for _, e := range laterEvents {
			for _, transition := range e.FileTransitions {
				if transition.Path == base.Path && slices.Contains(validHashes, transition.OldHash) {
					validHashes = append(validHashes, transition.NewHash)
				}
			}
		}
		if slices.Contains(validHashes, current[i].Hash) {
			continue
		}
		if relative, err := filepath.Rel(t.info.Folder, base.Path); err == nil && filepath.IsLocal(relative) {
			base.Path = relative
		}
		files = append(files, base.Path)
	}
	return files, err
}

// lockAndCheckFiles locks the files of the allowed edit a, and returns their versions. If the edit must not run, it logs an event
// that prevents the dispatch. editLocks.finishEdit releases the lock.
func (t *Turn) lockAndCheckFiles(ctx context.Context, a *wire.Approval) ([]session.FileVersion, error) {
	t.engine.editLocks.finishEdit(t, a.CallID, nil) // If a runner repeats its request, the call still holds a lock.
	lock := newEditLock(t, a.CallID, a.FileVersions)
	isAcquired, err := t.engine.editLocks.acquire(ctx, lock)
	if err != nil {
		return nil, err
	}
	if !isAcquired {
		return nil, t.writeUnlessStopped(func(log *eventlog.Log) error {
			if call, ok := log.Fold().Call(a.CallID); ok && t.isAwaitingDispatch(call) {
				appendStaleResult(log, a.CallID, editLockTimedOut)
			}
			return nil
		})
	}
	var current []session.FileVersion
	if err := retryWhileOffline(ctx, t.getAgent(), func() (err error) {
		current, err = approval.ReadCurrentVersions(t.getAgent(), a.FileVersions)
		return err
	}); err != nil {
		return nil, err
	}
	t.engine.editLocks.setOldVersions(lock, current)
	_, err = t.markIfStale(ctx, a, current)
	return current, err
}

// markIfStale logs approval_stale if the versions in current make the edit a stale.
func (t *Turn) markIfStale(ctx context.Context, a *wire.Approval, current []session.FileVersion) (isStale bool, err error) {
	files, err := t.findStaleFiles(ctx, a, current)
	if err != nil || files == nil {
		return false, err
	}
	return true, t.writeUnlessStopped(func(log *eventlog.Log) error {
		call, ok := log.Fold().Call(a.CallID)
		isDispatchedSinceRead := call.Dispatched && a.State == session.Pending
		if ok && t.isAwaitingDispatch(call) && !isDispatchedSinceRead && call.StaleFiles == nil {
			log.Append(session.Event{Type: session.ApprovalStale, CallID: a.CallID, StaleFiles: files})
		}
		return nil
	})
}

func appendStaleResult(log *eventlog.Log, callID, text string) {
	log.Append(session.Event{Type: session.ToolResult, CallID: callID, Content: session.Text(text), IsError: true, Code: session.StaleEdit})
}

// listFileTransitions returns the changes that the call callID has made to its locked files. newVersions is
// [agent.Result.FileVersions].
func (t *Turn) listFileTransitions(callID string, newVersions []session.FileVersion) (transitions []session.FileTransition) {
	oldVersions := t.engine.editLocks.getOldVersions(t, callID)
	if newVersions == nil {
		// After an error there is no transition, so the session's pending edits of these files become stale.
		newVersions, _ = approval.ReadCurrentVersions(t.getAgent(), oldVersions)
	}
	for _, old := range oldVersions {
		index := slices.IndexFunc(newVersions, func(version session.FileVersion) bool { return version.Path == old.Path && isValidVersion(version) })
		if index >= 0 && newVersions[index] != old {
			transitions = append(transitions, session.FileTransition{Path: old.Path, OldHash: old.Hash, NewHash: newVersions[index].Hash})
		}
	}
	return transitions
}

// pollPendingEdit checks the files of the edit callID until the edit is stale, its request is settled, or the run ends. It only
// informs the card, and ignores errors: lockAndCheckFiles checks again before a dispatch.
func (t *Turn) pollPendingEdit(callID string) {
	var a *wire.Approval
	var changed <-chan struct{}
	for isStale := false; !isStale; {
		select {
		case <-time.After(stalePollInterval):
		case <-t.toolCtx.Done():
			return
		}
		select {
		case <-changed:
			a = nil
		default:
		}
		if a == nil { // A request can be large, so it is read again only after a commit to its session.
			changed = t.WatchSession()
			a, _ = t.engine.store.Read(t.toolCtx, func(v *store.View) (*wire.Approval, error) { return approvals.Get(v, t.info.ID, callID) })
		}
		if a == nil || a.State != session.Pending {
			return
		}
		// A file that another call has locked may be partly written.
		if lock := newEditLock(t, "", a.FileVersions); t.engine.editLocks.tryAcquire(lock, false) == nil {
			if current, err := approval.ReadCurrentVersions(t.getAgent(), a.FileVersions); err == nil {
				isStale, _ = t.markIfStale(t.toolCtx, a, current)
			}
			t.engine.editLocks.releaseMatching(func(held *editLock) bool { return held == lock })
		}
	}
}
