package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/changes"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// checkpointTimeout limits how long a checkpoint delays a message or the end of a turn.
const checkpointTimeout = 10 * time.Second

var errCheckpointTimeout = fmt.Errorf("git took longer than %v. Add large or generated files to .gitignore", checkpointTimeout)

// checkpointRecorder records the working tree for one run. A turn is one call of [agent.Agent.Run].
type checkpointRecorder struct {
	turn           *Turn
	agent          agent.Agent
	openRepository func(context.Context) (git.Repository, error)
	// runCtx ends when the run is cancelled.
	runCtx context.Context

	mu sync.Mutex
	// repository is nil until it has been opened.
	repository git.Repository
	// turnStart is the first checkpoint of the current turn, or empty.
	turnStart string
}

// startCheckpoints sets t.checkpoints if the session's directory is in a git repository. It records the run's first checkpoint, unless
// the run continues after a restart or a takeover and the log already has that checkpoint.
func (t *Turn) startCheckpoints(ctx context.Context) {
	c := &checkpointRecorder{turn: t, agent: t.engine.agents.Find(t.info.AgentID), runCtx: ctx}
	opener, hasDirectory := c.agent.(agent.RepositoryOpener)
	if !hasDirectory {
		return
	}
	c.openRepository = func(ctx context.Context) (git.Repository, error) { return opener.OpenRepository(ctx, t.info.Folder) }
	if isResumed, err := c.loadTurnStart(); err == nil && isResumed {
		t.checkpoints = c
		return
	}
	if t.GetRemoteTurn() != nil { // The agent has been working, so a checkpoint would not show the files before the user's message.
		return
	}
	var repository git.Repository
	// The agent reports an unusable directory itself, and the list of changes reports any other error.
	if ctx.Err() != nil || c.runGit(ctx, func(_ context.Context, opened git.Repository) error {
		repository = opened
		return nil
	}) != nil || changes.WaitForRestore(ctx, repository) != nil {
		return
	}
	t.checkpoints = c
	c.recordBeforeInput()
}

// loadTurnStart sets c.turnStart from the log. isResumed reports whether the log has a checkpoint of the run, or the failure of one.
func (c *checkpointRecorder) loadTurnStart() (isResumed bool, err error) {
	engine, sessionID := c.turn.engine, c.turn.info.ID
	events, err := engine.store.Read(engine.ctx, func(v *store.View) ([]*session.Event, error) {
		started, err := eventlog.FindLastEvent(v, sessionID, session.RunStarted)
		if err != nil || started == nil || started.RunID != c.turn.runID {
			return nil, err
		}
		return eventlog.ListEventsOfTypes(v, sessionID, started.Seq, math.MaxInt, session.CheckpointRecorded, session.ChangesSummarized, session.Notice)
	})
	for _, e := range events {
		switch e.Type {
		case session.CheckpointRecorded:
			c.turnStart = cmp.Or(c.turnStart, e.Checkpoint)
		case session.ChangesSummarized:
			c.turnStart = ""
		}
		isResumed = isResumed || e.Type != session.Notice || e.Code == session.CheckpointFailed
	}
	return isResumed, err
}

// runGit calls operation with the session's repository, and a context that ends with ctx or after checkpointTimeout. While the
// repository's machine is offline, it waits and calls operation again, until the run is cancelled.
func (c *checkpointRecorder) runGit(ctx context.Context, operation func(context.Context, git.Repository) error) error {
	return retryWhileOffline(c.runCtx, c.agent, func() error {
		ctx, cancel := context.WithTimeoutCause(ctx, checkpointTimeout, errCheckpointTimeout)
		defer cancel()
		repository, err := c.getRepository(ctx)
		if err != nil {
			return err
		}
		return operation(ctx, repository)
	})
}

// getRepository opens the repository at its first successful call, so that a resumed run need not wait for its machine to reattach.
func (c *checkpointRecorder) getRepository(ctx context.Context) (_ git.Repository, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.repository == nil {
		c.repository, err = c.openRepository(ctx)
	}
	return c.repository, err
}

// recordBeforeInput logs a checkpoint for the user messages that the agent is about to receive, or a notice if that fails.
func (c *checkpointRecorder) recordBeforeInput() {
	var checkpoint string
	err := c.runGit(c.runCtx, func(ctx context.Context, repository git.Repository) (err error) {
		checkpoint, err = repository.RecordCheckpoint(ctx, c.turn.info.ID)
		return err
	})
	event := session.Event{Type: session.CheckpointRecorded, RunID: c.turn.runID, Checkpoint: checkpoint}
	if err != nil {
		if c.runCtx.Err() != nil || errors.Is(err, git.ErrNoRepository) || errors.Is(err, git.ErrNotInstalled) {
			return
		}
		event = c.newFailureNotice("No checkpoint was recorded, so the files cannot be restored to before this message", err)
	}
	// If the log cannot be written, the agent's next write fails too and ends the run.
	writeErr := c.turn.writeLog(func(log *eventlog.Log, _ session.Run) error {
		log.Append(event)
		return nil
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && writeErr == nil && c.turnStart == "" {
		c.turnStart = checkpoint
	}
}

// summarizeTurn records a checkpoint, and returns the event that ends the current turn: its summary, or a notice if that fails.
// It returns nil if c is nil or the turn has no checkpoint.
func (c *checkpointRecorder) summarizeTurn() *session.Event {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	turnStart := c.turnStart
	c.turnStart = ""
	c.mu.Unlock()
	engine, sessionID := c.turn.engine, c.turn.info.ID
	if turnStart == "" || c.isSessionDeleted() {
		return nil
	}
	var checkpoint string
	var changed []git.Change
	// A cancelled turn gets a summary too, so the context is not runCtx.
	err := c.runGit(engine.ctx, func(ctx context.Context, repository git.Repository) (err error) {
		if checkpoint, err = repository.RecordCheckpoint(ctx, sessionID); err == nil && checkpoint != turnStart {
			changed, err = repository.Compare(ctx, turnStart, checkpoint)
		}
		return err
	})
	if err != nil {
		return new(c.newFailureNotice("The changes of this turn were not summarized", err))
	}
	return &session.Event{Type: session.ChangesSummarized, RunID: c.turn.runID, Checkpoint: checkpoint, Changes: new(changes.Summarize(changed))}
}

func (c *checkpointRecorder) newFailureNotice(consequence string, cause error) session.Event {
	return session.Event{Type: session.Notice, Code: session.CheckpointFailed, RunID: c.turn.runID, Text: fmt.Sprintf("%s: %v", consequence, cause)}
}

// deleteCheckpointsOfDeletedSession deletes the refs that the run may have created after the deletion of its session removed the
// others. It does nothing if c is nil.
func (c *checkpointRecorder) deleteCheckpointsOfDeletedSession() {
	if c == nil || !c.isSessionDeleted() {
		return
	}
	if err := c.runGit(c.turn.engine.ctx, func(ctx context.Context, repository git.Repository) error {
		return repository.DeleteCheckpoints(ctx, c.turn.info.ID)
	}); err != nil {
		slog.Warn("delete the checkpoints of a deleted session", "session", c.turn.info.ID, "error", err)
	}
}

func (c *checkpointRecorder) isSessionDeleted() bool {
	_, err := c.turn.GetInfo(c.turn.engine.ctx)
	return wire.CodeOf(err) == wire.NotFound
}
