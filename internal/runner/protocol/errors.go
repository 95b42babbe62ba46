package protocol

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session/truncate"
	"example.com/wheelhouse/session/wire"
)

const maxErrorRunes = 16_000

// sentinels holds the errors for which errors.Is gives the same result on both sides of a connection.
var sentinels = map[string]error{
	"stopped":           agent.ErrStopped,
	"prompt_refused":    agent.ErrPromptRefused,
	"machine_offline":   agent.ErrMachineOffline,
	"runner_stopped":    agent.ErrRunnerStopped,
	"no_repository":     git.ErrNoRepository,
	"git_not_installed": git.ErrNotInstalled,
	"missing_commit":    git.ErrMissingCommit,
	"output_too_large":  git.ErrOutputTooLarge,
	"not_exist":         fs.ErrNotExist,
	"permission":        fs.ErrPermission,
	"deadline_exceeded": context.DeadlineExceeded,
}

// Error is an error in transit.
type Error struct {
	Message string `json:"message"`
	// Code and Files are those of a [wire.Error].
	Code  wire.Code `json:"code,omitempty"`
	Files []string  `json:"files,omitempty"`
	// Sentinels are keys of the variable sentinels.
	Sentinels []string `json:"sentinels,omitempty"`
}

// EncodeError returns nil if err is nil.
func EncodeError(err error) *Error {
	if err == nil {
		return nil
	}
	encoded := &Error{Message: truncate.WithEllipsis(err.Error(), maxErrorRunes)}
	if coded, ok := errors.AsType[*wire.Error](err); ok {
		encoded.Code, encoded.Files = coded.Code, coded.Files
	}
	for _, name := range slices.Sorted(maps.Keys(sentinels)) {
		if errors.Is(err, sentinels[name]) {
			encoded.Sentinels = append(encoded.Sentinels, name)
		}
	}
	return encoded
}

// Decode returns an error with the message, the [wire.Code] and the sentinels of the encoded error, or nil if e is nil.
func (e *Error) Decode() error {
	if e == nil {
		return nil
	}
	decoded := &decodedError{message: truncate.WithEllipsis(e.Message, maxErrorRunes)}
	if e.Code != "" {
		decoded.causes = append(decoded.causes, &wire.Error{Code: e.Code, Message: decoded.message, Files: e.Files})
	}
	for name, sentinel := range sentinels {
		if slices.Contains(e.Sentinels, name) {
			decoded.causes = append(decoded.causes, sentinel)
		}
	}
	return decoded
}

type decodedError struct {
	message string
	causes  []error
}

func (e *decodedError) Error() string   { return e.message }
func (e *decodedError) Unwrap() []error { return e.causes }

// ViolationError means that the peer sent a message that the protocol forbids.
type ViolationError struct{ description string }

// NewViolation returns a [ViolationError].
func NewViolation(format string, args ...any) error {
	return &ViolationError{fmt.Sprintf(format, args...)}
}

func (e *ViolationError) Error() string { return "runner protocol violation: " + e.description }

// ClosedByPeerError is the result of [Conn.Serve] after the peer has called [Conn.Close].
type ClosedByPeerError struct{ Reason error }

func (e *ClosedByPeerError) Error() string { return fmt.Sprint(e.Reason) }
func (e *ClosedByPeerError) Unwrap() error { return e.Reason }
