package runner_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/backup"
	"example.com/wheelhouse/internal/runner"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/machines"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

var allow = wire.Resolve{Decision: session.Allow}

// outages holds the ways in which a runner loses the server. Each begins an outage and returns the function that ends it.
var outages = map[string]func(*fixture) (end func()){
	"server killed": func(f *fixture) func() {
		f.killServer()
		return f.startServer
	},
	"server stopped": func(f *fixture) func() {
		f.stopServer()
		return f.startServer
	},
	"network down": func(f *fixture) func() {
		f.setNetworkDown(true)
		return func() { f.setNetworkDown(false) }
	},
}

func runForEachOutage(t *testing.T, test func(t *testing.T, f *fixture, beginOutage func() (end func()))) {
	t.Parallel()
	for name, begin := range outages {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) { test(t, f, func() func() { return begin(f) }) })
		})
	}
}

func TestReplyResumesWithoutGapOrRepeat(t *testing.T) {
	runForEachOutage(t, func(t *testing.T, f *fixture, beginOutage func() func()) {
		_, turn := f.startTurn()
		turn.OpenReply().WriteText("one")
		turn.OpenReply().WriteText(" two")
		must(t, turn.AppendNotice("A notice inside the reply"))
		turn.OpenReply().WriteText(" three")
		time.Sleep(time.Second)
		turn.OpenReply().WriteText(" four") // The server receives these two, but has no time to save the last.
		turn.OpenReply().WriteText(" five")
		synctest.Wait()
		endOutage := beginOutage()
		turn.OpenReply().WriteText(" six")
		time.Sleep(time.Hour)
		endOutage()
		if draft := f.server.Load().hub.GetDraft(f.sessionID); draft == nil || !strings.HasPrefix(session.TextOf(draft.Content), "one two three") {
			t.Fatalf("the draft before the reconnect is %+v, expected the saved text", draft)
		}
		f.expectNoNewTurn()
		f.expectDraft("one two three four five six")
		draftID := f.server.Load().hub.GetDraft(f.sessionID).ID
		must(t, turn.RecordSteps(newMessageStep(session.Text("one two three four five six")...)))
		turn.end(nil)
		if events := f.expectLogEnd("run_started notice message_assistant run_completed"); events[2].Message.ID != draftID {
			t.Fatalf("the message's id is %q, expected the draft's id %q", events[2].Message.ID, draftID)
		}
	})
}

func TestPendingApprovalSurvivesAndIsDispatchedOnce(t *testing.T) {
	runForEachOutage(t, func(t *testing.T, f *fixture, beginOutage func() func()) {
		_, turn := f.startTurn()
		dispatched := turn.requestCall("c1")
		endOutage := beginOutage()
		time.Sleep(time.Hour)
		endOutage()
		f.decide(allow)
		f.expectLogEnd("approval_requested approval_resolved")
		if arguments := <-dispatched; arguments != callArguments {
			t.Fatalf("the arguments are %q, expected %q", arguments, callArguments)
		}
		must(t, turn.RecordResult("c1", agent.Result{Content: []agent.Content{{Text: "built"}}}))
		beginOutage()() // The result's acknowledgement is lost.
		waitUntilQuiet()
		turn.end(nil)
		f.expectLogEnd("run_started message_assistant approval_requested approval_resolved tool_dispatched tool_result run_completed")
	})
}

func TestLostResponsesAreRepeatedWithTheSameAnswer(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		_, turn := f.startTurn()
		dispatched := turn.requestCall("c1")
		f.dropsToRunner.Store(true)
		f.decide(allow)
		f.expectLogEnd("approval_resolved tool_dispatched")
		f.killServer()
		f.startServer()
		if arguments := <-dispatched; arguments != callArguments {
			t.Fatalf("the arguments are %q, expected %q", arguments, callArguments)
		}
		must(t, turn.RecordResult("c1", agent.Result{}))
		synctest.Wait()

		f.sendMessage("Also this")
		f.dropsToRunner.Store(true)
		inputs := make(chan []*session.Message, 1)
		go func() {
			input, _ := turn.ConsumeQueuedInput()
			inputs <- input
		}()
		if result := f.expectLogEnd("tool_dispatched tool_result input_queued message_user")[1]; result.IsError {
			t.Fatalf("the result is %+v, expected the tool's own", result)
		}
		f.killServer()
		f.startServer()
		if input := <-inputs; len(input) != 1 || session.TextOf(input[0].Content) != "Also this" {
			t.Fatalf("the input is %+v, expected the queued message", input)
		}
		if input, err := turn.ConsumeQueuedInput(); input != nil || err != nil {
			t.Fatalf("the second call returned %+v, %v, expected no input", input, err)
		}
	})
}

