package session

import (
	"cmp"
	"slices"
)

// Counts are totals over all sessions visible to the user, including sessions that are not loaded.
type Counts struct {
	Sessions  int `json:"sessions"`
	Approvals int `json:"approvals"`
}

// InboxSnapshot is the counts and the first page of each of the inbox's two lists.
type InboxSnapshot struct {
	Revision int64  `json:"revision"`
	Counts   Counts `json:"counts"`
	// Recent lists the unarchived sessions, most recently updated first. All pinned sessions are on this first page,
	// regardless of age.
	Recent InfoPage `json:"recent"`
	// Waiting lists the sessions that have pending approvals, the longest waiting first.
	Waiting InfoPage `json:"waiting"`
}

// InfoPage is one page of a list of sessions.
type InfoPage struct {
	Items      []*Info `json:"items"`
	NextCursor *string `json:"next_cursor"`
}

// Waiting is a pending approval_requested event with its session.
type Waiting struct {
	Session *Info
	Request *Event
}

// Inbox is a client's replica of the session rows that it has loaded, kept in sync by merging mutations. It is not
// safe for concurrent use.
type Inbox struct {
	rows map[string]*Info // includes tombstones, so that a stale page cannot restore a deleted session
	// sorted is maintained incrementally, because sorting 10,000 rows on each change would block the UI for several
	// frames.
	sorted   []*Info
	revision int64
	counts   Counts

	sessions  cachedSlice[*Info]
	approvals cachedSlice[Waiting]
}

// NewInbox returns an Inbox initialized from snapshot.
func NewInbox(snapshot *InboxSnapshot) *Inbox {
	in := &Inbox{rows: map[string]*Info{}, revision: snapshot.Revision, counts: snapshot.Counts}
	in.Add(snapshot.Recent.Items)
	in.Add(snapshot.Waiting.Items)
	return in
}

// Add merges the rows of an additional page of sessions.
func (in *Inbox) Add(rows []*Info) {
	for _, row := range rows {
		in.upsertSessionInfo(row)
	}
}

// Merge applies one live mutation to the inbox.
func (in *Inbox) Merge(m Mutation) Outcome {
	if m.Type != SessionMutation || m.Session == nil {
		return Dropped
	}
	outcome := Dropped
	if current := in.rows[m.Session.ID]; m.Session.supersedes(current) {
		row := m.completeInfo(current)
		if row == nil {
			return Resync
		}
		outcome = in.upsertSessionInfo(row)
	}
	if m.Session.Revision > in.revision {
		in.revision = m.Session.Revision
		in.counts.Sessions += m.Change.Sessions
		in.counts.Approvals += m.Change.Approvals
		return Applied
	}
	return outcome
}

func (in *Inbox) upsertSessionInfo(row *Info) Outcome {
	if row == nil || !row.supersedes(in.rows[row.ID]) {
		return Dropped
	}
	current := in.rows[row.ID]
	if len(row.Approvals) > 0 || current != nil && len(current.Approvals) > 0 {
		in.approvals.reset()
	}
	if current != nil {
		if at, found := slices.BinarySearchFunc(in.sorted, current, compareNewestFirst); found {
			in.sorted = slices.Delete(in.sorted, at, at+1)
		}
	}
	if !row.Deleted && !row.CardsOnly {
		at, _ := slices.BinarySearchFunc(in.sorted, row, compareNewestFirst)
		in.sorted = slices.Insert(in.sorted, at, row)
	}
	in.rows[row.ID] = row
	in.sessions.reset()
	return Applied
}

// Behind reports whether head, the server's latest position, includes a change that the inbox has missed.
func (in *Inbox) Behind(head Head) bool { return head.InfoRevision > in.revision }

// Counts returns the totals over all sessions.
func (in *Inbox) Counts() Counts { return in.counts }

// Sessions returns the loaded sessions that the user can open, including pinned and archived ones, most recently
// updated first.
func (in *Inbox) Sessions() []*Info {
	return in.sessions.get(func() []*Info { return slices.Clone(in.sorted) })
}

func compareNewestFirst(a, b *Info) int {
	return cmp.Or(b.UpdatedAt.Compare(a.UpdatedAt), cmp.Compare(b.ID, a.ID))
}

// Approvals returns the pending approvals of the loaded sessions, oldest first.
func (in *Inbox) Approvals() []Waiting {
	return in.approvals.get(func() []Waiting {
		var all []Waiting
		for _, row := range in.rows {
			for _, request := range row.Approvals {
				if request != nil {
					all = append(all, Waiting{row, request})
				}
			}
		}
		slices.SortFunc(all, func(a, b Waiting) int {
			return cmp.Or(a.Request.CreatedAt.Compare(b.Request.CreatedAt), cmp.Compare(a.Session.ID, b.Session.ID), compareBySeq(a.Request, b.Request))
		})
		return all
	})
}
