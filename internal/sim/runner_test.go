package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/runner"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/accounts"
	"example.com/wheelhouse/internal/store/machines"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	machineName = "laptop"
	// smallSpoolBytes holds only a few frames, so that the agent has to wait for acknowledgements.
	smallSpoolBytes = 1200
)

var runnerAgentID = session.FormatOfferedAgentID(agentID, machineName)

// addMachine stores an offline machine that offers runnerAgentID, and returns the principal of its token.
func addMachine(tx *store.Tx) (wire.Principal, error) {
	token := &accounts.Credential{Name: machineName, Role: wire.RunnerRole, Person: "token:" + machineName, Kind: accounts.TokenCredential}
	_, issueErr := auth.IssueCredential(tx, token, 0)
	offered, err := json.Marshal([]agent.OfferedAgent{agent.NewOfferedAgent(newRunnerAgentSettings(0), fakeCodingAgent{})})
	return token.Principal, errors.Join(issueErr, err, machines.Add(tx, token.Principal, auth.OwnerName), machines.Connect(tx, token.ID, machines.Connection{Agents: offered}))
}

func newRunnerAgentSettings(approvalTimeout time.Duration) config.Agent {
	return config.Agent{ID: agentID, Allow: []string{"*." + safeKind, "*." + bannedKind}, Deny: []string{"*." + bannedKind}, ApprovalTimeout: approvalTimeout}
}

// machine holds the state of the runner's machine that survives restarts of the runner.
type machine struct {
	stateDirectory string
	spoolBytes     int64
	crashRate      float64
	// mayLoseSpool lets a crash also delete stateDirectory, as in a container without a volume. hasLostSpool records that one did.
	mayLoseSpool, hasLostSpool bool
	process                    *runnerProcess
	processCount               int

	// simulation.mu guards the fields below.
	startedTurnIDs map[string]bool
	consumedInputs map[string]bool   // set of the texts that ConsumeQueuedInput returned
	denialReasons  map[string]string // the denial that the agent received, by call id
	outputs        map[string]string // all that the agent wrote, in the format of formatAgentOutput, by session id
}

// runnerProcess simulates one call of [runner.Run]. After processCtx is cancelled, the process can no longer access the network, its
// spool or a tool.
type runnerProcess struct {
	*simulation
	index           int
	processCtx      context.Context
	kill, stop      context.CancelFunc
	exited          chan struct{}
	isStopping      bool
	connectionCount int
	activeRunCount  atomic.Int32
	// attachedTurnIDs holds the last turn that the server attached, by session id. simulation.mu guards it.
	attachedTurnIDs map[string]string
}

func (w *simulation) startMachine() {
	w.machine = &machine{
		stateDirectory: w.dataDirectory + "-runner", spoolBytes: pickRandom[int64](w.random, 0, 0, smallSpoolBytes),
		crashRate: pickRandom(w.random, 0, 0.002, 0.005), mayLoseSpool: w.drawBoolWithProbability(0.2),
		startedTurnIDs: map[string]bool{}, consumedInputs: map[string]bool{}, denialReasons: map[string]string{}, outputs: map[string]string{},
	}
	w.startRunner()
}

func (w *simulation) startRunner() {
	w.appendTrace("start the runner")
	m := w.machine
	m.processCount++
	p := &runnerProcess{simulation: w, index: m.processCount, exited: make(chan struct{}), attachedTurnIDs: map[string]string{}}
	p.processCtx, p.kill = context.WithCancel(w.ctx)
	var ctx context.Context
	ctx, p.stop = context.WithCancel(p.processCtx)
	m.process = p
	options := runner.Options{
		StateDirectory: m.stateDirectory, SpoolBytes: m.spoolBytes, Agents: []config.Agent{newRunnerAgentSettings(w.approvalTimeout)},
		Dial: p.dialServer, NewAgent: func(config.Agent) agent.Agent { return fakeCodingAgent{p} },
	}
	go func() {
		defer close(p.exited)
		if err := runner.Run(ctx, options); err != nil {
			w.recordViolation("the runner exited: %v", err)
		}
	}()
}

