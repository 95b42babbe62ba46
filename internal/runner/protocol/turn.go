package protocol

import (
	"encoding/json"
	"regexp"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/session"
)

// A turn is one call of [agent.Agent.Run] on a runner. Its writes are frames, numbered from 1, which the runner keeps until the
// server acknowledges them. Its reads and waits are requests, which the runner repeats after a reconnect.

// WindowBytes is the length of a turn's sent and unacknowledged frames at which a runner stops sending more.
const WindowBytes = 1 << 20

// TurnRef identifies a turn.
type TurnRef struct {
	SessionID string `json:"session_id"`
	TurnID    string `json:"turn_id"`
}

// Notifications from the server.
const (
	// AttachTurn starts a turn or resumes it on a new connection. The runner sends no frame or request of the turn before it.
	AttachTurn Notification[Attachment] = "attach_turn"
	// AcknowledgeFrames means that the frames through FrameRef.Seq are committed.
	AcknowledgeFrames Notification[FrameRef] = "acknowledge_frames"
	// CancelTurn cancels the agent's context. The turn continues until its end frame.
	CancelTurn Notification[TurnRef] = "cancel_turn"
	// SessionChanged follows each commit that logs an event in, or deletes, a session that the connection has referred to.
	SessionChanged Notification[SessionChange] = "session_changed"
)

// Attachment is the body of [AttachTurn].
type Attachment struct {
	TurnRef
	// AgentID is the id in the runner's configuration.
	AgentID string `json:"agent_id"`
	// InstanceID is the [Hello.InstanceID] of the only process that may start the turn.
	InstanceID string `json:"instance_id"`
	// AfterFrame is the number of the last frame that the server does not need again on this connection.
	AfterFrame int64 `json:"after_frame"`
	// StartSeq is the seq of the session's last event before the turn.
	StartSeq int64 `json:"start_seq"`
	// Lease is the value of [agent.Turn.Lease]. It changes if another runner process has run the session, or after a restore.
	Lease            int64 `json:"lease"`
	IsAgentInitiated bool  `json:"is_agent_initiated,omitempty"`
	IsCancelled      bool  `json:"is_cancelled,omitempty"`
}

// FrameRef identifies the frame of a turn with the number Seq.
type FrameRef struct {
	TurnRef
	Seq int64 `json:"seq"`
}

// SessionChange is the body of [SessionChanged].
type SessionChange struct {
	SessionID string `json:"session_id"`
	// MayEndTurn means that a run has ended or the session was deleted. [IsTurnOpen] tells whether a turn was affected.
	MayEndTurn bool `json:"may_end_turn,omitempty"`
}

// WriteFrame carries one frame from the runner.
const WriteFrame Notification[Frame] = "write_frame"

// FrameKind selects the fields of a [Frame].
type FrameKind string

const (
	// TextFrame and ReasoningFrame append Text to the open reply.
	TextFrame      FrameKind = "text"
	ReasoningFrame FrameKind = "reasoning"
	// StepsFrame logs Steps.
	StepsFrame FrameKind = "steps"
	// ApprovalsFrame logs Requests as approval requests, and QuestionFrame logs its one request as a question.
	ApprovalsFrame FrameKind = "approvals"
	QuestionFrame  FrameKind = "question"
	// WithdrawalFrame withdraws the question CallID.
	WithdrawalFrame FrameKind = "withdrawal"
	// InputFrame logs the queued input as user messages, which [ListInput] returns.
	InputFrame FrameKind = "input"
	// EndFrame is a turn's last frame, with the Error that the agent returned. It is never acknowledged.
	EndFrame FrameKind = "end"
)

// Frame is one write of a turn.
type Frame struct {
	FrameRef
	Kind     FrameKind               `json:"kind"`
	Text     string                  `json:"text,omitempty"`
	Steps    []Step                  `json:"steps,omitempty"`
	Requests []agent.ApprovalRequest `json:"requests,omitempty"`
	CallID   string                  `json:"call_id,omitempty"`
	Error    *Error                  `json:"error,omitempty"`
}

