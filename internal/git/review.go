package git

import (
	"bytes"
	"context"
	"fmt"
	"strings"
)

// Review is the result of [Repository.LoadReview].
type Review struct {
	// Changes is the result of [Repository.Compare].
	Changes []Change
	// FirstPatch is the result of [Repository.LoadPatch] for Changes[0], or nil if that file is large, binary or a submodule.
	FirstPatch *Patch
}

// maxFirstPatchFileBytes limits the time by which [Review.FirstPatch] delays the list of changes.
const maxFirstPatchFileBytes = 256 << 10

// reviewScript prints the output of compareScript and a NUL. Unless the first changed file is large or a submodule, it then prints
// that file's patch as patchScript does. A NUL and the file's two object ids follow only a complete patch.
var reviewScript = fmt.Sprintf(`
{ %s} >"$temporary/changes"
cat "$temporary/changes"
printf '\0'
tr '\0' '\n' <"$temporary/changes" | {
	read -r prefix && read -r separator && read -r old_mode new_mode old_id new_id status || exit 0
	case $old_mode$new_mode in *%s*) exit 0 ;; esac
	set -- "$old_id" "$new_id"
	case $old_mode in :000000) set -- "" "$2" ;; esac
	case $new_mode in 000000) set -- "$1" "" ;; esac
	%s
	for size in $sizes; do [ "$size" -le %d ] || exit 0; done
	echo "$sizes"
	print_diff && printf '\0%%s' "$1 $2"
} 2>/dev/null || :
`, compareScript, submoduleMode, blobSizesScript, maxFirstPatchFileBytes)

// LoadReview returns the changes between two revisions and the patch of the first one. It starts one sandbox, whereas
// [LocalRepository.Compare] and [LocalRepository.LoadPatch] start one each.
func (r *LocalRepository) LoadReview(ctx context.Context, oldRevision, newRevision string) (review Review, err error) {
	output, err := r.runComparison(ctx, verifyScript+temporaryDirectoryScript, reviewScript, oldRevision, newRevision)
	if err != nil {
		return review, err
	}
	// No field of compareScript's output is empty, so two consecutive NULs end that output.
	changesOutput, patchOutput, _ := bytes.Cut(output, []byte("\x00\x00"))
	if review.Changes, err = parseChanges(strings.Split(string(changesOutput), "\x00")); err != nil || len(review.Changes) == 0 {
		return review, err
	}
	first := review.Changes[0]
	if text, isComplete := strings.CutSuffix(string(patchOutput), "\x00"+first.Old.ObjectID+" "+first.New.ObjectID); isComplete && !first.Binary {
		review.FirstPatch, err = parsePatch(first, text)
	}
	return review, err
}
