package toolargs

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"example.com/wheelhouse/app/ui"
)

// maxDepth is the maximum JSON nesting depth that is rendered as fields. Deeper JSON is shown as raw text.
const maxDepth = 16

type jsonKind int

const (
	absentKind jsonKind = iota
	literalKind
	stringKind
	arrayKind
	objectKind
)

// jsonValue is a parsed JSON value. Unlike a map it preserves key order and duplicate keys.
type jsonValue struct {
	key      string // the member name, if this value is a member of an object
	kind     jsonKind
	text     string // content of a string, or source of a number, true, false or null
	children []jsonValue
}

// parseJSON returns a value of absentKind if data is invalid or nested deeper than [maxDepth].
func parseJSON(data json.RawMessage) jsonValue {
	// The decoder reads a bytes.Buffer without copying it.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	value := decodeValue(decoder, maxDepth)
	if len(bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n")) > 0 {
		return jsonValue{}
	}
	return value
}

// decodeValue decodes the next value. It returns a value of absentKind for a syntax error, or if the nesting exceeds depth.
func decodeValue(decoder *jsontext.Decoder, depth int) jsonValue {
	token, err := decoder.ReadToken()
	if err != nil {
		return jsonValue{}
	}
	switch token.Kind() {
	case '"':
		return jsonValue{kind: stringKind, text: token.String()}
	case '{':
		return decodeObjectOrArray(decoder, objectKind, depth-1)
	case '[':
		return decodeObjectOrArray(decoder, arrayKind, depth-1)
	}
	return jsonValue{kind: literalKind, text: token.String()}
}

func decodeObjectOrArray(decoder *jsontext.Decoder, kind jsonKind, depth int) jsonValue {
	if depth < 0 {
		return jsonValue{}
	}
	v := jsonValue{kind: kind}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var key jsonValue
		if kind == objectKind {
			if key = decodeValue(decoder, depth); key.kind == absentKind {
				return jsonValue{}
			}
		}
		child := decodeValue(decoder, depth)
		if child.kind == absentKind {
			return jsonValue{}
		}
		child.key = key.text
		v.children = append(v.children, child)
	}
	if _, err := decoder.ReadToken(); err != nil { // The closing bracket does not match.
		return jsonValue{}
	}
	return v
}

// findChildIndex returns the index of the first child with this key, or -1.
func (v jsonValue) findChildIndex(key string) int {
	return slices.IndexFunc(v.children, func(child jsonValue) bool { return child.key == key })
}

func (v jsonValue) getChild(key string) jsonValue {
	if i := v.findChildIndex(key); i >= 0 {
		return v.children[i]
	}
	return jsonValue{}
}

// containsItem reports whether the array v contains a string or literal equal to item.
func (v jsonValue) containsItem(item string) bool {
	return slices.ContainsFunc(v.children, func(child jsonValue) bool { return child.text == item })
}

// indentJSON returns data indented, or unchanged if [parseJSON] rejects it.
func indentJSON(data json.RawMessage) string {
	var out bytes.Buffer
	if parseJSON(data).kind == absentKind || json.Indent(&out, data, "", "  ") != nil {
		return string(data)
	}
	return out.String()
}

// FormatPlainText returns arguments as plain text without JSON escapes, for searching and previews.
func FormatPlainText(arguments json.RawMessage) string {
	if v := parseJSON(arguments); v.kind != absentKind {
		return v.formatPlainText()
	}
	return string(arguments)
}

func (v jsonValue) formatPlainText() string {
	parts := make([]string, len(v.children))
	for i, child := range v.children {
		if parts[i] = child.formatPlainText(); v.kind == objectKind {
			parts[i] = child.key + ": " + parts[i]
		}
	}
	return v.text + strings.Join(parts, ", ")
}

// hasHiddenCharacter reports whether a key or a text in v gets the mark for a hidden character. It calls yield between the texts.
func (v jsonValue) hasHiddenCharacter(yield func()) bool {
	yield()
	return ui.ContainsHiddenCharacter(v.key) || ui.ContainsHiddenCharacter(v.text) ||
		slices.ContainsFunc(v.children, func(child jsonValue) bool { return child.hasHiddenCharacter(yield) })
}

// FormatEditableJSON indents arguments and writes hidden characters as \u escapes, because a textarea cannot contain
// <mark> elements.
func FormatEditableJSON(arguments json.RawMessage) string {
	var out strings.Builder
	for _, r := range indentJSON(arguments) {
		if !ui.IsHiddenRune(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
