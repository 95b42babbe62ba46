package accounts

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/secure/precis"
	"golang.org/x/text/unicode/norm"

	"example.com/wheelhouse/internal/store"
)

// maxNameRunes is not part of namePattern, because a counted repetition of Unicode classes takes 8 ms to compile at each start.
const maxNameRunes = 128

var (
	namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._+@'-]*$`)
	wordPattern = regexp.MustCompile(`[\pL\pM\pN]+`)
)

// NormalizeName returns name in Unicode NFC, and reports whether it is a valid user or token name. To limit look-alike names, it
// applies the RFC 8265 user name profile, which excludes invisible and compatibility characters.
func NormalizeName(name string) (normalized string, valid bool) {
	normalized, err := precis.UsernameCasePreserved.String(name)
	return normalized, err == nil && utf8.RuneCountInString(normalized) <= maxNameRunes && namePattern.MatchString(normalized) && !hasMixedScriptWord(normalized)
}

// hasMixedScriptWord reports whether a word of name mixes Latin, Greek or Cyrillic, which have identical-looking letters.
func hasMixedScriptWord(name string) bool {
	for _, word := range wordPattern.FindAllString(name, -1) {
		scriptCount := 0
		for _, script := range []*unicode.RangeTable{unicode.Latin, unicode.Greek, unicode.Cyrillic} {
			if strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(script, r) }) {
				scriptCount++
			}
		}
		if scriptCount > 1 {
			return true
		}
	}
	return false
}

// FoldName returns the key by which names are compared. Names that differ only in case or Unicode normalization share a key.
func FoldName(name string) string {
	return norm.NFKC.String(cases.Fold().String(norm.NFKD.String(name)))
}

// formatID returns the identity of the holder number generation of name, counting from 1. No valid name contains "#".
func formatID(name string, generation int) string {
	if generation == 1 {
		return name
	}
	return name + "#" + strconv.Itoa(generation)
}

// TrimGeneration removes the "#N" suffix, if any, from a user's or token's identity.
func TrimGeneration(id string) string {
	name, _, _ := strings.Cut(id, "#")
	return name
}

// AllocateTokenIdentity returns the identity for a new token called name. With reuseLatest, that is the identity of the latest
// token with exactly that name, if there was one. Otherwise no earlier token has had the identity.
func AllocateTokenIdentity(tx *store.Tx, name string, reuseLatest bool) (string, error) {
	generation, err := tx.QueryValue[int](`INSERT INTO token_names (name, generation) VALUES (?, 1)
		ON CONFLICT (name) DO UPDATE SET generation = token_names.generation + CASE WHEN ? THEN 0 ELSE 1 END RETURNING generation`, name, reuseLatest)
	return formatID("token:"+name, generation), err
}
