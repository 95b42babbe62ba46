package git

import (
	"context"
	"strings"
)

// commitScript commits HEAD plus the entries on standard input with the message $1, and prints the commit's id. It uses a
// temporary index, as git commit --only does, so a hook that fails leaves the user's index as it was. After the commit it updates
// only the committed paths in the user's index.
var commitScript = temporaryIndexScript + `
for state in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD; do
	if [ -e "$(git rev-parse --git-path $state)" ]; then
		echo "a merge, cherry-pick or revert is in progress ($state exists). Finish or abort it with git" >&2
		exit 1
	fi
done
if [ -e "$index.lock" ]; then
	echo "another git process is using the index ($index.lock exists)" >&2
	exit 1
fi
base=$(git rev-parse --quiet --verify HEAD || git hash-object -t tree /dev/null)
plumbing read-tree --reset "$base"
plumbing update-index -z --index-info
plumbing diff-index --cached -z --name-only --relative --ignore-submodules=none "$base" >"$temporary/paths"
git commit --quiet --message="$1" </dev/null >&2
git rev-parse HEAD
unset GIT_INDEX_FILE
if [ -s "$temporary/paths" ]; then plumbing reset --quiet --pathspec-from-file="$temporary/paths" --pathspec-file-nul HEAD; fi
`

// CommitChanges commits the new side of changes on top of HEAD, with the user's identity, hooks and signing settings. The user's
// other staged changes stay staged. If it returns both a commit id and an error, the commit exists but the index was not updated.
func (r *LocalRepository) CommitChanges(ctx context.Context, message string, changes []Change) (commit string, err error) {
	if err := r.validateChanges(changes...); err != nil {
		return "", err
	}
	indexInfo, err := r.formatIndexInfo(ctx, changes)
	if err != nil {
		return "", err
	}
	output, err := r.RunScript(ctx, commitScript, Command{Args: []string{message}, Stdin: indexInfo})
	return strings.TrimSpace(string(output)), err
}
