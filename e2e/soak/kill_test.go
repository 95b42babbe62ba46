//go:build soak

package soak

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
)

// simulatedUser continuously sends commands to one session, and records which ones the server acknowledged.
type simulatedUser struct {
	*fixture
	session              *testutil.Session
	acknowledgedTexts    []string
	decisions            map[string]string // acknowledged approval decisions, keyed by tool call ID
	acknowledgementCount *atomic.Int64
}

func TestRepeatedKillsLoseNoWritesAndRepeatNoToolCalls(t *testing.T) {
	f, kills := newFixture(t), getEnvInt(t, "KILLS", 500)
	var acks atomic.Int64
	var users []*simulatedUser
	for range 4 {
		users = append(users, &simulatedUser{fixture: f, session: f.server.NewSession(testutil.AgentID), decisions: map[string]string{}, acknowledgementCount: &acks})
	}
	pages := []*browser.Page{f.openSessionPage(users[0].session), f.openSessionPage(users[1].session)}

	var working sync.WaitGroup
	defer working.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for _, p := range users {
		working.Go(func() { p.sendCommandsUntilCancelled(ctx, 10*time.Millisecond, 40) })
	}
	for kill := range kills {
		if kill%10 == 0 { // periodically let a page reconnect, because its backoff can exceed the server's uptime between kills
			pages[kill/10%len(pages)].WaitConnection("live")
		}
		targetCount := acks.Load() + mathrand.Int64N(12)
		testutil.WaitUntil(t, func() error {
			if acks.Load() < targetCount {
				return fmt.Errorf("no commands were acknowledged after %d kills", kill)
			}
			return nil
		})
		f.server.KillAndRestart()
	}
	stop()
	working.Wait()

	allowed := map[string]bool{}
	for _, p := range users {
		testutil.WaitUntil(t, func() error {
			if p.decidePendingApprovals(t.Context()) {
				return fmt.Errorf("session %s is still running", p.session.ID)
			}
			return nil
		})
		p.verifySessionLog(allowed)
	}
	runs := f.tool.Runs()
	for _, arguments := range runs {
		if !allowed[arguments] {
			t.Errorf("the tool ran with %s twice, or without being allowed and dispatched", arguments)
		}
		delete(allowed, arguments)
	}
	// A fresh page loads only the end of a long session, so compare the last messages instead of using
	// WaitForConvergence.
	for i, page := range pages {
		f.model.QueueReply(testutil.StreamText("That was all."))
		f.sendAndWaitForCompletion(users[i].session, "Anything else?")
		page.WaitConnection("live")
		page.WaitForControlCount("Jump to latest", 0)
		testutil.WaitUntil(t, func() error {
			return checkLastMessagesShown(page.ReadTranscript(), users[i].session.ListEvents("message_user", "message_assistant"))
		})
		page.WaitForControlCount("Allow", 0)
		page.WaitForControlCount("Stop", 0)
	}
	t.Logf("%d kills, %d acknowledged commands, %d tool runs", kills, acks.Load(), len(runs))
}

// checkLastMessagesShown returns an error unless transcript contains the last six messages, in order.
func checkLastMessagesShown(transcript string, messages []testutil.Event) error {
	for _, message := range messages[max(0, len(messages)-6):] {
		var found bool
		if _, transcript, found = strings.Cut(transcript, strings.Join(strings.Fields(message.Text()), " ")); !found {
			return fmt.Errorf("the page lacks message %d, %q", message.Seq, message.Text())
		}
	}
	return nil
}

// sendCommandsUntilCancelled polls the session at pollInterval. On average, it cancels a run once in pollsPerCancel polls.
func (p *simulatedUser) sendCommandsUntilCancelled(ctx context.Context, pollInterval time.Duration, pollsPerCancel int) {
	for n := 0; ctx.Err() == nil; {
		if running := p.decidePendingApprovals(ctx); !running || mathrand.N(20) == 0 {
			n++
			if text := fmt.Sprintf("call %d.", n); p.postWithRetry(ctx, "/events", formatInputEvent(text)) {
				p.acknowledgedTexts = append(p.acknowledgedTexts, text)
			}
		} else if mathrand.N(pollsPerCancel) == 0 {
			p.postWithRetry(ctx, "/cancel", `{}`)
		}
		time.Sleep(pollInterval)
	}
}

// decidePendingApprovals randomly allows or denies each pending approval. It returns true if the session is running, or if the
// session's state could not be read.
func (p *simulatedUser) decidePendingApprovals(ctx context.Context) bool {
	var info struct {
		Running   bool `json:"is_running"`
		Approvals []testutil.Event
	}
	reply, err := p.server.TryRequest(http.MethodGet, p.session.APIPath(""), "", nil)
	if err != nil || json.Unmarshal([]byte(reply.Body), &info) != nil {
		return true
	}
	for _, request := range info.Approvals {
		decision := []string{"allow", "allow", "deny"}[mathrand.N(3)]
		if p.postWithRetry(ctx, "/approvals/"+request.CallID, fmt.Sprintf(`{"decision":%q,"args_hash":%q}`, decision, request.ArgsHash)) {
			p.decisions[request.CallID] = decision
		}
	}
	return info.Running
}

// postWithRetry retries a POST with the same Idempotency-Key until it gets a response, and reports whether it was
// accepted.
func (p *simulatedUser) postWithRetry(ctx context.Context, route, body string) bool {
	header := http.Header{"Idempotency-Key": {rand.Text()}}
	for ctx.Err() == nil {
		reply, err := p.server.TryRequest(http.MethodPost, p.session.APIPath(route), body, header)
		if err != nil {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		if reply.Status == http.StatusConflict { // a crash ended the run that requested the approval
			return false
		}
		if reply.Status/100 != 2 {
			p.t.Errorf("POST %s: %d %s", route, reply.Status, reply.Body)
			return false
		}
		p.acknowledgementCount.Add(1)
		return true
	}
	return false
}

// verifySessionLog checks the session's event log against the acknowledged commands. It adds to the set allowed the arguments of
// each tool call that was approved and dispatched.
func (p *simulatedUser) verifySessionLog(allowed map[string]bool) {
	textCounts, results := map[string]int{}, map[string]int{}
	requests, decisions := map[string]testutil.Event{}, map[string]string{}
	for i, e := range p.session.ListEvents() {
		switch {
		case e.Seq != int64(i+1):
			p.t.Fatalf("event %d has seq %d", i+1, e.Seq)
		case e.Type == "input_queued", e.Type == "message_user" && e.InputID == "":
			textCounts[e.Text()]++
		case e.Type == "approval_requested":
			requests[e.CallID] = e
		case e.Type == "approval_resolved":
			decisions[e.CallID] += e.Decision
		case e.Type == "tool_dispatched":
			allowed[string(requests[e.CallID].Arguments)] = decisions[e.CallID] == "allow"
		case e.Type == "tool_result":
			results[e.CallID]++
		}
	}
	if i := slices.IndexFunc(p.acknowledgedTexts, func(text string) bool { return textCounts[text] != 1 }); i >= 0 {
		p.t.Errorf("%q was acknowledged, and is in the log %d times", p.acknowledgedTexts[i], textCounts[p.acknowledgedTexts[i]])
	}
	for id, decision := range p.decisions {
		if decisions[id] != decision {
			p.t.Errorf("%s was acknowledged for %s, and the log has %q", decision, id, decisions[id])
		}
	}
	for id := range requests {
		if results[id] != 1 {
			p.t.Errorf("call %s has %d results, expected 1", id, results[id])
		}
	}
}
