//go:build peers

package peers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
)

// terminal runs a real coding agent in a pseudo-terminal of a private tmux server, with the hook installed.
type terminal struct {
	t             *testing.T
	server        *testutil.Server
	home, project string
}

func newTerminal(t *testing.T) *terminal {
	directory, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{t: t, server: testutil.NewServer(t, ""), home: filepath.Join(directory, "home"), project: filepath.Join(directory, "invoices")}
	term.writeFile(filepath.Join(term.project, "tax.js"), "export const rate = 0.19;\n")
	return term
}

func (term *terminal) writeFile(path, content string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		term.t.Fatal(err)
	}
}

func (term *terminal) runTmux(args ...string) string {
	term.t.Helper()
	// The socket's path is relative, because an absolute one can exceed the limit of 108 bytes.
	cmd := exec.Command(testutil.RequireProgram(term.t, "tmux"), append([]string{"-u", "-S", "tmux.sock"}, args...)...)
	cmd.Dir, cmd.Env = term.home, []string{"HOME=" + term.home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		term.t.Fatalf("tmux %q: %v: %s", args, err, output)
	}
	return string(output)
}

// startAgent runs `wheelhouse hook install` with installArgs, starts command with the variables in env, and opens the dashboard.
func (term *terminal) startAgent(installArgs, env []string, command ...string) *browser.Page {
	install := term.server.NewCommand(append([]string{"hook", "install"}, installArgs...)...)
	install.Env = append(install.Env, "HOME="+term.home)
	if output, err := install.CombinedOutput(); err != nil {
		term.t.Fatalf("hook install: %v: %s", err, output)
	}
	output := term.runTmux(slices.Concat([]string{"new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", "140", "-y", "50", "-c", term.project, "env"}, env, command)...)
	pid, err := strconv.Atoi(strings.TrimSpace(output))
	if err != nil {
		term.t.Fatal(err)
	}
	term.t.Cleanup(func() {
		defer syscall.Kill(-pid, syscall.SIGKILL) //nolint:errcheck // The agent may have exited. tmux exits with it.
		if term.t.Failed() {
			term.t.Logf("the terminal shows:\n%s", term.runTmux("capture-pane", "-p"))
		}
	})
	return browser.OpenLivePage(term.t, term.server.URL, "/approvals")
}

func (term *terminal) waitText(text string) {
	term.t.Helper()
	testutil.WaitUntil(term.t, func() error {
		if !strings.Contains(term.runTmux("capture-pane", "-p"), text) {
			return fmt.Errorf("the terminal does not show %q", text)
		}
		return nil
	})
}

// pressKeyUntil presses key until the terminal shows text, or no longer does if isShown is false. An agent ignores a key that
// arrives just after a prompt has opened, or just after pasted text.
func (term *terminal) pressKeyUntil(key, text string, isShown bool) {
	term.t.Helper()
	checkCount := 0
	testutil.WaitUntil(term.t, func() error {
		if strings.Contains(term.runTmux("capture-pane", "-p"), text) == isShown {
			return nil
		} else if checkCount++; checkCount%40 == 1 {
			term.runTmux("send-keys", key)
		}
		return fmt.Errorf("%s has no effect on the text %q", key, text)
	})
}

func (term *terminal) waitForFile(name string) {
	term.t.Helper()
	testutil.WaitUntil(term.t, func() error {
		_, err := os.Stat(filepath.Join(term.project, name))
		return err
	})
}

func (term *terminal) expectNoFile(name string) {
	term.t.Helper()
	if _, err := os.Stat(filepath.Join(term.project, name)); err == nil {
		term.t.Errorf("%s exists, although no decision allowed its command", name)
	}
}

// waitForCard waits until the page has exactly one pending card, which contains text.
func waitForCard(page *browser.Page, text string) {
	page.WaitForCondition(`[...document.querySelectorAll(".card.pending")].map((card) => card.textContent.includes(` + browser.QuoteJS(text) + `)).join() === "true"`)
}

// saveScreenshots saves the page at a phone's size in the dark theme, and at a desktop's size in the light theme.
func saveScreenshots(t *testing.T, page *browser.Page, name string) {
	page.SetViewport(390, 844)
	page.SetColorScheme("dark")
	page.SaveScreenshot(filepath.Join(t.ArtifactDir(), name+"-phone.png"))
	page.SetViewport(1280, 800)
	page.SetColorScheme("light")
	page.SaveScreenshot(filepath.Join(t.ArtifactDir(), name+".png"))
}
