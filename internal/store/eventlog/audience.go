package eventlog

import (
	"strings"

	"example.com/wheelhouse/session"
)

// Audience restricts an SQL query to the sessions that one user can see, so that pagination and counts are correct. The caller
// must still authorize each returned row.
type Audience struct {
	User string
	// Programs includes the sessions that hold the requests of external programs and terminal agents.
	Programs bool
	// ApproverOf lists the agent IDs whose approval requests the user can see even in other users' private sessions.
	// [session.AllTerminalAgentsID] matches every terminal agent.
	ApproverOf []string
	// Everything includes every session, for the audit log and metrics.
	Everything bool
}

// SQL conditions on the table sessions with the alias s. They take ?1 to ?4 from [Audience.QueryArgs].
const (
	// CanReadSQL mentions ?4 only so that PostgreSQL can infer its type.
	CanReadSQL         = `((s.owner = ?1 OR s.shared OR ?2 AND (s.agent_id = '' OR s.agent_id LIKE '` + session.TerminalAgentPrefix + `%') OR ?3) AND ?4 != '')`
	CanSeeApprovalsSQL = `(` + CanReadSQL + ` OR s.agent_id != '' AND replace(?4, ' ' || s.agent_id || ' ', '') != ?4
		OR ?4 LIKE '% ` + session.AllTerminalAgentsID + ` %' AND s.agent_id LIKE '` + session.TerminalAgentPrefix + `%')`
)

// QueryArgs returns the arguments ?1 to ?4 of CanReadSQL and CanSeeApprovalsSQL, followed by args.
func (a Audience) QueryArgs(args ...any) []any {
	return append([]any{a.User, a.Programs, a.Everything, " " + strings.Join(a.ApproverOf, " ") + " "}, args...)
}
