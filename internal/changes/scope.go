package changes

import (
	"cmp"
	"context"
	"slices"

	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// Comparison is the list of changes that a [wire.ChangeQuery] selects. It is immutable.
type Comparison struct {
	git.Review
	Version string

	restoreSeq, incompleteRestoreSeq int64
}

// Compare returns the changes that query selects. It fails with [git.ErrMissingCommit] if the scope has no checkpoint. The result has
// a FirstPatch only if query.IncludesFirstPage is true.
func (h *History) Compare(ctx context.Context, repository git.Repository, query wire.ChangeQuery) (_ *Comparison, err error) {
	comparison := &Comparison{}
	var start, summary *session.Event
	switch scope := cmp.Or(query.Scope, wire.ScopeSession); {
	case query.Seq != 0:
		index := h.findIndex(query.Seq)
		if index < 0 && query.Seq <= h.Session.ImportedThrough {
			return nil, git.ErrMissingCommit
		}
		if scope != wire.ScopeTurn || index < 0 || h.events[index].Type != session.ChangesSummarized {
			return nil, wire.Errorf(wire.Invalid, "seq needs scope=turn, and must be that of a changes_summarized event. The request has scope=%s and seq=%d.", scope, query.Seq)
		}
		start, summary = h.findTurn(index)
		comparison.Review, err = compareRevisions(ctx, repository, query, start.Checkpoint, summary.Checkpoint)
	case scope == wire.ScopeUncommitted:
		comparison.Review, err = compareRevisions(ctx, repository, query, git.HeadRevision, git.WorkTreeRevision)
	case scope == wire.ScopeTurn:
		start, summary = h.findLastTurn()
		comparison.Review, err = h.compareWithWorkTree(ctx, repository, query, start, summary)
	default:
		if len(h.events) > 0 {
			start = h.events[0]
		}
		comparison.Review, err = h.compareWithWorkTree(ctx, repository, query, start, nil)
	}
	if err != nil {
		return nil, err
	}
	if start != nil {
		comparison.restoreSeq = start.Seq
	}
	if !isRestoring(repository) {
		comparison.incompleteRestoreSeq = h.incompleteRestoreSeq
	}
	comparison.Version = computeVersion(comparison.Changes...)
	return comparison, nil
}

// compareRevisions returns the changes between two revisions, and the first patch if query.IncludesFirstPage is true.
func compareRevisions(ctx context.Context, repository git.Repository, query wire.ChangeQuery, oldRevision, newRevision string) (git.Review, error) {
	if query.IncludesFirstPage {
		return repository.LoadReview(ctx, oldRevision, newRevision)
	}
	changes, err := repository.Compare(ctx, oldRevision, newRevision)
	return git.Review{Changes: changes}, err
}

// compareWithWorkTree returns the changes since the checkpoint of start. If end is not nil, it omits each file that is the same at
// start and at end. A nil start gives no changes if the session's checkpoint is yet to be recorded.
func (h *History) compareWithWorkTree(ctx context.Context, repository git.Repository, query wire.ChangeQuery, start, end *session.Event) (review git.Review, err error) {
	if start == nil {
		if err := repository.Verify(ctx); err != nil || h.lastRunID == "" || h.Session.IsRunning {
			return review, err
		}
		return review, git.ErrMissingCommit
	}
	review, err = compareRevisions(ctx, repository, query, start.Checkpoint, git.WorkTreeRevision)
	if err != nil || end == nil || len(review.Changes) == 0 {
		return review, err
	}
	firstChange := review.Changes[0]
	review.Changes, err = keepChangesBetween(ctx, repository, review.Changes, start, end)
	if !slices.Contains(review.Changes, firstChange) {
		review.FirstPatch = nil
	}
	return review, err
}

// keepChangesBetween keeps the changes of the files that differ between the checkpoints of start and end.
func keepChangesBetween(ctx context.Context, repository git.Repository, changes []git.Change, start, end *session.Event) ([]git.Change, error) {
	paths, err := repository.ListChangedPaths(ctx, [][2]string{{start.Checkpoint, end.Checkpoint}})
	return slices.DeleteFunc(changes, func(change git.Change) bool { return !hasAnyPath(change, paths) }), err
}

func hasAnyPath(change git.Change, paths map[string]bool) bool {
	return paths[change.Old.Path] || paths[change.New.Path]
}

// BuildList returns the comparison as an API response.
func (c *Comparison) BuildList() *wire.ChangeList {
	list := &wire.ChangeList{
		Items: []wire.ChangedFile{}, Total: Summarize(c.Changes), Version: c.Version, RestoreSeq: c.restoreSeq, IncompleteRestoreSeq: c.incompleteRestoreSeq,
	}
	for _, change := range c.Changes[:min(len(c.Changes), wire.MaxChangedFiles)] {
		list.Items = append(list.Items, describeChange(change))
	}
	if c.FirstPatch != nil && len(c.Changes) > 0 {
		list.FirstPage = BuildPage(c.Changes[0], c.FirstPatch, 0)
	}
	return list
}

// FindChange returns the change of the file at requestPath.
func (c *Comparison) FindChange(requestPath string) (git.Change, error) {
	cleaned, err := cleanRequestPath(requestPath)
	if err != nil {
		return git.Change{}, err
	}
	index := slices.IndexFunc(c.Changes, func(change git.Change) bool { return formatPath(change.GetPath()) == cleaned })
	if index < 0 {
		return git.Change{}, wire.Errorf(wire.NotFound, "The file %q has no changes in this scope. Reload the list of changes.", requestPath)
	}
	return c.Changes[index], nil
}
