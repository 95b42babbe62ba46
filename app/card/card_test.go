package card

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/maxence-charriere/go-app/v10/pkg/app"
	"golang.org/x/net/html"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func setDraftPanel(t *testing.T, requestKey string, p panel) {
	drafts[requestKey] = Draft{panel: p}
	t.Cleanup(func() { delete(drafts, requestKey) })
}

func TestPrerenderedCardEscapesUntrustedText(t *testing.T) {
	const hostile = `"'><img src=x onerror=alert(1)>`
	quoted, _ := json.Marshal(hostile)
	fill := func(template string) json.RawMessage {
		return json.RawMessage(strings.ReplaceAll(template, "X", string(quoted)))
	}
	request := session.Request{
		Server: hostile, Tool: hostile, ArgsHash: hostile, Title: hostile, Preamble: hostile, Hints: []string{hostile},
		Arguments: fill(`{X:X,"command":X,"oldText":X,"newText":""}`),
		Schema:    fill(`{"properties":{X:{"title":X,"description":X,"default":X},"b":{"enum":[X]}}}`),
		Grants:    []session.Scope{{Kind: session.PrefixScope, Value: hostile}},
	}
	questionRequest := request
	questionRequest.Question = true
	for name, c := range map[string]*Card{
		"pending":  {Request: &session.Event{Request: request}},
		"edit":     {Request: &session.Event{Request: request}, err: errors.New(hostile)},
		"always":   {Request: &session.Event{Request: request}},
		"question": {Request: &session.Event{Request: questionRequest}},
		"settled":  {Request: &session.Event{Request: request}, Outcome: Outcome{State: hostile, ResolvedBy: hostile, Reason: hostile, EditedArguments: request.Arguments}},
	} {
		c.Env, c.SessionID, c.Request.CallID, c.Origin = &ui.Env{}, hostile, hostile, &Origin{Agent: hostile, Machine: hostile, Session: hostile, Directory: hostile}
		setDraftPanel(t, c.CompoID(), map[string]panel{"edit": editPanel, "always": alwaysAllowPanel}[name])
		page, err := html.Parse(strings.NewReader(app.HTMLString(c)))
		if err != nil {
			t.Fatal(err)
		}
		fields := map[string]string{}
		for node := range page.Descendants() {
			attrs := map[string]string{}
			for _, attr := range node.Attr {
				attrs[attr.Key] = attr.Val
			}
			if _, handler := attrs["onerror"]; handler || node.Type == html.ElementNode && node.Data == "img" {
				t.Errorf("%s: untrusted text was parsed as HTML, expected it to be escaped", name)
			}
			fields[attrs["name"]] = attrs["value"]
		}
		if name != "settled" && (fields["args_hash"] != hostile || fields["call_id"] != hostile) {
			t.Errorf("%s: form fields = %q, expected args_hash and call_id to be %q", name, fields, hostile)
		}
	}
}

func TestCardShowsOnlyPermittedControls(t *testing.T) {
	newEnv := func(role wire.Role) *ui.Env { return &ui.Env{Me: wire.Principal{Role: role}} }
	member := newEnv(wire.MemberRole)
	setDraftPanel(t, formatRequestKey("always", &session.Event{}), alwaysAllowPanel)
	for fragment, cards := range map[string]struct{ with, without *Card }{
		"every session of this agent": {&Card{Env: newEnv(wire.OwnerRole), SessionID: "always"}, &Card{Env: member, SessionID: "always"}},
		`name="decision"`:             {&Card{Env: member}, &Card{Env: member, CannotDecide: true}},
		`href="/s/`:                   {&Card{Env: member, Origin: &Origin{}}, &Card{Env: member, Origin: &Origin{Private: true}}},
		"opencode on laptop":          {&Card{Env: member, Origin: &Origin{Agent: "opencode@laptop~2", Machine: "laptop"}}, &Card{Env: member, Origin: &Origin{Agent: "opencode"}}},
		"/srv/shop":                   {&Card{Env: member, Origin: &Origin{Directory: "/srv/shop"}}, &Card{Env: member, Origin: &Origin{}}},
		"cannot take edited":          {&Card{Env: member, AgentRunsTool: true}, &Card{Env: member}},
	} {
		for c, expected := range map[*Card]bool{cards.with: true, cards.without: false} {
			c.Request = &session.Event{}
			if actual := strings.Contains(app.HTMLString(c), fragment); actual != expected {
				t.Errorf("card contains %q = %t, expected %t", fragment, actual, expected)
			}
		}
	}
}

