package offline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session/wire"
)

const (
	outboxKeyPrefix = "outbox "
	// otherTabSendDelay is how long a tab waits before sending a message that another tab queued.
	otherTabSendDelay = 3 * time.Second
)

// Destination identifies the session, existing or yet to be created, that a message is sent to.
type Destination struct {
	// SessionID is empty until the session has been created.
	SessionID string `json:"session_id,omitempty"`
	// ChatID groups messages while SessionID is empty. The first message creates the session with AgentID,
	// Directory, Settings and Worktree, and the rest are sent to that session.
	ChatID    string        `json:"chat,omitempty"`
	AgentID   string        `json:"agent_id,omitempty"`
	Directory string        `json:"folder,omitempty"`
	Settings  wire.Settings `json:"settings,omitzero"`
	Worktree  bool          `json:"worktree,omitempty"`
	// WorktreeIfBusy leaves the choice to the server, because the page did not know the default for Worktree yet.
	WorktreeIfBusy bool `json:"worktree_if_busy,omitempty"`
}

// Message is a user message that the server has not acknowledged.
type Message struct {
	Destination
	Text  string        `json:"text"`
	Files []wire.Upload `json:"files,omitempty"`

	// IdempotencyKey is the same for every send attempt from any tab. Messages are sent in ascending SortOrder.
	IdempotencyKey string `json:"key"`
	SortOrder      int64  `json:"place"`
	// FirstAttemptSignInID is the sign-in used for the first attempt. The server scopes IdempotencyKey to that
	// sign-in.
	FirstAttemptSignInID string `json:"tried_as,omitempty"`
	// Unconfirmed means that an attempt got no response and may have been applied. RejectionReason is set if the
	// server rejected the message.
	Unconfirmed     bool   `json:"unanswered,omitempty"`
	RejectionReason string `json:"refusal,omitempty"`
	// InMemoryOnly means that localStorage rejected the message, so it is lost when the page unloads.
	InMemoryOnly bool `json:"-"`
}

// buildStorageKey returns the message's localStorage key. Each message has its own key, so that tabs never overwrite each
// other's messages. All SortOrder values have the same digit count, so the keys sort in send order.
func (m *Message) buildStorageKey() string {
	return outboxKeyPrefix + strconv.FormatInt(m.SortOrder, 10) + " " + m.IdempotencyKey
}

// Outbox is the queue for all user messages: each is stored first, then sent when the server is reachable.
//
// Tabs share it without a lock. Each tab sends the oldest message and waits for the response before the next, which
// preserves order, and the idempotency key deduplicates sends from several tabs.
type Outbox struct {
	device *DeviceStorage
	client *client.Client
	conn   connection

	messages []*Message
	// sessionIDByChatID records the sessions that this tab has created for new chats.
	sessionIDByChatID map[string]string
	listeners         []*func()
	started, draining bool
	// signInID is the ID of the sign-in that the server last confirmed. It is cleared on disconnect, because the browser's
	// sign-in may change while disconnected.
	signInID   string
	signInLost bool
}

// connection is the part of [client.Conn] that an [Outbox] observes.
type connection interface {
	State() client.State
	Err() error
	Subscribe(changed func()) (cancel func())
}

// NewOutbox returns the outbox stored in d. It sends nothing until [Outbox.Start] is called.
func NewOutbox(d *DeviceStorage, c *client.Client, conn connection) *Outbox {
	o := &Outbox{device: d, client: c, conn: conn, sessionIDByChatID: map[string]string{}}
	o.loadMessages()
	return o
}

// Start begins sending queued messages. Call it only after the server has confirmed that the signed-in user is the user who
// queued them.
func (o *Outbox) Start() {
	o.started, o.signInID = true, o.device.principal.ID
	o.conn.Subscribe(func() {
		if !o.IsServerReachable() {
			o.signInID = ""
		}
		o.drainQueue()
	})
	o.loadMessages()
	o.drainQueue()
}

// Messages returns the queued and rejected messages, oldest first. It returns nil for a nil outbox.
func (o *Outbox) Messages() []*Message {
	if o == nil {
		return nil
	}
	return o.messages
}

// Subscribe registers changed, which is called after each change to the outbox's messages until cancel is called.
func (o *Outbox) Subscribe(changed func()) (cancel func()) {
	o.listeners = append(o.listeners, &changed)
	return func() {
		o.listeners = slices.DeleteFunc(slices.Clone(o.listeners), func(l *func()) bool { return l == &changed })
	}
}

// SyncFromStorage loads the changes made by another tab, and sends queued messages after otherTabSendDelay.
func (o *Outbox) SyncFromStorage() {
	if o.loadMessages(); o.findNextMessage() != nil {
		time.AfterFunc(otherTabSendDelay, o.drainQueue)
	}
}

func (o *Outbox) loadMessages() {
	keys := o.device.listKeys(o.device.buildCurrentUserKey(outboxKeyPrefix))
	if len(keys) == 0 && len(o.messages) == 0 {
		return
	}
	slices.Sort(keys)
	o.messages = nil
	for _, key := range keys {
		if m := new(Message); o.device.LoadJSON(strings.TrimPrefix(key, o.device.buildCurrentUserKey("")), m) {
			_, m.InMemoryOnly = o.device.memoryFallback[key]
			o.messages = append(o.messages, m)
		}
	}
	o.notifyListeners()
}

func (o *Outbox) notifyListeners() {
	for _, changed := range o.listeners {
		(*changed)()
	}
}

