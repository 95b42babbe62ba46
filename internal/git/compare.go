package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/wheelhouse/session/wire"
)

// Revisions that [Repository.Compare] accepts besides a commit id.
const (
	// HeadRevision is the current commit, or the empty tree in a repository without commits.
	HeadRevision = "HEAD"
	// WorkTreeRevision is the files on disk, except ignored ones. It is valid only as the new side.
	WorkTreeRevision = ""
)

const submoduleMode = "160000"

// ErrMissingCommit means that a commit is not in the repository.
var ErrMissingCommit = errors.New("the commit is not in the repository")

// Entry is one version of a file. The zero value is a file that does not exist.
type Entry struct {
	// Path is relative to [Location.Directory], and may be invalid UTF-8.
	Path, Mode, ObjectID string
}

// Exists reports whether e is not the zero value.
func (e Entry) Exists() bool { return e.Mode != "" }

// Change is the difference between two versions of a file. Old.Path and New.Path differ if the file was renamed.
type Change struct {
	Old, New             Entry
	Additions, Deletions int
	// Binary means that git counted no lines: the file is not text, or exceeds [wire.MaxDiffFileBytes].
	Binary bool
}

// GetPath returns the file's new path, or the old path of a deleted file.
func (c Change) GetPath() string {
	if c.New.Exists() {
		return c.New.Path
	}
	return c.Old.Path
}

// IsSubmodule reports whether either version is a submodule or another nested repository.
func (c Change) IsSubmodule() bool { return c.Old.Mode == submoduleMode || c.New.Mode == submoduleMode }

// compareScript prints the working directory's prefix in the work tree, and the differences between the revisions $1 and $2.
var compareScript = fmt.Sprintf(`
resolve_tree() {
	git rev-parse --quiet --verify --end-of-options "$1^{tree}" || { [ "$1" = HEAD ] && git hash-object -t tree /dev/null; } || exit %d
}
old=$(resolve_tree "$1")
if [ -n "$2" ]; then new=$(resolve_tree "$2"); else new=$(plumbing write-tree); fi
git rev-parse --show-prefix
printf '\0'
plumbing_on_visible_paths -c core.bigFileThreshold=%d diff-tree -r -z --raw --numstat --find-renames --ignore-submodules=none "$old" "$new"
`, exitMissingCommit, wire.MaxDiffFileBytes)

// Compare returns the files of Directory that differ between two revisions, sorted by path.
func (r *LocalRepository) Compare(ctx context.Context, oldRevision, newRevision string) ([]Change, error) {
	output, err := r.runComparison(ctx, verifyScript, compareScript, oldRevision, newRevision)
	if err != nil {
		return nil, err
	}
	return parseChanges(SplitNULTerminated(output))
}

// runComparison runs setupScript and script with the two revisions as arguments. For [WorkTreeRevision], stageScript replaces setupScript.
func (r *LocalRepository) runComparison(ctx context.Context, setupScript, script, oldRevision, newRevision string) ([]byte, error) {
	if err := cmp.Or(validateRevision(oldRevision), validateRevision(newRevision)); err != nil {
		return nil, err
	}
	if newRevision == WorkTreeRevision {
		setupScript = stageScript
	}
	return r.RunScript(ctx, setupScript+script, Command{Args: []string{oldRevision, newRevision}})
}

// parseChanges parses the output of compareScript: the prefix, a --raw record for each file, and then a --numstat record for each file.
func parseChanges(fields []string) ([]Change, error) {
	isTruncated := false
	takeField := func() (field string) {
		if len(fields) == 0 {
			isTruncated = true
			return ""
		}
		field, fields = fields[0], fields[1:]
		return field
	}
	prefix := strings.TrimSuffix(takeField(), "\n")
	newEntry := func(mode, objectID, indexPath string) Entry {
		if mode == "000000" {
			return Entry{}
		}
		return Entry{Path: strings.TrimPrefix(indexPath, prefix), Mode: mode, ObjectID: objectID}
	}

	var changes []Change
	for len(fields) > 0 && strings.HasPrefix(fields[0], ":") {
		header := strings.Fields(takeField()[1:]) // The old mode, new mode, old id, new id and status.
		if len(header) != 5 {
			return nil, fmt.Errorf("git diff-tree printed the invalid record %q", header)
		}
		oldPath := takeField()
		newPath := oldPath
		if header[4][0] == 'R' {
			newPath = takeField()
		}
		changes = append(changes, Change{Old: newEntry(header[0], header[2], oldPath), New: newEntry(header[1], header[3], newPath)})
	}
	for i := range changes {
		additions, rest, _ := strings.Cut(takeField(), "\t")
		deletions, path, _ := strings.Cut(rest, "\t")
		if path == "" { // The two paths of a rename are separate fields.
			takeField()
			takeField()
		}
		changes[i].Binary = additions == "-"
		changes[i].Additions, _ = strconv.Atoi(additions) // The "-" of a binary file gives 0.
		changes[i].Deletions, _ = strconv.Atoi(deletions)
	}
	if isTruncated || len(fields) > 0 {
		return nil, fmt.Errorf("git diff-tree printed line counts that do not match its %d files", len(changes))
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.GetPath(), b.GetPath()) })
	return changes, nil
}

// ListChangedPaths returns each path that differs between the two commits of at least one of pairs.
func (r *LocalRepository) ListChangedPaths(ctx context.Context, pairs [][2]string) (map[string]bool, error) {
	var input []byte
	for _, pair := range pairs {
		if err := validateObjectIDs(pair[:]...); err != nil {
			return nil, err
		}
		if pair[0] != pair[1] {
			input = fmt.Appendf(input, "%s %s\n", pair[0], pair[1])
		}
	}
	paths := map[string]bool{}
	if input == nil {
		return paths, nil
	}
	output, err := r.RunPlumbing(ctx, Command{Args: []string{"diff-tree", "--stdin", "--no-commit-id", "-r", "-z", "--name-only", "--relative"}, Stdin: input})
	for _, path := range SplitNULTerminated(output) {
		paths[path] = true
	}
	return paths, err
}

// formatIndexInfo returns the input of git update-index -z --index-info that turns the old side of changes into the new side.
func (r *LocalRepository) formatIndexInfo(ctx context.Context, changes []Change) (input []byte, err error) {
	// That command takes paths relative to the root of the work tree.
	output, err := r.RunPlumbing(ctx, Command{Args: []string{"rev-parse", "--show-prefix"}})
	if err != nil {
		return nil, err
	}
	prefix := strings.TrimSuffix(string(output), "\n")
	// Removals come first, because a new file may take the path of a removed directory.
	for _, change := range changes {
		if change.Old.Exists() {
			input = fmt.Appendf(input, "0 %s\t%s\x00", change.Old.ObjectID, prefix+change.Old.Path)
		}
	}
	for _, change := range changes {
		if change.New.Exists() {
			input = fmt.Appendf(input, "%s %s\t%s\x00", change.New.Mode, change.New.ObjectID, prefix+change.New.Path)
		}
	}
	return input, nil
}
