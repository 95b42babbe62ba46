package wire

import "example.com/wheelhouse/session"

// Limits on the changes of a session.
const (
	// MaxChangedFiles limits [ChangeList.Items] and [RestorePreview.Items].
	MaxChangedFiles = 3000
	// MaxDiffFileBytes is the size of the largest file whose hunks or image are served.
	MaxDiffFileBytes = 8 << 20
	// MaxDiffPageLines limits the lines of one [FileDiffPage]. MaxDiffLineBytes limits each line.
	MaxDiffPageLines      = 2000
	MaxDiffLineBytes      = 10_000
	MaxCommitMessageBytes = 64 << 10
)

// ChangeScope selects the two versions of a session's directory that are compared.
type ChangeScope string

// Values of [ChangeScope].
const (
	// ScopeSession compares the session's first checkpoint with the working tree.
	ScopeSession ChangeScope = "session"
	// ScopeTurn compares the checkpoint before the last run with the working tree, for the files that the run changed.
	ScopeTurn ChangeScope = "turn"
	// ScopeUncommitted compares HEAD with the working tree.
	ScopeUncommitted ChangeScope = "uncommitted"
)

// ChangeQuery holds the query parameters that select a list of changes.
type ChangeQuery struct {
	// Scope defaults to [ScopeSession].
	Scope ChangeScope
	// Seq, with [ScopeTurn], is the seq of a changes_summarized event. It selects that run's changes as they were at its end.
	Seq int64
	// Version, in a request for one file, is a [ChangeList.Version]. While the server has that version cached, the response is
	// from that version, and is faster.
	Version string
	// IncludesFirstPage, in a request for the list, requests [ChangeList.FirstPage].
	IncludesFirstPage bool
}

// ChangesUnavailable is the reason why a session has no list of changes.
type ChangesUnavailable string

// Values of [ChangesUnavailable].
const (
	// NoMachine means that the session's machine was revoked, or no longer offers the session's agent.
	NoMachine ChangesUnavailable = "no_machine"
	// NoDirectory means that the session's agent has no working directory, or that the directory no longer exists.
	NoDirectory  ChangesUnavailable = "no_directory"
	NoRepository ChangesUnavailable = "no_repository"
	NoGit        ChangesUnavailable = "no_git"
	// NoCheckpoint means that the scope's checkpoint failed, was imported, or is no longer in the repository.
	NoCheckpoint ChangesUnavailable = "no_checkpoint"
)

// ChangeList is the response of GET /v1/sessions/{id}/changes (`scope`, `seq`, `first_page`).
type ChangeList struct {
	// Items is sorted by path, and has no hunks. It has at most [MaxChangedFiles] items, and Total counts all files.
	Items []ChangedFile         `json:"items"`
	Total session.ChangeSummary `json:"total"`
	// Unavailable is empty if the list is valid.
	Unavailable ChangesUnavailable `json:"unavailable,omitempty"`
	// Version is the same for two lists that compare the same contents.
	Version string `json:"version,omitempty"`
	// RestoreSeq is the [Restore.Seq] that reverts a file to the old side of this list. It is 0 for [ScopeUncommitted].
	RestoreSeq int64 `json:"restore_seq,omitempty"`
	// IncompleteRestoreSeq is set if the session's last restore failed or the server stopped during it, and the session has made no
	// commit since. It is the [Restore.Seq] that undoes that restore.
	IncompleteRestoreSeq int64 `json:"incomplete_restore_seq,omitempty"`
	// FirstPage is the first page of Items[0], if [ChangeQuery.IncludesFirstPage] requested it. It may be nil even then, as for a
	// large or binary file.
	FirstPage *FileDiffPage `json:"first_page,omitempty"`
}

// ChangedFile is one file of a [ChangeList].
type ChangedFile struct {
	session.FileDiff
	// Version is the same for two changes with the same old and new contents, so a client can keep the hunks that it has loaded.
	Version string `json:"version"`
	// Binary means that the file has no line counts and no hunks: it is not text, or exceeds [MaxDiffFileBytes].
	Binary bool `json:"binary,omitempty"`
	// Submodule means that the path is a submodule or another nested repository. Its hunk shows the two commit ids.
	Submodule bool `json:"submodule,omitempty"`
	// OldMode and NewMode are git's file modes, such as "100755". They are set only if the mode of an existing file changed.
	OldMode string `json:"old_mode,omitempty"`
	NewMode string `json:"new_mode,omitempty"`
}

