package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/session/toolcall"
	"example.com/wheelhouse/session/wire"
)

var claudeAgent = &Agent{
	Program: "claude", Name: "Claude Code",
	Note:            "Restart any running session of Claude Code. Calls that its permission mode or its own rules allow do not reach Wheelhouse.",
	parsePayload:    parseClaudePayload,
	formatReply:     formatClaudeReply,
	getSettingsPath: func(home string) string { return filepath.Join(getClaudeDirectory(home), "settings.json") },
	addHook:         addClaudeHook,
	removeHook:      func(settings []byte) ([]byte, error) { return removeHandlers(settings, "claude") },
}

// claudePlanKind is the kind of claudePlanTool in the Agent Client Protocol.
const claudePlanTool, claudePlanKind = "ExitPlanMode", "switch_mode"

var claudeKindByTool = config.TerminalToolKinds["claude"]

func getClaudeDirectory(home string) string {
	return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
}

func parseClaudePayload(data []byte) (*event, error) {
	payload, e, err := parseCommandHookPayload(data, claudeKindByTool)
	if err != nil {
		return nil, err
	}
	// AskUserQuestion needs answers instead of a permission. After Stop, a background subagent's request may still be waiting.
	if payload.ToolName == "AskUserQuestion" || payload.EventName == "Stop" && len(payload.BackgroundTasks) > 0 {
		e.kind = ignoredEvent
	}
	var input struct{ Plan string }
	if payload.ToolName == claudePlanTool && json.Unmarshal(payload.ToolInput, &input) == nil && input.Plan == "" {
		e.ask.Server, e.ask.Tool = "", claudePlanTool // Without a plan to show, only the name describes the call.
	}
	e.ask.Directory, e.ask.Editable = cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), payload.Cwd), true
	// A background subagent prompts only after the hook has exited, and `claude -p` never prompts.
	e.isPromptVisible = payload.SubagentID == "" && os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0"
	startTime := time.Now()
	e.readPromptState = func() promptState { return readClaudePromptState(startTime) }

	e.result.DurationMS, e.result.IsError = int64(payload.DurationMS), payload.EventName == "PostToolUseFailure"
	var exitStatus int
	if _, err := fmt.Sscanf(payload.Error, "Exit code %d", &exitStatus); err == nil && payload.ToolName == "Bash" {
		e.result.ExitStatus = &exitStatus
	}
	return e, nil
}

// readClaudePromptState reads the undocumented status file of the Claude Code process that started the hook at startTime. After
// "Yes" in the terminal, Claude Code sends no signal and no event until the call has ended.
func readClaudePromptState(startTime time.Time) promptState {
	data, err := os.ReadFile(filepath.Join(getClaudeDirectory(os.Getenv("HOME")), "sessions", os.Getenv("CLAUDE_PID")+".json"))
	var process struct {
		Status          string
		StatusUpdatedAt int64
	}
	switch {
	case err != nil || json.Unmarshal(data, &process) != nil:
	case process.Status == "waiting":
		return promptOpen
	case process.StatusUpdatedAt > startTime.UnixMilli():
		return promptAnswered
	}
	return promptUnknown
}

func formatClaudeReply(e *event, a *wire.Approval) ([]byte, error) {
	// Claude Code ignores an allowed plan that has no updatedInput.
	if a.OriginalArguments == nil && e.ask.Tool != claudePlanKind && e.ask.Tool != claudePlanTool {
		return formatCommandHookReply(a, nil)
	}
	var arguments jsonObject
	if err := json.Unmarshal(a.Arguments, &arguments); err != nil {
		return nil, err
	}
	if e.ask.Tool == "execute" {
		delete(arguments, "cwd") // The server adds it for display.
	}
	updatedInput, err := json.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	return formatCommandHookReply(a, updatedInput)
}

func addClaudeHook(settings []byte, command []string) ([]byte, error) {
	if root, err := parseJSONObject(settings); err == nil { // addHandler reports invalid JSON.
		if member := root.findMember("disableAllHooks"); member != nil && member.kind == 't' {
			return nil, errors.New(`"disableAllHooks" is true, so Claude Code would not run the hook: remove that setting`)
		}
	}
	line := toolcall.JoinShellWords(command)
	settings, err := addHandler(settings, commandHandler{Type: "command", Command: line, TimeoutSeconds: handlerTimeoutSeconds}, "PermissionRequest")
	if err != nil {
		return nil, err
	}
	return addHandler(settings, commandHandler{Type: "command", Command: line, Async: true}, "PostToolUse", "PostToolUseFailure", "Stop")
}
