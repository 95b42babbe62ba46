package highlight

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func TestHighlightHunks(t *testing.T) {
	h := New()
	h.diffTimeout = time.Hour
	longLine := "+" + strings.Repeat("x", wire.MaxHighlightedLineBytes+1)
	hunks := []session.Hunk{
		{Lines: []string{" /* a", "-*/ if", "+é if", "+*/"}},
		{Lines: []string{"+", "+'\xff' if", longLine, " if"}},
	}
	expected := []string{"cccc", "cc kk", "ccccc", "cc", "", "sssss kk", "", "kk"}
	if actual := h.HighlightHunks("a/b.test.js", hunks, 100); !slices.Equal(actual, expected) {
		t.Errorf("syntax = %q, expected %q", actual, expected)
	}
	for _, maxLineCount := range []int{4, 6} {
		if actual := h.HighlightHunks("a.js", hunks, maxLineCount); !slices.Equal(actual, expected[:maxLineCount]) {
			t.Errorf("syntax of %d lines = %q, expected %q", maxLineCount, actual, expected[:maxLineCount])
		}
	}
	if actual := h.HighlightHunks("a.unknown-extension", hunks, 100); actual != nil {
		t.Errorf("syntax of an unknown language = %q, expected nil", actual)
	}

	const line = "+// 45678"
	manyLines := []session.Hunk{{Lines: slices.Repeat([]string{line}, 5000)}, hunks[0]}
	if actual, expected := len(h.HighlightHunks("a.js", manyLines, 5000)), maxBlockBytes/len(line); actual != expected {
		t.Errorf("highlighted line count = %d, expected %d", actual, expected)
	}
	h.diffTimeout = 0
	if actual := h.HighlightHunks("a.js", hunks, 100); actual != nil {
		t.Errorf("syntax after the timeout = %q, expected nil", actual)
	}
}