// FileDiffPage is the response of GET /v1/sessions/{id}/changes/file (`scope`, `seq`, `version`, `path`, `offset`).
// A hunk that crosses the end of a page continues as the first hunk of the next page.
type FileDiffPage struct {
	ChangedFile
	// NextOffset is the `offset` of the next page, or 0 on the last page. An offset counts the lines of the hunks.
	NextOffset int `json:"next_offset,omitempty"`
	// OldSize and NewSize are in bytes. The size of a side that does not exist is 0.
	OldSize int64 `json:"old_size"`
	NewSize int64 `json:"new_size"`
	// TooLarge means that a side exceeds [MaxDiffFileBytes], so the file has no hunks and no image.
	TooLarge bool `json:"too_large,omitempty"`
	// Image means that GET /v1/sessions/{id}/changes/image (`scope`, `seq`, `version`, `path`, `side`) serves each side that exists.
	Image bool `json:"image,omitempty"`
	// LinesTruncated means that a line of this page was cut at [MaxDiffLineBytes].
	LinesTruncated bool `json:"lines_truncated,omitempty"`
	// Syntax has the syntax highlighting of the first lines of the first page, one element per line of Hunks. An element has one
	// character for each byte after the line's prefix: the suffix of an "hl-" class of [CodeChunk.HTML], or a space. It is empty
	// for a line that exceeds [MaxHighlightedLineBytes].
	Syntax []string `json:"syntax,omitempty"`
}

// DiffSide selects one version of a changed file.
type DiffSide string

// Values of [DiffSide].
const (
	OldSide DiffSide = "old"
	NewSide DiffSide = "new"
)

// Restore is the body of POST /v1/sessions/{id}/restore, which returns a [RestoreResult].
type Restore struct {
	// Seq is the seq of a user message, or a [ChangeList.RestoreSeq]: the files become what they were before that event. The seq
	// of a files_restored event undoes that restore.
	Seq int64 `json:"seq"`
	// Paths limits the restore to these files or directories. Either path of a renamed file selects both.
	Paths []string `json:"paths,omitzero"`
	// Version, if set, is a [RestorePreview.Version]. The restore is refused if it would now differ from that preview.
	Version string `json:"version,omitempty"`
}

// RestorePreview is the response of GET /v1/sessions/{id}/restore (`seq`, and `path` for each of [Restore.Paths]).
type RestorePreview struct {
	// Items describes what the restore does: a file with the status "deleted" will be deleted. Total counts the files that are
	// not skipped. Files that are skipped or edited by others come first.
	Items   []RestoredFile        `json:"items"`
	Total   session.ChangeSummary `json:"total"`
	Version string                `json:"version"`
	// RunOpen means that a run is open in the directory, so the restore would be refused now.
	RunOpen bool `json:"run_open,omitempty"`
}

// RestoredFile is one file of a [RestorePreview].
type RestoredFile struct {
	ChangedFile
	// EditedByOthers means that the file changed, since the checkpoint, outside this session's runs and restores.
	EditedByOthers bool `json:"edited_by_others,omitempty"`
	// Skipped is set if the restore leaves the file as it is.
	Skipped SkipReason `json:"skipped,omitempty"`
}

// SkipReason is the reason why a restore leaves a file as it is.
type SkipReason string

// Values of [SkipReason].
const (
	SkippedSubmodule SkipReason = "submodule"
	// SkippedIgnored means that the file was ignored at the checkpoint, which therefore does not say whether the file existed.
	SkippedIgnored SkipReason = "ignored"
	// SkippedObstructed means that the restore would replace an ignored file, or a file that [Restore.Paths] does not select.
	SkippedObstructed SkipReason = "obstructed"
)

// RestoreResult is the response of POST /v1/sessions/{id}/restore.
type RestoreResult struct {
	Items []RestoredFile        `json:"items"`
	Total session.ChangeSummary `json:"total"`
	// Seq is the seq of the files_restored event, and so the [Restore.Seq] that undoes the restore. It is 0 if no file changed.
	Seq int64 `json:"seq"`
}

// Commit is the body of POST /v1/sessions/{id}/commit, which returns a [CommitResult].
type Commit struct {
	Message string `json:"message"`
	// Paths selects files or directories of [ScopeUncommitted]. The default is all of them. Either path of a renamed file selects both.
	Paths []string `json:"paths,omitzero"`
}

// CommitResult is the response of POST /v1/sessions/{id}/commit.
type CommitResult struct {
	// Commit is the id of the new commit, and Seq is the seq of the files_committed event.
	Commit string                `json:"commit"`
	Total  session.ChangeSummary `json:"total"`
	Seq    int64                 `json:"seq"`
}
