package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/wheelhouse/session"
)

// The methods in this file require that r.Directory is the top level of the checkout that holds the worktree.

// Head is what a checkout has checked out.
type Head struct {
	// Branch is empty if HEAD is detached. Commit is empty if Branch has no commits.
	Branch, Commit string
}

// GetHead returns the checkout's HEAD.
func (r *LocalRepository) GetHead(ctx context.Context) (Head, error) {
	output, err := r.RunScript(ctx, `branch=$(plumbing branch --show-current)
printf '%s\0' "$branch" "$(plumbing rev-parse -q --verify HEAD || true)"`, Command{})
	if err != nil {
		return Head{}, err
	}
	fields := SplitNULTerminated(output)
	return Head{Branch: fields[0], Commit: fields[1]}, nil
}

// addWorktreeScript adds the worktree $1 on the new branch $2, and creates the directory $3 in it. info/exclude keeps the
// worktrees out of the checkout's status without changing a tracked file.
const addWorktreeScript = `worktrees=` + session.WorktreesPath + `
exclude=$(git rev-parse --git-path info/exclude)
mkdir -p "${exclude%/*}"
grep -qsxF "/$worktrees/" "$exclude" || printf '\n/%s/\n' "$worktrees" >>"$exclude"
git worktree add --quiet --no-track -b "$2" "$1" HEAD >&2
mkdir -p "$3"`

// AddWorktree creates w and its branch from HEAD, creates workingDirectory in it, and copies the files that .worktreeinclude
// names. After an error, w may exist in part.
func (r *LocalRepository) AddWorktree(ctx context.Context, w *session.Worktree, workingDirectory string) error {
	if err := r.validateWorktree(w); err != nil {
		return err
	}
	if workingDirectory != filepath.Clean(workingDirectory) || !IsWithin(workingDirectory, w.Directory) {
		return fmt.Errorf("%.200q is not in the worktree %s", workingDirectory, w.Directory)
	}
	// The worktree gets the checkout's symbolic links, which mkdir would follow.
	project := r.Directory + strings.TrimPrefix(workingDirectory, w.Directory)
	if resolved, err := r.host.ResolveDirectory(project); err != nil || resolved != project {
		return fmt.Errorf("%.200q is not a directory of the checkout", project)
	}
	if _, err := r.RunScript(ctx, addWorktreeScript, Command{Args: []string{w.Directory, w.Branch, workingDirectory}}); err != nil {
		return err
	}
	return r.copyIncludedFiles(ctx, w.Directory)
}

// listIncludedFilesScript prints the untracked files that both .worktreeinclude and git's ignore rules match. check-ignore exits
// with status 1 if it prints nothing.
const listIncludedFilesScript = `test -f .worktreeinclude || exit 0
plumbing ls-files -z --others --ignored --exclude-from=.worktreeinclude | git check-ignore -z --stdin || test $? = 1`

// copyFilesScript copies the files named on standard input to the directory $1. POSIX shells do not all have pipefail.
const copyFilesScript = `failure=$({ { tar -cf - --null --no-recursion -T - || echo failed >&3; } | tar -xpf - -C "$1"; } 3>&1)
test -z "$failure"`

func (r *LocalRepository) copyIncludedFiles(ctx context.Context, destination string) error {
	output, err := r.RunScript(ctx, listIncludedFilesScript, Command{})
	// git lists a nested repository, such as another worktree, as a directory.
	files := slices.DeleteFunc(SplitNULTerminated(output), func(file string) bool { return strings.HasSuffix(file, "/") })
	if err == nil && len(files) > 0 {
		_, err = r.RunScript(ctx, copyFilesScript, Command{Args: []string{destination}, Stdin: []byte("./" + strings.Join(files, "\x00./") + "\x00")})
	}
	if err != nil {
		return fmt.Errorf("cannot copy the files in .worktreeinclude: %w", err)
	}
	return nil
}

// WorktreeStatus compares a worktree with its checkout.
type WorktreeStatus struct {
	// Source is the worktree's HEAD, or its branch if the directory is missing. Target is the checkout's HEAD.
	Source, Target Head
	// UnmergedCommitCount counts the commits of Source and of the worktree's own branch that Target does not contain.
	UnmergedCommitCount int
	// UncommittedFileCount counts modified, staged and untracked files, but not ignored files.
	UncommittedFileCount int
}

// worktreeStatusScript prints five fields for the worktree $1 with the branch $2, and then its uncommitted files. Without the
// test for $1/.git, git would report on the enclosing checkout.
const worktreeStatusScript = `branch_commit=$(plumbing rev-parse -q --verify "refs/heads/$2" || true)
source_branch=$2 source=$branch_commit
if test -f "$1/.git"; then
	source_branch=$(plumbing -C "$1" branch --show-current)
	source=$(plumbing -C "$1" rev-parse -q --verify HEAD || true)
fi
target_branch=$(plumbing branch --show-current)
target=$(plumbing rev-parse -q --verify HEAD || true)
count=0
test -z "$source$branch_commit" || count=$(plumbing rev-list --count $source $branch_commit --not $target)
printf '%s\0' "$source_branch" "$source" "$target_branch" "$target" "$count"
test ! -f "$1/.git" || plumbing -C "$1" status --porcelain -z --no-renames --untracked-files=all --ignore-submodules=none`

// GetWorktreeStatus returns the work in w that its checkout does not have.
func (r *LocalRepository) GetWorktreeStatus(ctx context.Context, w *session.Worktree) (WorktreeStatus, error) {
	if err := r.validateWorktree(w); err != nil {
		return WorktreeStatus{}, err
	}
	output, err := r.RunScript(ctx, worktreeStatusScript, Command{Args: []string{w.Directory, w.Branch}})
	if err != nil {
		return WorktreeStatus{}, err
	}
	fields := SplitNULTerminated(output)
	status := WorktreeStatus{Source: Head{fields[0], fields[1]}, Target: Head{fields[2], fields[3]}, UncommittedFileCount: len(fields[5:])}
	status.UnmergedCommitCount, err = strconv.Atoi(fields[4])
	return status, err
}

// removeWorktreeScript removes the worktree $1 and the branch $2. $3 is --force or empty. Without --force, git refuses to lose
// uncommitted files or unmerged commits, but it counts untracked files only if the configuration shows them.
const removeWorktreeScript = `worktrees=$(plumbing worktree list --porcelain)
if printf '%s\n' "$worktrees" | grep -qF "worktree $1/"; then
	echo "$1 contains another worktree" >&2
	exit 1
fi
if printf '%s\n' "$worktrees" | grep -qxF "worktree $1"; then
	plumbing -c status.showUntrackedFiles=all worktree remove $3 "$1"
fi
if plumbing show-ref -q --verify "refs/heads/$2"; then
	plumbing branch --quiet --delete $3 "$2"
fi`

// RemoveWorktree removes w and its branch, if they exist. Unless discardsWork is set, it fails if w has uncommitted files or
// unmerged commits.
func (r *LocalRepository) RemoveWorktree(ctx context.Context, w *session.Worktree, discardsWork bool) error {
	if err := r.validateWorktree(w); err != nil {
		return err
	}
	force := "--force"
	if !discardsWork {
		force = ""
		// git would remove a worktree whose detached HEAD has unmerged commits.
		if status, err := r.GetWorktreeStatus(ctx, w); err != nil {
			return err
		} else if status.UnmergedCommitCount > 0 {
			return errors.New("the worktree has unmerged commits")
		}
	}
	_, err := r.RunScript(ctx, removeWorktreeScript, Command{Args: []string{w.Directory, w.Branch, force}})
	return err
}
