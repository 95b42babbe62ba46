package textdiff

import (
	"strings"
	"testing"
)

func FuzzParseHunks(f *testing.F) {
	f.Add("--- a\n+++ a\n@@ -4,2 +4,2 @@ f\n\n-a\n+b\n@@ -9 +9,0 @@\n-c\n\\ No newline at end of file\n")
	f.Fuzz(func(t *testing.T, patch string) {
		hunks, _ := ParseHunks(patch) // An invalid patch has no hunks.
		for _, hunk := range hunks {
			if hunk.OldStart < 0 || hunk.NewStart < 0 {
				t.Errorf("a hunk starts at the lines %d and %d", hunk.OldStart, hunk.NewStart)
			}
			for _, line := range hunk.Lines {
				if strings.IndexAny(line, " +-") != 0 {
					t.Errorf("hunk line %q has no prefix", line)
				}
			}
		}
	})
}
