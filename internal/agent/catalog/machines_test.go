package catalog_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/catalog"
	"example.com/wheelhouse/internal/config"
)

type fakeAgent struct {
	agent.Agent
	isClosed bool
}

func (a *fakeAgent) StopIdleProcesses() {}
func (a *fakeAgent) Close()             { a.isClosed = true }

func newCatalog(t *testing.T) *catalog.Catalog {
	agents := catalog.New(&config.Config{Agents: []config.Agent{{ID: "coder"}}}, func(config.Agent) agent.Agent { return &fakeAgent{} })
	agents.SetOfferedAgentConstructor(func(string, agent.OfferedAgent) agent.Agent { return &fakeAgent{} })
	t.Cleanup(agents.Close)
	return agents
}

func newMachine(id string, policy config.Policy) catalog.Machine {
	return catalog.Machine{ID: id, AddedBy: "Ann", Agents: []agent.OfferedAgent{{ID: "coder", Policy: policy}}}
}

func TestOfferedAgentsAreSeparateFromConfiguredAgents(t *testing.T) {
	agents := newCatalog(t)
	agents.ReplaceMachines([]catalog.Machine{newMachine("laptop", config.Policy{Allow: []string{"*"}}), newMachine("box", config.Policy{})})
	agents.Replace(agents.Config())
	var ids, idsWithAllowRules []string
	for _, settings := range agents.ListSettings() {
		if ids = append(ids, settings.ID); agents.GetSettings(settings.ID).Allow != nil {
			idsWithAllowRules = append(idsWithAllowRules, settings.ID)
		}
	}
	if !slices.Equal(ids, []string{"coder", "coder@laptop", "coder@box"}) || !slices.Equal(idsWithAllowRules, []string{"coder@laptop"}) {
		t.Errorf("agents = %q, of which %q have allow rules", ids, idsWithAllowRules)
	}
}

func TestUsersOfOfferedAgent(t *testing.T) {
	for _, test := range []struct{ configured, expected []string }{
		{nil, []string{"Ann"}},
		{[]string{"Bob"}, []string{"Bob"}},
		{[]string{"*"}, nil},
	} {
		agents := newCatalog(t)
		agents.ReplaceMachines([]catalog.Machine{newMachine("laptop", config.Policy{Users: test.configured})})
		if actual := agents.GetSettings("coder@laptop").Access.Users; !slices.Equal(actual, test.expected) {
			t.Errorf("users = %q gives the list %q, expected %q", test.configured, actual, test.expected)
		}
	}
}

func TestOfferedAgentKeepsItsInstanceUntilWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agents := newCatalog(t)
		agents.ReplaceMachines([]catalog.Machine{newMachine("laptop", config.Policy{})})
		instance, release := agents.Acquire("coder@laptop")

		reconnected := newMachine("laptop", config.Policy{Deny: []string{"*"}})
		reconnected.Connected = true
		if !agents.ReplaceMachines([]catalog.Machine{reconnected}) || agents.Find("coder@laptop") != instance || !agents.IsMachineConnected("laptop") {
			t.Error("a new connection and new rules must be reported as a change, and must keep the instance")
		}

		agents.ReplaceMachines(nil)
		synctest.Wait()
		if agents.Find("coder@laptop") != nil || instance.(*fakeAgent).isClosed || agents.GetSettings("coder@laptop").Deny == nil {
			t.Error("a withdrawn agent must be unlisted, but keep its instance and its deny rules for the open run")
		}
		release()
		synctest.Wait()
		if !instance.(*fakeAgent).isClosed {
			t.Error("the withdrawn agent is not closed after its last run")
		}
	})
}
