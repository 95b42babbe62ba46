package approval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"example.com/wheelhouse/internal/approval/rules"
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// A terminal request comes from the hook of a coding agent that a user runs in a terminal. It is an external request to which
// "always allow" rules apply, and which is withdrawn unless the hook keeps renewing it.

const (
	maxPathBytes       = 4 << 10
	maxPathTargetCount = 1024
	// maxResultCandidates limits the requests that are compared with one result.
	maxResultCandidates = 32
	// maxStartDelay is the longest time between a decision and the start of the call that a result is attributed to.
	maxStartDelay = 30 * time.Second
)

var programPattern = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// FindTerminalSession returns the metadata of the session in which the token with the identity owner logs the requests of terminal.
// The result is nil if terminal has made no request.
func FindTerminalSession(v *store.View, owner string, terminal wire.TerminalSession) (*session.Info, error) {
	switch {
	case len(terminal.Program) > maxNameBytes || !programPattern.MatchString(terminal.Program):
		return nil, wire.Errorf(wire.Invalid, `"program" must be a lower-case name such as "claude", not %.200q.`, terminal.Program)
	case terminal.Key == "" || !isPrintableWithin(terminal.Key, maxNameBytes):
		return nil, wire.Errorf(wire.Invalid, `"key" must be the agent's session id, of 1 to %d printable bytes, not %.200q.`, maxNameBytes, terminal.Key)
	}
	id, err := eventlog.FindSessionByAskKey(v, owner, formatTerminalAskKey(terminal))
	if err != nil || id == "" {
		return nil, err
	}
	return eventlog.GetMetadata(v, id)
}

func formatTerminalAskKey(terminal wire.TerminalSession) string {
	return session.TerminalAgentPrefix + terminal.Program + ":" + terminal.Key
}

func isPrintableWithin(text string, maxBytes int) bool {
	return len(text) <= maxBytes && !strings.ContainsFunc(text, unicode.IsControl)
}

func isAbsolutePath(text string) bool {
	return path.IsAbs(text) && isPrintableWithin(text, maxPathBytes)
}

