package sim

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/randomid"
	storedb "example.com/wheelhouse/internal/store/database"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

var (
	firstSeed   = flag.Uint64("first", 1, "the first seed")
	seedCount   = flag.Uint64("seeds", getDefaultSeedCount(), "how many seeds to run")
	replayCount = flag.Uint64("replays", 5, "how many seeds to run twice")
)

// shortSeedCount is the maximum number of simulation seeds under `go test -short`, which `make test-unit` uses.
const shortSeedCount = 15

// getDefaultSeedCount returns the default value of the -seeds flag. The value is lower under the race detector, which is about
// 15 times slower.
func getDefaultSeedCount() uint64 {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 12
	}
	return 200
}

var requireNoError = storetest.Must

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1) // getGoroutineID needs sequential goroutine ids
	debug.SetGCPercent(800)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

// forEachAgentLocation runs test once with a model agent on the server, and once with a coding agent on a runner.
func forEachAgentLocation(t *testing.T, test func(t *testing.T, f *fixtures, withRunner bool)) {
	f := newFixtures(t)
	t.Run("server", func(t *testing.T) { test(t, f, false) })
	t.Run("runner", func(t *testing.T) { test(t, f, true) })
}

func TestSimulationSeedsPreserveInvariants(t *testing.T) { forEachAgentLocation(t, checkSeeds) }

func checkSeeds(t *testing.T, f *fixtures, withRunner bool) {
	if testing.Short() {
		*seedCount = min(*seedCount, shortSeedCount)
	}
	calls := 0
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		w := runSimulationInSynctest(t, f, seed, withRunner)
		if *seedCount == 1 {
			t.Log("\n" + strings.Join(w.trace, "\n"))
		}
		if len(w.violations) > 0 {
			t.Fatalf("seed %d: %s\nTo see its steps: go test ./internal/sim -run %s -first %[1]d -seeds 1 -v", seed, strings.Join(w.violations, "\n"), t.Name())
		}
		calls += len(w.executionCounts)
	}
	t.Logf("%d seeds from %d, in which %d tool calls ran", *seedCount, *firstSeed, calls)
}

func TestSeedReplayIsDeterministic(t *testing.T) { forEachAgentLocation(t, checkReplays) }

func checkReplays(t *testing.T, f *fixtures, withRunner bool) {
	for seed := *firstSeed; seed < *firstSeed+*replayCount; seed++ {
		trace := func() []string { return append(runSimulationInSynctest(t, f, seed, withRunner).trace, "the end") }
		firstTrace, secondTrace := trace(), trace()
		for i := range firstTrace {
			if firstTrace[i] != secondTrace[i] {
				t.Errorf("after\n%s\nseed %d continued with\n%s\nand then with\n%s", strings.Join(firstTrace[max(0, i-5):i], "\n"), seed, firstTrace[i], secondTrace[i])
				break
			}
		}
	}
}

func runSimulationInSynctest(t *testing.T, f *fixtures, seed uint64, withRunner bool) (w *simulation) {
	defer func() {
		if w == nil {
			t.Logf("seed %d aborted", seed)
		}
	}()
	synctest.Test(t, func(t *testing.T) { w = runSimulation(t, f, seed, withRunner) })
	return w
}

// databaseTemplate is the initial database of a simulation. Each session in the database has lastSeq events.
type databaseTemplate struct {
	database []byte
	sessions []string
	logs     map[string][]*session.Event
	lastSeq  int64
	// runnerToken is zero unless the database has a machine.
	runnerToken wire.Principal
}

// fixtures holds prebuilt databases, so that each seed skips the migrations.
type fixtures struct {
	root                            string
	blank, fresh, long, withMachine databaseTemplate
}

const databaseFile = "wheelhouse.db"

func newFixtures(t *testing.T) *fixtures {
	// Prefer tmpfs, because fsync dominates a seed's run time.
	root, err := os.MkdirTemp("/dev/shm", "wheelhouse-sim") //nolint:usetesting // t.TempDir is on disk.
	if err != nil {
		root = t.TempDir()
	}
	t.Cleanup(func() { requireNoError(t, os.RemoveAll(root)) })
	f := &fixtures{root: root}
	cryptotest.SetGlobalRandom(t, 1) // make session IDs deterministic, because crash recovery processes sessions in ID order
	synctest.Test(t, func(t *testing.T) {
		// f.long has 68 messages, so that two more messages make the client split its oldest events off into an older segment.
		f.blank, f.fresh, f.long = createDatabaseTemplate(t, agentID, 0, 0), createDatabaseTemplate(t, agentID, 2, 0), createDatabaseTemplate(t, agentID, 1, 68)
		f.withMachine = createDatabaseTemplate(t, runnerAgentID, 2, 0)
	})
	return f
}

func createDatabaseTemplate(t *testing.T, sessionAgentID string, sessions, messages int) databaseTemplate {
	dir := t.TempDir()
	s, err := storedb.Open(dir)
	requireNoError(t, err)
	template := databaseTemplate{logs: map[string][]*session.Event{}, lastSeq: int64(1 + messages)}
	if sessionAgentID == runnerAgentID {
		requireNoError(t, s.Write(t.Context(), func(tx *eventlog.Tx) (err error) {
			template.runnerToken, err = addMachine(tx.Tx)
			return err
		}))
	}
	for range sessions {
		requireNoError(t, s.Write(t.Context(), func(tx *eventlog.Tx) error {
			log, err := tx.CreateSession(eventlog.SessionSpec{Owner: auth.OwnerName, AgentID: sessionAgentID})
			if err != nil {
				return err
			}
			for i := range messages {
				log.Append(session.Event{Type: session.MessageUser, Message: &session.Message{ID: fmt.Sprint(i), Role: session.User, Content: session.Text("earlier")}})
			}
			template.sessions = append(template.sessions, log.Session().ID)
			return nil
		}))
	}
	for _, id := range template.sessions {
		template.logs[id] = storetest.ListEvents(t, s, id)
	}
	requireNoError(t, s.Close())
	// Empty the nodes table, because backup.Create rejects a destination database that has rows in that table.
	db, err := sql.Open("sqlite", filepath.Join(dir, databaseFile))
	requireNoError(t, err)
	_, err = db.Exec(`DELETE FROM nodes`)
	requireNoError(t, errors.Join(err, db.Close()))
	template.database, err = os.ReadFile(filepath.Join(dir, databaseFile))
	requireNoError(t, err)
	return template
}

func (f *fixtures) copyDatabase(t *testing.T, template databaseTemplate) string {
	dir := filepath.Join(f.root, randomid.New())
	requireNoError(t, os.Mkdir(dir, 0o700))
	requireNoError(t, os.WriteFile(filepath.Join(dir, databaseFile), template.database, 0o600))
	return dir
}
