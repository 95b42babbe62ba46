package git

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/wheelhouse/session"
)

// MergeConflictError means that a merge was refused because of Files, which are relative to the top level.
type MergeConflictError struct {
	Files []string
	// IsUncommitted means that Files have uncommitted changes in the checkout. Otherwise they conflict between the two branches.
	IsUncommitted bool
}

func (e *MergeConflictError) Error() string {
	return "merge conflict in " + strings.Join(e.Files, ", ")
}

// Merge merges status.Source into the checkout, which is r.Directory, and describes the result. The checkout is changed
// only by a final fast-forward, so no failure leaves it in the middle of a merge, and its unrelated staged and unstaged changes
// stay as they are.
func (r *LocalRepository) Merge(ctx context.Context, w *session.Worktree, status WorktreeStatus) (merged session.BranchMerge, err error) {
	if err := cmp.Or(r.validateWorktree(w), validateObjectIDs(status.Source.Commit, status.Target.Commit)); err != nil {
		return merged, err
	}
	merged = session.BranchMerge{Branch: status.Source.Branch, TargetBranch: status.Target.Branch, Commit: status.Source.Commit}
	output, err := r.RunPlumbing(ctx, Command{Args: []string{"rev-list", "--count", "--left-right", status.Target.Commit + "..." + status.Source.Commit}})
	if err != nil {
		return merged, err
	}
	var targetOnlyCount int
	if _, err := fmt.Sscan(string(output), &targetOnlyCount, &merged.CommitCount); err != nil {
		return merged, err
	}
	if merged.CommitCount == 0 {
		return merged, fmt.Errorf("%s already has every commit of the worktree. Commit any changed files first", status.Target.Branch)
	}
	if targetOnlyCount > 0 {
		if merged.Commit, err = r.createMergeCommit(ctx, w.Directory+"-merge", status); err != nil {
			return merged, err
		}
	}
	if files, err := r.listObstructingFiles(ctx, status.Target.Commit, merged.Commit); err != nil {
		return merged, err
	} else if files != nil {
		return merged, &MergeConflictError{Files: files, IsUncommitted: true}
	}
	_, err = r.Run(ctx, Command{Args: []string{"merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", merged.Commit}})
	return merged, err
}

// mergeScript merges the commit $2 in the worktree $1 with the message $3, and prints the new commit or, if it fails, the conflicting
// files. A relative core.hooksPath may name an ignored directory, which only the checkout has.
const mergeScript = `hooks=$(git rev-parse --git-path hooks)
case $hooks in /*) ;; *) hooks=$PWD/$hooks ;; esac
cd "$1"
if git -c core.hooksPath="$hooks" -c rerere.enabled=false merge --quiet --no-ff --no-edit -m "$3" "$2" >&2; then
	git rev-parse HEAD
else
	plumbing diff --name-only -z --diff-filter=U
	exit 1
fi`

// removeTemporaryWorktreeScript also succeeds if the worktree $1 does not exist. The second --force is for a worktree that is
// locked because its creation was interrupted.
const removeTemporaryWorktreeScript = `plumbing worktree remove --force --force "$1" 2>/dev/null || true
`

// createMergeCommit merges status.Source into status.Target in a temporary worktree at directory, with the user's identity and hooks.
func (r *LocalRepository) createMergeCommit(ctx context.Context, directory string, status WorktreeStatus) (commit string, err error) {
	// The next merge removes a worktree that this call or a crash leaves behind.
	defer func() {
		_, _ = r.RunScript(context.WithoutCancel(ctx), removeTemporaryWorktreeScript, Command{Args: []string{directory}})
	}()
	add := removeTemporaryWorktreeScript + `plumbing worktree add --quiet --detach "$1" "$2"`
	if _, err := r.RunScript(ctx, add, Command{Args: []string{directory, status.Target.Commit}}); err != nil {
		return "", err
	}
	if err := r.copyIncludedFiles(ctx, directory); err != nil {
		return "", err
	}
	message := fmt.Sprintf("Merge branch '%s' into %s", cmp.Or(status.Source.Branch, status.Source.Commit), status.Target.Branch)
	output, err := r.RunScript(ctx, mergeScript, Command{Args: []string{directory, status.Source.Commit, message}})
	if files := SplitNULTerminated(output); len(files) > 0 {
		return "", &MergeConflictError{Files: files}
	}
	return strings.TrimSpace(string(output)), err
}

// listObstructingFiles returns the modified, deleted, staged, untracked and ignored files of the checkout that differ between the
// two commits, or that are in the way of such a file's directory. git's own check does not protect a deletion.
func (r *LocalRepository) listObstructingFiles(ctx context.Context, oldCommit, newCommit string) (files []string, err error) {
	changed, err := r.RunPlumbing(ctx, Command{Args: []string{"diff-tree", "-r", "-z", "--name-only", "--no-renames", oldCommit, newCommit}})
	if err != nil {
		return nil, err
	}
	isChanged := map[string]bool{}
	for _, file := range SplitNULTerminated(changed) {
		for ; file != "." && !isChanged[file]; file = path.Dir(file) {
			isChanged[file] = true
		}
	}
	status, err := r.RunPlumbing(ctx, Command{Args: []string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all"}})
	for _, entry := range SplitNULTerminated(status) {
		if file := entry[len("XY "):]; isChanged[file] {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), err
}
