package chat

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// eventsWithoutView gives the reason why the chat page does not render an event type.
var eventsWithoutView = map[session.Type]string{
	session.SessionCreated:     "the header reads the agent and directory from session.Info",
	session.DisplayNameChanged: "the header reads the name from session.Info",
	session.AgentChanged:       "the header reads the agent's state from session.Info",
	session.SettingsChosen:     "the header reads the mode and model from session.Info",
	session.AgentDataSaved:     "only the agent's adapter reads it",
	session.RunStarted:         "the status has been shown since run_queued",
	session.CheckpointRecorded: "a restore names the user message that precedes the checkpoint",
	session.RestoreStarted:     "files_restored follows, or the list of changes reports the incomplete restore",
}

const (
	queuedRunEvent   = `{"type":"run_queued","run_id":"r"}`
	queuedInputEvent = `{"type":"input_queued","input_id":"i","message":{"id":"q","role":"user","content":[{"type":"text","data":{"text":"queued text"}}]}}`
	toolCallEvent    = `{"type":"message_assistant","message":{"id":"a","role":"assistant","content":[{"type":"tool_call","data":{"id":"c","name":"tool name"}}]}}`
	requestEvent     = `{"type":"approval_requested","call_id":"c","tool":"deploy"}`
)

// eventViews maps each rendered event type to an event log that ends with that type, and to the text that the last event adds to
// or removes from the page.
var eventViews = map[session.Type]struct {
	text string
	log  []string
}{
	session.SessionForked:      {"Forked here", []string{`{"type":"session_forked","origin_id":"o","origin_seq":1}`}},
	session.MessageUser:        {"user text", []string{`{"type":"message_user","message":{"id":"u","role":"user","content":[{"type":"text","data":{"text":"user text"}}]}}`}},
	session.MessageAssistant:   {"tool name", []string{toolCallEvent}},
	session.InputQueued:        {"queued text", []string{queuedInputEvent}},
	session.InputWithdrawn:     {"Not delivered", []string{queuedInputEvent, `{"type":"input_withdrawn","input_id":"i","stranded":true}`}},
	session.RunQueued:          {"Working…", []string{queuedRunEvent}},
	session.RunCancelRequested: {"Stopping…", []string{queuedRunEvent, `{"type":"run_cancel_requested","run_id":"r"}`}},
	session.RunCompleted:       {"Working…", []string{queuedRunEvent, `{"type":"run_completed","run_id":"r"}`}},
	session.RunCancelled:       {"Stopped", []string{`{"type":"run_cancelled","run_id":"r"}`}},
	session.RunFailed:          {"error text", []string{`{"type":"run_failed","run_id":"r","error":"error text"}`}},
	session.ApprovalRequested:  {"Allow", []string{requestEvent}},
	session.ApprovalResolved:   {"Denied", []string{requestEvent, `{"type":"approval_resolved","call_id":"c","decision":"deny"}`}},
	session.ApprovalWithdrawn:  {"Withdrawn", []string{requestEvent, `{"type":"approval_withdrawn","call_id":"c"}`}},
	session.ApprovalStale:      {"a.txt changed after", []string{requestEvent, `{"type":"approval_stale","call_id":"c","stale_files":["a.txt"]}`}},
	session.BranchMerged:       {"Merged 2 commits into main", []string{`{"type":"branch_merged","merge":{"target_branch":"main","commit_count":2}}`}},
	session.ToolDispatched:     {"Running…", []string{toolCallEvent, `{"type":"tool_dispatched","call_id":"c"}`}},
	session.ToolUpdated:        {"new title", []string{toolCallEvent, `{"type":"tool_updated","call_id":"c","title":"new title"}`}},
	session.ToolResult:         {"output text", []string{toolCallEvent, `{"type":"tool_result","call_id":"c","content":[{"type":"text","data":{"text":"output text"}}]}`}},
	session.ChangesSummarized:  {"Changed a.go", []string{`{"type":"changes_summarized","changes":{"files":1,"paths":["a.go"]}}`}},
	session.FilesRestored:      {"Restored 2 files", []string{`{"type":"files_restored","changes":{"files":2}}`}},
	session.FilesCommitted:     {"Committed 2 files as 1234567: Fix", []string{`{"type":"files_committed","commit":"123456789","text":"Fix","changes":{"files":2}}`}},
	session.Notice:             {"notice text", []string{`{"type":"notice","text":"notice text"}`}},
	session.HistorySummarized:  {"summary text", []string{`{"type":"history_summarized","text":"summary text"}`}},
	session.PlanUpdated:        {"step text", []string{`{"type":"plan_updated","plan":[{"text":"step text","status":"pending"}]}`}},
}

func TestEveryEventTypeIsRenderedOrExplicitlyExempt(t *testing.T) {
	eventTypes := parseEventTypes(t)
	if listedCount := len(eventViews) + len(eventsWithoutView); listedCount != len(eventTypes) {
		t.Errorf("%d event types are listed, but package session declares %d", listedCount, len(eventTypes))
	}
	for _, eventType := range eventTypes {
		view, hasView := eventViews[eventType]
		if !hasView {
			if eventsWithoutView[eventType] == "" {
				t.Errorf("event type %q has no view: render it and add it to eventViews, or add it to eventsWithoutView", eventType)
			}
			continue
		}
		events := make([]*session.Event, len(view.log))
		for index, line := range view.log {
			var err error
			if events[index], err = session.ParseEvent(fmt.Appendf(nil, `{"seq":%d,%s`, index+1, line[1:])); err != nil {
				t.Fatal(err)
			}
		}
		last := len(events) - 1
		if events[last].Type != eventType {
			t.Errorf("the log for %q ends with %q", eventType, events[last].Type)
		}
		if after := renderPageText(events); strings.Contains(renderPageText(events[:last]), view.text) == strings.Contains(after, view.text) {
			t.Errorf("event type %q neither adds nor removes %q; the page shows %q", eventType, view.text, after)
		}
	}
}

func renderPageText(events []*session.Event) string {
	info, recent := &session.Info{ID: "s", AgentID: "agent"}, &RecentSessions{}
	recent.AddSnapshot(&client.SessionSeed{Info: info, Snapshot: &session.Snapshot{Events: events}})
	env := &ui.Env{Me: wire.Principal{Role: wire.OwnerRole}, Agents: []wire.Agent{{ID: info.AgentID}}}
	text := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(app.HTMLString(&Page{Env: env, ID: info.ID, Recent: recent}), " ")
	return strings.Join(strings.Fields(text), " ")
}

// parseEventTypes returns the values of the constants of type Type in the source of package session.
func parseEventTypes(t *testing.T) (eventTypes []session.Type) {
	paths, err := filepath.Glob("../../session/*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || fmt.Sprint(spec.Type) != "Type" {
				continue
			}
			for _, value := range spec.Values {
				literal, ok := value.(*ast.BasicLit)
				if !ok {
					t.Fatalf("%s: %s is not a string literal", path, spec.Names)
				}
				name, _ := strconv.Unquote(literal.Value) // cannot fail: go/parser has validated the string literal
				eventTypes = append(eventTypes, session.Type(name))
			}
		}
	}
	return eventTypes
}
