package run

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/wheelhouse/session"
)

const (
	// editLockTimeout limits the wait for another edit of the same file.
	editLockTimeout = time.Minute
	// ownEditLockTimeout limits a coding agent's wait for its own earlier edit, which the agent may not start until its later
	// requests are decided.
	ownEditLockTimeout = 5 * time.Second
	// finishedEditLifetime is how long editLocks remembers the last edit of a file. It covers one model request.
	finishedEditLifetime = time.Hour
)

// editLocks serializes the edits of each file across the runs of one node.
type editLocks struct {
	mu   sync.Mutex
	held []*editLock
	// lastEditByPath holds the last finished edit that changed each file.
	lastEditByPath map[machinePath]finishedEdit
}

// machinePath identifies a file among those of all machines.
type machinePath struct{ machineID, path string }

// editLock is held from before an edit's files are checked until its result is logged.
type editLock struct {
	turn *Turn
	// callID is empty for a lock that is held only to read the files.
	callID string
	paths  []string
	// oldVersions holds the files' versions before the edit, once they have been read. editLocks.mu guards it.
	oldVersions []session.FileVersion
	released    chan struct{}
}

type finishedEdit struct {
	sessionID, oldHash string
	finishedAt         time.Time
}

func newEditLock(turn *Turn, callID string, files []session.FileVersion) *editLock {
	lock := &editLock{turn: turn, callID: callID, released: make(chan struct{})}
	for _, file := range files {
		lock.paths = append(lock.paths, file.Path)
	}
	return lock
}

// tryAcquire acquires lock and returns nil, or returns a held lock that covers one of its paths. If isReentrant is set, the other
// locks of lock.turn are ignored.
func (l *editLocks) tryAcquire(lock *editLock, isReentrant bool) (conflicting *editLock) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, held := range l.held {
		overlaps := held.turn.getMachineID() == lock.turn.getMachineID() && slices.ContainsFunc(held.paths, func(path string) bool { return slices.Contains(lock.paths, path) })
		if overlaps && (held.turn != lock.turn || !isReentrant) {
			return held
		}
	}
	l.held = append(l.held, lock)
	return nil
}

// acquire waits until it has acquired lock. It returns false after editLockTimeout.
func (l *editLocks) acquire(ctx context.Context, lock *editLock) (isAcquired bool, err error) {
	timeout := time.After(editLockTimeout)
	var ownTimeout <-chan time.Time
	if lock.turn.isCodingAgent() {
		ownTimeout = time.After(ownEditLockTimeout)
	}
	for isReentrant := false; ; {
		conflicting := l.tryAcquire(lock, isReentrant)
		if conflicting == nil {
			return true, nil
		}
		select {
		case <-conflicting.released:
		case <-ownTimeout:
			isReentrant = true
		case <-timeout:
			return false, nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

func (l *editLocks) setOldVersions(lock *editLock, versions []session.FileVersion) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lock.oldVersions = versions
}

// getOldVersions returns the oldVersions of the lock that turn's call callID holds, or nil.
func (l *editLocks) getOldVersions(turn *Turn, callID string) []session.FileVersion {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, held := range l.held {
		if held.turn == turn && held.callID == callID {
			return held.oldVersions
		}
	}
	return nil
}

// finishEdit remembers the changes that turn's call callID made, and releases its lock if it holds one.
func (l *editLocks) finishEdit(turn *Turn, callID string, transitions []session.FileTransition) {
	if len(transitions) > 0 {
		l.mu.Lock()
		maps.DeleteFunc(l.lastEditByPath, func(_ machinePath, edit finishedEdit) bool { return time.Since(edit.finishedAt) > finishedEditLifetime })
		for _, transition := range transitions {
			l.lastEditByPath[machinePath{turn.getMachineID(), transition.Path}] = finishedEdit{sessionID: turn.info.ID, oldHash: transition.OldHash, finishedAt: time.Now()}
		}
		l.mu.Unlock()
	}
	l.releaseMatching(func(held *editLock) bool { return held.turn == turn && held.callID == callID })
}

func (l *editLocks) releaseMatching(matches func(*editLock) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = slices.DeleteFunc(l.held, func(held *editLock) bool {
		if !matches(held) {
			return false
		}
		close(held.released)
		return true
	})
}

// rewindConcurrentEdit returns the version of current.Path from before another session's edit, if that edit is in progress or
// finished after since. Otherwise it returns current.
func (l *editLocks) rewindConcurrentEdit(turn *Turn, current session.FileVersion, since time.Time) session.FileVersion {
	l.mu.Lock()
	defer l.mu.Unlock()
	if edit := l.lastEditByPath[machinePath{turn.getMachineID(), current.Path}]; edit.sessionID != turn.info.ID && edit.finishedAt.After(since) {
		return session.FileVersion{Path: current.Path, Hash: edit.oldHash}
	}
	for _, held := range l.held {
		for _, version := range held.oldVersions {
			if version.Path == current.Path && held.turn != turn && held.turn.getMachineID() == turn.getMachineID() {
				return version
			}
		}
	}
	return current
}
