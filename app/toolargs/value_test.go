package toolargs

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzParseJSON(f *testing.F) {
	for _, seed := range []string{
		``, ` {"a":[1e400,null,true],"a":"\ud800"} `, "\"\xff\"", `{"a":1}x`, `1 2`, `{"a":1]`, `[1}`, `[1,]`, `{"a"}`, `{"a":}`, `{1:2}`, `{"a":1,}`, `[`, `]`, `01`,
		strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		isParsed, isValid := parseJSON(data).kind != absentKind, json.Valid(data)
		mayBeTooDeep := bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxDepth
		if isParsed != isValid && (isParsed || !mayBeTooDeep) {
			t.Errorf("%q is parsed: %t, expected %t", data, isParsed, isValid)
		}
	})
}

func TestChunkedJSONHasTheTextOfUnchunkedJSON(t *testing.T) {
	for _, line := range []string{`a <b>\n`, "語", "x\u202e"} {
		arguments := json.RawMessage(`{"diff":"` + strings.Repeat(line, 5000) + `"}`)
		markup := renderChunkedJSON(arguments, func() {})
		if !utf8.ValidString(string(markup)) || extractText(markup) != extractText(renderIndentedJSON(arguments)) {
			t.Errorf("the chunks of repeated %q differ from the unchunked JSON", line)
		}
		if count, minCount := strings.Count(string(markup), "raw-chunk"), len(arguments)/maxRawChunkBytes; count < minCount {
			t.Errorf("repeated %q has %d chunks, expected at least %d", line, count, minCount)
		}
	}
}
