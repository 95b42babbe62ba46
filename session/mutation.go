package session

import "slices"

// MutationType is the type of a [Mutation].
type MutationType string

// The mutation types.
const (
	EventMutation   MutationType = "event"
	PartMutation    MutationType = "part"
	DeltaMutation   MutationType = "delta"
	SessionMutation MutationType = "session"
)

// Mutation is one live change that the server streams to clients. Its Type determines which fields are set.
type Mutation struct {
	Type MutationType `json:"type"`

	Event *Event `json:"event,omitempty"`
	// ActiveFrom is set when this mutation's event closed a log segment. It is the first sequence number of the new active
	// segment.
	ActiveFrom int64 `json:"active_from,omitempty"`

	// MessageID identifies a draft, and Revision numbers the draft's changes, starting at 1.
	MessageID string `json:"message_id,omitempty"`
	Revision  int64  `json:"revision,omitempty"`
	// PartID is the part's index in [Draft.Content].
	PartID int    `json:"part_id,omitempty"`
	Part   *Block `json:"part,omitempty"`
	Text   string `json:"text,omitempty"`

	Session *Info `json:"session,omitempty"`
	// RetainedApprovals, if not 0, means that Session.Approvals holds only new requests. They follow the requests of the previous
	// revision that are not in Session.Settled, and RetainedApprovals is the number of those.
	RetainedApprovals int `json:"retained_approvals,omitempty"`
	// Change is the amount to add to the inbox's [Counts] for this session update.
	Change Counts `json:"change,omitzero"`
}

// completeInfo returns m.Session with all of its pending requests, or nil if previous, which may be nil, lacks the retained ones.
func (m Mutation) completeInfo(previous *Info) *Info {
	if m.RetainedApprovals == 0 {
		return m.Session
	}
	if previous == nil {
		return nil
	}
	info := *m.Session
	retained := slices.DeleteFunc(slices.Clone(previous.Approvals), func(e *Event) bool {
		return e == nil || slices.ContainsFunc(info.Settled, func(s Settlement) bool { return s.CallID == e.CallID })
	})
	if len(retained) != m.RetainedApprovals {
		return nil
	}
	info.Approvals = append(retained, info.Approvals...)
	return &info
}

// Outcome is the result of merging a mutation into a replica.
type Outcome int

// Values of [Outcome].
const (
	// Dropped means that the mutation was ignored, usually because the replica already had it.
	Dropped Outcome = iota
	// Applied means that the replica changed.
	Applied
	// Resync means that an earlier mutation is missing, so the replica needs a new snapshot.
	Resync
)

// Head is the server's latest position in a topic. A replica with an older position has missed a mutation.
type Head struct {
	Seq           int64  `json:"seq,omitempty"`
	DraftID       string `json:"draft_id,omitempty"`
	DraftRevision int64  `json:"draft_revision,omitempty"`
	InfoRevision  int64  `json:"info_revision,omitempty"`
}