func (p *runnerProcess) formatLabel(resource string, number int) string {
	return fmt.Sprintf("runner %d %s %d", p.index, resource, number)
}

func (p *runnerProcess) recordAttachment(m runnerMessage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m.name == string(protocol.AttachTurn) {
		p.attachedTurnIDs[m.sessionID] = m.turnID
	}
}

func (p *runnerProcess) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// crashRunner simulates SIGKILL. runner.Run returns as after a shutdown, but sends nothing more, and its agent writes nothing more.
func (p *runnerProcess) crashRunner() {
	p.kill()
	<-p.exited
}

// injectRunnerFault may crash, stop or restart the runner, and reports whether it did.
func (w *simulation) injectRunnerFault() bool {
	switch m := w.machine; {
	case m == nil:
		return false
	case m.process.hasExited():
		if !w.drawBoolWithProbability(0.1) {
			return false
		}
		w.startRunner()
	case w.drawBoolWithProbability(m.crashRate):
		w.appendTrace("crash the runner")
		if m.process.crashRunner(); m.mayLoseSpool {
			m.hasLostSpool = true
			requireNoError(w.t, os.RemoveAll(m.stateDirectory))
		}
	case w.drawBoolWithProbability(m.crashRate / 4):
		w.appendTrace("shut down the runner")
		m.process.stop()
		m.process.isStopping = true
	default:
		return false
	}
	return true
}

// restartStoppedRunner leaves a process running that no fault has affected.
func (w *simulation) restartStoppedRunner() {
	if m := w.machine; m != nil && (m.process.isStopping || m.process.hasExited()) {
		m.process.crashRunner()
		w.advanceClock(0)
		w.startRunner()
	}
}

// describeRunnerLeak describes an agent run or a spool file that the runner still has, or returns "".
func (w *simulation) describeRunnerLeak() string {
	if w.machine == nil {
		return ""
	}
	spools, err := filepath.Glob(filepath.Join(w.machine.stateDirectory, "*.spool"))
	requireNoError(w.t, err)
	if runCount := w.machine.process.activeRunCount.Load(); runCount > 0 || len(spools) > 0 {
		return fmt.Sprintf("the runner still has %d agent runs and the spools %v", runCount, spools)
	}
	return ""
}

// checkRunnerLog compares a finished log with what the agent wrote and received.
func (w *simulation) checkRunnerLog(sessionID string, log []*session.Event) {
	if w.restoreStep > 0 { // a restore discards output and decisions
		return
	}
	var output string
	hasUnknownOutcome := false
	for _, e := range log[w.template.lastSeq:] {
		output += formatAgentOutput(e.Type, e.Blocks())
		reason, isDenied := w.machine.denialReasons[e.CallID]
		switch {
		case e.Type == session.ToolDispatched && isDenied:
			w.recordViolation("event %d dispatched a call that the agent received a denial for", e.Seq)
		case e.Type == session.ApprovalResolved && isDenied && e.ResolvedBy == auth.OwnerName && e.DenyMessage != reason:
			w.recordViolation("event %d has the denial %q, and the agent received %q", e.Seq, e.DenyMessage, reason)
		case e.Type == session.RunCompleted && hasUnknownOutcome:
			w.recordViolation("event %d completed a run in which a call has an unknown outcome", e.Seq)
		case e.Type == session.RunFailed && w.machine.processCount == 1 && e.Error != "The model stream failed":
			w.recordViolation("event %d failed a run although the runner never stopped: %s", e.Seq, e.Error)
		}
		hasUnknownOutcome = !e.Type.EndsRun() && (hasUnknownOutcome || e.OutcomeUnknown)
	}
	if expected := w.machine.outputs[sessionID]; output != expected && !w.machine.hasLostSpool {
		w.recordViolation("the log has the output\n\t%s\nand the agent wrote\n\t%s", output, expected)
	}
}
