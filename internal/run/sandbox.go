package run

import (
	"regexp"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

const sandboxNotice = "The sandbox may have blocked this call. To let it write to another path, add that path to writable = […] on this agent " +
	"or MCP server in the configuration. The server's own files and other agents' keys stay protected."

// accessErrorPattern matches the lower-cased messages for EROFS, EACCES and EPERM, which are the only trace of a blocked write in a
// tool's output. It does not match SSH's "Permission denied (publickey)".
var accessErrorPattern = regexp.MustCompile(`(?m)(: |\] |\()(read-only file system|operation not permitted|permission denied($|[^ ]| \(os ))`)

// maxScannedOutputBytes limits the search for accessErrorPattern to the end of each part of a result.
const maxScannedOutputBytes = 4 << 10

// appendSandboxNotice tells the user about the key writable, at most once per run, if step is the result of a sandboxed call
// and reports an access error.
func (t *Turn) appendSandboxNotice(log *eventlog.Log, step agent.Step, capabilities agent.Capabilities) {
	if step.Type != session.ToolResult || len(capabilities.SandboxedServers) == 0 || !slices.ContainsFunc(step.Result.Content, hasAccessError) {
		return
	}
	call, found := log.Fold().Call(step.CallID)
	if !found {
		return
	}
	if call.Request == nil && capabilities.HasOwnSandbox || call.Request != nil && !slices.Contains(capabilities.SandboxedServers, call.Request.Server) {
		return
	}
	t.appendNoticeOnce(log, session.SandboxBlocked, sandboxNotice)
}

func hasAccessError(part agent.Content) bool {
	text := strings.ToLower(strings.TrimSpace(part.Text[max(0, len(part.Text)-maxScannedOutputBytes):]))
	// This runs inside a write, and the substring searches are much faster than the pattern.
	return (strings.Contains(text, "read-only") || strings.Contains(text, "permi")) && accessErrorPattern.MatchString(text)
}
