package acp

import (
	"testing"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

func TestReportLoggedAfterSelectionIsCorrected(t *testing.T) {
	f := newFixture(t, config.Coding{}).startEngine()
	s := f.newSession()
	s.sendMessage("Go")
	p := f.acceptAgentConnection()
	p.sendResponse(p.expectRPCCall("session/new"), `{"sessionId":"s1","modes":{"currentModeId":"plan","availableModes":[{"id":"plan"},{"id":"build"}]}}`)
	p.expectPrompt("Go")
	s.writeLog(func(log *eventlog.Log) error {
		log.Append(session.Event{Type: session.SettingsChosen, Agent: &session.AgentState{Mode: "build"}})
		log.Append(session.Event{Type: session.AgentChanged, Agent: &session.AgentState{Mode: "plan"}}) // A runner has spooled this report.
		return nil
	})
	p.sendResponse(p.expectRPCCall("session/set_mode", "build"), `{}`)
	p.endTurn("end_turn")
	s.waitForEvent(session.RunCompleted, 1)
	reports := s.readEvents(session.AgentChanged)
	if last := reports[len(reports)-1].Agent; last.Mode != "build" {
		t.Fatalf("the last report is %+v, expected the agent's actual mode build", last)
	}
}
