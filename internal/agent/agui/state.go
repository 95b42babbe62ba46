package agui

import (
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

// maxStateBytes must allow for a state that contains the conversation and its attachments, as LangGraph's does.
const maxStateBytes = 8 << 20

func (r *response) applyStateSnapshot(e *event) error {
	if e.Snapshot == nil {
		return fmt.Errorf("sent %s without a snapshot", e.Type)
	}
	if err := r.applyQueuedPatches(); err != nil {
		return err
	}
	return r.setState(e.Snapshot)
}

func (r *response) setState(state json.RawMessage) error {
	if len(state) > maxStateBytes {
		return fmt.Errorf("sent a state of %d bytes, and the limit is %d MB", len(state), maxStateBytes>>20)
	}
	r.thread.state = state
	return nil
}

// queueStateDelta defers the patch until the queued patches are as large as the state. Applying a patch parses and encodes the
// whole state, so applying each at once would take quadratic time.
func (r *response) queueStateDelta(e *event) error {
	patch, err := jsonpatch.DecodePatch(e.Delta.parts)
	if err != nil {
		r.warnOfInvalidPatch(err)
		return nil
	}
	// jsonpatch reads an empty "from" from the document as it was before all operations, so such a patch must be first in the queue.
	if slices.ContainsFunc(patch, isFromRoot) {
		if err := r.applyQueuedPatches(); err != nil {
			return err
		}
	}
	r.queuedPatches = append(r.queuedPatches, patch)
	if r.queuedPatchBytes += len(e.Delta.parts); r.queuedPatchBytes < len(r.thread.state) {
		return nil
	}
	return r.applyQueuedPatches()
}

func isFromRoot(operation jsonpatch.Operation) bool {
	from, err := operation.From()
	return err == nil && from == ""
}

// applyQueuedPatches brings r.thread.state up to date. Call it before the thread is saved.
func (r *response) applyQueuedPatches() error {
	patches := r.queuedPatches
	if r.queuedPatches, r.queuedPatchBytes = nil, 0; len(patches) == 0 {
		return nil
	}
	if len(patches) > 1 {
		if state, err := applyPatch(r.thread.state, slices.Concat(patches...)); err == nil {
			return r.setState(state)
		}
	}
	// A patch that does not apply is skipped as a whole, with a warning, as the specification requires.
	for _, patch := range patches {
		if state, err := applyPatch(r.thread.state, patch); err != nil {
			r.warnOfInvalidPatch(err)
		} else if err := r.setState(state); err != nil {
			return err
		}
	}
	return nil
}

func applyPatch(state json.RawMessage, patch jsonpatch.Patch) (_ json.RawMessage, err error) {
	defer func() {
		if cause := recover(); cause != nil { // jsonpatch panics if a "test" compares a value that was added as null with an array.
			err = fmt.Errorf("the patch is invalid: %v", cause)
		}
	}()
	// Without AccumulatedCopySizeLimit, each "copy" operation could double the state.
	return patch.ApplyWithOptions(state, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: maxStateBytes})
}

func (r *response) warnOfInvalidPatch(err error) {
	if !r.hasPatchWarning {
		r.hasPatchWarning = true
		r.appendNotice(fmt.Sprintf("A STATE_DELTA from the agent does not apply, so its previous state was kept: %.200s", err))
	}
}
