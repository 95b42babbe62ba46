package app

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/wheelhouse/session"
)

// formatRows returns the rows for sessions as one line. The session "open" is on the page.
func formatRows(sessions []*session.Info, expandedKey string) string {
	layout := listLayout{isOpen: func(info *session.Info) bool { return info.ID == "open" }, expandedKeys: map[string]bool{expandedKey: true}}
	var texts []string
	for _, row := range layout.buildRows(sessions) {
		switch {
		case row.kind == headingRow:
			texts = append(texts, "["+row.label+"]")
		case row.kind == groupToggleRow:
			texts = append(texts, fmt.Sprint("+", row.count))
		case row.kind == memberRow:
			texts = append(texts, ">"+row.info.ID)
		case row.count > 1:
			texts = append(texts, fmt.Sprint(row.info.ID, "*", row.count))
		default:
			texts = append(texts, row.info.ID)
		}
	}
	return strings.Join(texts, " ")
}

func TestSessionListRows(t *testing.T) {
	const worktree = "/work/shop/" + session.WorktreesPath + "/abcd2345"
	pinned, pending := session.Marks{Pinned: true}, []*session.Event{{}}
	var longProject []*session.Info
	for _, id := range strings.Fields("1 2 3 4 5 6 7 open 9") {
		longProject = append(longProject, &session.Info{ID: id, Folder: "/a"})
	}
	longProjectAndChat := append([]*session.Info{{ID: "chat"}}, longProject...)
	family := []*session.Info{
		{ID: "c", FamilyID: "a", CreatedAt: time.Unix(3, 0)}, {ID: "other"},
		{ID: "open", FamilyID: "a", CreatedAt: time.Unix(2, 0)}, {ID: "a", FamilyID: "a", CreatedAt: time.Unix(1, 0)},
	}
	for _, test := range []struct {
		sessions              []*session.Info
		expandedKey, expected string
	}{
		{[]*session.Info{{ID: "a"}, {ID: "b", Marks: pinned}}, "", "b a"},
		{[]*session.Info{
			{ID: "a", Folder: worktree, Worktree: session.ParseWorktree(worktree)}, {ID: "b"}, {ID: "c", Folder: "/work/shop"}, {ID: "d", Folder: "/work/shop", Marks: pinned},
		}, "", "[Pinned] d [shop] a c [Chats] b"},
		{[]*session.Info{{ID: "a", Folder: "/x/shop/web"}, {ID: "b", Folder: "/x/blog/web"}, {ID: "c", Folder: "/web"}, {ID: "d", Folder: "/"}}, "", "[shop/web] a [blog/web] b [/web] c [/] d"},
		{[]*session.Info{{ID: "a", Folder: "/x/web"}, {ID: "b", Folder: "/x/web", Machine: "laptop"}, {ID: "c", Machine: "laptop"}}, "", "[web] a [web on laptop] b [Chats] c"},
		{longProject, "", "[a] 1 2 3 4 5 6 7 open 9"},
		{longProjectAndChat, "", "[Chats] chat [a] 1 2 3 4 5 6 open +2"},
		{longProjectAndChat, "/a", "[Chats] chat [a] 1 2 3 4 5 6 7 open 9 +0"},
		{family, "", "open*3 other"},
		{family, "a", "a*3 >open >c other"},
		{[]*session.Info{{ID: "b", FamilyID: "a"}, {ID: "a", FamilyID: "a", Approvals: pending}}, "", "a*2"},
		{[]*session.Info{{ID: "open", FamilyID: "a"}, {ID: "a", FamilyID: "a", Approvals: pending}}, "", "open*2 >a"},
	} {
		if actual := formatRows(test.sessions, test.expandedKey); actual != test.expected {
			t.Errorf("rows = %q, expected %q", actual, test.expected)
		}
	}
}
