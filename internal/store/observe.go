package store

import "example.com/wheelhouse/session"

// Commit describes a durable change, made by any node. Its JSON is stored in the changes table, so the tags must not change.
type Commit struct {
	SessionID string             `json:"session_id,omitempty"`
	Mutations []session.Mutation `json:"mutations,omitempty"`
	// SharingChanged means that the session was shared or made private. The last of Mutations holds the session's new info.
	SharingChanged bool `json:"reshared,omitempty"`
	// LeaseChanged means that a different node now holds the session's lease.
	LeaseChanged bool `json:"claimed,omitempty"`
	// AccessChanged means that a principal may have lost a permission.
	AccessChanged bool `json:"access,omitempty"`
	// MachinesChanged means that a machine may have been added or revoked, or that its runner connected or disconnected.
	MachinesChanged bool `json:"machines,omitempty"`
	// JobScheduled means that a background job has new work.
	JobScheduled bool `json:"due,omitempty"`
	// MessagePart is addressed to one node.
	MessagePart *MessagePart `json:"message_part,omitempty"`

	// Remote means that the commit was read from the changes table.
	Remote bool `json:"-"`
	// Gap means that this node has missed commits, so anything may have changed.
	Gap bool `json:"-"`
}

// MessagePart holds the bytes from Offset on of a message of TotalBytes bytes, which package relay sends to the node ToNode.
type MessagePart struct {
	ToNode     string `json:"to_node"`
	MessageID  string `json:"message_id"`
	Offset     int    `json:"offset"`
	TotalBytes int    `json:"total_bytes"`
	Data       []byte `json:"data"`
}

// accessKey is the key of [Store.WatchAccess] in Store.watchers. The other keys are session ids.
const accessKey = ""

// AddObserver registers observer to receive every commit in order. A local commit is delivered before its Write call returns.
// observer runs on the writer's goroutine, so it must not block or call Write.
func (s *Store) AddObserver(observer func(Commit)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observers = append(s.observers, observer)
}

// WatchSession returns a channel that closes at the session's next commit. Call it
// before reading, so that no commit is missed.
func (s *Store) WatchSession(sessionID string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchers[sessionID] == nil {
		s.watchers[sessionID] = make(chan struct{})
	}
	return s.watchers[sessionID]
}

// WatchAccess returns a channel that closes at the next commit with AccessChanged.
// Long-lived connections must then be authorized again.
func (s *Store) WatchAccess() <-chan struct{} { return s.WatchSession(accessKey) }

func (s *Store) publishCommit(commit Commit) {
	s.mu.Lock()
	observers := s.observers
	s.mu.Unlock()
	for _, observer := range observers {
		observer(commit)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if commit.SessionID != "" {
		s.closeWatcher(commit.SessionID)
	}
	if commit.AccessChanged {
		s.closeWatcher(accessKey)
	}
	if commit.Gap {
		for key := range s.watchers {
			s.closeWatcher(key)
		}
	}
}

// closeWatcher closes and removes the watcher channel for key. The caller must hold s.mu.
func (s *Store) closeWatcher(key string) {
	if watcher := s.watchers[key]; watcher != nil {
		close(watcher)
		delete(s.watchers, key)
	}
}
