package git

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/wheelhouse/session"
)

// A runner receives the arguments of each [Repository] method from the server. These checks keep an argument from becoming an option
// of git, a revision expression, a ref outside refs/wheelhouse/, or a path outside the repository's directory.

var (
	objectIDPattern  = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
	sessionIDPattern = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z_-]{0,63}$`)
	modePattern      = regexp.MustCompile(`^(100[0-7]{3}|120000|160000)$`)
)

// IsObjectID reports whether id is a complete SHA-1 or SHA-256 object id.
func IsObjectID(id string) bool { return objectIDPattern.MatchString(id) }

func validateObjectIDs(ids ...string) error {
	for _, id := range ids {
		if !IsObjectID(id) {
			return fmt.Errorf("%.80q is not a git object id", id)
		}
	}
	return nil
}

func validateRevision(revision string) error {
	if revision == HeadRevision || revision == WorkTreeRevision {
		return nil
	}
	return validateObjectIDs(revision)
}

func validateSessionIDs(ids ...string) error {
	for _, id := range ids {
		if !sessionIDPattern.MatchString(id) {
			return fmt.Errorf("%.80q is not a session id", id)
		}
	}
	return nil
}

// Validate fails unless e is the zero value, or has a mode, an object id and a clean relative path that is not in a git directory.
func (e Entry) Validate() error {
	switch {
	case e == Entry{}:
		return nil
	case !modePattern.MatchString(e.Mode):
		return fmt.Errorf("%.80q is not a git file mode", e.Mode)
	case !filepath.IsLocal(e.Path) || e.Path != path.Clean(e.Path) || strings.Contains(e.Path, "\x00") || strings.Contains(strings.ToLower("/"+e.Path+"/"), "/.git/"):
		return fmt.Errorf("%.200q is not the path of a file in the repository's directory", e.Path)
	}
	return validateObjectIDs(e.ObjectID)
}

// validateChanges fails if an entry of changes is invalid or names one of r.hiddenPaths.
func (r *LocalRepository) validateChanges(changes ...Change) error {
	for _, change := range changes {
		for _, entry := range []Entry{change.Old, change.New} {
			if entry.Exists() && slices.ContainsFunc(r.hiddenPaths, func(hidden string) bool { return IsWithin(entry.Path, hidden) }) {
				return fmt.Errorf("%.200q is hidden from the agent", entry.Path)
			}
		}
		if err := cmp.Or(change.Old.Validate(), change.New.Validate()); err != nil {
			return err
		}
	}
	return nil
}

// validateWorktree fails unless r.Directory is the top level of a checkout, and w has the branch and the directory that
// [session.ParseWorktree] gives a worktree of that checkout.
func (r *LocalRepository) validateWorktree(w *session.Worktree) error {
	if w == nil {
		return fmt.Errorf("no worktree of %s is named", r.Directory)
	}
	expected := session.ParseWorktree(w.Directory)
	if expected == nil || expected.Checkout != r.Directory || r.Directory != r.TopLevel || expected.Directory != w.Directory || expected.Branch != w.Branch {
		return fmt.Errorf("%.200q on the branch %.80q is not a worktree of the checkout %s", w.Directory, w.Branch, r.Directory)
	}
	if resolved, err := r.host.ResolvePath(w.Directory); err != nil || resolved != w.Directory {
		return fmt.Errorf("%s passes through a symbolic link", w.Directory)
	}
	return nil
}
