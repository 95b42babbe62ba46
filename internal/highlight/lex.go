package highlight

import (
	"cmp"
	"html"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"

	"example.com/wheelhouse/session/wire"
)

const (
	// maxCarryBytes limits the already highlighted code that the browser resends as lexer context for the next chunk.
	maxCarryBytes = 4096
	// maxLanguageBytes limits the language name, which chroma matches against every lexer's file name patterns.
	maxLanguageBytes = 40
	// closingDelimiters is appended to the code before lexing. A chunk may end inside a comment or raw string, and many lexers
	// recognize those tokens only when they are terminated.
	closingDelimiters = "\n*/ --> `\n"
)

var chromaNameByLanguageAlias = map[string]string{"jsonc": "json", "json5": "json", "jsonl": "json", "shell-script": "bash", "dotenv": "bash", "env": "bash"}

func findLexer(language string) chroma.Lexer {
	if len(language) > maxLanguageBytes {
		return nil
	}
	language = strings.ToLower(language)
	return lexers.Get(cmp.Or(chromaNameByLanguageAlias[language], language))
}

// getTokenClass returns the suffix of the token's hl-* class in markdown.css, or 0 for no highlighting.
func getTokenClass(t chroma.TokenType) byte {
	switch {
	case t == chroma.KeywordType, t == chroma.NameClass, t == chroma.NameAttribute, t.InSubCategory(chroma.NameBuiltin):
		return 't'
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t == chroma.CommentPreproc:
		return 'k'
	case t.InSubCategory(chroma.LiteralString), t == chroma.GenericInserted:
		return 's'
	case t.InSubCategory(chroma.LiteralNumber), t == chroma.NameConstant, t.InSubCategory(chroma.NameVariable):
		return 'n'
	case t.InCategory(chroma.Comment), t == chroma.GenericPrompt:
		return 'c'
	case t.InSubCategory(chroma.NameFunction), t == chroma.NameTag, t == chroma.NameDecorator,
		t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return 'f'
	case t == chroma.GenericDeleted:
		return 'd'
	}
	return 0
}

// computeTokenClassPerByte returns the token class of each byte of code. The result is shorter than code if the lexer fails or
// times out. It returns no token text, so a faulty lexer cannot alter the displayed code.
func computeTokenClassPerByte(lexer chroma.Lexer, code string, timeout time.Duration) (classes []byte) {
	// Recovers because a chroma lexer panics when it reaches an invalid state or a pattern times out.
	defer func() { _ = recover() }()
	text := code + closingDelimiters
	tokens, err := lexer.Tokenise(text, chroma.WithEnsureLF(false))
	if err != nil {
		return nil
	}
	deadline := time.Now().Add(timeout) // The timeout starts after Tokenise, which compiles the lexer on first use.
	for token := range tokens {
		if !time.Now().Before(deadline) || !strings.HasPrefix(text[len(classes):], token.Value) {
			break
		}
		c := getTokenClass(token.Type)
		for range len(token.Value) {
			classes = append(classes, c)
		}
		if len(classes) >= len(code) {
			break
		}
	}
	return classes
}

func highlightChunks(b wire.CodeBlock, timeout time.Duration) []wire.CodeChunk {
	lexer := findLexer(b.Language)
	if lexer == nil {
		return nil
	}
	code := b.Before + strings.Join(b.Chunks, "")
	classes := computeTokenClassPerByte(lexer, code, timeout)
	var chunks []wire.CodeChunk
	end := len(b.Before)
	for _, text := range b.Chunks {
		start := end
		if end += len(text); end > len(classes) {
			break
		}
		chunks = append(chunks, wire.CodeChunk{HTML: renderHTMLSpans(text, classes[start:end]), Carry: countBytesSinceLexerRestartPoint(code[:end], classes)})
	}
	return chunks
}

func renderHTMLSpans(text string, classes []byte) string {
	var out strings.Builder
	for start, end := 0, 0; start < len(text); start = end {
		c := classes[start]
		// A space has no visible color, so it joins the current <span> whatever its token class.
		for end < len(text) && (classes[end] == c || text[end] == ' ') {
			end++
		}
		if escaped := html.EscapeString(text[start:end]); c == 0 {
			out.WriteString(escaped)
		} else {
			out.WriteString(`<span class="hl-` + string(c) + `">` + escaped + "</span>")
		}
	}
	return out.String()
}

// countBytesSinceLexerRestartPoint counts the bytes from the last unindented line of code that begins outside any string or
// comment to the end of code. A lexer can restart at that line without earlier state.
func countBytesSinceLexerRestartPoint(code string, classes []byte) int {
	for i := len(code) - 1; i >= 0 && len(code)-i <= maxCarryBytes; i-- {
		if i == 0 || code[i-1] == '\n' && classes[i-1] == 0 && !strings.ContainsRune(" \t\n", rune(code[i])) {
			return len(code) - i
		}
	}
	return 0
}
