package session

import "strings"

// FormatOfferedAgentID returns the id of the agent that the machine machineID offers as configuredID, such as "opencode@laptop".
// No configured id contains "@", so the result differs from the ids of the server's agents and of other machines' agents.
func FormatOfferedAgentID(configuredID, machineID string) string {
	return configuredID + "@" + machineID
}

// ParseOfferedAgentID is the inverse of [FormatOfferedAgentID]. machineID is empty for an agent that runs on the server.
func ParseOfferedAgentID(agentID string) (configuredID, machineID string) {
	configuredID, machineID, _ = strings.Cut(agentID, "@")
	return configuredID, machineID
}

// GetMachineID returns the id of the machine that runs the agent agentID, or "" if the server runs that agent.
func GetMachineID(agentID string) string {
	_, machineID := ParseOfferedAgentID(agentID)
	return machineID
}

// GetMachineName returns the name in machineID, which is "NAME", or "NAME~N" for a later machine with the name of a revoked token.
func GetMachineName(machineID string) string {
	name, _, _ := strings.Cut(machineID, "~")
	return name
}

// FormatAgentName returns the name under which users see the agent agentID, such as "opencode on laptop". machine is [Info.Machine].
func FormatAgentName(agentID, machine string) string {
	if program := ParseTerminalAgentID(agentID); program != "" {
		return AppendMachineName(program+" (terminal)", machine)
	}
	configuredID, _ := ParseOfferedAgentID(agentID)
	return AppendMachineName(configuredID, machine)
}

// AppendMachineName returns "TEXT on MACHINE", or text if machine is empty.
func AppendMachineName(text, machine string) string {
	if machine == "" {
		return text
	}
	return text + " on " + machine
}
