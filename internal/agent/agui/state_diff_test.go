package agui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/session"
)

func TestGrowingStateIsSavedInLinearSpace(t *testing.T) {
	var stream strings.Builder
	var messages []string
	var state string
	for step := range 100 {
		messages = append(messages, fmt.Sprintf(`{"id":%q,"content":%q}`, randomid.New(), strings.Repeat("é"+randomid.New(), 40)))
		state = fmt.Sprintf(`{"step":%d,"messages":[%s],"remaining":%d}`, step, strings.Join(messages, ","), 100-step)
		fmt.Fprintf(&stream, `{"type":"STATE_SNAPSHOT","snapshot":%s}
{"type":"TOOL_CALL_CHUNK","toolCallId":"c%d","toolCallName":"n"}
{"type":"TOOL_CALL_RESULT","toolCallId":"c%[2]d","content":"ok"}
`, state, step)
	}
	h, err := applyStream(t, runStarted+stream.String()+runFinished)
	savedBytes := 0
	for _, e := range h.turn.(*memoryTurn).events {
		if e.Type == session.AgentDataSaved {
			savedBytes += len(session.TextOf(e.Content))
		}
	}
	if err != nil || string(h.thread.state) != state || savedBytes > 3*len(state) {
		t.Errorf("error = %v, saved %d bytes for a state of %d bytes, loaded %d bytes", err, savedBytes, len(state), len(h.thread.state))
	}
}

func FuzzStateDiff(f *testing.F) {
	text := strings.Repeat("0123456789", 30)
	f.Add([]byte(text), []byte("a"+text[:150]+"b"+text), []byte(`{"edits":[{"offset":290,"length":11}]}`))
	f.Add([]byte("{}"), []byte(text), []byte(`{"edits":[{"offset":-1,"length":1}]}`))
	f.Fuzz(func(t *testing.T, base, state, importedJSON []byte) {
		if actual := computeStateDiff(base, state).applyTo(base); !bytes.Equal(actual, state) {
			t.Errorf("state = %q, expected %q", actual, state)
		}
		var imported stateDiff
		if json.Unmarshal(importedJSON, &imported) == nil {
			imported.applyTo(base) // An imported diff must not cause a panic.
		}
	})
}