func TestQuestionAndDenialSurviveRestart(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		_, turn := f.startTurn()
		answers := make(chan string, 1)
		go func() {
			answer, _ := turn.AskQuestion(turn.ctx, session.Request{Server: session.CodingServer, Tool: "question", Title: "Which?", Schema: json.RawMessage(`{"type":"object"}`)})
			answers <- string(answer)
		}()
		synctest.Wait()
		f.killServer()
		f.startServer()
		f.decide(wire.Resolve{Decision: session.Allow, Arguments: json.RawMessage(`{"color":"red"}`)})
		expectContains(t, <-answers, "red")

		dispatched := turn.requestCall("c1")
		f.killServer()
		f.startServer()
		f.decide(wire.Resolve{Decision: session.Deny, DenyMessage: "Not now"})
		arguments := <-dispatched
		if reason, _ := turn.GetDenialReason(turn.ctx, "c1"); arguments != "" || reason != "Not now" {
			t.Fatalf("the arguments are %q and the reason is %q, expected a denial with its reason", arguments, reason)
		}
		f.expectLogEnd("run_started approval_requested approval_resolved message_assistant approval_requested approval_resolved tool_result")
	})
}

func TestStopWhileOfflineWaitsForTheAgent(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		_, turn := f.startTurn()
		dispatched := turn.requestCall("c1")
		f.setNetworkDown(true)
		waitUntilQuiet()
		f.decide(allow)
		f.cancelRun()
		turn.OpenReply().WriteText("Still working")
		f.killServer()
		f.setNetworkDown(true)
		f.startServer()
		time.Sleep(time.Hour)
		if notice := f.expectLogEnd("run_cancel_requested tool_result notice")[2]; notice.Code != session.StopPending {
			t.Fatalf("the notice is %+v, expected the code %s", notice, session.StopPending)
		}
		f.setNetworkDown(false)
		if arguments := <-dispatched; arguments != "" || turn.ctx.Err() == nil {
			t.Fatalf("the arguments are %q and the context's error is %v, expected a cancelled agent", arguments, turn.ctx.Err())
		}
		waitUntilQuiet()
		expectContains(t, session.TextOf(f.expectLogEnd("notice message_assistant run_cancelled")[1].Blocks()), "Still working")
	})
}

func TestMessageWaitsForOfflineMachine(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.startRunner(runner.Options{}).stop()
		f.sendMessage("Never mind")
		f.cancelRun()
		f.expectLogEnd("run_cancel_requested run_cancelled")

		f.sendMessage("Work")
		f.killServer()
		f.startServer()
		time.Sleep(23 * time.Hour)
		f.startRunner(runner.Options{})
		f.acceptTurn().end(nil)
		f.expectLogEnd("message_user run_queued run_started run_completed")
	})
}

func TestRunFailsAfterOfflineTimeoutDespiteRestarts(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		p, turn := f.startTurn()
		dispatched := turn.requestCall("c1")
		f.decide(allow)
		<-dispatched
		stateDirectory := p.kill()
		time.Sleep(20 * time.Hour)
		f.killServer()
		f.startServer()
		time.Sleep(3 * time.Hour)
		f.expectLogEnd("tool_dispatched")
		time.Sleep(2 * time.Hour)
		events := f.expectLogEnd("tool_dispatched tool_result run_failed")
		expectContains(t, events[2].Error, "offline for 24 hours")

		f.startRunner(runner.Options{StateDirectory: stateDirectory})
		f.expectNoNewTurn()
		expectNoSpoolFiles(t, stateDirectory)
	})
}

func expectNoSpoolFiles(t *testing.T, stateDirectory string) {
	t.Helper()
	if files, _ := filepath.Glob(filepath.Join(stateDirectory, "*.spool")); files != nil {
		t.Fatalf("the spool files %q remain", files)
	}
}