func TestPreambleRendersMarkdown(t *testing.T) {
	c := &Card{Env: &ui.Env{}, Origin: &Origin{}, Request: &session.Event{Request: session.Request{Preamble: "I will **drop** `users`."}}}
	if page := app.HTMLString(c); !strings.Contains(page, "I will <strong>drop</strong> <code>users</code>.") {
		t.Errorf("card HTML = %s, expected the preamble rendered as markdown", page)
	}
}

func TestPreambleMarksHiddenCharacters(t *testing.T) {
	for _, text := range []string{"a\u202eb", "a&#x202E;b", "`a\u202eb`", "```\na\u202eb\n```", "| a\u202eb |\n|-|", "[a\u202eb](https://example.com)", "…a\u202eb"} {
		if page := app.HTMLString(&preamble{Text: text}); !strings.Contains(page, `a<mark class="concealed">U+202E</mark>b`) {
			t.Errorf("preamble %q renders as %s, expected a U+202E mark", text, page)
		}
	}
}

func TestTruncatedPreambleSkipsPartialMarkdownBlock(t *testing.T) {
	for text, expected := range map[string]string{
		"…turn nil\n}\n```\n\nI will **save** it.": `"><p dir="auto">I will <strong>save</strong> it.</p></blockquote>`,
		"…a()\n\nb()\n```\nI will **save** it.":    `"><p dir="auto">I will <strong>save</strong> it.</p></blockquote>`,
		"…a()\n\n# b *c*\n```":                     "\">…a()\n\n# b *c*\n```</blockquote>",
		"…ers` and keep `logs`.":                   "\">…ers` and keep `logs`.</blockquote>",
	} {
		if page := app.HTMLString(&preamble{Text: text}); !strings.Contains(page, "preamble"+expected) && !strings.Contains(page, "verbatim"+expected) {
			t.Errorf("preamble %q renders as %s, expected it to contain %s", text, page, expected)
		}
	}
}

func TestRenderDecisionSummary(t *testing.T) {
	for expected, outcome := range map[string]Outcome{
		"Allowed by ada":                     {State: session.Allowed, ResolvedBy: "ada"},
		"Answered by ada":                    {State: session.Allowed, ResolvedBy: "ada", IsQuestion: true},
		"Denied by ada: not on a Friday":     {State: session.Denied, ResolvedBy: "ada", Reason: "not on a Friday"},
		"Denied by rule (config: deny db.*)": {State: session.Denied, ResolvedBy: "rule", Rule: "config: deny db.*"},
		"Withdrawn before anyone decided":    {State: session.Voided},
		"No longer waiting":                  {State: SettledUnknown},
	} {
		if actual := html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(string(outcome.RenderSummary()), "")); actual != expected {
			t.Errorf("result = %q, expected %q", actual, expected)
		}
	}
}

func TestCodingAgentCardShowsEachArgumentOnce(t *testing.T) {
	const patch = `Index: /repo/a.js\n===\n--- /repo/a.js\n+++ /repo/a.js\n@@ -7 +7 @@\n-old\n+new\n`
	for _, test := range []struct{ tool, title, arguments, expected string }{
		{"edit", "/repo/a.js", `{"filepath":"/repo/a.js","diff":"` + patch + `"}`, "Edit a.js +1 −1 old new"},
		{"edit", "Edit a.js", `{"file_path":"/repo/a.js","old_string":"old","new_string":"new","replace_all":true}`, "Edit a.js +1 −1 replace_all true old new"},
		{"edit", "", `{"file_path":"/repo/a.js","content":"new","content":"other"}`, "Write a.js +1 file_path /repo/a.js content new content other"},
		{"execute", "ls", `{"command":"ls\u001b","workdir":"/etc"}`, "Run a command Contains hidden characters. Each is shown as a mark. ls ESC workdir /etc"},
		{"switch_mode", "Approve Plan", `{"plan":"## Round **once**"}`, "Proceed with this plan Round once"},
		{"other", "Leave the project", `{"path":"/etc"}`, "The agent asks for permission other Leave the project path /etc"},
	} {
		request := session.Request{Server: session.CodingServer, Tool: test.tool, Title: test.title, Arguments: json.RawMessage(test.arguments)}
		markup, _, _ := strings.Cut(app.HTMLString(&Card{Env: &ui.Env{}, Directory: "/repo", Request: &session.Event{Request: request}}), "Raw JSON")
		text := regexp.MustCompile(`(?s)<\w+[^>]*card-clock[^>]*>.*?</\w+>|<[^>]*>`).ReplaceAllString(markup, " ")
		if actual := strings.Join(strings.Fields(text), " "); actual != test.expected {
			t.Errorf("card for %s = %q, expected %q", test.arguments, actual, test.expected)
		}
	}
}
