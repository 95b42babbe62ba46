package git

import (
	"context"
	"strings"
)

// git may convert a file's line endings when it stores the file, and a checkout does not always reverse that. So a checkpoint has
// a parent commit, which holds the exact bytes of each convertible file that contains a carriage return.

// exactFilesFunction defines write_exact_tree, which prints the id of the tree of that parent commit. It reads each convertible
// file, so it prints nothing if the index exceeds 1 MB (2048 blocks), which is about 10,000 files.
const exactFilesFunction = `
write_exact_tree() {
	if [ -n "$(find "$temporary" -name index -size +2048)" ]; then return; fi
	set -- ':(attr:text).' ':(attr:text=auto).' ':(attr:eol=lf).' ':(attr:eol=crlf).'
	if [ "$(git config --type=bool-or-str core.autocrlf || echo false)" != false ]; then set -- "$@" ':(attr:!text).'; fi
	git -c core.fsmonitor=false grep -l -I -F --full-name --no-color --no-recurse-submodules -e "$(printf '\r')" -- "$@" >"$temporary/paths" || [ $? = 1 ] || return
	GIT_INDEX_FILE=$temporary/exact
	if [ -s "$temporary/paths" ]; then
		cd "./$(git rev-parse --show-cdup)"
		plumbing hash-object -w --no-filters --stdin-paths <"$temporary/paths" >"$temporary/ids" || return
		paste "$temporary/ids" "$temporary/paths" | sed 's/^/100644 /' | plumbing update-index --index-info || return
	fi
	plumbing write-tree
}
`

// listExactFiles maps the path of each file in the parent commit of checkpoint to its blob id. It returns nil if there is no parent.
func (r *LocalRepository) listExactFiles(ctx context.Context, checkpoint string) (map[string]string, error) {
	output, err := r.RunScript(ctx, `if git rev-parse --quiet --verify "$1^"; then printf '\0'; plumbing ls-tree -r -z "$1^"; fi`, Command{Args: []string{checkpoint}})
	if err != nil || len(output) == 0 {
		return nil, err
	}
	blobIDs := map[string]string{}
	for _, record := range SplitNULTerminated(output)[1:] {
		header, path, _ := strings.Cut(record, "\t") // header is "<mode> blob <id>".
		blobIDs[path] = header[strings.LastIndexByte(header, ' ')+1:]
	}
	return blobIDs, nil
}

// writeExactFiles overwrites each regular file that changes has just written with its blob in blobIDs, if it has one.
func (r *LocalRepository) writeExactFiles(ctx context.Context, changes []Change, blobIDs map[string]string) error {
	var input []byte
	for _, change := range changes {
		if blobID := blobIDs[change.New.Path]; blobID != "" && strings.HasPrefix(change.New.Mode, "100") {
			input = append(input, blobID+"\x00"+change.New.Path+"\x00"...)
		}
	}
	if input == nil {
		return nil
	}
	_, err := r.RunScript(ctx, `xargs -0 -n 2 sh -c 'git cat-file blob "$1" >"./$2"' sh`, Command{Stdin: input})
	return err
}
