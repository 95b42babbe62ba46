package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// MakeAbsolute returns a copy of p whose Hidden and ReadOnly paths are absolute, and that omits the empty paths.
func (p ServerPaths) MakeAbsolute() (_ ServerPaths, err error) {
	for _, paths := range []*[]string{&p.Hidden, &p.ReadOnly} {
		*paths = slices.DeleteFunc(slices.Clone(*paths), func(path string) bool { return path == "" })
		for i, path := range *paths {
			if (*paths)[i], err = MakePathAbsolute(path); err != nil {
				return p, err
			}
		}
	}
	return p, nil
}

// MakePathAbsolute does not use [filepath.Abs], because removing ".." after a symbolic link would name another file.
func MakePathAbsolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	workingDirectory, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("cannot resolve %s: %w", path, err)
	}
	return workingDirectory + "/" + path, nil
}
