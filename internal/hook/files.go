package hook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// readFileIfExists returns nil only if the file does not exist.
func readFileIfExists(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// listMissingParents returns the directories above path that do not exist, deepest first.
func listMissingParents(path string) (missing []string) {
	for directory := filepath.Dir(path); ; directory = filepath.Dir(directory) {
		if _, err := os.Lstat(directory); !errors.Is(err, fs.ErrNotExist) {
			return missing
		}
		missing = append(missing, directory)
	}
}

// checkNotReadOnly returns an error if the file at path exists and its owner may not write to it. A rename would ignore that mode.
func checkNotReadOnly(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode()&0o200 == 0 {
		return fmt.Errorf("cannot edit %s: its mode %v is read-only", path, info.Mode())
	}
	return nil
}

// replaceFile sets the content of the file at path. It keeps the file's mode, and writes through a symbolic link.
func replaceFile(path string, content []byte) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.WriteFile(path, content, 0o600)
	case err != nil:
		return err
	}
	if err := checkNotReadOnly(path); err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return writeFileAtomically(target, content, info.Mode().Perm())
}

func removeLinkTarget(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return os.Remove(target)
}

// writeFileAtomically renames a temporary file over path, so that a full disk or a crash cannot truncate it.
func writeFileAtomically(path string, content []byte, mode fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".wheelhouse-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
