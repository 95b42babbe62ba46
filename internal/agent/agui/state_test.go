package agui

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

const stateDeltaFormat = `{"type":"STATE_DELTA","delta":%s}` + "\n"

func TestQueuedPatchesGiveTheSameStateAsSinglePatches(t *testing.T) {
	patches := []string{
		`[{"op":"add","path":"/a","value":null}]`,
		`[{"op":"add","path":"/a/b","value":1},{"op":"remove","path":"/list/0"}]`,
		`[{"op":"test","path":"/a","value":[2]},{"op":"add","path":"/tested","value":true}]`,
		`[{"op":"replace","path":"/a","value":[2]}]`,
		`[{"op":"replace","path":"","value":{"list":[]}}]`,
		`[{"op":"move","from":"/a","path":"/list/-"}]`,
		`[{"op":"copy","from":"","path":"/copy"}]`,
	}
	for _, first := range patches {
		for _, second := range patches {
			// The padding makes the state larger than both patches, so that they are queued together.
			expected := json.RawMessage(`{"a":{},"list":[0],"padding":"` + strings.Repeat("x", 200) + `"}`)
			stream := fmt.Sprintf(`{"type":"STATE_SNAPSHOT","snapshot":%s}`+"\n", expected)
			for _, text := range []string{first, second} {
				stream += fmt.Sprintf(stateDeltaFormat, text)
				patch, _ := jsonpatch.DecodePatch([]byte(text))
				if state, err := applyPatch(expected, patch); err == nil {
					expected = state
				}
			}
			if h, err := applyStream(t, runStarted+stream+runFinished); err != nil || string(h.thread.state) != string(expected) {
				t.Errorf("state after %s and %s = %s (%v), expected %s", first, second, h.thread.state, err, expected)
			}
		}
	}
}

func TestStateDeltasAllocateLinearly(t *testing.T) {
	countAllocations := func(deltaCount int) float64 {
		stream := runStarted + fmt.Sprintf(stateDeltaFormat, `[{"op":"add","path":"/list","value":[]}]`) +
			strings.Repeat(fmt.Sprintf(stateDeltaFormat, `[{"op":"add","path":"/list/-","value":"item"}]`), deltaCount) + runFinished
		return testing.AllocsPerRun(1, func() {
			if h, err := applyStream(t, stream); err != nil || strings.Count(string(h.thread.state), "item") != deltaCount {
				t.Fatalf("state = %.100s (%v), expected %d items", h.thread.state, err, deltaCount)
			}
		})
	}
	if few, many := countAllocations(100), countAllocations(1000); many > 20*few {
		t.Errorf("1,000 deltas take %.0f allocations, expected at most 20 times the %.0f of 100 deltas", many, few)
	}
}
