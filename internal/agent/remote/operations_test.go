package remote_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/remote"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// callerFunc is a protocol.Caller that ignores the request's body.
type callerFunc func(ctx context.Context, method string) (string, error)

func (f callerFunc) CallRaw(ctx context.Context, method string, _ json.RawMessage) (json.RawMessage, error) {
	response, err := f(ctx, method)
	return json.RawMessage(response), err
}

func getError[T any](_ T, err error) error { return err }

func TestInvalidResponsesAreRejected(t *testing.T) {
	ctx, response := t.Context(), `{"MachineID":"other","Directory":"/a","TopLevel":"/a"}`
	proxy := remote.NewOperations(callerFunc(func(context.Context, string) (string, error) { return response, nil }), "laptop", "coder")
	repository, err := proxy.OpenRepository(ctx, "/a")
	if err != nil || repository.GetLocation().MachineID != "laptop" {
		t.Fatalf("the repository is %+v (%v)", repository, err)
	}
	files, _ := proxy.OpenFiles("/a")
	compare := func() error { return getError(repository.Compare(ctx, git.HeadRevision, git.WorkTreeRevision)) }
	loadReview := func() error { return getError(repository.LoadReview(ctx, git.HeadRevision, git.WorkTreeRevision)) }
	replay := func() error { return getError(proxy.ReplaySession(ctx, "id", "/a")) }
	for _, test := range []struct {
		response string
		call     func() error
	}{
		{`"relative"`, func() error { return getError(proxy.ResolveDirectory("")) }},
		{`null`, func() error { return getError(proxy.ListDirectories("")) }},
		{`["` + strings.Repeat("a", 2<<20) + `"]`, func() error { return getError(files.FindPaths(ctx, "a")) }},
		{`[]`, func() error { return getError(proxy.ListPathTargets("", "/a", "b")) }},
		{`null`, func() error { return getError(proxy.ForkSession(ctx, session.AgentState{}, "/a")) }},
		{`[{"event":{"type":"approval_resolved"}}]`, replay},
		{`[{"event":{"type":"message_user"}}]`, replay},
		{`[` + strings.Repeat(`{"event":{"type":"notice"}},`, 100_000) + `{"event":{"type":"notice"}}]`, replay},
		{`{"Path":"a","Size":3,"Data":"YWJj"}`, func() error { return getError(files.ReadFile(ctx, "a", 2)) }},
		{`"HEAD"`, func() error { return getError(repository.RecordCheckpoint(ctx, "id")) }},
		{`[{}]`, compare},
		{`{"Changes":[{}]}`, loadReview},
		{`{"FirstPatch":{"Hunks":[{"lines":[""]}]}}`, loadReview},
		{`[{"New":"100644 ` + strings.Repeat("a", 40) + ` \"/etc/file\""}]`, compare},
		{`{"Hunks":[{"lines":[""]}]}`, func() error { return getError(repository.LoadPatch(ctx, git.Change{})) }},
		{`[]`, func() error { return getError(repository.FindUnsafeChanges(ctx, "", make([]git.Change, 1))) }},
		{`{}`, func() error { return getError(repository.CommitChanges(ctx, "message", nil)) }},
		{`{}`, func() error { return getError(repository.Merge(ctx, nil, git.WorktreeStatus{})) }},
	} {
		response = test.response
		if err := test.call(); wire.CodeOf(err) != wire.Conflict && wire.CodeOf(err) != wire.TooLarge {
			t.Errorf("the response %.100s gave the error %v", test.response, err)
		}
	}
}

func TestRunnerCannotSignOutClient(t *testing.T) {
	caller := callerFunc(func(context.Context, string) (string, error) {
		return "", wire.Errorf(wire.Unauthenticated, "Sign in.")
	})
	if _, err := remote.NewOperations(caller, "laptop", "coder").ListDirectories(""); wire.CodeOf(err) != wire.Conflict {
		t.Errorf("the error %v has the code %q, expected conflict", err, wire.CodeOf(err))
	}
}

func TestTimeoutMeansOfflineOnlyIfPingFails(t *testing.T) {
	for _, respondsToPing := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := remote.NewOperations(callerFunc(func(ctx context.Context, method string) (string, error) {
				if method == "ping" && respondsToPing {
					return `"instance"`, nil
				}
				<-ctx.Done()
				return "", context.Cause(ctx)
			}), "laptop", "coder").ListDirectories("")
			if errors.Is(err, agent.ErrMachineOffline) == respondsToPing || wire.CodeOf(err) != wire.Conflict || !strings.Contains(err.Error(), "laptop") {
				t.Errorf("with respondsToPing = %v, the error is %v", respondsToPing, err)
			}
			if elapsed := time.Since(start); (elapsed < 8*time.Second) == respondsToPing {
				t.Errorf("with respondsToPing = %v, the request failed after %v of simulated time", respondsToPing, elapsed)
			}
		})
	}
}
