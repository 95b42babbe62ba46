package spool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"example.com/wheelhouse/internal/runner/protocol"
)

// Spool is the send queue of one turn: a file with one frame per line, which is emptied whenever all of its frames are acknowledged.
// It is not safe for concurrent use.
//
// Invariant: offsets has one element for each frame after acknowledgedSeq, and acknowledgedSeq <= sentSeq <= GetLastSeq().
type Spool struct {
	protocol.TurnRef
	directory *Directory
	path      string
	// file is nil until the first frame is appended.
	file *os.File
	// fileBytes is the end of the last frame in file, and reservedBytes the spool's share of the directory's limit.
	fileBytes, reservedBytes int64

	// offsets holds the position in file of each unacknowledged frame.
	offsets                  []int64
	acknowledgedSeq, sentSeq int64
}

// loadFrames reads the file of an earlier process, up to its first incomplete or damaged frame.
func (s *Spool) loadFrames() error {
	data, err := os.ReadFile(s.path)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(data) {
		var frame protocol.Frame
		if !bytes.HasSuffix(line, []byte("\n")) || json.Unmarshal(line, &frame) != nil || frame.TurnRef != s.TurnRef || frame.Seq < 1 {
			break
		}
		if len(s.offsets) == 0 {
			s.acknowledgedSeq, s.sentSeq = frame.Seq-1, frame.Seq-1
		} else if frame.Seq != s.GetLastSeq()+1 {
			break
		}
		s.offsets, s.fileBytes = append(s.offsets, s.fileBytes), s.fileBytes+int64(len(line))
	}
	if s.directory.freeBytes.TryAcquire(s.fileBytes) {
		s.reservedBytes = s.fileBytes
	}
	s.file, err = os.OpenFile(s.path, os.O_RDWR, 0)
	return err
}

// GetLastSeq returns the number of the last frame, or 0.
func (s *Spool) GetLastSeq() int64 { return s.acknowledgedSeq + int64(len(s.offsets)) }

// getEndOffset returns the position in the file at which the frame after seq starts. seq must not be below acknowledgedSeq.
func (s *Spool) getEndOffset(seq int64) int64 {
	if seq == s.GetLastSeq() {
		return s.fileBytes
	}
	return s.offsets[seq-s.acknowledgedSeq]
}

// Append adds encoded, which is the frame with the number GetLastSeq()+1. It consumes reservation, also if it fails.
func (s *Spool) Append(encoded []byte, reservation Reservation) (err error) {
	if s.file == nil {
		s.file, err = os.OpenFile(s.path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	if err == nil {
		_, err = s.file.WriteAt(append(encoded, '\n'), s.fileBytes)
	}
	if err != nil {
		reservation.Cancel()
		return err
	}
	s.offsets = append(s.offsets, s.fileBytes)
	s.fileBytes, s.reservedBytes = s.fileBytes+reservation.byteCount, s.reservedBytes+reservation.byteCount
	return nil
}

// IsWindowOpen reports whether the sent and unacknowledged frames are shorter than [protocol.WindowBytes].
func (s *Spool) IsWindowOpen() bool {
	return s.getEndOffset(s.sentSeq)-s.getEndOffset(s.acknowledgedSeq) < protocol.WindowBytes
}

// TakeNext marks the first unsent frame as sent and returns it. It returns nil if every frame is sent.
func (s *Spool) TakeNext() ([]byte, error) {
	if s.sentSeq == s.GetLastSeq() {
		return nil, nil
	}
	start := s.getEndOffset(s.sentSeq)
	encoded := make([]byte, s.getEndOffset(s.sentSeq+1)-start-1)
	if _, err := s.file.ReadAt(encoded, start); err != nil {
		return nil, fmt.Errorf("read %s: %w", s.path, err)
	}
	s.sentSeq++
	return encoded, nil
}

// Rewind makes the frame after afterSeq the next one to send. If that frame is gone, it empties s and fails.
func (s *Spool) Rewind(afterSeq int64) (err error) {
	if afterSeq < s.acknowledgedSeq {
		err = fmt.Errorf("the server needs frame %d, but it has acknowledged frame %d", afterSeq+1, s.acknowledgedSeq)
	}
	// The server is ahead of a recovered spool that was empty, or whose last frames did not reach the disk.
	if err != nil || afterSeq > s.GetLastSeq() {
		s.offsets, s.acknowledgedSeq = nil, afterSeq
	}
	s.sentSeq = afterSeq
	return err
}

// DiscardUnsent removes the frames after the last sent one.
func (s *Spool) DiscardUnsent() {
	s.fileBytes = s.getEndOffset(s.sentSeq)
	s.offsets = s.offsets[:s.sentSeq-s.acknowledgedSeq]
}

// Acknowledge discards the sent frames through throughSeq.
func (s *Spool) Acknowledge(throughSeq int64) {
	if throughSeq = min(throughSeq, s.sentSeq); throughSeq <= s.acknowledgedSeq {
		return
	}
	s.offsets, s.acknowledgedSeq = s.offsets[throughSeq-s.acknowledgedSeq:], throughSeq
	if len(s.offsets) == 0 && s.file.Truncate(0) == nil { // After an error, the file keeps its space until it is deleted.
		s.directory.freeBytes.Release(s.reservedBytes)
		s.fileBytes, s.reservedBytes = 0, 0
	}
}

// Close closes the file and leaves it on disk.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // Append has reported every failed write.
	}
}

// Delete closes s, removes its file and frees its space.
func (s *Spool) Delete() error {
	s.Close()
	s.directory.freeBytes.Release(s.reservedBytes)
	if err := os.Remove(s.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
