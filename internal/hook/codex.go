package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/session/toolcall"
	"example.com/wheelhouse/session/wire"
)

var codexAgent = &Agent{
	Program: "codex", Name: "Codex",
	Note: "At its next start, Codex asks you to review and trust the new hooks. It runs them only after that.\n" +
		"Codex shows its own prompt only after the hook has stopped waiting for a decision: see --wait.",
	parsePayload: parseCodexPayload,
	formatReply:  func(_ *event, a *wire.Approval) ([]byte, error) { return formatCommandHookReply(a, nil) },
	getSettingsPath: func(home string) string {
		return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "hooks.json")
	},
	addHook:    addCodexHook,
	removeHook: func(settings []byte) ([]byte, error) { return removeHandlers(settings, "codex") },
}

var codexKindByTool = config.TerminalToolKinds["codex"]

func parseCodexPayload(data []byte) (*event, error) {
	payload, e, err := parseCommandHookPayload(data, codexKindByTool)
	if err != nil {
		return nil, err
	}
	if e.kind == callEnded { // Codex does not report whether a call failed.
		e.kind = ignoredEvent
	}
	e.ask.Directory = cmp.Or(readCodexSessionDirectory(payload.TranscriptPath), payload.Cwd)
	var arguments jsonObject
	switch {
	case json.Unmarshal(payload.ToolInput, &arguments) != nil:
	// A request for network access names its host only in the description, which rules ignore.
	case payload.ToolName == "Bash" && bytes.HasPrefix(arguments["description"], []byte(`"network-access `)):
		arguments["permission"] = arguments["description"]
		delete(arguments, "description")
		e.ask.Arguments, err = json.Marshal(arguments)
	// The patch is renamed, because a card and a rule would read the argument "command" as a shell command.
	case payload.ToolName == "apply_patch" && arguments["command"] != nil && arguments["patch"] == nil:
		arguments["patch"] = arguments["command"]
		delete(arguments, "command")
		if payload.Cwd != e.ask.Directory { // The patch's relative paths then do not refer to the session's directory.
			arguments["cwd"], _ = json.Marshal(payload.Cwd) // A string always encodes.
		}
		e.ask.Arguments, err = json.Marshal(arguments)
	}
	return e, err
}

// readCodexSessionDirectory returns the directory in the first record of a transcript, or "". The payload has only the directory
// that the model chose for the call.
func readCodexSessionDirectory(transcriptPath string) string {
	file, err := os.Open(transcriptPath)
	if err != nil {
		return ""
	}
	defer file.Close()
	var record struct{ Payload struct{ Cwd string } }
	_ = json.NewDecoder(file).Decode(&record) // Cwd stays empty after an error.
	return record.Payload.Cwd
}

func addCodexHook(settings []byte, command []string) ([]byte, error) {
	if bytes.HasPrefix(settings, byteOrderMark) {
		return nil, errors.New("the file starts with a byte order mark, so Codex ignores it: save it as UTF-8 without one")
	}
	line := toolcall.JoinShellWords(command)
	settings, err := addHandler(settings, commandHandler{Type: "command", Command: line, TimeoutSeconds: handlerTimeoutSeconds, StatusMessage: "Waiting for a decision in Wheelhouse"}, "PermissionRequest")
	if err != nil {
		return nil, err
	}
	// On Esc, Codex kills the waiting hook with SIGKILL.
	return addHandler(settings, commandHandler{Type: "command", Command: line}, "Interrupt")
}
