package agent

import "example.com/wheelhouse/session"

// PathResolver is an [Agent] or a [Toolbox] that can tell which files a tool's path argument refers to. Directory rules cover no
// call of an agent that does not implement it.
type PathResolver interface {
	// ListPathTargets returns, without symbolic links, every file that a tool of server may access when it is given path. It
	// fails if the files cannot be determined. sessionDirectory is a coding agent's working directory.
	ListPathTargets(server, sessionDirectory, path string) ([]string, error)
}

// FileVersionReader is an [Agent] or a [Toolbox] whose edits can be checked for staleness.
type FileVersionReader interface {
	// ListFileVersions returns the version of each file that a tool of server may access when it is given path.
	ListFileVersions(server, sessionDirectory, path string) []session.FileVersion
	FileVersionGetter
}

// FileVersionGetter is an [Agent] or a [Toolbox] that can read the version of one file again.
type FileVersionGetter interface {
	// GetFileVersion returns the current version of a file in [RequestFiles.Versions].
	GetFileVersion(path string) (session.FileVersion, error)
}

// RequestFiles is the state of the files that an approval request names, at the time when the agent made the request.
type RequestFiles struct {
	// Targets holds the results of [PathResolver.ListPathTargets] for the request's paths. It is nil if one of them failed.
	Targets []string `json:"targets,omitempty"`
	// Versions is nil unless the request is an edit.
	Versions []session.FileVersion `json:"versions,omitempty"`
}
