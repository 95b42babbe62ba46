package hub

import (
	"slices"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// An info lists every pending request of its session, so sending each revision whole costs bytes quadratic in their number. Once a
// subscription has received a long list, its later frames carry only the new requests. See [session.Mutation.RetainedApprovals].

const (
	// maxRepeatedRequestBytes is the total size of pending requests up to which every frame repeats them.
	maxRepeatedRequestBytes = 16 << 10
	// requestOverheadBytes approximates a request's ids, time and hash.
	requestOverheadBytes = 256
)

// subscription is a reader's state for one topic.
type subscription struct {
	// lastSentRequestSeqs maps the id of a session to the seq of the last pending request sent, if that list was long.
	lastSentRequestSeqs map[string]int64
}

func isLongRequestList(requests []*session.Event) bool {
	size := 0
	for _, e := range requests {
		size += requestOverheadBytes + len(e.Arguments) + len(e.Schema) + e.OmittedBytes
	}
	return size > maxRepeatedRequestBytes
}

// countSentRequests returns how many leading requests of info.Approvals r has already received on the topic.
func (r *Reader) countSentRequests(name wire.Topic, info *session.Info) int {
	lastSeq := r.topics[name].lastSentRequestSeqs[info.ID]
	if i := slices.IndexFunc(info.Approvals, func(e *session.Event) bool { return e.Seq > lastSeq }); i >= 0 {
		return i
	}
	return len(info.Approvals)
}

// recordSentRequests notes that r was sent info on the topic. isLong is isLongRequestList(info.Approvals).
func (r *Reader) recordSentRequests(name wire.Topic, info *session.Info, isLong bool) {
	s := r.topics[name]
	if !isLong {
		delete(s.lastSentRequestSeqs, info.ID)
		return
	}
	if s.lastSentRequestSeqs == nil {
		s.lastSentRequestSeqs = map[string]int64{}
	}
	s.lastSentRequestSeqs[info.ID], r.topics[name] = info.Approvals[len(info.Approvals)-1].Seq, s
}

// omitSentRequests returns m without the first sentCount requests of its info.
func omitSentRequests(m session.Mutation, sentCount int) session.Mutation {
	info := *m.Session
	info.Approvals = info.Approvals[sentCount:]
	m.Session, m.RetainedApprovals = &info, sentCount
	return m
}
