package eventlog

import (
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/truncate"
)

const (
	// maxListedRequestBytes is the size above which [SummarizeLargeRequests] replaces a request.
	maxListedRequestBytes = 8 << 10
	maxSummaryTitleRunes  = 200
	// summaryArgsHash matches no request, so a client that mistakes a summary for the request cannot decide with its hash.
	summaryArgsHash = "omitted"
)

// SummarizeLargeRequests returns a copy of the approval_requested events in which a summary replaces each large one. See
// [session.Event.OmittedBytes].
func SummarizeLargeRequests(requests []*session.Event) []*session.Event {
	listed := make([]*session.Event, len(requests))
	for i, e := range requests {
		listed[i] = e
		// An imported event can have any OmittedBytes, which must not reach the quota or a client.
		if size := estimatePayloadBytes(e); size > maxListedRequestBytes || e.OmittedBytes != 0 {
			listed[i] = &session.Event{
				Seq: e.Seq, ID: e.ID, CreatedAt: e.CreatedAt, Type: e.Type, CallID: e.CallID, OmittedBytes: max(size, 1),
				Server: e.Server, Tool: e.Tool, Title: truncate.WithEllipsis(e.Title, maxSummaryTitleRunes), Question: e.Question,
				ArgsHash: summaryArgsHash, ExpiresAt: e.ExpiresAt,
			}
		}
	}
	return listed
}

// EstimateRequestBytes returns the approximate total size of approval_requested events. A summary counts as its request.
func EstimateRequestBytes(requests ...*session.Event) (size int) {
	for _, e := range requests {
		size += max(estimatePayloadBytes(e), e.OmittedBytes)
	}
	return size
}

func estimatePayloadBytes(e *session.Event) int {
	return len(e.Arguments) + len(e.Schema) + len(e.Title)
}
