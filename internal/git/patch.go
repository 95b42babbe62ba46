package git

import (
	"context"
	"fmt"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/textdiff"
	"example.com/wheelhouse/session/wire"
)

// Patch is the content of one [Change].
type Patch struct {
	// OldSize and NewSize are in bytes.
	OldSize, NewSize int64
	// Hunks is empty for a binary file.
	Hunks []session.Hunk
}

// blobSizesScript sets $sizes to the sizes of the blobs $1 and $2, and defines print_diff, which prints their diff. An empty id is the
// empty blob. The options override the user's configuration, so that the hunks agree with the line counts of git diff-tree. The suffix
// ^{blob} rejects the id of a commit or a tree, whose diff would include files outside the working directory.
const blobSizesScript = `
old=${1:-$(plumbing hash-object -w --stdin </dev/null)}^{blob}
new=${2:-$(plumbing hash-object -w --stdin </dev/null)}^{blob}
sizes=$(printf '%s\n' "$old" "$new" | plumbing cat-file --batch-check='%(objectsize)')
print_diff() {
	plumbing -c diff.suppressBlankEmpty=false diff --text --no-color --no-ext-diff --no-textconv --no-relative \
		--diff-algorithm=myers --unified=3 --inter-hunk-context=0 "$old" "$new"
}
`

// patchScript prints the sizes of the blobs $1 and $2, and their diff unless $3 is "true".
const patchScript = blobSizesScript + `
echo "$sizes"
[ "$3" = true ] || print_diff
`

// LoadPatch returns the sizes and the hunks of change.
func (r *LocalRepository) LoadPatch(ctx context.Context, change Change) (*Patch, error) {
	if err := r.validateChanges(change); err != nil {
		return nil, err
	}
	if change.IsSubmodule() {
		return &Patch{Hunks: []session.Hunk{buildSubmoduleHunk(change)}}, nil
	}
	output, err := r.RunScript(ctx, patchScript, Command{Args: []string{change.Old.ObjectID, change.New.ObjectID, fmt.Sprint(change.Binary)}})
	if err != nil {
		return nil, err
	}
	return parsePatch(change, string(output))
}

// parsePatch parses text, which is the output of patchScript for change.
func parsePatch(change Change, text string) (*Patch, error) {
	patch := &Patch{}
	if _, err := fmt.Sscan(text, &patch.OldSize, &patch.NewSize); err != nil {
		return nil, fmt.Errorf("cannot read the blobs of %q: %w", change.GetPath(), err)
	}
	var err error
	if patch.Hunks, err = textdiff.ParseHunks(text); err != nil {
		return nil, fmt.Errorf("cannot read the diff of %q: %w", change.GetPath(), err)
	}
	return patch, nil
}

func buildSubmoduleHunk(change Change) (hunk session.Hunk) {
	if change.Old.Mode == submoduleMode {
		hunk.OldStart, hunk.Lines = 1, append(hunk.Lines, "-Subproject commit "+change.Old.ObjectID)
	}
	if change.New.Mode == submoduleMode {
		hunk.NewStart, hunk.Lines = 1, append(hunk.Lines, "+Subproject commit "+change.New.ObjectID)
	}
	return hunk
}

// ReadBlob returns the content of entry, or [ErrOutputTooLarge] if it exceeds [wire.MaxDiffFileBytes].
func (r *LocalRepository) ReadBlob(ctx context.Context, entry Entry) ([]byte, error) {
	if err := r.validateChanges(Change{New: entry}); err != nil {
		return nil, err
	}
	return r.RunPlumbing(ctx, Command{Args: []string{"cat-file", "blob", entry.ObjectID}, MaxOutputBytes: wire.MaxDiffFileBytes})
}
