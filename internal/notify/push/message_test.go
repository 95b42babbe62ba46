package push

import (
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/session"
)

func TestAllowButtonRequiresFullyDisplayedRequest(t *testing.T) {
	newRequest := func(arguments string) session.Request {
		return session.Request{Tool: "sh", Arguments: []byte(arguments)}
	}
	const incompletePrefix = "Open to see it all: "
	for _, c := range []struct {
		request session.Request
		body    string
	}{
		{newRequest(`{"command":"make \u0026\u0026 ls","n":[1,2]}`), "command: make && ls\nn: [1,2]"},
		{newRequest(`{}`), "No arguments."},
		{newRequest(`{"a":"safe","a":"not"}`), "a: safe\na: not"},
		{session.Request{Tool: "deploy", Title: "Ship it", Arguments: []byte(`{"env":"prod"}`)}, "env: prod\nShip it"},
		{newRequest(`{"command":"ls\nforce: false"}`), incompletePrefix + "command: ls force: false"},
		{newRequest(`{"command":"ls\u202e fr- mr"}`), incompletePrefix + "command: ls\ufffd fr- mr"},
		{newRequest(`{"command":"ls    x"}`), incompletePrefix + "command: ls    x"},
		{newRequest(`{"host":"p\u0430y"}`), incompletePrefix + "host: p\u0430y"},
		{newRequest(`{"a: b":"c"}`), incompletePrefix + "a: b: c"},
		{newRequest(`{"a":["\u0072m"]}`), incompletePrefix + `a: ["\u0072m"]`},
		{newRequest(`{"a":1,"b":2,"c":3,"d":4}`), incompletePrefix + "a: 1, b: 2, c: 3, d: 4"},
		{newRequest(`{"a":"` + strings.Repeat("x", 118) + `"}`), incompletePrefix + "a: " + strings.Repeat("x", 118)},
		{session.Request{Server: "agent", Tool: "execute", Title: "npm test", Arguments: []byte(`{"command":"npm test"}`)}, "command: npm test"},
		{session.Request{Server: "agent", Tool: "edit", Arguments: []byte(`{"filepath":"a.js","diff":"--- a.js\n+++ a.js\n@@ -1 +1 @@\n-  old\n+  new\n"}`)}, incompletePrefix + "a.js: -old +new"},
		{newRequest(`"text"`), incompletePrefix + `"text"`},
		{session.Request{Tool: strings.Repeat("t", 31), Arguments: []byte(`{"a":1}`)}, incompletePrefix + "a: 1"},
		{session.Request{Tool: "ask", Question: true, Title: "Which?", Arguments: []byte(`{}`)}, "Open to answer: Which?"},
	} {
		m := newApprovalMessage(&session.Info{ID: "s"}, &session.Event{CallID: "c", Request: c.request})
		expected := []session.Decision{session.Deny, session.Allow}
		if strings.HasPrefix(c.body, "Open to") {
			expected = expected[:1]
		}
		if m.Body != c.body || !slices.Equal(m.Decisions, expected) {
			t.Errorf("arguments %s: body %q and decisions %q, expected %q and %q", c.request.Arguments, m.Body, m.Decisions, c.body, expected)
		}
	}
}

func TestTitleIncludesDirectoryAndMachine(t *testing.T) {
	e := &session.Event{Type: session.RunCompleted, CallID: "c", Request: session.Request{Server: "agent", Tool: "execute", Arguments: []byte(`{"command":"npm test"}`)}}
	for expected, info := range map[string]*session.Info{
		"Tidy up": {}, "shop · Tidy up": {Folder: "/srv/shop"},
		"laptop · Tidy up": {Machine: "laptop"}, "shop on laptop · Tidy up": {Folder: "/srv/shop", Machine: "laptop"},
	} {
		info.ID, info.DisplayName = "s", "Tidy up"
		if approvalTitle, runEndTitle := newApprovalMessage(info, e).Title, newRunEndMessage(info, e).Title; approvalTitle != "Run npm test · "+expected || runEndTitle != expected {
			t.Errorf("titles = %q and %q, expected the session title %q", approvalTitle, runEndTitle, expected)
		}
	}
}

func TestPayloadFitsSizeLimit(t *testing.T) {
	// RFC 8291 spends 103 bytes on the header, the tag and the delimiter.
	const limit = bodyBytes - 103
	id := strings.Repeat("i", 64)
	for _, character := range []string{"<", `"`, "\u2028", "\x01", "\xff", "😀"} {
		huge := strings.Repeat(character, 100_000)
		info := &session.Info{ID: id, DisplayName: huge, Folder: huge}
		for _, callID := range []string{huge, strings.Repeat("&", maxIDBytes)} {
			e := &session.Event{ID: id, Type: session.RunFailed, CallID: callID, Error: huge}
			e.Request = session.Request{Tool: huge, Title: huge, ArgsHash: id, Arguments: []byte(`{"a":"` + huge + `"}`)}
			for _, m := range []*Message{newApprovalMessage(info, e), newRunEndMessage(info, e)} {
				for _, publicURL := range []string{"http://127.0.0.1", "https://example.com", "https://example.com/" + huge} {
					if size := len(m.encodePayload(publicURL)); size > limit {
						t.Errorf("a payload filled with %q has %d bytes for %.30q, expected at most %d", character, size, publicURL, limit)
					}
				}
			}
		}
	}
}

func TestChooseVAPIDContact(t *testing.T) {
	for address, isValidContact := range map[string]bool{
		"https://box.example.ts.net/a": true, "http://box.example.org": false, "https://localhost:8443": false, "https://box.localhost": false,
	} {
		if actual := chooseVAPIDContact(address); actual != map[bool]string{true: address, false: "nobody@example.com"}[isValidContact] {
			t.Errorf("chooseVAPIDContact(%q) = %q, expected the URL itself: %t", address, actual, isValidContact)
		}
	}
}

func TestRequestWithDurationCannotBeAllowedFromNotification(t *testing.T) {
	for duration, expected := range map[session.Duration]bool{"": true, session.TurnDuration: false} {
		request := session.Request{Tool: "other", Arguments: []byte(`{"path":"a"}`), Duration: duration}
		m := newApprovalMessage(&session.Info{ID: "s"}, &session.Event{CallID: "c", Request: request})
		if slices.Contains(m.Decisions, session.Allow) != expected {
			t.Errorf("with the duration %q, the decisions are %q; expected allow: %t", duration, m.Decisions, expected)
		}
	}
}
