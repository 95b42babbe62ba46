package git

import (
	"context"
	"fmt"
	"strings"
)

// verifyScript exits unless the working directory is in a work tree and is not ignored. It sets $index to the path of the user's index.
var verifyScript = fmt.Sprintf(`
if ! index=$(git rev-parse --is-inside-work-tree --git-path index 2>/dev/null); then
	errors=$(LC_ALL=C git rev-parse --git-dir 2>&1) || :
	case $errors in *"not a git repository"*) exit %[1]d ;; esac
	printf '%%s\n' "$errors" >&2
	exit 1
fi
case $index in true*) index=${index#true?} ;; *) exit %[1]d ;; esac
if [ ! -e .git ] && git -c core.fsmonitor=false check-ignore -q .; then exit %[1]d; fi
`, exitNoRepository)

// temporaryDirectoryScript creates the directory $temporary, which is removed when the script exits.
const temporaryDirectoryScript = `
temporary=$(mktemp -d "${TMPDIR:-/tmp}/wheelhouse-git.XXXXXX")
trap 'rm -rf "$temporary"' EXIT
trap 'exit 1' TERM
`

// temporaryIndexScript creates the directory $temporary, and makes later commands use a copy of the user's index. The copy's
// cached file metadata lets git skip unchanged files. It keeps the modification time, by which git detects unreliable metadata.
var temporaryIndexScript = verifyScript + temporaryDirectoryScript + `
if [ -e "$index" ]; then cp -p "$index" "$temporary/index"; fi
export GIT_INDEX_FILE="$temporary/index"
`

// maxUntrackedFileBytes is about what git can store before a checkpoint times out.
const maxUntrackedFileBytes = 256 << 20

// rejectHugeFileScript fails if a path in $temporary/untracked exceeds maxUntrackedFileBytes. Each attempt to store such a file
// would time out, and leave its incomplete object in the repository.
var rejectHugeFileScript = fmt.Sprintf(`
if [ -s "$temporary/untracked" ]; then
	huge=$(sed 's|^|./|' "$temporary/untracked" | tr '\n' '\0' | xargs -0 sh -c 'exec find "$@" -prune -type f -size +%dc' sh 2>/dev/null) || :
	if [ -n "$huge" ]; then
		printf '%%s\n' "$huge" | sed 's|^\./\(.*\)|\1 is untracked and over %d MB. Add it to .gitignore, or stage it with git add|;q' >&2
		exit 1
	fi
fi
`, maxUntrackedFileBytes, maxUntrackedFileBytes>>20)

// stageScript stages the working directory in a temporary index. It lists the modified and the untracked files concurrently, which
// git add does one after the other. sed removes the slash after the path of a nested repository.
//
// git update-index stops at a path that it cannot add, such as an unreadable file or a nested repository without commits. git add
// then stages the other paths and exits with status 1, which is an error only if git could not store an object.
var stageScript = temporaryIndexScript + `
export LC_ALL=C
plumbing_on_visible_paths diff-files --name-only --relative --ignore-submodules=dirty >"$temporary/modified" &
plumbing_on_visible_paths -c core.quotePath=false ls-files --others --exclude-standard >"$temporary/untracked"
wait $!
` + rejectHugeFileScript + `
if ! sed 's|/\("\{0,1\}\)$|\1|' "$temporary/modified" "$temporary/untracked" | plumbing update-index --add --remove --replace --stdin 2>/dev/null; then
	status=0
	errors=$(plumbing_on_visible_paths add --all --ignore-errors 2>&1) || status=$?
	case $errors in *"into database"*) status=128 ;; esac
	if [ $status -gt 1 ]; then printf '%s\n' "$errors" >&2; exit 1; fi
fi
`

// recordFunctions defines two functions. write_commit prints the id of a commit of the tree $1, with the parent $2 unless $2 is
// empty. The commit's fixed metadata gives equal contents the same id, and sorts it last in git log --all. record_commit prints
// the commit id $2, and creates a ref for it under $1 unless $1 is empty.
const recordFunctions = `
write_commit() {
	{
		echo "tree $1"
		if [ -n "$2" ]; then echo "parent $2"; fi
		printf 'author Wheelhouse <> 1 +0000\ncommitter Wheelhouse <> 1 +0000\n\nWheelhouse checkpoint\n'
	} | plumbing hash-object -w -t commit --stdin
}
record_commit() {
	if [ -n "$1" ]; then plumbing update-ref --no-deref "$1$2" "$2"; fi
	echo "$2"
}
`

