package agui

import (
	"encoding/json"
	"maps"
	"slices"

	"example.com/wheelhouse/internal/agent/llm/provider"
)

// The types in this file are those of https://docs.ag-ui.com/spec/1.0/schema, without the fields that this package does not use.

const protocolVersion = "1.0"

const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleReasoning = "reasoning"
	roleTool      = "tool"
	roleActivity  = "activity"
)

type runInput struct {
	ThreadID        string          `json:"threadId"`
	RunID           string          `json:"runId"`
	ProtocolVersion string          `json:"protocolVersion"`
	State           json.RawMessage `json:"state"`
	Messages        []*message      `json:"messages"`
	// Tools, Context and ForwardedProps are always sent, because servers from before version 1.0 require them.
	Tools          [0]struct{}    `json:"tools"`
	Context        []contextEntry `json:"context"`
	ForwardedProps struct{}       `json:"forwardedProps"`
	Resume         []resumeEntry  `json:"resume,omitempty"`
}

type contextEntry struct {
	Description string `json:"description"`
	Value       string `json:"value"`
}

const (
	statusResolved  = "resolved"
	statusCancelled = "cancelled"
)

type resumeEntry struct {
	InterruptID string          `json:"interruptId"`
	Status      string          `json:"status"`
	Payload     json.RawMessage `json:"payload,omitempty"`
}

type jsonObject = map[string]json.RawMessage

// annotations holds the opaque values that an agent attaches to a message or a tool call, and expects in later requests.
type annotations struct {
	EncryptedValue string     `json:"encryptedValue,omitempty"`
	Metadata       jsonObject `json:"metadata,omitempty"`
}

func (a *annotations) mergeMetadata(metadata jsonObject) {
	if a.Metadata == nil {
		a.Metadata = jsonObject{}
	}
	maps.Copy(a.Metadata, metadata)
}

type message struct {
	ID         string      `json:"id"`
	Role       string      `json:"role"`
	Content    content     `json:"content"`
	Name       string      `json:"name,omitempty"`
	ToolCalls  []*toolCall `json:"toolCalls,omitempty"`
	ToolCallID string      `json:"toolCallId,omitempty"`
	Error      string      `json:"error,omitempty"`
	SubagentID string      `json:"subagentRunId,omitempty"`
	annotations

	// isUnsaved means that the event log does not hold the current version of the message.
	isUnsaved bool
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	annotations
}

// content is a JSON string, held in text, or any other JSON value, held in parts. The protocol's other value is a list of contentPart.
type content struct {
	text  []byte
	parts json.RawMessage
}

func (c content) MarshalJSON() ([]byte, error) {
	if c.parts != nil {
		return c.parts, nil
	}
	return json.Marshal(string(c.text))
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{text: []byte(text)}
	} else {
		*c = content{parts: slices.Clone(data)}
	}
	return nil
}

type contentPart struct {
	Type   string     `json:"type"`
	Text   string     `json:"text,omitempty"`
	Source partSource `json:"source,omitzero"`
}

type partSource struct {
	// Type is "data" if Value is base64, "url", or "file" for a provider's file handle.
	Type     string `json:"type"`
	Value    string `json:"value"`
	MimeType string `json:"mimeType"`
}

type interrupt struct {
	ID             string          `json:"id"`
	Reason         string          `json:"reason"`
	Message        string          `json:"message"`
	ToolCallID     string          `json:"toolCallId"`
	SubagentID     string          `json:"subagentRunId"`
	ResponseSchema json.RawMessage `json:"responseSchema"`
	ExpiresAt      string          `json:"expiresAt"`
	Metadata       jsonObject      `json:"metadata"`
}

// event has the fields of every event type. Type determines which are set.
type event struct {
	Type       string     `json:"type"`
	Metadata   jsonObject `json:"metadata"`
	SubagentID string     `json:"subagentRunId"`

	MessageID string `json:"messageId"`
	Role      string `json:"role"`
	Name      string `json:"name"`
	// Delta is a JSON Patch on STATE_DELTA, and otherwise a string.
	Delta content `json:"delta"`

	ToolCallID      string  `json:"toolCallId"`
	ToolCallName    string  `json:"toolCallName"`
	ParentMessageID string  `json:"parentMessageId"`
	Content         content `json:"content"`

	Subtype        string `json:"subtype"`
	EntityID       string `json:"entityId"`
	EncryptedValue string `json:"encryptedValue"`

	Snapshot json.RawMessage `json:"snapshot"`
	Messages []*message      `json:"messages"`

	Description      string  `json:"description"`
	ParentSubagentID string  `json:"parentSubagentRunId"`
	ParentToolCallID string  `json:"parentToolCallId"`
	Result           content `json:"result"`

	RunID   string `json:"runId"`
	Message string `json:"message"`
	Outcome struct {
		Type       string      `json:"type"`
		Interrupts []interrupt `json:"interrupts"`
	} `json:"outcome"`
	Usage []struct {
		InputTokens       int `json:"inputTokens"`
		CachedInputTokens int `json:"cachedInputTokens"`
		OutputTokens      int `json:"outputTokens"`
	} `json:"usage"`
}

// parseEvent returns nil for an event that has no handler. Such an event may reuse a field's name with another JSON type.
func parseEvent(data string) (*event, error) {
	header, err := provider.ParseStreamEvent[struct {
		Type string  `json:"type"`
		Name content `json:"name"`
	}](data)
	if err != nil || eventHandlers[header.Type] == nil || header.Type == "CUSTOM" && string(header.Name.text) != langGraphInterruptEvent {
		return nil, err
	}
	return provider.ParseStreamEvent[*event](data)
}

// encodeJSON marshals value. T is limited to types for which json.Marshal cannot fail.
func encodeJSON[T string | bool | jsonObject | []contentPart](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}
