package hook

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// opencodePlugin runs inside opencode, which has no command hooks.
//
//go:embed opencode_plugin.js
var opencodePlugin []byte

var opencodeAgent = &Agent{
	Program: "opencode", Name: "opencode",
	Note: "Restart any running session of opencode.\n" +
		`By default opencode runs commands and edits without a prompt. To be asked, add "permission": {"bash": "ask", "edit": "ask"} to opencode.json.`,
	parsePayload: parseOpencodePayload,
	formatReply:  formatOpencodeReply,
	getSettingsPath: func(home string) string {
		return filepath.Join(getConfigDirectory(home), "opencode", "plugins", "wheelhouse.js")
	},
	addHook:    buildOpencodePlugin,
	removeHook: removeOpencodePlugin,
}

// externalDirectoryPermission is opencode's permission for a path outside the project.
const externalDirectoryPermission = "external_directory"

var opencodeKindByPermission = config.TerminalToolKinds["opencode"]

// opencodePayload is opencode's permission.asked event, with the fields that the plugin adds.
type opencodePayload struct {
	Type       string `json:"type"`
	Properties struct {
		SessionID  string          `json:"sessionID"`
		Permission string          `json:"permission"`
		Patterns   json.RawMessage `json:"patterns"`
		Metadata   jsonObject      `json:"metadata"`
	} `json:"properties"`
	Directory     string              `json:"directory"`
	RootSession   string              `json:"root_session"`
	CallArguments jsonObject          `json:"call_arguments"`
	Result        wire.TerminalResult `json:"result"`
}

func parseOpencodePayload(data []byte) (e *event, err error) {
	var payload opencodePayload
	if err := json.Unmarshal(data, &payload); err != nil {
		return nil, err
	} else if payload.Type == "" {
		return nil, errors.New("type is missing")
	}
	if payload.Directory == "" {
		if payload.Directory, err = os.Getwd(); err != nil {
			return nil, err
		}
	}
	e = &event{kind: map[string]eventKind{"permission.asked": permissionRequested, "call.ended": callEnded}[payload.Type], result: payload.Result, isPromptVisible: true}
	e.ask.Key, e.ask.Directory, e.ask.WorkingDirectory = cmp.Or(payload.RootSession, payload.Properties.SessionID), payload.Directory, payload.Directory
	e.setTool(payload.Properties.Permission, opencodeKindByPermission)

	// The metadata of an edit has its path and diff. For other tools it omits arguments, such as all those of an MCP call.
	arguments := jsonObject{}
	if payload.Properties.Permission != "edit" {
		maps.Copy(arguments, payload.CallArguments)
	}
	maps.Copy(arguments, payload.Properties.Metadata)
	if len(arguments) == 0 && payload.Properties.Patterns != nil {
		arguments["patterns"] = payload.Properties.Patterns
	}
	if payload.Properties.Permission == "bash" {
		delete(arguments, "cwd") // opencode ignores this argument, and a card would show it as the command's directory.
	}
	var workdir string
	if payload.Properties.Permission == "bash" && json.Unmarshal(arguments["workdir"], &workdir) == nil {
		delete(arguments, "workdir")
		if e.ask.WorkingDirectory = filepath.Clean(workdir); !filepath.IsAbs(workdir) {
			e.ask.WorkingDirectory = filepath.Join(payload.Directory, workdir)
		}
	}
	e.ask.Arguments, err = json.Marshal(arguments)
	return e, err
}

// formatOpencodeReply returns the body of POST /permission/{id}/reply. It never replies "always": opencode would store that grant
// where Wheelhouse cannot list or revoke it.
func formatOpencodeReply(_ *event, a *wire.Approval) ([]byte, error) {
	reply := struct {
		Reply   string `json:"reply"`
		Message string `json:"message,omitempty"`
	}{"reject", a.DenyMessage}
	if a.State == session.Allowed {
		reply.Reply = "once"
	}
	return json.Marshal(reply)
}

func buildOpencodePlugin(_ []byte, command []string) ([]byte, error) {
	encoded, err := json.Marshal(command)
	return bytes.Replace(opencodePlugin, []byte("HOOK_COMMAND"), encoded, 1), err
}

func removeOpencodePlugin(content []byte) ([]byte, error) {
	if len(content) > 0 && !bytes.Contains(content, []byte("Written by `wheelhouse hook install opencode`")) {
		return nil, errors.New("the file was not written by Wheelhouse: rename it")
	}
	return nil, nil
}