// Step is an [agent.Step] in transit.
type Step struct {
	Event  EventFields  `json:"event"`
	Result agent.Result `json:"result,omitzero"`
}

// EncodeSteps converts steps for a frame or a response.
func EncodeSteps(steps []agent.Step) []Step {
	encoded := make([]Step, len(steps))
	for i, step := range steps {
		encoded[i] = Step{Event: EventFields(step.Event), Result: step.Result}
	}
	return encoded
}

// DecodeSteps converts validated steps, and gives each message an id that the runner cannot choose.
func DecodeSteps(steps []Step) []agent.Step {
	decoded := make([]agent.Step, len(steps))
	for i, step := range steps {
		decoded[i] = agent.Step{Event: session.Event(step.Event), Result: step.Result}
		if message := step.Event.Message; message != nil {
			message.ID = randomid.New()
		}
	}
	return decoded
}

// EventFields is a [session.Event] without its JSON methods, which would retain the runner's bytes and log them unchecked.
type EventFields session.Event

// TurnRequest is a request about an attached turn. The server handles it after the frame that FrameRef identifies, so a turn reads
// its own writes.
type TurnRequest[Query any] struct {
	FrameRef
	Query Query `json:"query"`
}

// Requests from the runner about an attached turn. Repeating one has no further effect.
const (
	// ListEvents returns the first events after a seq.
	ListEvents    Method[TurnRequest[int64], EventPage]             = "list_events"
	FindLastEvent Method[TurnRequest[session.Type], *session.Event] = "find_last_event"
	GetBlob       Method[TurnRequest[string], agent.Content]        = "get_blob"
	GetTurnInfo   Method[TurnRequest[struct{}], *session.Info]      = "get_turn_info"
	// ListInput returns the message_user events after a seq. It fails once the run is cancelled.
	ListInput Method[TurnRequest[int64], []*session.Event] = "list_input"
	// DispatchCall and WaitForAnswer take a call id, and wait for the decision.
	DispatchCall  Method[TurnRequest[string], Dispatch] = "dispatch_call"
	WaitForAnswer Method[TurnRequest[string], Answer]   = "wait_for_answer"
)

// EventPage is the response of [ListEvents].
type EventPage struct {
	Events  []*session.Event `json:"events"`
	HasMore bool             `json:"has_more,omitempty"`
}

// Dispatch holds the results of [agent.Turn.DispatchWhenAllowed] and [agent.Turn.GetDenialReason].
type Dispatch struct {
	Arguments    json.RawMessage `json:"arguments,omitempty"`
	DenialReason string          `json:"denial_reason,omitempty"`
	IsStale      bool            `json:"is_stale,omitempty"`
}

// Answer is the response of [WaitForAnswer]. Values is nil if the user declined.
type Answer struct {
	Values json.RawMessage `json:"values,omitempty"`
}

// Requests from the runner about a session of one of its agents, which need no open turn.
const (
	// IsTurnOpen returns false once the server will accept no more frames of the turn.
	IsTurnOpen Method[TurnRef, bool] = "is_turn_open"
	// GetSessionInfo takes a session id. It returns only the id, the directory and the agent's state, as GetTurnInfo does.
	GetSessionInfo Method[string, *session.Info] = "get_session_info"
	SetTitle       Method[Title, struct{}]       = "set_title"
	// QueueRun takes a session id, and does what [agent.Turn.QueueAgentInitiatedRun] does.
	QueueRun Method[string, struct{}] = "queue_run"
)

// Title is the body of [SetTitle].
type Title struct {
	SessionID string `json:"session_id"`
	Text      string `json:"text"`
}

var idPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// IsValidID reports whether id has the form of a session, turn, instance or call id, and so is safe in a URL and in a file name.
func IsValidID(id string) bool { return idPattern.MatchString(id) }
