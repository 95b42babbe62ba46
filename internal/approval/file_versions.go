package approval

import (
	"errors"
	"slices"
	"sync"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
)

// The functions in this file read the file system, which can block. Call them before a write, never inside one.

// MaxVersionedFiles limits the files of one edit that are checked.
const MaxVersionedFiles = 256

// InspectRequestFiles returns the current state of the files that request names. request.Action is the result of [BuildLoggedAction].
func InspectRequestFiles(configured agent.Agent, sessionDirectory string, request session.Request) (files agent.RequestFiles) {
	files.Targets, _ = ResolveCallPaths(configured, sessionDirectory, request) // No directory rule covers a call without targets.
	reader, canRead := configured.(agent.FileVersionReader)
	if !canRead {
		return files
	}
	action := toolcall.GetLoggedRequestAction(request, sessionDirectory)
	if action.Kind != session.EditAction {
		return files
	}
	for _, path := range action.Paths[:min(len(action.Paths), MaxVersionedFiles)] {
		for _, version := range reader.ListFileVersions(request.Server, sessionDirectory, path) {
			if !slices.ContainsFunc(files.Versions, func(listed session.FileVersion) bool { return listed.Path == version.Path }) {
				files.Versions = append(files.Versions, version)
			}
		}
	}
	return files
}

// ReadCurrentVersions returns the current version of each file in versions, in the same order. A file that cannot be read has the
// hash "unreadable". The only error is one that matches [agent.ErrMachineOffline].
func ReadCurrentVersions(configured agent.Agent, versions []session.FileVersion) ([]session.FileVersion, error) {
	getter, canRead := configured.(agent.FileVersionGetter)
	current, errs := slices.Clone(versions), make([]error, len(versions))
	var reads sync.WaitGroup // The reads are concurrent, so that those on another machine take one round trip in total.
	for i := range current {
		if current[i].Hash = "unreadable"; canRead {
			reads.Go(func() {
				var found session.FileVersion
				if found, errs[i] = getter.GetFileVersion(current[i].Path); errs[i] == nil {
					current[i].Hash = found.Hash
				}
			})
		}
	}
	reads.Wait()
	if index := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, agent.ErrMachineOffline) }); index >= 0 {
		return nil, errs[index]
	}
	return current, nil
}
