package service

import (
	"context"
	"fmt"
	"strings"

	"example.com/wheelhouse/internal/changes"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/truncate"
	"example.com/wheelhouse/session/wire"
)

// maxCommitSubjectLength limits the subject line in a files_committed event.
const maxCommitSubjectLength = 200

// CommitFiles commits uncommitted files of a session's directory.
func (s *Service) CommitFiles(ctx context.Context, p wire.Principal, id string, commit wire.Commit) (*wire.CommitResult, error) {
	result, err := s.runFileCommand(ctx, p, id, changes.LockForCommit, func(ctx context.Context, repository git.Repository) (*wire.CommitResult, error) {
		if err := validateCommitMessage(commit.Message); err != nil {
			return nil, err
		}
		uncommitted, err := repository.Compare(ctx, git.HeadRevision, git.WorkTreeRevision)
		if err != nil {
			return nil, err
		}
		selected, err := changes.SelectChanges(uncommitted, commit.Paths)
		if err != nil {
			return nil, err
		}
		if len(selected) == 0 {
			return nil, wire.Errorf(wire.Conflict, "%s has no uncommitted changes.", repository.GetLocation().Directory)
		}
		commitID, indexErr := repository.CommitChanges(ctx, commit.Message, selected)
		if commitID == "" {
			return nil, indexErr
		}
		total := changes.Summarize(selected)
		subject, _, _ := strings.Cut(strings.TrimSpace(commit.Message), "\n")
		events := []session.Event{{
			Type: session.FilesCommitted, Commit: commitID, Text: truncate.WithEllipsis(subject, maxCommitSubjectLength), Changes: &total, ResolvedBy: p.ActorName(),
		}}
		if indexErr != nil {
			events = append(events, session.Event{Type: session.Notice, Text: fmt.Sprintf("The commit was made, but git's index was not updated. Run git reset on the committed files: %v", indexErr)})
		}
		return s.logFileCommand(ctx, p, id, events, func(seq int64) *wire.CommitResult {
			return &wire.CommitResult{Commit: commitID, Total: total, Seq: seq}
		})
	})
	return result, translateGitError(err, "The commit failed")
}

func validateCommitMessage(message string) error {
	switch {
	case strings.TrimSpace(message) == "":
		return wire.Errorf(wire.Invalid, "The commit's message is empty. Describe the change.")
	case len(message) > wire.MaxCommitMessageBytes:
		return wire.Errorf(wire.TooLarge, "The commit's message is %d bytes long, and the limit is %d.", len(message), wire.MaxCommitMessageBytes)
	case strings.ContainsRune(message, 0):
		return wire.Errorf(wire.Invalid, "The commit's message contains a NUL character, which git does not allow.")
	}
	return nil
}
