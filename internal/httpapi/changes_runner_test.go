package httpapi_test

import (
	"context"
	"testing"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/host"
	"example.com/wheelhouse/internal/runner"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// startServerWithRunner starts a server, and a runner in this process that offers the agent with these settings.
func startServerWithRunner(t *testing.T, settings config.Agent) (f *fixture, agentID string) {
	f = startServer(t, config.Config{})
	token := requestJSON[wire.Token](f, "POST /v1/tokens", `{"name":"laptop","role":"runner"}`)
	options := runner.Options{URL: f.url, Token: token.Secret, StateDirectory: t.TempDir(), Agents: []config.Agent{settings}, Host: host.Local{}}
	ctx, stop := context.WithCancel(context.Background())
	errs := make(chan error, 1)
	go func() { errs <- runner.Run(ctx, options) }()
	t.Cleanup(func() {
		stop()
		must(t, <-errs)
	})
	agentID = session.FormatOfferedAgentID(settings.ID, "laptop")
	f.pollUntilBodyContains("GET /v1/agents", agentID)
	return f, agentID
}

// TestChangesThroughRunner repeats tests that together use every method of git.Repository. See newChangesFixture.
func TestChangesThroughRunner(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T){
		"scopes":             TestChangeScopes,
		"cancelled turn":     TestCancelledTurnHasSummary,
		"file diffs":         TestFileDiffs,
		"first page":         TestListIncludesFirstPage,
		"outside repository": TestChangesOutsideRepository,
		"fork and deletion":  TestCheckpointsOfForkImportAndDeletedSession,
		"restore":            TestRestoreAndUndo,
		"subdirectory":       TestNoPathLeavesSessionDirectory,
		"restore during run": TestRestoreIsRefusedDuringAnyRunInDirectory,
		"commit":             TestCommitKeepsOtherStagedChanges,
		"worktree deletion":  TestDeletingSessionNeverDiscardsWorkUnasked,
		"merge":              TestMergeKeepsUncommittedWork,
	} {
		t.Run(name, test)
	}
}
