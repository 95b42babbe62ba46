// Package spool keeps the frames of a runner's turns on disk until the server has acknowledged them. It uses no clock and no network.
//
// A spool survives a crash of the runner's process. It is not synced, so a power failure can lose its last frames.
package spool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"

	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session/wire"
)

// fileSuffix follows "SESSION.TURN" in the name of a spool file. A file of another protocol version cannot be sent.
var fileSuffix = fmt.Sprintf(".v%d.spool", protocol.Version)

// Directory holds the spools of one runner, and limits their total size. It is safe for concurrent use.
type Directory struct {
	path       string
	lock       *flock.Flock
	limitBytes int64
	// freeBytes has one unit for each byte that a spool file may still take.
	freeBytes *semaphore.Weighted
}

// OpenDirectory creates and locks the directory at path, and returns the spools that an earlier process left there.
func OpenDirectory(path string, limitBytes int64) (_ *Directory, recovered []*Spool, err error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, nil, err
	}
	d := &Directory{path: path, lock: flock.New(filepath.Join(path, "runner.lock")), limitBytes: limitBytes, freeBytes: semaphore.NewWeighted(limitBytes)}
	if isLocked, err := d.lock.TryLock(); err != nil {
		return nil, nil, fmt.Errorf("lock the state directory %s: %w", path, err)
	} else if !isLocked {
		return nil, nil, fmt.Errorf("another runner is using the state directory %s. Stop that runner, or give this one its own directory", path)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		ids, isSpool := strings.CutSuffix(entry.Name(), fileSuffix)
		if sessionID, turnID, _ := strings.Cut(ids, "."); isSpool {
			s := d.Create(protocol.TurnRef{SessionID: sessionID, TurnID: turnID})
			recovered, err = append(recovered, s), errors.Join(err, s.loadFrames())
		}
	}
	if err != nil {
		d.Close()
		return nil, nil, fmt.Errorf("read the spool: %w", err)
	}
	return d, recovered, nil
}

// Close unlocks d.
func (d *Directory) Close() { _ = d.lock.Close() } // The lock also ends with the process.

// Create returns an empty spool for the turn ref, whose ids must be valid for [protocol.IsValidID].
func (d *Directory) Create(ref protocol.TurnRef) *Spool {
	return &Spool{TurnRef: ref, directory: d, path: filepath.Join(d.path, ref.SessionID+"."+ref.TurnID+fileSuffix)}
}

// Reservation is space for one frame. Pass it to [Spool.Append], or cancel it.
type Reservation struct {
	directory *Directory
	byteCount int64
}

// Reserve waits until d has space for a frame of frameBytes. It fails only if that space never comes, or ctx ends during the wait.
func (d *Directory) Reserve(ctx context.Context, frameBytes int) (Reservation, error) {
	byteCount := int64(frameBytes) + 1
	if byteCount > d.limitBytes {
		return Reservation{}, wire.Errorf(wire.TooLarge, "A frame has %d bytes, and the spool's limit is %d.", byteCount, d.limitBytes)
	}
	if !d.freeBytes.TryAcquire(byteCount) && d.freeBytes.Acquire(ctx, byteCount) != nil {
		return Reservation{}, context.Cause(ctx)
	}
	return Reservation{d, byteCount}, nil
}

func (r Reservation) Cancel() { r.directory.freeBytes.Release(r.byteCount) }