// fsyncScript makes git flush each new object and ref to disk, which it does not do by default.
const fsyncScript = `
export GIT_CONFIG_PARAMETERS="${GIT_CONFIG_PARAMETERS:+$GIT_CONFIG_PARAMETERS }'core.fsync=loose-object,reference'"
`

// formatRefPrefix returns the prefix of the refs that keep a session's checkpoints from garbage collection.
func formatRefPrefix(sessionID string) string { return "refs/wheelhouse/" + sessionID + "/" }

// Verify returns [ErrNoRepository], [ErrNotInstalled], or the reason why git refuses the repository.
func (r *LocalRepository) Verify(ctx context.Context) error {
	_, err := r.RunScript(ctx, verifyScript, Command{})
	return err
}

// RecordCheckpoint stores the files of Directory, except ignored ones, and returns the id of the commit that holds them. It
// changes neither the user's index nor any ref outside refs/wheelhouse/.
func (r *LocalRepository) RecordCheckpoint(ctx context.Context, sessionID string) (string, error) {
	if err := validateSessionIDs(sessionID); err != nil {
		return "", err
	}
	return r.recordCheckpoint(ctx, formatRefPrefix(sessionID), "")
}

// RecordDurableCheckpoint is like [Repository.RecordCheckpoint], but the objects that it writes survive a power failure.
func (r *LocalRepository) RecordDurableCheckpoint(ctx context.Context, sessionID string) (string, error) {
	if err := validateSessionIDs(sessionID); err != nil {
		return "", err
	}
	return r.recordCheckpoint(ctx, formatRefPrefix(sessionID), fsyncScript)
}

// RecordTemporaryCheckpoint is like [Repository.RecordCheckpoint], but creates no ref, so garbage collection deletes the commit.
func (r *LocalRepository) RecordTemporaryCheckpoint(ctx context.Context) (string, error) {
	return r.recordCheckpoint(ctx, "", "")
}

func (r *LocalRepository) recordCheckpoint(ctx context.Context, refPrefix, setupScript string) (string, error) {
	output, err := r.RunScript(ctx, setupScript+stageScript+recordFunctions+exactFilesFunction+`
tree=$(plumbing write-tree)
exact_tree=$(write_exact_tree)
parent=${exact_tree:+$(write_commit "$exact_tree" "")}
commit=$(write_commit "$tree" "$parent")
record_commit "$1" "$commit"`, Command{Args: []string{refPrefix}})
	return strings.TrimSpace(string(output)), err
}

// CopyCheckpoints gives the session toID its own ref for each checkpoint of the session fromID.
func (r *LocalRepository) CopyCheckpoints(ctx context.Context, fromID, toID string) error {
	if err := validateSessionIDs(toID); err != nil {
		return err
	}
	return r.updateCheckpointRefs(ctx, fromID, "update "+formatRefPrefix(toID)+"%(objectname) %(objectname)")
}

// DeleteCheckpoints deletes the refs of a session's checkpoints. git's garbage collection later deletes their objects.
func (r *LocalRepository) DeleteCheckpoints(ctx context.Context, sessionID string) error {
	return r.updateCheckpointRefs(ctx, sessionID, "delete %(refname)")
}

// updateCheckpointRefs expands instructionFormat for each checkpoint ref of sessionID, and passes the result to git update-ref.
func (r *LocalRepository) updateCheckpointRefs(ctx context.Context, sessionID, instructionFormat string) error {
	if err := validateSessionIDs(sessionID); err != nil {
		return err
	}
	_, err := r.RunScript(ctx, verifyScript+`plumbing for-each-ref --format="$2" "$1" | plumbing update-ref --no-deref --stdin`,
		Command{Args: []string{formatRefPrefix(sessionID), instructionFormat}})
	return err
}
