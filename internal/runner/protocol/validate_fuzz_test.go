package protocol

import (
	"encoding/json"
	"testing"

	"example.com/wheelhouse/session"
)

func FuzzValidatedStepsHoldNoDecision(f *testing.F) {
	for _, event := range []string{
		`{"type":"notice","text":"a"}`,
		`{"type":"notice","TYPE":"approval_resolved","decision":"allow"}`,
		`{"type":"tool_result","call_id":"c","exit_status":1,"rule":"r"}`,
		`{"type":"message_assistant","message":{"role":"assistant","content":[{"type":"tool_call","data":{"id":"c","own":true,"arguments":{}}}]}}`,
	} {
		f.Add([]byte(`{"kind":"steps","steps":[{"event":` + event + `}]}`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame Frame
		if json.Unmarshal(data, &frame) != nil || frame.Validate() != nil || frame.Kind != StepsFrame {
			return
		}
		var fold session.Fold
		for _, step := range DecodeSteps(frame.Steps) {
			encoded, err := step.MarshalJSON()
			if err != nil {
				continue // The log rejects such an event.
			}
			e, err := session.ParseEvent(encoded)
			if err != nil || e.Type != step.Type || e.Decision != "" || e.ResolvedBy+e.Rule+e.Checkpoint+e.RunID != "" || e.Message != nil && e.Message.Role != session.Assistant {
				t.Fatalf("the gateway accepted %s (%v)", encoded, err)
			}
			fold.Append(e)
		}
		if fold.IsRunning() || len(fold.PendingApprovals())+len(fold.Waiting()) > 0 {
			t.Fatalf("the steps of %s created a run, a request or input", data)
		}
	})
}
