package service

import (
	"cmp"
	"context"
	"errors"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/changes"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session/wire"
)

const (
	// maxConcurrentGitReads limits the git processes that readers can start on one machine.
	maxConcurrentGitReads = 4
	comparisonCacheSize   = 32
	patchCacheSize        = 4
)

// changeReader holds the state that the requests for changes share.
type changeReader struct {
	// slotsByMachineID maps a machine's id to a channel, which has an element for each request that is running git there.
	slotsByMachineID *sync.Map
	// comparisons is keyed by session id and version. patches holds only patches of several pages.
	comparisons *lru.Cache[[2]string, *changes.Comparison]
	patches     *lru.Cache[patchKey, *git.Patch]
}

// patchKey includes the work tree, so that a runner can neither read nor supply a patch of another machine.
type patchKey struct {
	workTree git.WorkTree
	change   git.Change
}

func newChangeReader() changeReader {
	comparisons, _ := lru.New[[2]string, *changes.Comparison](comparisonCacheSize) // lru.New fails only for a size below 1.
	patches, _ := lru.New[patchKey, *git.Patch](patchCacheSize)
	return changeReader{slotsByMachineID: &sync.Map{}, comparisons: comparisons, patches: patches}
}

// readChanges authorizes p, and calls read with the comparison that query selects.
func (s *Service) readChanges[T any](ctx context.Context, p wire.Principal, id string, query wire.ChangeQuery,
	read func(context.Context, git.Repository, *changes.Comparison) (T, error),
) (T, error) {
	var zero T
	history, err := s.readSession(ctx, p, auth.Read, id, func(v *store.View) (*changes.History, error) { return changes.LoadHistory(v, id) })
	if err != nil {
		return zero, err
	}
	return s.readRepository(ctx, history.Session.AgentID, history.Session.Folder, func(ctx context.Context, repository git.Repository) (_ T, err error) {
		comparison, isCached := s.changeReader.comparisons.Get([2]string{id, query.Version})
		if !isCached {
			if comparison, err = history.Compare(ctx, repository, query); err != nil {
				return zero, err
			}
			cached := *comparison
			cached.FirstPatch = nil // Only the current request uses the patch, which may be large.
			s.changeReader.comparisons.Add([2]string{id, comparison.Version}, &cached)
		}
		return read(ctx, repository, comparison)
	})
}

// ListChanges returns the changed files of a session's directory, or the reason why the session has no such list.
func (s *Service) ListChanges(ctx context.Context, p wire.Principal, id string, query wire.ChangeQuery) (*wire.ChangeList, error) {
	query.Version = ""
	list, err := s.readChanges(ctx, p, id, query, func(_ context.Context, _ git.Repository, comparison *changes.Comparison) (*wire.ChangeList, error) {
		return comparison.BuildList(), nil
	})
	if reason, _ := classifyUnavailableChanges(err); reason != "" {
		return &wire.ChangeList{Items: []wire.ChangedFile{}, Unavailable: reason}, nil
	}
	return list, translateGitError(err, "The changes cannot be listed")
}

// GetFileDiff returns the page of a changed file's hunks that starts after offset lines.
func (s *Service) GetFileDiff(ctx context.Context, p wire.Principal, id string, query wire.ChangeQuery, path string, offset int) (*wire.FileDiffPage, error) {
	page, err := s.readChanges(ctx, p, id, query, func(ctx context.Context, repository git.Repository, comparison *changes.Comparison) (*wire.FileDiffPage, error) {
		change, err := comparison.FindChange(path)
		if err != nil {
			return nil, err
		}
		key := patchKey{repository.GetLocation().GetWorkTree(), change}
		patch, isCached := s.changeReader.patches.Get(key)
		if !isCached {
			if patch, err = repository.LoadPatch(ctx, change); err != nil {
				return nil, err
			}
		}
		page := changes.BuildPage(change, patch, offset)
		if page.NextOffset != 0 {
			s.changeReader.patches.Add(key, patch)
		}
		return page, nil
	})
	return page, translateGitError(err, "The file's changes cannot be read")
}

// GetChangedImage returns one side of a changed image. The default side is the new one.
func (s *Service) GetChangedImage(ctx context.Context, p wire.Principal, id string, query wire.ChangeQuery, path string, side wire.DiffSide) (eventlog.Blob, error) {
	image, err := s.readChanges(ctx, p, id, query, func(ctx context.Context, repository git.Repository, comparison *changes.Comparison) (image eventlog.Blob, _ error) {
		change, err := comparison.FindChange(path)
		if err != nil {
			return image, err
		}
		entry := change.New
		if side == wire.OldSide {
			entry = change.Old
		}
		if image.MimeType = changes.GetImageType(change); image.MimeType == "" || !entry.Exists() {
			return image, wire.Errorf(wire.NotFound, "The %s side of %q is not an image.", cmp.Or(side, wire.NewSide), path)
		}
		if image.Data, err = repository.ReadBlob(ctx, entry); errors.Is(err, git.ErrOutputTooLarge) {
			return image, wire.Errorf(wire.TooLarge, "The image %q exceeds the limit of %d MB.", path, wire.MaxDiffFileBytes>>20)
		}
		return image, err
	})
	return image, translateGitError(err, "The image cannot be read")
}
