package markdown

import (
	"testing"

	"golang.org/x/net/html"
)

// FuzzSanitizeMathML checks the sanitized markup with an HTML parser, which reads it as a browser does.
func FuzzSanitizeMathML(f *testing.F) {
	f.Add(`<math display="block" id="a"><mi href="a" style="color:red;">&lt;</mi><mtext><span class="b">c</span></mtext></math>`)
	f.Fuzz(func(t *testing.T, markup string) {
		sanitized, _ := sanitizeMathML(markup) // Rejected markup gives "".
		for n := range parseHTML(t, sanitized).Descendants() {
			if n.Type != html.TextNode && !isNameInList(n.Data, allowedMathMLTags) {
				t.Errorf("%q has the element %q", sanitized, n.Data)
			}
			for _, attribute := range n.Attr {
				if attribute.Key != deferredStyleAttr && !isNameInList(attribute.Key, allowedMathMLAttrs) {
					t.Errorf("%q has the attribute %q", sanitized, attribute.Key)
				}
			}
		}
	})
}
