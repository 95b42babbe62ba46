package toolargs

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session/toolcall"
)

// A text argument that exceeds maxUnscrolledLines or maxUnscrolledBytes is rendered in a scroll box with a note of its size.
// Shell commands are always rendered in full.
const (
	maxUnscrolledLines = 16
	maxUnscrolledBytes = 1600
)

// View shows every argument of a tool call: commands as preformatted text, file edits as diffs and the rest as
// labelled fields. The raw JSON follows in a collapsed <details>.
type View struct {
	app.Compo
	JSON json.RawMessage
}

// Render implements [app.Composer].
func (a *View) Render() app.UI { return renderArguments(a.JSON).ToUI() }

func renderArguments(data json.RawMessage) ui.HTML {
	root := parseJSON(data)
	if len(data) == 0 || root.kind == objectKind && len(root.children) == 0 {
		return ui.RenderUntrustedText("p", "arguments muted", "No arguments")
	}
	if root.kind == absentKind {
		return ui.RenderElement("div", "arguments", renderIndentedJSON(data))
	}
	body := renderValue(root)
	if ui.HasHiddenCharacterMark(body) {
		body = hiddenCharacterWarning + body
	}
	return ui.RenderElement("div", "arguments", body, renderRawJSON(data))
}

const hiddenCharacterWarning ui.HTML = `<p class="arguments-warning">Contains hidden characters. Each is shown as a mark.</p>`

func renderIndentedJSON(data json.RawMessage) ui.HTML {
	source := indentJSON(data)
	return wrapInScrollBox(ui.RenderUntrustedText("pre", "", source), source)
}

const rawJSONLabel = "Raw JSON"

func renderRawJSON(data json.RawMessage) ui.HTML {
	return ui.RenderElement("details", "arguments-raw", ui.RenderUntrustedText("summary", "", rawJSONLabel), renderIndentedJSON(data))
}

// layoutKind selects how an argument is rendered. An object's arguments are sorted by this value.
type layoutKind int

const (
	commandLayout layoutKind = iota
	fieldLayout
	blockLayout
)

// argumentRow is one rendered argument, or a pair of old and new text arguments rendered as a diff.
type argumentRow struct {
	layout layoutKind
	label  string
	body   ui.HTML
}

// buildArgumentRows returns the display rows for fields, a JSON object of tool arguments. Each argument appears in exactly one
// row.
func buildArgumentRows(fields jsonValue) []argumentRow {
	var rows, edits []argumentRow
	paired := map[int]bool{}
	for _, keys := range toolcall.EditKeys {
		if before, after := fields.getChild(keys[0]), fields.getChild(keys[1]); before.kind == stringKind && after.kind == stringKind && before.text != after.text {
			paired[fields.findChildIndex(keys[0])], paired[fields.findChildIndex(keys[1])] = true, true
			body := renderExcerptDiff(before.text, after.text)
			edits = append(edits, argumentRow{blockLayout, keys[0] + " → " + keys[1], wrapInScrollBox(body, before.text+"\n"+after.text)})
		}
	}
	hasPathArgument := slices.ContainsFunc(toolcall.PathKeys, func(key string) bool { return fields.getChild(key).kind == stringKind })
	for i, field := range fields.children {
		if !paired[i] {
			layout, body := renderArgument(field, hasPathArgument)
			rows = append(rows, argumentRow{layout, field.key, body})
		}
	}
	slices.SortStableFunc(rows, func(a, b argumentRow) int { return int(a.layout - b.layout) })
	return append(rows, edits...)
}

func renderArgument(field jsonValue, hasPathArgument bool) (layoutKind, ui.HTML) {
	if line := formatCommandLine(field); line != "" {
		return commandLayout, ui.RenderUntrustedText("pre", "command", line)
	}
	switch {
	case field.kind == stringKind && field.text != "" && hasPathArgument && slices.Contains(toolcall.ContentKeys, field.key):
		return blockLayout, wrapInScrollBox(renderExcerptDiff("", field.text), field.text)
	case field.kind == stringKind && isPatch(field.text):
		return blockLayout, wrapInScrollBox(renderPatch(field.text), field.text)
	case isPreformattedText(field) || slices.ContainsFunc(field.children, func(child jsonValue) bool { return child.kind >= arrayKind || isPreformattedText(child) }):
		return blockLayout, renderValue(field)
	}
	return fieldLayout, renderValue(field)
}

// formatCommandLine returns the command in field, or "" if it is not a command. The elements of an argv array are
// shell-quoted so that their boundaries are visible.
func formatCommandLine(field jsonValue) string {
	if !slices.Contains(toolcall.CommandKeys, field.key) || field.kind != stringKind && field.kind != arrayKind {
		return ""
	}
	if field.kind == stringKind {
		return field.text
	}
	words := make([]string, len(field.children))
	for i, word := range field.children {
		if word.kind != stringKind {
			return ""
		}
		words[i] = word.text
	}
	return toolcall.JoinShellWords(words)
}

func isPreformattedText(v jsonValue) bool {
	return v.kind == stringKind && (strings.Contains(v.text, "\n") || len(v.text) > maxUnscrolledBytes)
}

var emptyValueLabels = map[jsonKind]string{stringKind: "empty text", arrayKind: "empty list", objectKind: "empty object"}

func renderValue(v jsonValue) ui.HTML {
	var parts []ui.HTML
	switch {
	case v.text == "" && len(v.children) == 0:
		return ui.RenderMark("quiet", emptyValueLabels[v.kind])
	case v.kind == literalKind:
		return ui.RenderUntrustedText("span", "literal", v.text)
	case isPreformattedText(v):
		return wrapInScrollBox(ui.RenderUntrustedText("pre", "", v.text), v.text)
	case v.kind == stringKind:
		return ui.RenderUntrustedText("span", "string", v.text)
	case v.kind == arrayKind:
		for _, item := range v.children {
			parts = append(parts, ui.RenderElement("li", "", renderValue(item)))
		}
		return ui.RenderElement("ol", "", parts...)
	}
	for _, s := range buildArgumentRows(v) {
		class := "wide"
		if s.layout == fieldLayout {
			class = ""
		}
		parts = append(parts, ui.RenderElement("div", class, ui.RenderUntrustedText("dt", "", s.label), ui.RenderElement("dd", "", s.body)))
	}
	return ui.RenderElement("dl", "", parts...)
}

// wrapInScrollBox puts markup in a scroll box with a size note if source exceeds maxUnscrolledLines or
// maxUnscrolledBytes.
func wrapInScrollBox(markup ui.HTML, source string) ui.HTML {
	note := renderSizeNote(strings.Count(strings.TrimSuffix(source, "\n"), "\n")+1, len(source))
	if note == "" {
		return markup
	}
	return ui.RenderTag("div", ui.Attrs{"class", "tall", "tabindex", "0"}, markup) + note
}

// renderSizeNote returns the note below a scroll box, or "" if text of this size needs no scroll box.
func renderSizeNote(lineCount, byteCount int) ui.HTML {
	if lineCount <= maxUnscrolledLines && byteCount <= maxUnscrolledBytes {
		return ""
	}
	return ui.RenderUntrustedText("p", "tall-note", "Long: "+ui.FormatCount(lineCount, "line")+", "+ui.FormatCount(byteCount, "byte")+". Scroll the box to read it all.")
}
