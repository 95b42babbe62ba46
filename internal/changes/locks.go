package changes

import (
	"context"
	"sync"

	"example.com/wheelhouse/internal/git"
)

// The locks are global because a work tree is shared by everything in the process.
var (
	// restoreLocks is held during a restore. A run waits for it before it starts.
	restoreLocks keyedLock
	// commitLocks is held during a commit, whose hooks may be slow, so no run waits for it.
	commitLocks keyedLock
)

// LockForRestore waits until no other restore is changing the work tree of repository, and makes new runs there wait for unlock.
func LockForRestore(ctx context.Context, repository git.Repository) (unlock func(), err error) {
	return restoreLocks.acquire(ctx, repository.GetLocation().GetWorkTree())
}

// LockForCommit waits until no other commit is in progress in the work tree of repository.
func LockForCommit(ctx context.Context, repository git.Repository) (unlock func(), err error) {
	return commitLocks.acquire(ctx, repository.GetLocation().GetWorkTree())
}

// WaitForRestore waits until no restore is changing the work tree of repository. The caller's run must already be open in the
// log, so that a later restore is refused.
func WaitForRestore(ctx context.Context, repository git.Repository) error {
	if released, isHeld := restoreLocks.holders.Load(repository.GetLocation().GetWorkTree()); isHeld {
		return waitForRelease(ctx, released.(chan struct{}))
	}
	return nil
}

func isRestoring(repository git.Repository) bool {
	_, isHeld := restoreLocks.holders.Load(repository.GetLocation().GetWorkTree())
	return isHeld
}

// keyedLock is a set of mutexes. holders maps each locked key to a channel that closes when the key is unlocked.
type keyedLock struct{ holders sync.Map }

func (l *keyedLock) acquire(ctx context.Context, key git.WorkTree) (unlock func(), err error) {
	own := make(chan struct{})
	for {
		released, isHeld := l.holders.LoadOrStore(key, own)
		if !isHeld {
			return func() {
				l.holders.Delete(key)
				close(own)
			}, nil
		}
		if err := waitForRelease(ctx, released.(chan struct{})); err != nil {
			return nil, err
		}
	}
}

func waitForRelease(ctx context.Context, released <-chan struct{}) error {
	select {
	case <-released:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