func TestKilledRunnerLogsItsSpoolAndRepeatsNothing(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		p, turn := f.startTurn()
		dispatched := turn.requestCall("c1")
		f.decide(allow)
		<-dispatched
		f.setNetworkDown(true)
		must(t, turn.AppendNotice("Spooled"))
		turn.OpenReply().WriteText("Half a")
		stateDirectory := p.kill()
		f.startRunner(runner.Options{StateDirectory: stateDirectory})
		f.expectNoNewTurn()
		events := f.expectLogEnd("tool_dispatched notice message_assistant tool_result run_failed")
		if session.TextOf(events[2].Blocks()) != "Half a" || !events[2].Interrupted || !events[3].OutcomeUnknown {
			t.Fatalf("the events are %+v and %+v, expected an interrupted reply and an unknown outcome", events[2], events[3])
		}
		expectContains(t, events[4].Error, "The runner stopped")
		expectNoSpoolFiles(t, stateDirectory)

		f.sendMessage("Continue")
		if next := f.acceptTurn(); next.Lease() == turn.Lease() {
			t.Fatalf("the lease is still %d in another process", next.Lease())
		}
	})
}

func TestTurnWithoutFramesIsNotStartedByAnotherProcess(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		p, _ := f.startTurn()
		f.startRunner(runner.Options{StateDirectory: p.kill()})
		f.expectNoNewTurn()
		f.expectLogEnd("run_started run_failed")
	})
}

func TestLostStartIsRepeatedOnce(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.startRunner(runner.Options{})
		f.dropsToRunner.Store(true)
		f.sendMessage("Work")
		f.killServer()
		f.startServer()
		turn := f.acceptTurn()
		f.sendMessage("More")
		turn.end(nil) // The queued input starts a second turn of the same run.
		turn = f.acceptTurn()
		f.killServer()
		f.startServer()
		if input, err := turn.ConsumeQueuedInput(); len(input) != 1 || err != nil {
			t.Fatalf("the input is %+v, %v, expected one message", input, err)
		}
		turn.end(agent.ErrPromptRefused)
		f.expectNoNewTurn()
		if end := f.expectLogEnd("run_started input_queued message_user run_failed")[3]; end.Code != session.PromptRefused {
			t.Fatalf("the run's end is %+v, expected the code %s", end, session.PromptRefused)
		}
	})
}

func TestStoppedRunnerEndsItsTurns(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		p, turn := f.startTurn()
		turn.requestCall("c1")
		p.stop()
		must(t, p.err)
		expectContains(t, f.expectLogEnd("approval_requested tool_result run_failed")[2].Error, "The runner stopped")
		expectNoSpoolFiles(t, p.options.StateDirectory)
	})
}

func TestQueuedInputReachesTheNextRunnerProcess(t *testing.T) {
	t.Parallel()
	for name, isKilled := range map[string]bool{"killed": true, "stopped": false} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) {
				p, _ := f.startTurn()
				if f.sendMessage("Next"); isKilled {
					p.kill()
				} else {
					p.stop()
				}
				f.startRunner(runner.Options{})
				if input, err := f.acceptTurn().ConsumeQueuedInput(); len(input) != 1 || err != nil {
					t.Fatalf("the input is %+v, %v, expected the queued message", input, err)
				}
				f.expectLogEnd("input_queued run_failed run_queued run_started message_user")
			})
		})
	}
}

func TestFullSpoolBlocksTheAgentAndLosesNothing(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		const chunkCount, spoolBytes = 400, 2 << 20 // The spool is larger than the window, and half as large as the text.
		f.startRunner(runner.Options{SpoolBytes: spoolBytes})
		f.sendMessage("Work")
		turn := f.acceptTurn()
		f.killServer()
		var expected strings.Builder
		var writtenBytes atomic.Int64
		go func() {
			for i := range chunkCount {
				chunk := fmt.Sprintf("%10000d", i)
				turn.OpenReply().WriteText(chunk)
				expected.WriteString(chunk)
				writtenBytes.Add(int64(len(chunk)))
			}
		}()
		waitUntilQuiet()
		if written := writtenBytes.Load(); written > spoolBytes || written < spoolBytes/2 {
			t.Fatalf("the agent wrote %d bytes, expected it to block near %d", written, spoolBytes)
		}
		f.startServer()
		waitUntilQuiet()
		if written := writtenBytes.Load(); written != chunkCount*10000 {
			t.Fatalf("the agent wrote only %d bytes", written)
		}
		f.expectDraft(expected.String())
	})
}

