package toolcall

import (
	"encoding/json"
	"strings"
	"testing"

	"example.com/wheelhouse/session"
)

func TestListDescribedKeys(t *testing.T) {
	const header, hunk = `Index: /w/a\n====\n--- /w/a\n+++ /w/a\n`, `@@ -1 +1 @@\n-x\n+y\n`
	for _, test := range []struct{ tool, arguments, expected string }{
		{"execute", `{"command":"ls","cmd":"rm","cwd":"/"}`, "command"},
		{"execute", `{"command":["rm"],"cmd":"ls"}`, ""},
		{"read", `{"filePath":"/w/a","limit":3}`, "filePath"},
		{"switch_mode", `{"plan":"# a"}`, "plan"},
		{"edit", `{"path":"/w/a","file_path":"/etc/a","old_string":"x","new_string":"y","content":"z","replace_all":true}`, "path old_string new_string"},
		{"edit", `{"path":"/w/a","content":"z","text":"w"}`, "path content"},
		{"edit", `{"path":"/w/a","edits":[{"oldText":"x","newText":"y"}]}`, "path edits"},
		{"edit", `{"path":"/etc/a","edits":[{"path":"/w/a","oldText":"x","newText":"y"}]}`, "edits"},
		{"edit", `{"path":"/w/a","edits":[{"oldText":"x","newText":"y","replace_all":true}]}`, ""},
		{"edit", `{"filepath":"/w/a","diff":"` + header + hunk + `"}`, "filepath diff"},
		{"edit", `{"filepath":"a, b","diff":"` + header + hunk + `\n` + strings.ReplaceAll(header, "/a", "/b") + hunk + `"}`, "diff"},
		{"edit", `{"filepath":"/w/other","diff":"` + header + hunk + `"}`, ""},
		{"edit", `{"filepath":"/w/a","diff":"new mode 100755\n` + hunk + `"}`, ""},
		{"edit", `{"filepath":"/w/a","diff":"` + header + hunk + `rename to /etc/a\n"}`, ""},
		{"edit", `{"patchText":"*** Begin Patch\n*** Update File: a\n@@\n-x\n+y\n*** End Patch"}`, "patchText"},
		{"edit", `{"patchText":"*** Begin Patch\n*** Update File: a\n@@ func admin\n-x\n+y\n*** End Patch"}`, ""},
		{"edit", `{"patchText":"*** Begin Patch\n*** Update File: a\n@@func admin\n-x\n+y\n*** End Patch"}`, ""},
		{"edit", `{"patchText":"*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** End Patch"}`, "patchText"},
		{"edit", `{"patchText":"*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** Move to: c\n*** End Patch"}`, ""},
		{"edit", `{"patchText":"*** Begin Patch\n*** Delete File: a\n*** Move to: b\n*** End Patch"}`, ""},
		{"edit", `{"path":"/w/a","oldText":"x","newText":"x","edits":[{"oldText":"x","newText":"y"}]}`, ""},
		{"edit", `{"path":"/w/a","content":""}`, ""},
		{"edit", `{"path":"/w/a","old_string":"x","new_string":"y","replace_all":false}`, "path old_string new_string replace_all"},
		{"delete", `{"path":"/w/a"}`, ""},
	} {
		request := session.Request{Server: session.CodingServer, Tool: test.tool, Arguments: json.RawMessage(test.arguments)}
		if actual := strings.Join(ListDescribedKeys(Normalize(request, "/w"), request.Arguments, func() {}), " "); actual != test.expected {
			t.Errorf("described keys of %s = %q, expected %q", test.arguments, actual, test.expected)
		}
	}
}
