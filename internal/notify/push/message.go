package push

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"time"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/notifications"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
	"example.com/wheelhouse/session/wire"
)

// maxIDBytes limits the model-generated tool call id in a push message, so that the message fits in [bodyBytes].
const maxIDBytes = 96

// Message is the JSON payload of a push, which the service worker displays. Page and About omit the site's path prefix.
type Message struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	// Tag is the same for notifications that replace each other.
	Tag string `json:"tag,omitempty"`
	// Page is the route that a tap opens.
	Page string `json:"page"`
	// About is the API's route for the request or the session, which the service worker fetches to detect a stale notification.
	About string `json:"about,omitempty"`
	// Decisions are the notification's buttons, for an approval request only. A button press sends ArgsHash.
	Decisions []session.Decision `json:"decisions,omitempty"`
	ArgsHash  string             `json:"args_hash,omitempty"`
	// Seq is the sequence number of the event that ended the run.
	Seq int64 `json:"seq,omitempty"`
	// Pending is the number of pending requests that the user may decide.
	Pending int `json:"pending"`

	// expiresAt is when the approval request times out. The TTL of the push ends no later.
	expiresAt time.Time
}

// buildMessage returns the message for p's device from the current state, or nil if none should be sent.
func (s *sender) buildMessage(v *store.View, p notifications.Push) (message *Message, err error) {
	switch {
	case time.Now().After(p.Until) || auth.Authorize(p.To, auth.Browse, auth.Target{}) != nil:
		return nil, nil
	case p.SessionID == "":
		message = &Message{Title: "Your Wheelhouse account", Body: p.Text + " If that was not you, revoke it in Settings.", Tag: p.ID, Page: "/settings"}
	default:
		if message, err = s.buildEventMessage(v, p); wire.CodeOf(err) == wire.NotFound {
			return nil, nil // The session is being deleted.
		} else if message == nil {
			return nil, err
		}
	}
	groups, err := eventlog.CountPendingApprovalsByAccess(v)
	for _, b := range groups {
		if auth.Authorize(p.To, auth.Decide, auth.Target{Session: &b.Access, Agent: s.agents.GetSettings(b.Access.AgentID).Access}) == nil {
			message.Pending += b.Count
		}
	}
	return message, err
}

// buildEventMessage returns the message for a pending approval that p.To may decide, or for the end of a run in a session where
// p.To is an author. It returns nil for any other event, and for an event that is already read.
func (s *sender) buildEventMessage(v *store.View, p notifications.Push) (*Message, error) {
	info, err := eventlog.GetMetadata(v, p.SessionID)
	if err != nil {
		return nil, err
	}
	target := auth.Target{Session: info, Agent: s.agents.GetSettings(info.AgentID).Access}
	visible := auth.FilterSessionInfo(p.To, target)
	marks, err := eventlog.GetMarks(v, info.ID, p.To.Person)
	if err != nil || visible == nil || marks.ReadSeq >= p.Seq {
		return nil, err
	}
	e, err := eventlog.FindEvent(v, info.ID, p.Seq)
	if e == nil {
		return nil, err
	}
	switch {
	case e.Type == session.ApprovalRequested && auth.Authorize(p.To, auth.Decide, target) == nil:
		if isPending, err := approvals.IsPending(v, info.ID, e.Seq); !isPending {
			return nil, err
		}
		return newApprovalMessage(visible, e), nil
	case e.Type.EndsRun() && auth.Authorize(p.To, auth.Read, target) == nil && slices.Contains(info.Authors, p.To.Person):
		return newRunEndMessage(visible, e), nil
	}
	return nil, nil
}

// newApprovalMessage returns the message for the approval request e. info must already be filtered for the recipient.
func newApprovalMessage(info *session.Info, e *session.Event) *Message {
	body, complete := formatRequestBody(e.Request, info.Folder)
	name := formatExcerpt(toolcall.FormatRequestName(e.Request, info.Folder), lineWidth)
	m := &Message{Title: formatExcerpt(name+" · "+formatSessionTitle(info), maxTitleRunes), Body: body, Tag: e.ID, Page: "/approvals", expiresAt: e.ExpiresAt}
	callID := url.PathEscape(e.CallID)
	if len(callID) > maxIDBytes {
		return m
	}
	if !info.CardsOnly {
		m.Page = "/s/" + info.ID + "#" + callID
	}
	m.About, m.ArgsHash, m.Decisions = "/v1/sessions/"+info.ID+"/approvals/"+callID, e.ArgsHash, []session.Decision{session.Deny}
	if complete && e.Duration == "" { // Only the card states how long an allow decision lasts.
		m.Decisions = append(m.Decisions, session.Allow)
	}
	return m
}

func newRunEndMessage(info *session.Info, e *session.Event) *Message {
	body := map[session.Type]string{session.RunCompleted: "Finished.", session.RunCancelled: "Stopped.", session.RunFailed: "Failed: " + e.Error}[e.Type]
	return &Message{
		Title: formatExcerpt(formatSessionTitle(info), maxTitleRunes), Body: formatExcerpt(body, maxExcerptRunes), Tag: info.ID,
		Page: "/s/" + info.ID, About: "/v1/sessions/" + info.ID, Seq: e.Seq,
	}
}

// formatSessionTitle returns the session's name, preceded by its working directory and machine so that truncation keeps those.
func formatSessionTitle(info *session.Info) string {
	title := cmp.Or(info.DisplayName, "Wheelhouse")
	location := info.Machine
	if info.Folder != "" {
		location = session.AppendMachineName(path.Base(info.GetProjectDirectory()), info.Machine)
	}
	if location == "" {
		return title
	}
	return location + " · " + title
}
