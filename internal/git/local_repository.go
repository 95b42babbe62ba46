package git

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"example.com/wheelhouse/internal/host"
)

var (
	// ErrNoRepository means that the directory is not in a work tree, or that the enclosing repository ignores the directory.
	ErrNoRepository = errors.New("the directory is not in a git repository")
	// ErrNotInstalled means that the host's PATH has no git program.
	ErrNotInstalled = errors.New("git is not installed")
)

// locationVariables would redirect git to another repository, so git does not inherit them from the server.
var locationVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"}

// LocalRepository is a [Repository] on the machine of this process. Each path that its methods take or return is relative to
// Directory. It is safe for concurrent use.
type LocalRepository struct {
	Location

	host     host.Host
	template host.Command
	// hiddenPaths is the result of [host.Host.ListHiddenPaths], and hiddenPathspecs has a line that excludes each of them. Without a
	// sandbox, git would record and restore those files. In a sandbox, git would report the tracked ones as deleted.
	hiddenPaths     []string
	hiddenPathspecs string
}

// GetLocation returns r.Location.
func (r *LocalRepository) GetLocation() Location { return r.Location }

// Open returns the repository that contains template.Dir, which must be absolute and without symbolic links. Each git process
// gets the environment and the sandbox policy of template. Open usually starts no process, so the first command may still fail
// with [ErrNoRepository] or [ErrNotInstalled].
func Open(ctx context.Context, h host.Host, template host.Command) (Repository, error) {
	topLevel, gitEntry := findTopLevel(h, template.Dir)
	if gitEntry == nil {
		return nil, ErrNoRepository
	}
	template.WithheldNames = slices.Concat(template.WithheldNames, locationVariables)
	r := &LocalRepository{Directory: template.Dir, TopLevel: topLevel, host: h, template: template, hiddenPaths: h.ListHiddenPaths(template.Dir, template.Sandbox)}
	for _, path := range r.hiddenPaths {
		r.hiddenPathspecs += ":(exclude,literal)" + path + "\n"
	}
	if template.Sandbox.Disabled || slices.ContainsFunc(template.Sandbox.Writable, func(path string) bool { return IsWithin(topLevel, path) }) {
		return r, nil
	}
	// The sandbox cannot write topLevel, so the agent cannot have chosen which directory gitEntry names.
	gitDirectory := filepath.Join(topLevel, ".git")
	if !gitEntry.IsDir() {
		output, err := r.Run(ctx, Command{Args: []string{"-C", topLevel, "rev-parse", "--path-format=absolute", "--git-common-dir"}})
		if err != nil {
			return nil, err
		}
		gitDirectory = strings.TrimSuffix(string(output), "\n")
	}
	r.template.Sandbox.Writable = append(slices.Clone(template.Sandbox.Writable), gitDirectory)
	return r, nil
}

// findTopLevel returns the closest ancestor of directory, or directory itself, that has an entry named ".git". gitEntry is nil if
// there is none.
func findTopLevel(h host.Host, directory string) (topLevel string, gitEntry fs.DirEntry) {
	for {
		entries, _ := h.ReadDir(directory) // An unreadable ancestor is skipped.
		if index := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" }); index >= 0 {
			return directory, entries[index]
		}
		parent := filepath.Dir(directory)
		if parent == directory {
			return "", nil
		}
		directory = parent
	}
}

// IsWithin reports whether path equals directory or lies beneath it. It compares only the text of the two paths.
func IsWithin(path, directory string) bool {
	relative, err := filepath.Rel(directory, path)
	return err == nil && filepath.IsLocal(relative)
}
