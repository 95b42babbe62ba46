//go:build soak && linux

package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/wheelhouse/internal/testutil"
)

// wordsPerReply is the length of a complete reply of testdata/agent.py.
const wordsPerReply = 10

// runnerFixture is a server and a runner in two network namespaces. The runner's agent is testdata/agent.py, which works in root.
type runnerFixture struct {
	*fixture
	network *runnerNetwork
	runner  *testutil.Runner
	root    string
}

func newRunnerFixture(t *testing.T) *runnerFixture {
	f := &runnerFixture{fixture: &fixture{t: t}, network: newRunnerNetwork(t), root: t.TempDir()}
	script, err := filepath.Abs("testdata/agent.py")
	requireNoError(t, err)
	// The python3 on PATH can be a version manager's script, which would slow down every start of the agent.
	python, err := exec.Command(testutil.RequireProgram(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	requireNoError(t, err)
	fileOutsideRoot := filepath.Join(t.TempDir(), "outside.txt")
	requireNoError(t, os.WriteFile(fileOutsideRoot, nil, 0o600))
	f.server = testutil.NewServerAt(t, serverIP+":8321", "")
	f.runner = f.server.AddMachine("laptop", fmt.Sprintf("[agents.%s]\nkind = \"acp\"\ncommand = [%q, \"-S\", %q, %q]\nroots = [%q]\n",
		testutil.AgentID, python, script, fileOutsideRoot, f.root))
	f.runner.CommandPrefix = f.network.wrapCommand()
	f.runner.Start()
	return f
}

func TestRunnerFaultsLoseNothingAndRepeatNoToolCalls(t *testing.T) {
	if rerunInNamespaces(t) {
		return
	}
	f, faultCount := newRunnerFixture(t), getEnvInt(t, "FAULTS", 200)
	var acknowledgementCount atomic.Int64
	var users []*simulatedUser
	for range 3 {
		users = append(users, &simulatedUser{fixture: f.fixture, session: f.server.NewSession(f.runner.AgentID), decisions: map[string]string{}, acknowledgementCount: &acknowledgementCount})
	}
	var working sync.WaitGroup
	defer working.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for _, user := range users {
		working.Go(func() { user.sendCommandsUntilCancelled(ctx, 50*time.Millisecond, 200) })
	}
	faultCounts := map[string]int{}
	for index := range faultCount {
		f.waitForNewExecution()
		time.Sleep(rand.N(400 * time.Millisecond)) // about one step of the agent, so that a fault can occur at any stage
		faultCounts[f.injectFault(index == faultCount/2)]++
	}
	f.waitForNewExecution()
	stop()
	working.Wait()

	var events []testutil.Event
	allowed := map[string]bool{}
	for _, user := range users {
		testutil.WaitUntil(t, func() error {
			if user.decidePendingApprovals(t.Context()) {
				return fmt.Errorf("session %s is still running", user.session.ID)
			}
			return nil
		})
		events = append(events, user.session.ListEvents()...)
		user.verifySessionLog(allowed)
	}
	f.verifyExecutions(allowed, events)
	f.verifyReplies(events)
	runEndCounts := f.verifyRunEnds(events)
	f.runner.Stop()
	f.network.waitForNoProcesses()
	probeResults := f.readAgentRecords("starts.txt")
	if len(probeResults) == 0 || slices.Contains(probeResults, "writable") {
		t.Errorf("the agents found the file outside their root %v, expected the sandbox to block each", probeResults)
	}
	t.Logf("faults %v, %d acknowledged commands, %d tool runs, %d sandboxed agent processes, %v",
		faultCounts, acknowledgementCount.Load(), len(f.listExecutions()), len(probeResults), runEndCounts)
}

// injectFault injects and ends one random fault, and returns its name. If isLongCut is true, the fault is a link cut that lasts until the
// server has detected it.
func (f *runnerFixture) injectFault(isLongCut bool) (name string) {
	choice := rand.N(8)
	if isLongCut || choice >= 4 {
		f.network.setLinkState("down")
		defer f.network.setLinkState("up")
		time.Sleep(rand.N(500 * time.Millisecond))
		name = "link cut"
	}
	switch {
	case isLongCut:
		f.runner.WaitForConnected(false)
		return "long link cut"
	case choice == 0, choice == 1, choice == 4:
		f.server.KillAndRestart()
		return strings.TrimSpace("server killed " + name)
	case choice == 2, choice == 3, choice == 5:
		if names := f.network.listProcesses(); !slices.Contains(names, "sleep") {
			f.t.Fatalf("the runner's network namespace has the processes %v, expected the agent's child sleep", names)
		}
		f.runner.Kill()
		f.network.waitForNoProcesses()
		f.runner.StartWithoutWaiting()
		return strings.TrimSpace("runner killed " + name)
	}
	return name
}

// listExecutions returns the name of the call for each time that the agent's tool has run.
func (f *runnerFixture) listExecutions() []string { return f.readAgentRecords("executions.txt") }

// readAgentRecords returns the lines that the agent has appended to fileName in f.root.
func (f *runnerFixture) readAgentRecords(fileName string) []string {
	data, err := os.ReadFile(filepath.Join(f.root, fileName))
	if !errors.Is(err, os.ErrNotExist) {
		requireNoError(f.t, err)
	}
	return strings.Fields(string(data))
}

func (f *runnerFixture) waitForNewExecution() {
	previousCount := len(f.listExecutions())
	testutil.WaitUntil(f.t, func() error {
		if len(f.listExecutions()) == previousCount {
			return fmt.Errorf("no tool has run after the first %d", previousCount)
		}
		return nil
	})
}

// verifyExecutions checks that each execution was the only one of a call whose arguments are in allowed, and that the call's result is
// the tool's own or says that the outcome is unknown.
func (f *runnerFixture) verifyExecutions(allowed map[string]bool, events []testutil.Event) {
	requests, results := map[string]testutil.Event{}, map[string]string{}
	for _, e := range events {
		switch e.Type {
		case "approval_requested":
			var arguments struct{ Command string }
			requireNoError(f.t, json.Unmarshal(e.Arguments, &arguments))
			requests[arguments.Command] = e
		case "tool_result":
			results[e.CallID] = e.Text()
		}
	}
	for _, name := range f.listExecutions() {
		request := requests[name]
		if !allowed[string(request.Arguments)] {
			f.t.Errorf("the tool ran for %s twice, or without being allowed and dispatched", name)
		}
		delete(allowed, string(request.Arguments))
		if result := results[request.CallID]; result != "ran "+name && !strings.Contains(result, "outcome is unknown") {
			f.t.Errorf("the tool ran for %s, and its result is %q", name, result)
		}
	}
}

// verifyReplies checks that the logged words of each agent process are a prefix of the words that the process wrote.
func (f *runnerFixture) verifyReplies(events []testutil.Event) {
	wordCounts := map[string]int{}
	for _, e := range events {
		if e.Type != "message_assistant" {
			continue
		}
		for word := range strings.FieldsSeq(e.Text()) {
			processID, _, _ := strings.Cut(word, ".")
			count := wordCounts[processID]
			if expected := fmt.Sprintf("%s.%d.%d", processID, count/wordsPerReply, count%wordsPerReply); word != expected {
				f.t.Fatalf("event %d has the word %s, expected %s", e.Seq, word, expected)
			}
			wordCounts[processID]++
		}
	}
}

// verifyRunEnds checks that only the runner's death failed a run, and returns the number of runs by the type of their last event.
func (f *runnerFixture) verifyRunEnds(events []testutil.Event) map[string]int {
	counts := map[string]int{}
	for _, e := range events {
		if slices.Contains([]string{"run_completed", "run_cancelled", "run_failed"}, e.Type) {
			counts[e.Type]++
		}
		if e.Type == "run_failed" && !strings.HasPrefix(e.Error, "The runner stopped") {
			f.t.Errorf("event %d failed a run: %s", e.Seq, e.Error)
		}
	}
	return counts
}
