package sim

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"example.com/wheelhouse/internal/backup"
	"example.com/wheelhouse/session"
)

const (
	// faultPhaseSteps is the number of steps during which users act and faults are injected.
	faultPhaseSteps = 350
	// runnerFaultPhaseSteps replaces faultPhaseSteps with a runner, whose turns take more steps.
	runnerFaultPhaseSteps = 500
	// convergenceTimeout is the simulated time that clients get to converge after the fault phase.
	convergenceTimeout = 2 * time.Minute
)

// simulation holds the state of one simulation run that survives server restarts, including the expected values for the
// invariant checks.
type simulation struct {
	scheduler
	t               *testing.T
	ctx             context.Context
	fixtures        *fixtures
	template        databaseTemplate
	approvalTimeout time.Duration

	dataDirectory, backupDirectory string
	node                           *node
	machine                        *machine // nil unless a runner executes the agent
	tabs, unauthorizedTabs         []*tab
	// faultPhaseOver makes the model stop calling tools, so that runs end.
	faultPhaseOver bool
	// backupStep and restoreStep are the trace indexes of the backup and the restore, or 0.
	backupStep, restoreStep int
	// stepTimes is the simulated time of each trace line.
	stepTimes []time.Time

	nameCounter      int
	streamed         map[string]string // streamed text, by reply name
	executionCounts  map[string]int    // number of executions of each tool call, keyed by call name
	allowed          map[string]bool   // set of tool call arguments (JSON) that a user allowed
	shown            map[string]bool   // the ids of events that a tab displayed
	acknowledgements []acknowledgement
}

// runSimulation runs the simulation with the given random seed. It must be called inside a synctest bubble.
func runSimulation(t *testing.T, f *fixtures, seed uint64, withRunner bool) *simulation {
	w := &simulation{t: t, fixtures: f, streamed: map[string]string{}, executionCounts: map[string]int{}, allowed: map[string]bool{}, shown: map[string]bool{}}
	w.random = rand.New(rand.NewPCG(seed, 0))
	// Fault rates vary by seed, because constant faults would hide bugs that need a fault-free period.
	w.faultRates = [3]float64{network: pickRandom(w.random, 0, 0.02, 0.06, 0.15), database: pickRandom(w.random, 0, 0, 0.1), external: pickRandom(w.random, 0, 0.05)}
	w.weightFactors = [3]int{network: pickRandom(w.random, 1, 1, 4), database: pickRandom(w.random, 1, 4, 16), external: pickRandom(w.random, 1, 4, 16)}
	w.approvalTimeout = pickRandom(w.random, 0, 0, 500*time.Millisecond)
	w.template = pickRandom(w.random, f.fresh, f.fresh, f.fresh, f.fresh, f.fresh, f.long)
	if withRunner {
		w.template = f.withMachine
	}
	w.dataDirectory = f.copyDatabase(t, w.template)
	var end context.CancelFunc
	w.ctx, end = context.WithCancel(context.Background())
	w.startServer()
	if withRunner {
		w.startMachine()
	}
	defer func() {
		for _, tab := range slices.Concat(w.tabs, w.unauthorizedTabs) {
			tab.conn.Close()
		}
		end()
		if withRunner {
			w.machine.process.crashRunner()
			requireNoError(t, os.RemoveAll(w.machine.stateDirectory))
		}
		w.node.crashServer()
		requireNoError(t, os.RemoveAll(w.dataDirectory))
		requireNoError(t, os.RemoveAll(w.backupDirectory))
	}()
	tabCount := pickRandom(w.random, 2, 2, 3)
	if withRunner {
		tabCount--
	}
	for i := range tabCount {
		w.tabs = append(w.tabs, w.newTab(fmt.Sprint("tab", i), ownerToken))
	}

	w.runFaultInjectionPhase()
	w.faultPhaseOver, w.faultRates = true, [3]float64{}
	if w.node.servingCtx.Err() != nil {
		w.restartServer()
	}
	w.restartStoppedRunner()
	w.runUntilConverged("with the model and tools paused", w.describeTabDivergenceFromLogs, network, database)
	w.runUntilConverged("at the end", w.decideApprovalsAndReportUnfinishedRuns, network, database, external)
	w.checkAllSessionLogs(true)
	return w
}

func (w *simulation) runFaultInjectionPhase() {
	actionRate, crashRate, restoreEnabled := pickRandom(w.random, 0.005, 0.02, 0.05), pickRandom(w.random, 0, 0.003, 0.01), w.drawBoolWithProbability(0.1)
	stepCount, idleActionRate := faultPhaseSteps, 0.3
	if w.machine != nil { // leave most steps to the runner's turns
		stepCount, actionRate, idleActionRate, crashRate = runnerFaultPhaseSteps, actionRate/4, 0.15, crashRate/2
	}
	w.tabs[0].sendMessage()
	for range stepCount {
		w.advanceClockAndCheckTabViews(time.Duration(pickRandom(w.random, 1, 1, 1, 2, 5, 20)) * time.Millisecond)
		switch {
		case len(w.violations) > 0:
			return
		case w.drawBoolWithProbability(crashRate), w.node.servingCtx.Err() != nil && w.drawBoolWithProbability(0.05):
			w.restartServer()
		case w.drawBoolWithProbability(crashRate / 4):
			w.appendTrace("shut down")
			w.node.stop()
		case w.injectRunnerFault():
		case restoreEnabled && w.restoreStep == 0 && w.drawBoolWithProbability(0.012):
			w.createBackupOrRestoreExisting()
		case w.drawBoolWithProbability(0.001):
			w.sendUnauthorizedRequests()
		case w.drawBoolWithProbability(0.002):
			w.appendTrace("stall")
			w.advanceClockAndCheckTabViews(time.Duration(pickRandom(w.random, 1, 5, 9)) * time.Second)
		case w.drawBoolWithProbability(actionRate):
			pickRandom(w.random, w.tabs...).performRandomUserAction()
		case w.resumeRandomGoroutine(network, database, external):
		case w.drawBoolWithProbability(idleActionRate):
			pickRandom(w.random, w.tabs...).performRandomUserAction()
		default:
			w.advanceClockAndCheckTabViews(200 * time.Millisecond)
		}
	}
	w.advanceClockAndCheckTabViews(0)
}