func TestRevocationEndsRunsAndStopsAgents(t *testing.T) {
	t.Parallel()
	for name, isOffline := range map[string]bool{"connected": false, "offline": true} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) {
				p, turn := f.startTurn()
				turn.requestCall("c1")
				f.setNetworkDown(isOffline)
				waitUntilQuiet()
				f.write(func(tx *eventlog.Tx) error { return machines.Delete(tx.Tx, f.principal.ID) })
				expectContains(t, f.expectLogEnd("approval_requested tool_result run_failed")[2].Error, "laptop has been revoked")
				f.setNetworkDown(false)
				if p.expectExit("revoked"); wire.CodeOf(p.err) != wire.Unauthenticated || turn.ctx.Err() == nil {
					t.Fatalf("the code is %q and the agent's context has the error %v", wire.CodeOf(p.err), turn.ctx.Err())
				}
			})
		})
	}
}

func TestDeletedSessionStopsItsAgent(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		p, turn := f.startTurn()
		turn.OpenReply().WriteText("Private")
		f.writeLog((*eventlog.Log).SoftDelete)
		if _, err := turn.GetInfo(t.Context()); wire.CodeOf(err) != wire.NotFound || turn.ctx.Err() == nil {
			t.Fatalf("GetInfo returned %v and the agent's context has the error %v", err, turn.ctx.Err())
		}
		expectNoSpoolFiles(t, p.options.StateDirectory)
	})
}

func TestSecondRunnerIsRefused(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		first, turn := f.startTurn()
		f.startRunner(runner.Options{}).expectExit("is connected with this token")
		f.startRunner(first.options).expectExit("another runner is using the state directory")
		turn.end(nil)
		f.expectLogEnd("run_started run_completed")
	})
}

func TestEndedTurnFollowsItsSessionAcrossRestart(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		_, turn := f.startTurn()
		turn.end(nil)
		synctest.Wait()
		changed := turn.WatchSession()
		f.killServer()
		f.startServer()
		<-changed
		if info, err := turn.GetInfo(t.Context()); err != nil || info.Folder != "/project" || info.Owner != "" {
			t.Fatalf("the info is %+v, %v, expected the directory without the owner", info, err)
		}
		changed = turn.WatchSession()
		must(t, turn.SetTitle(t.Context(), "A title"))
		<-changed
		must(t, turn.QueueAgentInitiatedRun(t.Context()))
		next := f.acceptTurn()
		if isAgentInitiated, _ := next.IsAgentInitiated(next.ctx); !isAgentInitiated || next.Lease() != turn.Lease() {
			t.Fatalf("IsAgentInitiated is %v and the lease is %d, expected true and %d", isAgentInitiated, next.Lease(), turn.Lease())
		}
		f.expectLogEnd("run_completed session_display_name_changed run_queued run_started")
	})
}

func TestTokenAndDecisionNeedNoRoundTrip(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		_, turn := f.startTurn()
		dispatched := turn.requestCall("c1")
		f.dropsToServer.Store(true)
		f.decide(allow)
		if len(dispatched) != 1 {
			t.Fatal("the decision has not reached the agent")
		}
		f.dropsToServer.Store(false)
		f.dropsToRunner.Store(true)
		turn.OpenReply().WriteText("Now")
		f.expectDraft("Now")
		f.dropsToRunner.Store(false)
	})
}

// An idle process remembers how far it has read the log, so it must not be reused with a log that a restore has shortened.
func TestRestoreEndsTheTurnAndChangesTheLease(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		p, turn := f.startTurn()
		dispatched := turn.requestCall("c1")
		backupDirectory := t.TempDir()
		must(t, backup.Create(t.Context(), f.dataDirectory, backupDirectory))
		f.stopServer()
		f.dataDirectory = t.TempDir()
		must(t, backup.Restore(t.Context(), backupDirectory, f.dataDirectory))
		f.startServer()
		if arguments := <-dispatched; arguments != "" || turn.ctx.Err() == nil {
			t.Fatalf("the arguments are %q and the context's error is %v, expected a cancelled agent", arguments, turn.ctx.Err())
		}
		f.expectLogEnd("approval_requested tool_result run_failed")
		expectNoSpoolFiles(t, p.options.StateDirectory)
		f.sendMessage("Continue")
		if next := f.acceptTurn(); next.Lease() == turn.Lease() {
			t.Fatalf("the lease is still %d after a restore", next.Lease())
		}
	})
}

// The directory may have become a repository during the turn. A checkpoint of it would not show the files before the user's message.
func TestResumedTurnRecordsNoFirstCheckpoint(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.startRawTurn()
		f.killServer()
		f.startServer()
		r := f.connectRawRunner(f.principal)
		if <-r.attachments; r.files.repositoryOpenCount.Load() > 0 {
			t.Fatal("the server opened the repository before it resumed the turn")
		}
	})
}
