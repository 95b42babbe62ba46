package termview

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzRenderLines(f *testing.F) {
	f.Add("\x1b[1;31m<a>\x1b[0m 10%\r20%\b\n界\x1b[1A\x1b[9Cb\x1b[1K\x1b[J\n\x1b[38;5;200;48:2::1:2:3mc\x1b]8;;url\ad")
	styleTagPattern := regexp.MustCompile(`<span class="ansi-[a-z -]+">|</span>`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, line := range renderLines(text) {
			if strings.ContainsAny(styleTagPattern.ReplaceAllString(string(line), ""), "<\x1b\r\n") {
				t.Errorf("line = %q, expected no markup but styles, and no control characters", line)
			}
		}
	})
}
