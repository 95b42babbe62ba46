package session

import "strings"

// TerminalAgentPrefix starts the id of a terminal agent: a coding agent that a user runs in a terminal, and whose hook forwards its
// permission requests. No configured agent's id contains ":".
const TerminalAgentPrefix = "terminal:"

// AllTerminalAgentsID is the agent id of the configuration's rules and approvers for terminal agents. No session has this id.
const AllTerminalAgentsID = TerminalAgentPrefix + "*"

// FormatTerminalAgentID returns the id of program, such as "claude", when it asks with the token that has the identity tokenIdentity.
// The id includes the token, so that an agent-wide rule covers no other token's requests.
func FormatTerminalAgentID(program, tokenIdentity string) string {
	// "@" is escaped, because it would mark the id of an agent that a runner offers.
	return TerminalAgentPrefix + program + ":" + strings.ReplaceAll(strings.TrimPrefix(tokenIdentity, "token:"), "@", "%40")
}

// ParseTerminalAgentID returns the program in agentID, or "" if agentID is not the id of a terminal agent.
func ParseTerminalAgentID(agentID string) (program string) {
	if rest, isTerminal := strings.CutPrefix(agentID, TerminalAgentPrefix); isTerminal {
		program, _, _ = strings.Cut(rest, ":")
	}
	return program
}

// IsExternalAgentID reports whether a session with agentID holds only the requests of an external program or of a terminal agent.
// Such a session has no runs and accepts no input.
func IsExternalAgentID(agentID string) bool {
	return agentID == "" || strings.HasPrefix(agentID, TerminalAgentPrefix)
}

// HasReadableFiles reports whether the server can read the session's working directory, for its files and changes.
func (i *Info) HasReadableFiles() bool { return i.Folder != "" && !IsExternalAgentID(i.AgentID) }
