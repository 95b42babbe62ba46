// Package peer installs and starts third-party programs for interoperability tests. Each pinned version is installed
// once, under .cache/peers.
package peer

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"example.com/wheelhouse/internal/testutil"
)

// FilesystemServer is the npm package of the reference MCP filesystem server.
const FilesystemServer = "@modelcontextprotocol/server-filesystem@2026.8.31"

// InstallConda installs a conda-forge package, such as "llama.cpp=9222", and returns its bin directory.
func InstallConda(t testing.TB, spec string) string {
	t.Helper()
	return filepath.Join(installPackageIfMissing(t, spec, func(dir string) *exec.Cmd {
		return exec.Command(testutil.RequireProgram(t, "micromamba", "mamba", "conda"), "create", "-y", "-p", dir, "-c", "conda-forge", spec)
	}), "bin")
}

// InstallNPM installs each NAME@VERSION in specs without running scripts, and returns their common node_modules directory.
func InstallNPM(t testing.TB, specs ...string) string {
	t.Helper()
	return filepath.Join(installPackageIfMissing(t, strings.Join(specs, " "), func(dir string) *exec.Cmd {
		return exec.Command(testutil.RequireProgram(t, "npm"), append([]string{"install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"}, specs...)...)
	}), "node_modules")
}

func installPackageIfMissing(t testing.TB, spec string, installer func(dir string) *exec.Cmd) string {
	t.Helper()
	dir := filepath.Join(testutil.FindModuleRoot(t), ".cache", "peers", regexp.MustCompile(`[^\w.]+`).ReplaceAllString(strings.Trim(spec, "@*"), "-"))
	defer lockFile(t, dir+".lock").Close()
	// An interrupted installation lacks this marker file, and is repeated.
	complete := filepath.Join(dir, ".complete")
	if _, err := os.Stat(complete); err == nil {
		return dir
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if output, err := installer(dir).CombinedOutput(); err != nil {
		t.Fatalf("installing %s: %v\n%s", spec, err, output)
	}
	if err := os.WriteFile(complete, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

// lockFile waits for an exclusive lock on path, so that parallel tests install a package once. Closing the file releases the lock.
func lockFile(t testing.TB, path string) *os.File {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		t.Fatal(err)
	}
	return file
}

// StartServer runs program with an empty HOME until the test ends, and waits until healthURL returns 200. Its output
// is logged if the test fails.
func StartServer(t *testing.T, healthURL, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait() // Cancellation of t.Context has already killed the process.
		if t.Failed() {
			t.Logf("%s printed:\n%s", filepath.Base(program), &output)
		}
	})
	testutil.WaitUntil(t, func() error {
		reply, err := http.Get(healthURL)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			return fmt.Errorf("%s returned %s, expected 200", healthURL, reply.Status)
		}
		return nil
	})
}
