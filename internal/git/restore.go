package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"example.com/wheelhouse/session/wire"
)

// applyScript builds a tree from the checkpoint $2 and the entries on standard input, and updates the files from $2 to that tree.
// git read-tree changes no file if one that it would replace differs from $2, and never writes through a symbolic link. If $3 is
// "true", the user's configuration adds no carriage returns.
var applyScript = stageScript + recordFunctions + `
tree=$(
	GIT_INDEX_FILE=$temporary/target
	plumbing read-tree "$2" && plumbing update-index -z --index-info && plumbing write-tree
)
commit=$(write_commit "$tree" "")
record_commit "$1" "$commit"
options=
if [ "$3" = true ]; then options='-c core.autocrlf=input'; fi
plumbing $options read-tree -m -u --no-recurse-submodules "$2" "$tree"
`

// ApplyChanges turns the files on disk from the old side of changes, which is in the checkpoint current, into the new side, which
// is in the checkpoint target. It returns a checkpoint of the result. changes must have no change that
// [Repository.FindUnsafeChanges] reports.
func (r *LocalRepository) ApplyChanges(ctx context.Context, sessionID, current, target string, changes []Change) (string, error) {
	if err := cmp.Or(validateSessionIDs(sessionID), validateObjectIDs(current, target)); err != nil {
		return "", err
	}
	if err := r.requireChangesBetween(ctx, current, target, changes); err != nil {
		return "", err
	}
	indexInfo, err := r.formatIndexInfo(ctx, changes)
	if err != nil {
		return "", err
	}
	exactFiles, err := r.listExactFiles(ctx, target)
	if err != nil {
		return "", err
	}
	arguments := []string{formatRefPrefix(sessionID), current, strconv.FormatBool(exactFiles != nil)}
	output, err := r.RunScript(ctx, applyScript, Command{Args: arguments, Stdin: indexInfo})
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(output)), r.writeExactFiles(ctx, changes, exactFiles)
}

// requireChangesBetween fails unless each of changes is one of the differences between the commits current and target.
func (r *LocalRepository) requireChangesBetween(ctx context.Context, current, target string, changes []Change) error {
	differences, err := r.Compare(ctx, current, target)
	if err != nil {
		return err
	}
	isDifference := map[[2]Entry]bool{}
	for _, difference := range differences {
		isDifference[[2]Entry{difference.Old, difference.New}] = true
	}
	for _, change := range changes {
		if !isDifference[[2]Entry{change.Old, change.New}] {
			return fmt.Errorf("the change of %.200q is not a difference between %s and %s", change.GetPath(), current, target)
		}
	}
	return nil
}

// FindUnsafeChanges returns, for each of changes, the reason why a restore must not apply it, or "". changes lead from the files on
// disk to the checkpoint target.
func (r *LocalRepository) FindUnsafeChanges(ctx context.Context, target string, changes []Change) ([]wire.SkipReason, error) {
	if err := cmp.Or(validateObjectIDs(target), r.validateChanges(changes...)); err != nil {
		return nil, err
	}
	var removedPaths []string
	for _, change := range changes {
		if change.Old.Exists() && change.Old.Path != change.New.Path {
			removedPaths = append(removedPaths, change.Old.Path)
		}
	}
	ignored, err := r.findIgnoredPaths(ctx, target, removedPaths)
	if err != nil {
		return nil, err
	}
	reasons := make([]wire.SkipReason, len(changes))
	finder := obstructionFinder{repository: r, replaced: map[string]bool{}, listings: map[string]map[string]fs.DirEntry{}}
	for i, change := range changes {
		switch {
		case change.IsSubmodule():
			reasons[i] = wire.SkippedSubmodule
		case ignored[change.Old.Path]:
			reasons[i] = wire.SkippedIgnored
		case change.Old.Exists():
			finder.replaced[change.Old.Path] = true
		}
	}
	// A skipped rename leaves its old file in place, which can obstruct another change.
	for hasNewSkips := true; hasNewSkips; {
		hasNewSkips = false
		for i, change := range changes {
			if reasons[i] == "" && change.New.Exists() && finder.isObstructed(change.New.Path) {
				reasons[i], hasNewSkips = wire.SkippedObstructed, true
				delete(finder.replaced, change.Old.Path)
			}
		}
	}
	return reasons, finder.err
}