func (w *simulation) advanceClockAndCheckTabViews(d time.Duration) {
	for len(w.stepTimes) < len(w.trace) {
		w.stepTimes = append(w.stepTimes, time.Now())
	}
	w.advanceClock(d)
	for _, tab := range w.tabs {
		tab.checkViewInvariants()
	}
	for _, id := range w.template.sessions {
		if draft := w.node.hub.GetDraft(id); draft != nil {
			w.checkStreamedText("the server's draft", draft.Content, false)
		}
	}
}

// findTraceIndexAtTime returns the index of the first trace line at or after the given time.
func (w *simulation) findTraceIndexAtTime(at time.Time) int {
	step, _ := slices.BinarySearchFunc(w.stepTimes, at, time.Time.Compare)
	return step
}

func (w *simulation) restartServer() {
	w.appendTrace("crash")
	w.node.crashServer()
	w.advanceClock(0)
	w.startServer()
}

func (w *simulation) createBackupOrRestoreExisting() {
	if w.backupDirectory == "" {
		w.appendTrace("back up")
		w.backupDirectory, w.backupStep = w.fixtures.copyDatabase(w.t, w.fixtures.blank), len(w.trace)
		requireNoError(w.t, backup.Create(w.ctx, w.dataDirectory, w.backupDirectory))
		return
	}
	w.checkAllSessionLogs(false)
	w.appendTrace("restore")
	w.node.crashServer()
	w.advanceClock(0)
	requireNoError(w.t, os.RemoveAll(w.dataDirectory))
	w.dataDirectory, w.restoreStep = w.fixtures.copyDatabase(w.t, w.fixtures.blank), len(w.trace)
	requireNoError(w.t, backup.Restore(w.ctx, w.backupDirectory, w.dataDirectory))
	w.startServer()
}

// runUntilConverged resumes blocked goroutines whose waiterKind is in kinds, until no such goroutine remains and describeProblem
// returns "".
func (w *simulation) runUntilConverged(phase string, describeProblem func() string, kinds ...waiterKind) {
	w.appendTrace("converge %s", phase)
	deadline, pause := time.Now().Add(convergenceTimeout), 200*time.Millisecond
	for len(w.violations) == 0 {
		w.advanceClockAndCheckTabViews(time.Millisecond)
		timedOut := time.Now().After(deadline)
		if !timedOut && w.resumeRandomGoroutine(kinds...) {
			continue
		}
		problem := describeProblem()
		if problem == "" {
			return
		}
		if timedOut {
			w.recordViolation("%s, %s", phase, problem)
		}
		w.advanceClockAndCheckTabViews(pause)
		pause = min(2*pause, 3*time.Second)
	}
}

func (w *simulation) readSessionLogs() map[string][]*session.Event {
	logs := map[string][]*session.Event{}
	for _, id := range w.template.sessions {
		logs[id] = append(slices.Clip(w.template.logs[id]), w.node.readEvents(id, w.template.lastSeq)...)
	}
	return logs
}

func (w *simulation) describeTabDivergenceFromLogs() string {
	logs := w.readSessionLogs()
	for _, tab := range w.tabs {
		if difference := tab.diffViewsAgainstServerLogs(logs); difference != "" {
			return tab.name + " has not converged: " + difference
		}
	}
	return ""
}

// decideApprovalsAndReportUnfinishedRuns decides all pending approvals. It returns a description of an unfinished run, a leak in
// the runner or an out-of-date tab, or "" if there is none.
func (w *simulation) decideApprovalsAndReportUnfinishedRuns() string {
	for _, waiting := range w.tabs[0].inbox.View().Approvals {
		w.tabs[0].decideApprovalRandomly(waiting.Session.ID, waiting.Request)
	}
	for _, row := range w.tabs[0].inbox.View().Sessions {
		if row.IsRunning {
			return "a run has not ended"
		}
	}
	return cmp.Or(w.describeRunnerLeak(), w.describeTabDivergenceFromLogs())
}

func (w *simulation) checkAllSessionLogs(finished bool) {
	logs := w.readSessionLogs()
	for _, id := range w.template.sessions {
		w.checkEventLogInvariants(logs[id], finished && len(w.violations) == 0)
		w.checkAcknowledgedEventsAreLogged(id, logs[id])
		if finished && len(w.violations) == 0 {
			w.node.checkIdleSessionHasNoDraft(id)
			if w.machine != nil {
				w.checkRunnerLog(id, logs[id])
			}
		}
		for _, e := range logs[id][w.template.lastSeq:] {
			w.appendTrace("%s %d %s %s%s", id, e.Seq, e.Type, session.TextOf(e.Blocks()), e.Error)
		}
	}
}

// newUniqueName returns prefix followed by a number that is unique within this simulation run.
func (w *simulation) newUniqueName(prefix string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.nameCounter++
	return fmt.Sprint(prefix, w.nameCounter)
}
