package wire

import (
	"strings"
	"time"

	"example.com/wheelhouse/session"
)

// Protocol is the version of the WebSocket protocol. A client must stop if the server reports a different version.
const Protocol = 1

// HeartbeatInterval is the maximum time between frames on a healthy WebSocket.
const HeartbeatInterval = 10 * time.Second

// Topic identifies a stream of mutations at GET /v1/stream. Each `topic` parameter in that URL is equivalent to a
// subscribe command with ref 0.
type Topic string

// InboxTopic is the topic that streams every change to the metadata ([session.Info]) of any session.
const InboxTopic Topic = "inbox"

const sessionPrefix = "session:"

// SessionTopic returns the topic that streams the events, drafts and metadata of the session id.
func SessionTopic(id string) Topic { return Topic(sessionPrefix + id) }

// SessionID returns the session id in t. The boolean is false if t is not a session topic.
func (t Topic) SessionID() (string, bool) { return strings.CutPrefix(string(t), sessionPrefix) }

// The types of frame that the server sends besides mutations.
const (
	// Hello is the first frame on a WebSocket. It sets [Frame.Protocol], [Frame.Build] and [Frame.ServerTime].
	Hello session.MutationType = "hello"
	// Subscribed acknowledges the subscribe command that has the same Topic and Ref. The server sends every subsequent change to
	// the topic after this frame.
	Subscribed session.MutationType = "subscribed"
	// Refused rejects a subscribe command with an Error. If Topic is empty, Error is the reason that the socket is
	// about to close.
	Refused session.MutationType = "refused"
	// Overflowed ends the subscription to Topic, because the client read too slowly or its permissions changed. The
	// client must resubscribe.
	Overflowed session.MutationType = "overflowed"
	// Announced carries, in [Frame.Announcement], a security notice that this device has not dismissed. The field is empty after
	// dismissal.
	Announced session.MutationType = "announced"
	// AgentsChanged means that the responses of GET /v1/agents and GET /v1/machines may have changed.
	AgentsChanged session.MutationType = "agents_changed"
	// Heartbeat carries, in [Frame.Heads], the server's latest position in each subscribed topic. The positions are consistent
	// with the frames sent before the heartbeat.
	Heartbeat session.MutationType = "heartbeat"
)

// Frame is one text message from the server.
type Frame struct {
	session.Mutation
	// More means that the next frame is another event of the same transaction. The state between the two frames was
	// never committed, so clients should not display it.
	More bool `json:"more,omitempty"`

	Topic    Topic                  `json:"topic,omitempty"`
	Ref      int64                  `json:"ref,omitempty"`
	Error    *Error                 `json:"error,omitempty"`
	Heads    map[Topic]session.Head `json:"heads,omitempty"`
	Protocol int                    `json:"protocol,omitempty"`
	Build    string                 `json:"build,omitempty"`

	ServerTime   *time.Time `json:"server_time,omitempty"`
	Announcement string     `json:"announcement,omitempty"`
}

// CommandType is the type of a client's WebSocket [Command].
type CommandType string

// Values of [CommandType].
const (
	// Subscribe replaces any earlier subscription to Topic.
	Subscribe   CommandType = "subscribe"
	Unsubscribe CommandType = "unsubscribe"
	// Ping requests an immediate heartbeat.
	Ping CommandType = "ping"
)

// Command is one text message from a client.
type Command struct {
	Type  CommandType `json:"type"`
	Topic Topic       `json:"topic,omitempty"`
	// Ref is echoed in the response, so that the client can distinguish it from responses to earlier subscribe
	// commands.
	Ref int64 `json:"ref,omitempty"`
}
