package offline

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	maxCachedSessions  = 20
	maxInboxRows       = 100
	maxCacheEntryBytes = 4 << 20
	// writeDelay is the delay before a cache write, which keeps the write from slowing the render that caused it.
	writeDelay = time.Second
	// runningWriteInterval is the minimum time between two writes of a session whose agent is working.
	runningWriteInterval = 10 * time.Second

	appStateKey      = "home"
	sessionKeyPrefix = "session "
)

// AppState is the cached data that every page needs: the user, the agents and the inbox.
type AppState struct {
	Me     wire.Principal         `json:"me"`
	Agents []wire.Agent           `json:"agents"`
	Inbox  *session.InboxSnapshot `json:"inbox"`
}

// Cache stores the inbox and the most recently opened sessions in IndexedDB for offline use.
type Cache struct {
	device          *DeviceStorage
	client          *client.Client
	waitForNextTask func()

	// pendingState and pendingSessions hold the changes that have not been written to IndexedDB yet.
	pendingState    *AppState
	pendingSessions []*client.Session
	flushScheduled  bool
	// lastRunningWriteAt is when a session whose agent was working was last written.
	lastRunningWriteAt time.Time
	// confirmedSessionIDs lists cached sessions that are absent from the inbox but that the server has confirmed to
	// exist.
	confirmedSessionIDs []string
}

// NewCache returns a cache that stores the data of c's server in d. waitForNextTask blocks until a later browser task.
func NewCache(d *DeviceStorage, c *client.Client, waitForNextTask func()) *Cache {
	return &Cache{device: d, client: c, waitForNextTask: waitForNextTask}
}

func (c *Cache) readEntry(name string, target any) bool {
	return c.device.isCurrentUserOwner() && json.Unmarshal(c.device.cacheDB.getRecord(c.device.buildCurrentUserKey(name)), target) == nil
}

func (c *Cache) writeEntry(name string, value any) {
	if data, err := json.Marshal(value); err == nil && len(data) <= maxCacheEntryBytes && c.device.isCurrentUserOwner() && !c.device.isCacheDisabled {
		c.device.cacheDB.putRecord(c.device.buildCurrentUserKey(name), data)
	}
}

// LoadAppState returns the state saved by [Cache.SaveAppState], or the zero value. It blocks.
func (c *Cache) LoadAppState() (state AppState) {
	c.readEntry(appStateKey, &state)
	return state
}

// LoadSession returns the session saved by [Cache.SaveSession], or nil. It blocks.
func (c *Cache) LoadSession(id string) (seed *client.SessionSeed) {
	if !c.readEntry(sessionKeyPrefix+id, &seed) {
		return nil
	}
	return seed
}

// SaveAppState schedules a write of me, agents and the first maxInboxRows rows of the inbox.
func (c *Cache) SaveAppState(me wire.Principal, agents []wire.Agent, view *client.InboxView) {
	inbox := &session.InboxSnapshot{Counts: view.Counts}
	inbox.Recent.Items = view.Sessions[:min(len(view.Sessions), maxInboxRows)]
	for _, waiting := range view.Approvals {
		if len(inbox.Waiting.Items) < maxInboxRows && !slices.Contains(inbox.Waiting.Items, waiting.Session) {
			inbox.Waiting.Items = append(inbox.Waiting.Items, waiting.Session)
		}
	}
	c.pendingState = &AppState{me, agents, inbox}
	c.scheduleFlush()
}

// SaveSession schedules a write of s to the cache. While s is live and its agent is working, the writes are
// runningWriteInterval apart.
func (c *Cache) SaveSession(s *client.Session) {
	if !slices.Contains(c.pendingSessions, s) {
		c.pendingSessions = append(c.pendingSessions, s)
	}
	c.scheduleFlush()
}

// DeleteSession removes a session from the cache.
func (c *Cache) DeleteSession(id string) {
	c.pendingSessions = slices.DeleteFunc(c.pendingSessions, func(s *client.Session) bool { return s.ID() == id })
	go c.device.cacheDB.deleteRecord(c.device.buildCurrentUserKey(sessionKeyPrefix + id))
}

// Flush starts writing all pending changes immediately. Call it when the page may be about to unload.
func (c *Cache) Flush() { go c.writePendingEntries(true) }

func (c *Cache) scheduleFlush() {
	if !c.flushScheduled {
		c.flushScheduled = true
		time.AfterFunc(writeDelay, func() {
			c.waitForNextTask() // The timer may have expired during a render, which encoding would lengthen.
			c.flushScheduled = false
			c.writePendingEntries(false)
		})
	}
}

func (c *Cache) writePendingEntries(includeRunning bool) {
	state, sessions := c.pendingState, c.pendingSessions
	c.pendingState, c.pendingSessions = nil, nil
	var seeds []*client.SessionSeed
	for _, s := range sessions {
		if view := s.View(); !includeRunning && view.State == client.Live && view.IsRunning && len(view.Approvals) == 0 {
			if time.Since(c.lastRunningWriteAt) < runningWriteInterval {
				c.SaveSession(s) // The next flush writes s if the run or the connection has ended.
				continue
			}
			c.lastRunningWriteAt = time.Now()
		}
		if seed := s.Seed(); seed != nil && !seed.Info.Deleted {
			seed.Snapshot.Draft = nil // an uncommitted reply may be stale by the time the cache is read
			seeds = append(seeds, seed)
		}
	}
	for _, seed := range seeds {
		c.writeEntry(sessionKeyPrefix+seed.Info.ID, seed)
	}
	if state != nil {
		c.writeEntry(appStateKey, state)
	}
	if state != nil || len(seeds) > 0 {
		c.pruneSessions(state)
	}
}

// pruneSessions deletes the oldest cached sessions beyond maxCachedSessions. If state is not nil, it also deletes the sessions
// that the user can no longer access.
func (c *Cache) pruneSessions(state *AppState) {
	retainedCount := 0
	for _, key := range c.device.cacheDB.listKeys() {
		id, ok := strings.CutPrefix(key, c.device.buildCurrentUserKey(sessionKeyPrefix))
		switch {
		case !ok:
		case retainedCount == maxCachedSessions || state != nil && c.isSessionInaccessible(id, state.Inbox):
			c.device.cacheDB.deleteRecord(key)
		default:
			retainedCount++
		}
	}
}

// isSessionInaccessible reports whether the server returns not found or forbidden for id. Absence from inbox is not
// enough, because the inbox omits old sessions.
func (c *Cache) isSessionInaccessible(id string, inbox *session.InboxSnapshot) bool {
	if slices.Contains(c.confirmedSessionIDs, id) || slices.ContainsFunc(inbox.Recent.Items, func(row *session.Info) bool { return row.ID == id }) {
		return false
	}
	_, err := c.client.Session(context.Background(), id)
	if err == nil {
		c.confirmedSessionIDs = append(c.confirmedSessionIDs, id)
	}
	return wire.CodeOf(err) == wire.NotFound || wire.CodeOf(err) == wire.Forbidden
}
