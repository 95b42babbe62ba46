package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
)

func TestPageAddsUsesAndRevokesMachine(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	storetest.Must(t, os.Mkdir(filepath.Join(root, "shop"), 0o700))
	server := testutil.NewServer(t, "")
	page := browser.OpenLivePage(t, server.URL, "/settings")
	const isLayoutStable = `document.querySelector(".machines") && !document.querySelector(".settings").textContent.includes("Loading…")`
	page.WaitForCondition(isLayoutStable)
	page.TypeText("Machine name", "laptop")
	page.Click("Add a machine")
	page.WaitText("Not connected yet")
	command := browser.Eval[string](page, `document.querySelector(".machine-command code").textContent`)
	match := regexp.MustCompile(`^WHEELHOUSE_URL=(\S+) WHEELHOUSE_TOKEN=(\S+) wheelhouse runner --acp "opencode acp"\s*$`).FindStringSubmatch(command)
	if match == nil || match[1] != server.URL {
		t.Fatalf("the command to paste is %q", command)
	}
	runner := server.PrepareRunner("laptop", match[2], formatShellAgentConfig(t, root, ""))
	runner.Start()
	page.WaitText("Connected · assistant")

	// The selected agent and directory survive a change to the machine's state.
	const agentSelect = `document.querySelector("select[name=agent_id]")`
	page.Click("New chat")
	page.WaitForCondition(agentSelect + `?.options.length === 2`)
	page.RunScript(agentSelect + `.value = "assistant@laptop"; ` + agentSelect + `.dispatchEvent(new Event("change", {bubbles: true}))`)
	page.Click(root + " on laptop")
	page.Click("shop")
	page.WaitText(filepath.Join(root, "shop") + " on laptop")
	runner.Stop()
	page.WaitText("laptop is offline.")
	runner.Start()
	page.WaitForCondition(agentSelect + `.selectedOptions[0].text === "assistant on laptop"`)

	page.SendMessage("touch first")
	page.WaitForCondition(`document.querySelector(".sessions h3")?.textContent === "shop on laptop"`)
	page.WaitForCondition(`document.querySelector(".facts .agent")?.textContent === "assistant on laptop"`)
	s := server.Session(browser.Eval[string](page, `location.pathname.split("/").pop()`))
	page.Click("Allow")
	expectRunEnd(t, s, "run_completed")

	page.SetViewport(390, 844)
	page.WaitText("assistant on laptop")
	page.SetViewport(1280, 800)

	runner.Stop()
	page.WaitText("laptop is offline. Messages and decisions wait")
	page.SendMessage("touch second")
	page.WaitText("Waiting for laptop")
	runner.Start()
	page.WaitForCondition(`!document.querySelector(".machine-notice p")`)
	page.Click("Allow")
	s.WaitForEvent("run_completed", 2)
	for _, name := range []string{"first", "second"} {
		_, err := os.Stat(filepath.Join(root, "shop", name))
		storetest.Must(t, err)
	}

	page.Click("Settings")
	page.WaitForCondition(isLayoutStable)
	page.Click("Revoke")
	page.WaitText("its sessions become read-only")
	page.WaitForCondition(`document.activeElement.textContent === "Cancel"`)
	page.Click("Cancel")
	page.WaitText("Connected · assistant")
	page.Click("Revoke")
	page.Click("Revoke this machine")
	page.WaitText("No machines yet.")
	page.RunScript(`history.back()`)
	page.WaitText("The machine “laptop” was revoked")
}
