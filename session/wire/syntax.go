package wire

import (
	"cmp"
	"path"
	"strings"
)

// MaxHighlightedLineBytes is the length of the longest line of a diff that gets syntax highlighting.
const MaxHighlightedLineBytes = 2000

// GetFileLanguage returns the [CodeBlock.Language] of a file: its extension, or else its name.
func GetFileLanguage(filePath string) string {
	_, name := path.Split(filePath)
	return cmp.Or(strings.TrimPrefix(path.Ext(name), "."), name)
}