// ignoreScript prints the paths on standard input that the .gitignore files of the commit $1 exclude. It extracts those files into
// an empty work tree, because git check-ignore reads rules only from disk.
var ignoreScript = temporaryIndexScript + `
prefix=$(git rev-parse --show-prefix)
GIT_DIR=$(git rev-parse --absolute-git-dir)
export GIT_DIR GIT_WORK_TREE="$temporary/tree"
mkdir -p "$GIT_WORK_TREE/$prefix"
cd "$GIT_WORK_TREE"
plumbing read-tree --no-sparse-checkout "$1"
plumbing ls-files -z --cached --ignored --exclude=.gitignore | plumbing checkout-index -z --stdin
cd "./$prefix"
git -c core.fsmonitor=false check-ignore --no-index -z --stdin || [ $? = 1 ]
`

// findIgnoredPaths returns the subset of paths that git ignored at the checkpoint.
func (r *LocalRepository) findIgnoredPaths(ctx context.Context, checkpoint string, paths []string) (map[string]bool, error) {
	ignored := map[string]bool{}
	if len(paths) == 0 {
		return ignored, nil
	}
	// git check-ignore has no literal mode. The prefix "./" keeps a leading ":" from starting pathspec magic.
	input := "./" + strings.Join(paths, "\x00./") + "\x00"
	output, err := r.RunScript(ctx, ignoreScript, Command{Args: []string{checkpoint}, Stdin: []byte(input)})
	for _, ignoredPath := range SplitNULTerminated(output) {
		ignored[strings.TrimPrefix(ignoredPath, "./")] = true
	}
	return ignored, err
}

// obstructionFinder finds files on disk that a restore would overwrite although it does not list them. git read-tree overwrites
// ignored files without an error, and no checkpoint holds those.
type obstructionFinder struct {
	repository *LocalRepository
	// replaced holds the paths of the files that the restore deletes or rewrites.
	replaced map[string]bool
	// listings caches the entries of each directory by name. err holds the failures to read a directory.
	listings map[string]map[string]fs.DirEntry
	err      error
}

func (f *obstructionFinder) listDirectory(directory string) map[string]fs.DirEntry {
	if f.listings[directory] == nil {
		entries, err := f.repository.host.ReadDir(path.Join(f.repository.Directory, directory))
		f.err = errors.Join(f.err, err)
		f.listings[directory] = map[string]fs.DirEntry{}
		for _, entry := range entries {
			f.listings[directory][entry.Name()] = entry
		}
	}
	return f.listings[directory]
}

// isObstructed reports whether writing filePath would remove a file outside f.replaced, or write into a nested repository.
func (f *obstructionFinder) isObstructed(filePath string) bool {
	if f.replaced[filePath] {
		return false
	}
	current := ""
	for name := range strings.SplitSeq(filePath, "/") {
		entries := f.listDirectory(current)
		if current != "" && entries[".git"] != nil {
			return true
		}
		current = path.Join(current, name)
		if entries[name] == nil {
			return false
		}
		if !entries[name].IsDir() {
			return !f.replaced[current]
		}
	}
	return f.hasRetainedFile(filePath)
}

// hasRetainedFile reports whether directory contains, at any depth, a file outside f.replaced.
func (f *obstructionFinder) hasRetainedFile(directory string) bool {
	for name, entry := range f.listDirectory(directory) {
		child := path.Join(directory, name)
		if entry.IsDir() && f.hasRetainedFile(child) || !entry.IsDir() && !f.replaced[child] {
			return true
		}
	}
	return false
}