// BuildTerminalRequest validates ask and converts it to a request of a session in sessionDirectory. Like [BuildLoggedAction], it
// must not be called inside a write.
func BuildTerminalRequest(ask wire.TerminalAsk, sessionDirectory string) (request session.Request, err error) {
	if err := validateTerminalAsk(ask); err != nil {
		return request, err
	}
	request = session.Request{Server: ask.Server, Tool: ask.Tool, Terminal: true}
	if request.Arguments, err = canonicalizeArguments(ask.Arguments); err != nil {
		return request, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(request.Arguments, &fields); err != nil {
		return request, err
	}
	// The argument "cwd" shows on the card, and keeps a rule for the session's directory from matching a command that runs elsewhere.
	isCommand := ask.Server == session.CodingServer && ask.Tool == "execute"
	if isCommand && cmp.Or(ask.WorkingDirectory, sessionDirectory) != sessionDirectory {
		fields["cwd"], _ = json.Marshal(ask.WorkingDirectory) // A string always encodes.
		if request.Arguments, err = json.Marshal(fields); err != nil {
			return request, err
		}
	}
	if ask.Editable {
		request.Schema = buildEditSchema(isCommand, fields["cwd"])
	}
	if rules.ExtractPaths(request.Arguments) != nil {
		request.PathTargets = ask.PathTargets
	}
	request.Action = BuildLoggedAction(request, sessionDirectory)
	return request, nil
}

func validateTerminalAsk(ask wire.TerminalAsk) error {
	isUnclean := func(target string) bool { return !isAbsolutePath(target) || path.Clean(target) != target }
	switch {
	case ask.Server != "" && ask.Server != session.CodingServer:
		return wire.Errorf(wire.Invalid, `"server" must be %q or absent, not %.200q.`, session.CodingServer, ask.Server)
	case ask.Tool == "" || !isPrintableWithin(ask.Tool, maxNameBytes) || strings.HasPrefix(ask.Tool, session.CodingServer+"."):
		return wire.Errorf(wire.Invalid, `"tool" must be a name of 1 to %d printable bytes that does not start with "agent.", not %.200q.`, maxNameBytes, ask.Tool)
	case !isPrintableWithin(ask.Machine, maxNameBytes):
		return wire.Errorf(wire.Invalid, `"machine" must be a name of at most %d printable bytes, not %.200q.`, maxNameBytes, ask.Machine)
	case !isAbsolutePath(ask.Directory) || ask.WorkingDirectory != "" && !isAbsolutePath(ask.WorkingDirectory):
		return wire.Errorf(wire.Invalid, `"directory" and "working_directory" must be absolute paths, not %.200q and %.200q.`, ask.Directory, ask.WorkingDirectory)
	case len(ask.PathTargets) > maxPathTargetCount || slices.ContainsFunc(ask.PathTargets, isUnclean):
		return wire.Errorf(wire.Invalid, `"path_targets" must be at most %d absolute paths without "." and ".." elements.`, maxPathTargetCount)
	}
	return nil
}

// buildEditSchema returns the schema for edited arguments. A command's directory, cwd, cannot change, because the agent would ignore it.
func buildEditSchema(isCommand bool, cwd json.RawMessage) json.RawMessage {
	switch {
	case !isCommand:
		return json.RawMessage(`{"type":"object"}`)
	case cwd == nil:
		return json.RawMessage(`{"type":"object","required":["command"],"properties":{"command":{"type":"string"},"cwd":false}}`)
	}
	return fmt.Appendf(nil, `{"type":"object","required":["command","cwd"],"properties":{"command":{"type":"string"},"cwd":{"const":%s}}}`, cwd)
}

// CreateTerminalRequest logs request, the result of [BuildTerminalRequest], in the session of ask, and applies the rules to it.
func (m *Manager) CreateTerminalRequest(tx *eventlog.Tx, owner string, ask wire.TerminalAsk, request session.Request) (*wire.Approval, error) {
	spec := eventlog.SessionSpec{
		Owner: owner, AgentID: session.FormatTerminalAgentID(ask.Program, owner), AskKey: formatTerminalAskKey(ask.TerminalSession),
		Machine: ask.Machine, Folder: ask.Directory,
	}
	// The end of the key tells apart two terminals in one directory.
	key := []rune(ask.Key)
	log, err := openOrCreateSession(tx, spec, fmt.Sprintf("%s in %s (%s)", ask.Program, path.Base(ask.Directory), string(key[max(0, len(key)-4):])))
	if err != nil {
		return nil, err
	}
	callID := randomid.NewCallID()
	if err := m.RequestApproval(log, callID, request, request.PathTargets); err != nil {
		return nil, err
	}
	return flushLogAndGetRequest(log, callID)
}

// FindRequestForResult returns the session's request for the call that result describes, or nil if that call had none. Among
// identical calls it prefers the earliest allowed request, so that a result does not void the request of a later call.
func FindRequestForResult(v *store.View, sessionID string, result wire.TerminalResult, now time.Time) (*wire.Approval, error) {
	earliestDecision := now.Add(-time.Duration(result.DurationMS)*time.Millisecond - maxStartDelay)
	candidates, err := approvals.ListAwaitingResult(v, sessionID, earliestDecision, maxResultCandidates)
	var selected *wire.Approval
	for _, a := range candidates { // The latest request is first.
		if (selected == nil || a.State == session.Allowed) && a.Terminal && rules.FingerprintCall(a.Request) == result.Fingerprint {
			selected = a
		}
	}
	return selected, err
}

// RecordTerminalResult logs result for the request a, from [FindRequestForResult]. A request that is still pending was answered in
// the terminal, and its result voids it.
func RecordTerminalResult(log *eventlog.Log, a *wire.Approval, result wire.TerminalResult) error {
	if call, found := log.Fold().Call(a.CallID); found && call.Result != nil {
		return nil // result belongs to an identical call that had no request.
	}
	switch a.State {
	case session.Denied:
		log.Append(session.Event{Type: session.Notice, Text: "A call that was denied here ran anyway, because the terminal allowed it."})
		return nil
	case session.Allowed:
		log.Append(session.Event{Type: session.ToolDispatched, CallID: a.CallID})
	}
	content, err := log.PutText("The output is in the terminal.")
	if err != nil {
		return err
	}
	isError := result.IsError || result.ExitStatus != nil && *result.ExitStatus != 0
	log.Append(session.Event{Type: session.ToolResult, CallID: a.CallID, Content: content, IsError: isError, ExitStatus: result.ExitStatus})
	return nil
}
