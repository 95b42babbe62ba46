package session

import (
	"encoding/json"
	"strings"
)

// Role identifies the sender of a message: the user or the assistant.
type Role string

// Values of [Role].
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is a chat message from a user or an agent.
type Message struct {
	ID      string  `json:"id"`
	Role    Role    `json:"role"`
	Content []Block `json:"content"`
	// Author is the name of the user who sent a user message.
	Author string `json:"author,omitempty"`
	// Provider is opaque data that the model provider requires when this message is sent back to it.
	Provider json.RawMessage `json:"provider,omitempty"`
}

// BlockType is the type of a content block. Consumers must skip unknown types.
type BlockType string

// The block types.
const (
	TextBlock      BlockType = "text"
	ReasoningBlock BlockType = "reasoning"
	ToolCallBlock  BlockType = "tool_call"
	ImageBlock     BlockType = "image"
	FileBlock      BlockType = "file"
)

// Block is one piece of a message or of a tool's result.
type Block struct {
	Type BlockType `json:"type"`
	Data BlockData `json:"data"`
}

// BlockData holds a block's fields. [Block.Type] determines which are set.
type BlockData struct {
	Text string `json:"text,omitempty"`

	// ID is a tool call's id, unique in its session.
	ID string `json:"id,omitempty"`
	// Name is the tool name that the model used in a tool call, or the name of an attached file.
	Name string `json:"name,omitempty"`
	// Arguments holds a tool call's arguments as a JSON object. If the model sent anything else, Arguments is a JSON string with
	// that raw text.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Own marks a call that a coding agent executes itself; the agent chooses whether to request approval. Name is
	// then the tool kind, such as "execute" or "edit", unless Action.Tool is set, and Title is the agent's one-line summary.
	Own   bool   `json:"own,omitempty"`
	Title string `json:"title,omitempty"`
	// Action is set on a call that is Own. The Action of any other call is in its approval request.
	Action *Action `json:"action,omitempty"`
	// Parent is set on a tool call that a coding agent's subagent made.
	Parent *ParentCall `json:"parent,omitempty"`

	// Blob identifies content stored outside the event: an image, a file, or the full text of which Text is a prefix.
	// Size is its length in bytes.
	Blob     string `json:"blob,omitempty"`
	Size     int64  `json:"size,omitempty"`
	MimeType string `json:"mime_type,omitempty"`
	// Tail is the end of a tool's output of which Text is a prefix. Events of earlier versions have none.
	Tail string `json:"tail,omitempty"`

	// Provider is opaque data that the model provider requires when this block is sent back to it.
	Provider json.RawMessage `json:"provider,omitempty"`
}

// ParentCall identifies the tool call that started a subagent.
type ParentCall struct {
	CallID string `json:"call_id"`
	// Title repeats that call's title, because a reader may not have loaded the segment that holds the call.
	Title string `json:"title,omitempty"`
}

// PDFMimeType is the MIME type of a [FileBlock] that holds a PDF.
const PDFMimeType = "application/pdf"

// IsImage reports whether mimeType is an image format that browsers and models accept without conversion. SVG is
// excluded because it can contain scripts.
func IsImage(mimeType string) bool {
	switch mimeType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return true
	}
	return false
}

// Text returns content that is one block of text.
func Text(text string) []Block {
	return []Block{{Type: TextBlock, Data: BlockData{Text: text}}}
}

// TextOf joins the text blocks of content, with a blank line between them.
func TextOf(content []Block) string {
	var texts []string
	for _, block := range content {
		if block.Type == TextBlock {
			texts = append(texts, block.Data.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}
