package agent

import (
	"context"
	"encoding/json"

	"example.com/wheelhouse/session"
)

// Turn is an agent's handle on one run. It is safe for concurrent use.
//
// Its write methods take effect exactly once. After the run is cancelled they still log completed work, but return [ErrStopped]
// for new work.
type Turn interface {
	SessionID() string
	// Lease identifies this node's ownership of the session. The value changes if another node has run the session.
	Lease() int64
	GetInfo(ctx context.Context) (*session.Info, error)
	ListEvents(ctx context.Context, afterSeq int64) ([]*session.Event, error)
	// FindLastEvent returns nil if the session has no event of that type.
	FindLastEvent(ctx context.Context, eventType session.Type) (*session.Event, error)
	GetBlob(ctx context.Context, id string) (Content, error)
	// WatchSession returns a channel that closes at the session's next commit.
	WatchSession() <-chan struct{}

	// ConsumeQueuedInput logs the queued input as user messages and returns them. It does nothing while a tool call has no result.
	ConsumeQueuedInput() ([]*session.Message, error)
	// OpenReply returns the reply being streamed, and starts one if there is none.
	OpenReply() ReplyStream
	// AppendNotice logs text for the user that is not part of the conversation.
	AppendNotice(text string) error
	// AppendSummary logs a summary that replaces, in prompts, the events up to and including throughSeq.
	AppendSummary(summary string, throughSeq int64, usage *session.Usage) error
	// RecordSteps logs steps in one transaction. The first assistant message in steps replaces the draft reply. A step for a
	// tool call that already has a result is dropped.
	RecordSteps(steps ...Step) error

	// RequestApprovals logs requests in one transaction, skipping tool calls that already have an approval request. If a request
	// is invalid or over a limit, its tool call gets an error result. A request with Question set is a form, which no rule decides
	// and which, unlike that of AskQuestion, stays pending across a restart. A request expires at its ExpiresAt at the latest.
	RequestApprovals(requests ...ApprovalRequest) error
	// DispatchWhenAllowed waits for the approval decision on callID. If the call is allowed, it logs tool_dispatched and returns the
	// tool's arguments, at most once per call. Otherwise, or if the call is a stale edit, it logs an error result and returns nil.
	DispatchWhenAllowed(ctx context.Context, callID string) (arguments json.RawMessage, err error)
	// ToolContext returns the context for a dispatched tool. Only a second cancel request ends the context, so that a tool can
	// finish after the first request and during shutdown.
	ToolContext() context.Context
	// GetDenialReason returns the reason that a user gave for denying a call, or "". For an allowed edit that was not dispatched
	// because it is stale, it returns the instruction to read the file again.
	GetDenialReason(ctx context.Context, callID string) (reason string, isStale bool)
	// RecordResult logs result for the tool call callID, unless that call already has a result.
	RecordResult(callID string, result Result) error
	// SkipCall logs an error result for an undispatched tool call. The text is reason, or the denial message of a denied call.
	SkipCall(callID, reason string) error
	// AskQuestion shows the user a form and waits. answer is nil if the user declined. Cancelling ctx withdraws the form.
	AskQuestion(ctx context.Context, question session.Request) (answer json.RawMessage, err error)

	// SetTitle names the session, unless a user has named it. It also works after this run has ended.
	SetTitle(ctx context.Context, title string) error
	// QueueAgentInitiatedRun queues a run without a message, for output that the agent
	// produced after this run ended. It does nothing while any run is open.
	QueueAgentInitiatedRun(ctx context.Context) error
	// IsAgentInitiated reports whether QueueAgentInitiatedRun queued this run.
	IsAgentInitiated(ctx context.Context) (bool, error)
}

type ApprovalRequest struct {
	CallID string
	session.Request
	// Files is set by a runner. If it is nil, the engine inspects the files.
	Files *RequestFiles `json:"request_files,omitempty"`
}

// Step is an event reported by an agent that runs its own tools.
type Step struct {
	session.Event
	// Result holds the tool's output if Event is a tool_result, and the data if Event is an agent_data_saved.
	Result Result
}

type Stream interface {
	WriteText(delta string)
	WriteReasoning(delta string)
	// StartToolCall reports that the model has begun to generate a call to the tool called name.
	StartToolCall(name string)
	// ReportDelay shows the user a notice that explains why the reply is delayed.
	ReportDelay(notice string)
}

// ReplyStream streams a draft reply to clients. A draft that is never committed is logged as an interrupted message.
type ReplyStream interface {
	Stream
	// Commit replaces the draft with the complete reply, and assigns an id to each tool call.
	Commit(reply Reply) error
}

type Reply struct {
	// Content holds the blocks in order. The Provider field of a tool call block stores the id that the model assigned.
	Content  []session.Block
	Provider json.RawMessage
	Usage    *session.Usage
	// Truncated means that the model reached its output limit.
	Truncated bool
}
