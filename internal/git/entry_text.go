package git

import (
	"fmt"
	"strconv"
	"strings"
)

// MarshalText returns the mode, the object id and the quoted path, or nothing for the zero value. A JSON string could not hold a
// path that is invalid UTF-8.
func (e Entry) MarshalText() ([]byte, error) {
	if !e.Exists() {
		return nil, nil
	}
	return fmt.Appendf(nil, "%s %s %q", e.Mode, e.ObjectID, e.Path), nil
}

// UnmarshalText parses the result of [Entry.MarshalText], and fails unless the entry passes [Entry.Validate].
func (e *Entry) UnmarshalText(text []byte) (err error) {
	if *e = (Entry{}); len(text) == 0 {
		return nil
	}
	fields := strings.SplitN(string(text), " ", 3)
	if len(fields) == 3 {
		e.Mode, e.ObjectID = fields[0], fields[1]
		e.Path, err = strconv.Unquote(fields[2])
	}
	if !e.Exists() || err != nil {
		return fmt.Errorf("%.200q is not a mode, an object id and a quoted path", text)
	}
	return e.Validate()
}
