package auth

import (
	"slices"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/store/accounts"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// Action is an operation that requires authorization.
type Action string

// The value of each Action completes the error message "<user> has the <role> role, and cannot …".
const (
	Browse           Action = "use the app"
	Read             Action = "read this session"
	Write            Action = "start sessions or write in them"
	Manage           Action = "rename, share or delete this session"
	Decide           Action = "decide approvals"
	EditArguments    Action = "edit a request's arguments"
	CreateRequest    Action = "ask for approvals"
	ReadRequest      Action = "read this request"
	UpdateOwnRequest Action = "withdraw, claim or report the result of this request"
	ReadMetrics      Action = "read metrics"
	ConnectRunner    Action = "connect as a runner"
	// ForwardTerminalRequest needs the agent role, so that a hook's token, which the agent can read, can never decide.
	ForwardTerminalRequest Action = "forward a terminal agent's requests, which needs a token with the agent role"
	Administer             Action = "manage people, tokens and agent-wide rules"
)

// Target is the resource that an action applies to. The zero value is the server as a whole.
type Target struct {
	Session *session.Info
	// Agent lists the users and approvers of the session's agent.
	Agent config.Access
}

// Authorize returns an error unless p may perform action on the target. Every route, topic, list row,
// search hit, file and push is checked here. A session that p may not see is reported as not found.
func Authorize(p wire.Principal, action Action, target Target) error {
	isUser := p.Role == wire.OwnerRole || p.Role == wire.MemberRole || p.Role == wire.ViewerRole
	canWrite := isUser && p.Role != wire.ViewerRole
	isSessionOwner := target.Session != nil && target.Session.Owner == p.Person
	// The owner role can read sessions without an agent (external programs' requests), but not others' private sessions.
	canRead := isUser && (isSessionOwner || target.Session != nil && (target.Session.Shared || session.IsExternalAgentID(target.Session.AgentID) && p.Role == wire.OwnerRole))
	isApprover := canWrite && isPrincipalListed(p, target.Agent.Approvers)
	if isUser && target.Session != nil && !canRead && (!isApprover || action != Decide && action != EditArguments && action != ReadRequest) {
		return eventlog.SessionNotFoundError(target.Session.ID)
	}

	var allowed bool
	switch action {
	case Browse:
		allowed = isUser
	case Read:
		allowed = canRead
	case Write:
		if allowed = canWrite; allowed && len(target.Agent.Users) > 0 && !isPrincipalListed(p, target.Agent.Users) {
			return newAgentAccessDeniedError(p)
		}
	case Manage:
		allowed = canWrite && (isSessionOwner || p.Role == wire.OwnerRole)
	case Decide, EditArguments:
		if allowed = canWrite; allowed {
			return authorizeApprovalDecision(p, action, target, isApprover)
		}
	case CreateRequest:
		allowed = canWrite || p.Role == wire.AgentRole
	case ForwardTerminalRequest:
		allowed = p.Role == wire.AgentRole
	case ReadRequest:
		allowed = isSessionOwner || canRead || isApprover
	case UpdateOwnRequest:
		allowed = isSessionOwner && p.Role != wire.ViewerRole
	case ReadMetrics:
		allowed = p.Role == wire.OwnerRole || p.Role == wire.AgentRole
	case Administer:
		allowed = p.Role == wire.OwnerRole
	}
	if p.Role == wire.RunnerRole { // This overrides the cases above, because a runner's token can inherit another token's sessions.
		allowed = action == ConnectRunner
	}
	if !allowed {
		return wire.Errorf(wire.Forbidden, "%q has the %s role, and cannot %s.", p.Name, p.Role, action)
	}
	return nil
}

func authorizeApprovalDecision(p wire.Principal, action Action, target Target, isApprover bool) error {
	switch {
	case len(target.Agent.Approvers) > 0 && !isApprover:
		return wire.Errorf(wire.Forbidden, "%q is not among this agent's approvers, which its configuration names.", p.ActorName())
	case !isApprover && len(target.Agent.Users) > 0 && !isPrincipalListed(p, target.Agent.Users):
		// The agent's user list applies because edited arguments or a denial reason can instruct the agent like a message.
		return newAgentAccessDeniedError(p)
	case !target.Agent.ForbidSelfApproval:
	case target.Session != nil && isAuthorOrOwner(p, target.Session):
		return wire.Errorf(wire.Forbidden, "This agent's requests need someone who has not written in the session. To drop one, stop the run.")
	case action == EditArguments:
		return wire.Errorf(wire.Forbidden, "This agent's requests need a second person, and edited arguments would have had only one. Deny it and say what to change.")
	}
	return nil
}

func newAgentAccessDeniedError(p wire.Principal) error {
	return wire.Errorf(wire.Forbidden, "%q is not among this agent's users, which its configuration names.", p.ActorName())
}

// isPrincipalListed reports whether an entry of an agent's list refers to p. A user is listed by ID, so the entry "Ann" does not
// match Ann#2, who reuses a removed user's name. A token is also listed by name, so a rotated token stays listed.
func isPrincipalListed(p wire.Principal, entries []string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		matches := func(name string) bool {
			return entry == name || !p.CaseSensitiveName && accounts.FoldName(entry) == accounts.FoldName(name)
		}
		return matches(p.Person) || matches(p.ActorName())
	})
}

// isAuthorOrOwner reports whether any holder of p's name, in any case, owns or has written in the session. The match is
// deliberately broad, because one person can be behind two such identities.
func isAuthorOrOwner(p wire.Principal, info *session.Info) bool {
	key := accounts.FoldName(accounts.TrimGeneration(p.Person))
	hasSameName := func(id string) bool { return accounts.FoldName(accounts.TrimGeneration(id)) == key }
	return hasSameName(info.Owner) || slices.ContainsFunc(info.Authors, hasSameName)
}

// FilterSessionInfo returns the parts of the target session's info that p may see, or nil if there are none.
func FilterSessionInfo(p wire.Principal, target Target) *session.Info {
	info := *target.Session
	switch {
	case Authorize(p, Read, target) == nil:
		info.Marks, info.AllMarks = info.AllMarks[p.Person], nil
	case Authorize(p, Browse, Target{}) == nil && Authorize(p, ReadRequest, target) == nil:
		info = session.Info{
			ID: info.ID, Revision: info.Revision, CardsOnly: true, AgentID: info.AgentID, Owner: info.Owner, Machine: info.Machine, Folder: info.Folder, Worktree: info.Worktree,
			DisplayName: "A private session of " + info.Owner, Approvals: info.Approvals, Settled: info.Settled, StaleFiles: info.StaleFiles,
		}
	default:
		return nil
	}
	if target.Session.Deleted {
		return &session.Info{ID: info.ID, Revision: info.Revision, Deleted: true, CardsOnly: info.CardsOnly, Approvals: []*session.Event{}}
	}
	info.Onlooker = Authorize(p, Decide, target) != nil
	info.Unedited = !info.Onlooker && Authorize(p, EditArguments, target) != nil
	return &info
}

// BuildAudience returns the filter that restricts list queries to the sessions that p may see. agents is keyed by agent ID.
func BuildAudience(p wire.Principal, agents []config.Agent) eventlog.Audience {
	audience := eventlog.Audience{User: p.Person, Programs: Authorize(p, Read, Target{Session: &session.Info{}}) == nil}
	for _, agent := range agents {
		if Authorize(p, ReadRequest, Target{Session: &session.Info{AgentID: agent.ID}, Agent: agent.Access}) == nil {
			audience.ApproverOf = append(audience.ApproverOf, agent.ID)
		}
	}
	return audience
}
