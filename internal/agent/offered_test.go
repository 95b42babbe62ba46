package agent_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/session"
)

// expectedErrorByOffer maps a runner's JSON to a substring of its validation error, or to "" if it is valid.
var expectedErrorByOffer = map[string]string{
	`[{"id":"a","policy":{"allow":["agent.read"],"users":["*"]}},{"id":"b"}]`: "",
	`[{"id":"a"},{"id":"a"}]`: `two agents with the id "a"`,
	`[{"id":"a@other"}]`:      "1 to 40 letters",
	`[{"id":""}]`:             "1 to 40 letters",
	`[{"id":"a","policy":{"deny":["agent.exec"]}}]`:                                 `agents.a.deny: "agent.exec" names no kind of tool`,
	`[{"id":"a","policy":{"allow":["files.read"]}}]`:                                "names no server",
	`[{"id":"a","policy":{"approval_timeout":-1}}]`:                                 "approval_timeout",
	"[" + strings.Repeat("{},", 32) + "{}]":                                         "33 agents, and the limit is 32",
	`[{"id":"a","capabilities":{"roots":["` + strings.Repeat("/", 33<<10) + `"]}}]`: "the limit is 32768",
}

func TestValidateOfferedAgents(t *testing.T) {
	for offer, expected := range expectedErrorByOffer {
		var offeredAgents []agent.OfferedAgent
		if err := json.Unmarshal([]byte(offer), &offeredAgents); err != nil {
			t.Fatal(err)
		}
		if err := agent.ValidateOfferedAgents(offeredAgents); (err == nil) != (expected == "") || !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%.80s: error = %v, expected %q", offer, err, expected)
		}
	}
}

func FuzzValidateOfferedAgents(f *testing.F) {
	for offer := range expectedErrorByOffer {
		f.Add([]byte(offer))
	}
	f.Fuzz(func(t *testing.T, offer []byte) {
		var offeredAgents []agent.OfferedAgent
		if json.Unmarshal(offer, &offeredAgents) != nil || agent.ValidateOfferedAgents(offeredAgents) != nil {
			return
		}
		for _, offered := range offeredAgents {
			if _, machineID := session.ParseOfferedAgentID(session.FormatOfferedAgentID(offered.ID, "laptop")); machineID != "laptop" {
				t.Errorf("the valid id %q belongs to the machine %q", offered.ID, machineID)
			}
		}
	})
}
