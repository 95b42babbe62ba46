package git

import (
	"slices"
	"strings"
	"testing"
)

func FuzzParseChanges(f *testing.F) {
	f.Add([]byte("src/\n\x00:000000 100644 0 a A\x00src/b\x00:100644 100644 b c R90\x00src/c\x00src/a\x00-\t-\tsrc/b\x001\t2\t\x00src/c\x00src/a\x00"))
	f.Fuzz(func(t *testing.T, output []byte) {
		changes, err := parseChanges(SplitNULTerminated(output))
		if err != nil && changes != nil || !slices.IsSortedFunc(changes, func(a, b Change) int { return strings.Compare(a.GetPath(), b.GetPath()) }) {
			t.Errorf("changes = %+v, error = %v, expected either changes sorted by path or an error", changes, err)
		}
	})
}

func FuzzParsePatch(f *testing.F) {
	f.Add("2\n1\ndiff --git a/a b/a\n@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n")
	f.Fuzz(func(t *testing.T, output string) {
		patch, err := parsePatch(Change{}, output)
		if err != nil {
			return
		}
		for _, hunk := range patch.Hunks {
			if slices.Contains(hunk.Lines, "") {
				t.Errorf("hunk lines = %q, expected a prefix in each", hunk.Lines)
			}
		}
	})
}
