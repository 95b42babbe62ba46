package git_test

import (
	"encoding/json"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/git"
)

var objectID = strings.Repeat("a", 40)

func TestEntrySurvivesJSON(t *testing.T) {
	for _, path := range []string{"a b/c.txt", "latin-\xe9", "new\nline", `"quoted"`, "-n"} {
		expected := git.Change{New: git.Entry{Path: path, Mode: "100644", ObjectID: objectID}}
		data, err := json.Marshal(expected)
		var actual git.Change
		if err != nil || json.Unmarshal(data, &actual) != nil || actual != expected {
			t.Errorf("%+v became %+v through %s (%v)", expected, actual, data, err)
		}
	}
}

func FuzzEntryText(f *testing.F) {
	for _, seed := range []string{"", `100644 ` + objectID + ` "a"`, `120000 ` + objectID + ` "../a"`, `100644 --output=x "a"`, "  "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var entry, decoded git.Entry
		if entry.UnmarshalText([]byte(text)) != nil {
			return
		}
		encoded, _ := entry.MarshalText()
		if err := decoded.UnmarshalText(encoded); err != nil || decoded != entry || strings.HasPrefix(entry.Path, "../") {
			t.Errorf("%q gave %+v, and then %+v (%v)", text, entry, decoded, err)
		}
	})
}
