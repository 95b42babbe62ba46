package hook

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// InstallationFlag is the flag with which an installed hook names its [Installation] file. It also marks a handler as Wheelhouse's.
const InstallationFlag = "installation"

// Credentials are what a hook needs to reach its server. Token has the agent role.
type Credentials struct {
	URL       string `json:"url"`
	Token     string `json:"token"`
	TokenName string `json:"token_name"`
	// IsTokenOwned means that the token was created for this hook, and so should be revoked with it.
	IsTokenOwned bool `json:"is_token_owned"`
}

// Installation is the content of a file with mode 0600, outside the agent's settings, that describes one installed hook.
type Installation struct {
	Credentials
	SettingsPath string `json:"settings_path"`
	// Original is the settings file's content without the hook, or nil if the file did not exist. An uninstallation restores it
	// if the file still has InstalledDigest.
	Original        []byte `json:"original"`
	InstalledDigest []byte `json:"installed_digest"`
	// CreatedDirectories are the parents of the settings file that did not exist, deepest first.
	CreatedDirectories []string `json:"created_directories,omitempty"`
}

func getConfigDirectory(home string) string {
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
}

// GetPaths returns the path of the agent's [Installation] file, and that of the settings file that an installation edits.
func (a *Agent) GetPaths() (installationPath, settingsPath string, err error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", "", err
	}
	if installationPath, err = filepath.Abs(filepath.Join(getConfigDirectory(home), "wheelhouse", "hooks", a.Program+".json")); err == nil {
		settingsPath, err = filepath.Abs(a.getSettingsPath(home))
	}
	return installationPath, settingsPath, err
}

// ReadInstallation reads an [Installation] file. A missing file gives the zero value.
func ReadInstallation(path string) (installation Installation, err error) {
	data, err := readFileIfExists(path)
	if data != nil {
		if err = json.Unmarshal(data, &installation); err != nil {
			err = fmt.Errorf("%s is not valid; delete it and install the hook again: %w", path, err)
		}
	}
	return installation, err
}

// Install adds a hook that runs executable to the agent's settings, and reports whether anything changed. getCredentials receives
// the stored credentials, if any. It is called only if the settings can be edited.
func (a *Agent) Install(executable string, blockingWait time.Duration, getCredentials func(stored Credentials) (Credentials, error)) (changed bool, err error) {
	installationPath, settingsPath, err := a.GetPaths()
	if err != nil {
		return false, err
	}
	stored, err := ReadInstallation(installationPath)
	if err != nil {
		return false, err
	} else if stored.SettingsPath != "" && stored.SettingsPath != settingsPath {
		return false, fmt.Errorf("the hook is installed in %s: uninstall it before installing it in %s", stored.SettingsPath, settingsPath)
	}
	current, original, err := a.readSettings(settingsPath, stored)
	if err != nil {
		return false, err
	}
	command := []string{executable, "hook", a.Program, "--" + InstallationFlag, installationPath}
	if blockingWait != DefaultBlockingWait {
		command = append(command, "--wait", blockingWait.String())
	}
	updated, err := a.addHook(original, command)
	if err != nil {
		return false, fmt.Errorf("cannot edit %s: %w", settingsPath, err)
	}
	if hasSameHandlers(current, updated) { // The agent or the user may have reformatted the file, or added hooks after Wheelhouse's.
		updated = current
	} else if err := checkNotReadOnly(settingsPath); err != nil && !bytes.Equal(updated, current) {
		return false, err
	}

	installation := stored
	if installation.Credentials, err = getCredentials(stored.Credentials); err != nil {
		return false, err
	} else if bytes.Equal(updated, current) && installation.Credentials == stored.Credentials {
		return false, nil
	}
	installation.SettingsPath, installation.Original, installation.InstalledDigest = settingsPath, original, computeDigest(updated)
	if err := writeInstallation(installationPath, installation); err != nil || bytes.Equal(updated, current) {
		return true, err
	}
	if created := listMissingParents(settingsPath); created != nil {
		installation.CreatedDirectories = created
		if err := errors.Join(os.MkdirAll(created[0], 0o700), writeInstallation(installationPath, installation)); err != nil {
			return true, err
		}
	}
	return true, replaceFile(settingsPath, updated)
}

// Uninstall removes the hook from the agent's settings, and deletes its [Installation] file. The result is that file's content.
func (a *Agent) Uninstall() (removed Installation, changed bool, err error) {
	installationPath, settingsPath, err := a.GetPaths()
	if err != nil {
		return removed, false, err
	}
	if removed, err = ReadInstallation(installationPath); err != nil {
		return removed, false, err
	}
	removed.SettingsPath = cmp.Or(removed.SettingsPath, settingsPath)
	current, original, err := a.readSettings(removed.SettingsPath, removed)
	switch changed = !bytes.Equal(current, original); {
	case err != nil:
	case changed && original == nil:
		err = removeLinkTarget(removed.SettingsPath)
	case changed:
		err = replaceFile(removed.SettingsPath, original)
	}
	if err != nil {
		return removed, false, err
	}
	for _, directory := range removed.CreatedDirectories {
		_ = os.Remove(directory) // Fails if the directory is no longer empty.
	}
	if err = os.Remove(installationPath); errors.Is(err, fs.ErrNotExist) {
		return removed, changed, nil
	}
	return removed, true, err
}

// readSettings returns the content of the settings file at path, with and without the hook. Either is nil for a missing file.
func (a *Agent) readSettings(path string, stored Installation) (current, original []byte, err error) {
	if current, err = readFileIfExists(path); err != nil || current == nil {
		return nil, nil, err
	} else if bytes.Equal(computeDigest(current), stored.InstalledDigest) {
		return current, stored.Original, nil
	}
	if original, err = a.removeHook(current); err != nil {
		err = fmt.Errorf("cannot edit %s: %w", path, err)
	}
	return current, original, err
}

func computeDigest(content []byte) []byte {
	sum := sha256.Sum256(content)
	return sum[:]
}

func writeInstallation(path string, installation Installation) error {
	data, err := json.MarshalIndent(installation, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	return writeFileAtomically(path, data, 0o600)
}
