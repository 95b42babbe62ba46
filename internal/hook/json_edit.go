package hook

import (
	"bytes"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The functions in this file edit JSON text in place, so that every other byte of a user's file is kept.

var byteOrderMark = []byte("\uFEFF")

const jsonWhitespace = " \t\r\n"

// jsonNode is a JSON value and its position in the text.
type jsonNode struct {
	kind jsontext.Kind
	// name is set for a member of an object, and text for a string.
	name, text string
	// start is the offset of a member's name, and otherwise equals valueStart. end follows the value.
	start, valueStart, end int
	children               []*jsonNode
}

// parseJSONObject parses text, which must be one JSON object. It may start with a byte order mark.
func parseJSONObject(text []byte) (*jsonNode, error) {
	if bytes.HasPrefix(text, byteOrderMark) { // Spaces keep the offsets.
		text = append(bytes.Repeat([]byte(" "), len(byteOrderMark)), text[len(byteOrderMark):]...)
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	root, err := readJSONNode(decoder, text, false)
	if err == nil {
		if _, err = decoder.ReadToken(); errors.Is(err, io.EOF) {
			err = nil
		} else if err == nil {
			err = errors.New("a second value follows the first")
		}
	}
	if err != nil {
		line := 1 + bytes.Count(text[:findNextToken(decoder, text)], []byte("\n"))
		return nil, fmt.Errorf("line %d is not valid JSON, which allows no comments and no trailing commas: %w", line, err)
	} else if root.kind != '{' {
		return nil, errors.New("the file is not a JSON object")
	}
	return root, nil
}

// findNextToken returns the offset in text of the token that decoder reads next.
func findNextToken(decoder *jsontext.Decoder, text []byte) int {
	return len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], jsonWhitespace+",:"))
}

func readJSONNode(decoder *jsontext.Decoder, text []byte, isMember bool) (*jsonNode, error) {
	node := &jsonNode{start: findNextToken(decoder, text)}
	if isMember {
		name, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		node.name = name.String()
	}
	node.valueStart = findNextToken(decoder, text)
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch node.kind = token.Kind(); node.kind {
	case '"':
		node.text = token.String()
	case '{', '[':
		for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
			child, err := readJSONNode(decoder, text, node.kind == '{')
			if err != nil {
				return nil, err
			}
			node.children = append(node.children, child)
		}
		_, err = decoder.ReadToken()
	}
	node.end = int(decoder.InputOffset())
	return node, err
}

// findMember returns the member of n with this name, or nil. n may be nil. Of duplicates, the last one counts, as in JavaScript.
func (n *jsonNode) findMember(name string) *jsonNode {
	if n != nil && n.kind == '{' {
		for _, child := range slices.Backward(n.children) {
			if child.name == name {
				return child
			}
		}
	}
	return nil
}

// getLineIndent returns the white space at the start of the line that contains offset.
func getLineIndent(text []byte, offset int) string {
	line := text[bytes.LastIndexByte(text[:offset], '\n')+1 : offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// appendJSONChild returns text with value as the last child of parent, in the indentation and line endings of root. name is the
// member's name if parent is an object.
func appendJSONChild[T any](text []byte, root, parent *jsonNode, name string, value T) ([]byte, error) {
	newline, indentUnit := "\n", "  "
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	if len(root.children) > 0 && getLineIndent(text, root.children[0].start) != "" {
		indentUnit = getLineIndent(text, root.children[0].start)
	}
	parentIndent := getLineIndent(text, parent.start)
	// The text from start to end is replaced: the inside of an empty parent, or nothing after the last child.
	start, end, prefix, suffix, indent := parent.valueStart+1, parent.end-1, "", newline+parentIndent, parentIndent+indentUnit
	if count := len(parent.children); count > 0 {
		last := parent.children[count-1]
		start, end, prefix, suffix = last.end, last.end, ",", ""
		if bytes.Contains(text[parent.valueStart:last.start], []byte("\n")) {
			indent = getLineIndent(text, last.start)
		}
	}
	encoded, err := jsonv2.Marshal(value, jsontext.WithIndentPrefix(indent), jsontext.WithIndent(indentUnit))
	if prefix += newline + indent; parent.kind == '{' {
		prefix += `"` + name + `": `
	}
	return slices.Concat(text[:start], []byte(prefix+strings.ReplaceAll(string(encoded), "\n", newline)+suffix), text[end:]), err
}

// removeJSONChild returns text without child, which is a child of parent, and without its comma.
func removeJSONChild(text []byte, parent, child *jsonNode) []byte {
	start, end := parent.valueStart+1, parent.end-1
	if i := slices.Index(parent.children, child); i > 0 {
		start, end = parent.children[i-1].end, child.end
	} else if len(parent.children) > 1 {
		start, end = child.start, parent.children[1].start
	}
	return slices.Concat(text[:start], text[end:])
}
