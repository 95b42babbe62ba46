package agent

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"

	"example.com/wheelhouse/session"
)

// Toolbox lists and calls the tools of one agent. It is safe for concurrent use.
type Toolbox interface {
	// ListTools starts any stopped tool server and lists the tools. It passes notices for the user to report, as they arise
	// and never concurrently.
	ListTools(ctx context.Context, report func(notice string)) []Tool
	// CallTool runs a tool at most once, within the tool's timeout. A failure is a result with IsError set. Cancelling ctx
	// tells the tool's server to stop.
	CallTool(ctx context.Context, tool Tool, arguments json.RawMessage, caller Caller) Result
	// Close stops every process that the toolbox started.
	Close() error
}

type Tool struct {
	// Name is the name sent to the model: unique among one agent's tools, and valid for every provider.
	Name string
	// Server and Tool are the MCP server's name and its own name for the tool. Approval rules and cards use these.
	Server, Tool string
	Description  string
	Schema       json.RawMessage
	// Hints are the tool's unverified annotations, such as "read-only".
	Hints []string
	// Parallel means that calls to Server may run concurrently, as set in the configuration.
	Parallel bool
	// ServerInstructions is Server's text for the model's system prompt. All tools of one server have the same value.
	ServerInstructions string
}

// MaxToolNameLength is the length of the longest tool name that every provider accepts.
const MaxToolNameLength = 64

var (
	invalidNameCharPattern = regexp.MustCompile(`[^A-Za-z0-9_-]`)
	nameStartPattern       = regexp.MustCompile(`^[A-Za-z_]`)
)

// SanitizeToolName makes name valid for every provider: it replaces invalid characters and truncates it.
func SanitizeToolName(name string) string {
	name = invalidNameCharPattern.ReplaceAllString(name, "_")
	if !nameStartPattern.MatchString(name) {
		name = "_" + name
	}
	return name[:min(len(name), MaxToolNameLength)]
}

func IsJSONObject(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") && json.Valid([]byte(text))
}

type Result struct {
	Content []Content
	IsError bool
	// Unknown means that the tool's outcome is unknown: it failed but may have taken effect, or it continues in the background.
	Unknown bool
	// FileVersions is set by a runner, to the versions of an edit's files when the edit ended. If it is nil, the engine reads them.
	FileVersions []session.FileVersion
}

// Content is one part of a tool result or attachment: either Text, or binary Data of type MimeType.
type Content struct {
	Text     string
	MimeType string
	Data     []byte
	// FileName is set only for an attached PDF.
	FileName string
}

func (c Content) IsPDF() bool { return c.MimeType == session.PDFMimeType }

func NewErrorResult(text string) Result {
	return Result{Content: []Content{{Text: text}}, IsError: true}
}

// Caller connects a running tool to the session that called the tool.
type Caller struct {
	SessionID string
	Ask       AskFunc
	// ReportProgress shows text, which replaces the call's previous progress. ReportProgress does not block.
	ReportProgress func(text string)
}

// AskFunc lets a running tool ask the user a question. The answer is valid against schema, or nil if the user declined.
type AskFunc func(ctx context.Context, question string, schema json.RawMessage) (answer json.RawMessage, err error)
