//go:build peers

package peers

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
	"example.com/wheelhouse/internal/testutil/peer"
)

// startMastraAgent serves testdata/mastra-agent.mjs and returns its URL, where GET lists the expenses that its tool has recorded.
func startMastraAgent(t *testing.T, model *testutil.Model) string {
	modules := peer.InstallNPM(t, "@ag-ui/mastra@2.0.2", "@ag-ui/encoder@1.0.7", "@mastra/core@1.85.0")
	directory, address := t.TempDir(), testutil.FindFreeAddress(t)
	script, err := os.ReadFile("testdata/mastra-agent.mjs")
	if err := errors.Join(err, os.WriteFile(filepath.Join(directory, "agent.mjs"), script, 0o600), os.Symlink(modules, filepath.Join(directory, "node_modules"))); err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(address)
	peer.StartServer(t, "http://"+address, "env", "MASTRA_TELEMETRY_DISABLED=1", testutil.RequireProgram(t, "node"), filepath.Join(directory, "agent.mjs"), port, model.URL)
	return "http://" + address
}

func TestAGUIAgainstMastra(t *testing.T) {
	model := testutil.NewModel(t)
	url := startMastraAgent(t, model)
	server := testutil.NewServer(t, fmt.Sprintf("[agents.%s]\nkind = \"agui\"\nurl = %q\nalways_ask = [\"agui.recordExpense\"]\n", testutil.AgentID, url))
	session := server.NewSession(testutil.AgentID)
	page := browser.OpenLivePage(t, server.URL, session.PagePath())
	expectRecorded := func(expected string) {
		t.Helper()
		response, err := http.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if actual, _ := io.ReadAll(response.Body); string(actual) != expected {
			t.Fatalf("the recorded expenses are %s, expected %s", actual, expected)
		}
	}
	// expectReply also checks that the last prompt to the model contains each of promptTexts.
	expectReply := func(reply string, promptTexts ...string) {
		t.Helper()
		page.WaitText(reply)
		if end := session.WaitIdle(); end.Type != "run_completed" {
			t.Fatalf("the run ended with %s %s", end.Type, end.Error)
		}
		prompt := string(model.WaitForRequest(len(model.Requests())).Body)
		for _, text := range promptTexts {
			if !strings.Contains(prompt, text) {
				t.Fatalf("the model's prompt does not contain %q: %s", text, prompt)
			}
		}
	}
	const ticket, lunch = `{"item":"Train ticket","amount":42}`, `{"item":"Lunch","amount":12}`

	model.QueueReply(testutil.StreamReasoning("This is an expense."), testutil.StreamText("I will ", "record it."), testutil.CallTool("recordExpense", ticket))
	model.QueueReply(testutil.CallTool("chooseAccount", `{}`))
	model.QueueReply(testutil.StreamText("Recorded under Travel."))
	page.SendMessage("Record my train ticket.")
	page.WaitForControlCount("Allow", 1)
	saveAGUIScreenshots(page, "approval")
	server.KillAndRestart()
	expectRecorded(`[]`)
	page.Reload()
	page.WaitConnection("live")
	page.Click("Allow")
	page.WaitText("Which account pays for this?")
	saveAGUIScreenshots(page, "question")
	page.Click("Travel")
	page.Click("Answer")
	expectReply("Recorded under Travel.", "expenseCount", `{\"account\":\"Travel\"}`)
	expectRecorded(`[` + ticket + `]`)

	model.QueueReply(testutil.CallTool("recordExpense", `{"item":"Yacht","amount":90000}`))
	model.QueueReply(testutil.StreamText("No yacht, then."))
	page.SendMessage("Record my yacht.")
	page.Click("Deny")
	expectReply("No yacht, then.", "Record my train ticket.", "expenseCount")

	model.QueueReply(testutil.CallTool("recordExpense", `{"item":"Taxi","amount":30}`))
	page.SendMessage("Record my taxi.")
	page.WaitText("Taxi")
	page.WaitForControlCount("Allow", 1)
	page.Click("Stop")
	session.WaitIdle()
	model.QueueReply(testutil.StreamText("The taxi is not recorded."))
	model.QueueReply(testutil.CallTool("agent-auditor", `{"prompt":"Check the policy and record lunch."}`))
	model.QueueReply(testutil.CallTool("read_policy", `{"path":"policies/travel.md"}`))
	model.QueueReply(testutil.CallTool("recordExpense", lunch))
	model.QueueReply(testutil.StreamText("Lunch complies."))
	model.QueueReply(testutil.StreamText("The auditor recorded lunch."))
	page.SendMessage("Have the auditor record lunch instead.")
	page.WaitText("travel.md")
	page.WaitForControlCount("Allow", 1)
	saveAGUIScreenshots(page, "subagent-approval")
	page.Click("Allow")
	expectReply("The auditor recorded lunch.", "Lunch complies.")
	expectRecorded(`[` + ticket + `,` + lunch + `]`)
	saveAGUIScreenshots(page, "finished")
	transcript := page.ReadTranscript()
	if strings.Count(transcript, "Subagent: auditor") == 0 || strings.Count(transcript, "agui.recordExpense") != 4 || strings.Contains(transcript, "unknown") {
		t.Errorf("expected a subagent, one row for each of the 4 calls to recordExpense and no unknown outcome: %s", transcript)
	}

	model.QueueReply(testutil.CallTool("sendReport", `{"to":"ann@example.com"}`))
	model.QueueReply(testutil.StreamText("The report was sent."))
	page.SendMessage("Send the report.")
	page.Click("Edit")
	saveAGUIScreenshots(page, "edit")
	page.WaitForCondition(`document.activeElement.matches(".card textarea")`)
	page.RunScript(`document.activeElement.select()`)
	page.RunActions(browser.NewCommandAction(input.InsertText, input.InsertTextParams{Text: `{"to":"bob@example.com"}`}))
	page.Click("Allow edited")
	expectReply("The report was sent.", `{\"sentTo\":\"bob@example.com\"}`)

	requestCount := len(model.Requests())
	output, err := server.NewCommand("doctor", "--config", server.ConfigFile).CombinedOutput()
	if text := string(output); err != nil || !strings.Contains(text, "Not verified") || !strings.Contains(text, "only if the agent asks") || strings.Contains(text, "matches no tool") {
		t.Errorf("doctor: %v\n%s", err, output)
	}
	if actual := len(model.Requests()); actual != requestCount {
		t.Errorf("doctor caused %d model requests, expected 0", actual-requestCount)
	}
}

// saveAGUIScreenshots does nothing unless $WHEELHOUSE_SCREENSHOTS names a directory.
func saveAGUIScreenshots(page *browser.Page, name string) {
	directory := os.Getenv("WHEELHOUSE_SCREENSHOTS")
	if directory == "" {
		return
	}
	for _, size := range [][2]int64{{390, 844}, {1280, 800}} {
		page.SetViewport(size[0], size[1])
		for _, scheme := range []string{"dark", "light"} {
			page.SetColorScheme(scheme)
			page.SaveScreenshot(filepath.Join(directory, fmt.Sprintf("agui-%s-%d-%s.png", name, size[0], scheme)))
		}
	}
}