// AddMessage stores a message and starts sending it. It does not block.
func (o *Outbox) AddMessage(to Destination, text string, files []wire.Upload) {
	to.SessionID = cmp.Or(to.SessionID, o.sessionIDByChatID[to.ChatID])
	m := Message{Destination: to, Text: text, Files: files, IdempotencyKey: client.NewKey(), SortOrder: time.Now().UnixMilli()}
	if n := len(o.messages); n > 0 {
		m.SortOrder = max(m.SortOrder, o.messages[n-1].SortOrder+1) // preserves order if the clock moved backwards
	}
	o.device.StoreJSON(m.buildStorageKey(), m)
	o.loadMessages()
	o.drainQueue()
}

// RemoveMessage deletes m from the outbox.
func (o *Outbox) RemoveMessage(m *Message) {
	o.device.RemoveValue(m.buildStorageKey())
	o.loadMessages()
}

// GetSessionID returns the ID of the session created for chatID, or "" if there is none yet.
func (o *Outbox) GetSessionID(chatID string) string { return o.sessionIDByChatID[chatID] }

// FindUnsentNewChat returns the destination of the latest queued message whose session has not been created yet.
func (o *Outbox) FindUnsentNewChat() (to Destination, found bool) {
	for _, m := range slices.Backward(o.messages) {
		if m.SessionID == "" && m.RejectionReason == "" && o.sessionIDByChatID[m.ChatID] == "" {
			return m.Destination, true
		}
	}
	return to, false
}

// IsSending reports whether queued messages are being sent, in which case they can no longer be edited or discarded.
func (o *Outbox) IsSending() bool { return o.draining }

// IsSignedOutOrUserChanged reports whether the browser is now signed out or signed in as another user. If so, nothing more is
// sent.
func (o *Outbox) IsSignedOutOrUserChanged() bool { return o.signInLost }

// IsServerReachable reports whether an HTTP request may succeed, judging by the connection state.
func (o *Outbox) IsServerReachable() bool {
	state := o.conn.State()
	return state == client.Live || state == client.Connecting || errors.Is(o.conn.Err(), client.ErrBlocked)
}

func (o *Outbox) findNextMessage() *Message {
	for _, m := range o.messages {
		if m.RejectionReason == "" {
			return m
		}
	}
	return nil
}

func (o *Outbox) canSend() bool {
	return o.started && !o.signInLost && o.findNextMessage() != nil && o.IsServerReachable() && !o.device.HasOwnerChanged()
}

func (o *Outbox) drainQueue() {
	if o.draining || !o.canSend() {
		return
	}
	o.draining = true
	go func() {
		for o.loadMessages(); o.canSend(); o.loadMessages() {
			if o.signInID == "" {
				o.verifySignIn()
			} else {
				o.attemptSend(*o.findNextMessage())
			}
		}
		o.draining = false
		o.notifyListeners()
	}()
}

func (o *Outbox) verifySignIn() {
	switch me, err := o.client.Me(context.Background()); {
	case err == nil && me.Person == o.device.principal.Person:
		o.signInID = me.ID
	case err == nil || client.IsSignedOut(err):
		o.signInLost = true
	default:
		time.Sleep(max(time.Second, client.RetryAfter(err)))
	}
}

func (o *Outbox) attemptSend(m Message) {
	untried := m
	if m.FirstAttemptSignInID == "" {
		m.FirstAttemptSignInID = o.signInID
		o.device.StoreJSON(m.buildStorageKey(), m)
	} else if m.FirstAttemptSignInID != o.signInID {
		m.Unconfirmed, m.RejectionReason = false, "your last sign-in ended before the server confirmed it. See whether it arrived before you send it again"
		o.device.StoreJSON(m.buildStorageKey(), m)
		return
	}
	sessionID, err := o.postMessage(context.Background(), &m)
	switch {
	case client.IsSignedOut(err):
		o.device.StoreJSON(m.buildStorageKey(), untried)
		o.signInID = ""
	case err == nil:
		if m.SessionID == "" {
			o.assignSessionIDToLaterMessages(&m, sessionID)
		}
		o.device.RemoveValue(m.buildStorageKey())
	case o.device.LoadJSON(m.buildStorageKey(), &m): // false if another tab has sent and removed the message
		if m.Unconfirmed = client.Transient(err); !m.Unconfirmed {
			m.RejectionReason = err.Error()
		}
		o.device.StoreJSON(m.buildStorageKey(), m)
		if m.Unconfirmed { // wait here, because the client does not wait for a Retry-After that exceeds its retry window
			time.Sleep(client.RetryAfter(err))
		}
	}
}

// assignSessionIDToLaterMessages sets sessionID on the queued messages that follow first and have the same ChatID. The message
// first is left unchanged, so that after an interruption a tab resends it and receives the same session ID.
func (o *Outbox) assignSessionIDToLaterMessages(first *Message, sessionID string) {
	o.loadMessages()
	for _, m := range o.messages {
		if m.ChatID == first.ChatID && m.SortOrder > first.SortOrder {
			m.SessionID = sessionID
			o.device.StoreJSON(m.buildStorageKey(), m)
		}
	}
	o.sessionIDByChatID[first.ChatID] = sessionID
	o.notifyListeners()
}

func (o *Outbox) postMessage(ctx context.Context, m *Message) (sessionID string, err error) {
	ctx = client.WithKey(ctx, m.IdempotencyKey)
	var files []string
	for _, file := range m.Files {
		files = append(files, file.ID)
	}
	if m.SessionID != "" {
		_, err = o.client.Send(ctx, m.SessionID, m.Text, files...)
		return m.SessionID, err
	}
	info, err := o.client.CreateSession(ctx, wire.NewSession{AgentID: m.AgentID, Folder: m.Directory, Worktree: m.Worktree, WorktreeIfBusy: m.WorktreeIfBusy, Settings: m.Settings, Text: m.Text, Attachments: files})
	if err != nil {
		return "", err
	}
	return info.ID, nil
}
