package e2e

import (
	"fmt"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/internal/testutil/browser"
)

// formatOpencodeEdit returns the tool call of opencode's permission request for applying hunk to the file at path.
func formatOpencodeEdit(callID, path, hunk string) string {
	patch := fmt.Sprintf("Index: %[1]s\n=====\n--- %[1]s\n+++ %[1]s\n%s", path, hunk)
	return fmt.Sprintf(`{"toolCallId":%q,"kind":"edit","title":%[2]q,"rawInput":{"filepath":%[2]q,"diff":%q}}`, callID, path, patch)
}

func TestEditCardShowsDiffAndDefaultsToDirectoryRule(t *testing.T) {
	t.Parallel()
	audit, listener := newAccessibilityAuditor(t), newFakeAgentListener(t)
	server := testutil.NewServer(t, listener.formatAgentConfig(""))
	s := server.NewSession(testutil.AgentID)
	s.SendInput("Fix the rounding")
	p := listener.acceptProcess(defaultInitializeResult)
	p.sendResult(p.expectRPCMessage("session/new"), `{"sessionId":"s1"}`)
	p.expectPrompt()
	p.requestPermission(formatOpencodeEdit("a", p.Cwd+"/src/tax.js", `@@ -8,9 +8,9 @@
 import { toCents } from "./money.js";
 
 export function computeTax(amount, percent = 0) {
   const cents = toCents(amount);
-  return Math.floor((cents * percent) / 100, "down"); // Rounds down.
+  return Math.round((cents * percent) / 1e2, "near"); // Rounds half up.
 }
 
 export class TaxError extends Error {}
 export default computeTax;
`))
	s.WaitForEvent("approval_requested", 1)
	page := browser.New(t)
	page.SetViewport(390, 844)
	page.SignIn(server.URL)
	for _, path := range []string{"/approvals", s.PagePath()} {
		page.Navigate(server.URL + path)
		page.WaitConnection("live")
		waitForElementTexts(t, page, ".card-action", "Edit src/tax.js +1 −1")
		waitForElementTexts(t, page, ".diff ins .hl-k", "return")
		page.WaitForCondition(`[".card-action", ".diff ins", ".card .primary"].every((selector) => {
			const element = document.querySelector(selector), box = element.getClientRects()[0];
			return element.contains(document.elementFromPoint(box.left + 8, box.bottom - 3));
		})`)
	}
	waitForElementTexts(t, page, `.diff [data-number="12"] + del .diff-word`, "floor", "100", "down", "down")
	if text := browser.Eval[string](page, `document.querySelector(".card").innerText`); strings.Count(text, "tax.js") != 1 {
		t.Errorf("card text = %q, expected the path once", text)
	}
	audit(page, "edit card")

	// The default rule covers another directory of the repository, but not its git configuration.
	page.Click("Always…")
	page.LocateControl("Always allow", 1)
	page.Click("Always allow")
	p.expectRPCMessage("", `"yes"`)
	p.requestPermission(formatOpencodeEdit("b", p.Cwd+"/app/[id]/page.tsx", "@@ -0,0 +1 @@\n+a\n"))
	p.expectRPCMessage("", `"yes"`)
	p.requestPermission(formatOpencodeEdit("c", p.Cwd+"/.git/hooks/a.js", "@@ -0,0 +1,1001 @@\n"+strings.Repeat("+let a;\n", 1000)+"+throw b;\n"))

	// All lines of a long diff are in the page, and those near the viewport are highlighted.
	page.WaitForCondition(`document.querySelector(".card .diff-plain:last-child") && document.querySelector(".card .diff").textContent.includes("throw b;")`)
	page.WaitForCondition(`document.querySelector(".card .tall").scrollTo(0, 1e6), document.querySelector('.card [data-number="1001"]')`)
	waitForElementTexts(t, page, `.card [data-number="1001"] + ins .hl-k`, "throw")
	page.Click("Deny")
	page.WaitForCondition(`!document.querySelector(".card")`)

	// A large edit is mounted in steps, and ends with the same content.
	p.requestPermission(formatOpencodeEdit("large", p.Cwd+"/.git/hooks/b.js", "@@ -0,0 +1,1001 @@\n"+strings.Repeat("+// "+strings.Repeat("x", 70)+"\n", 1000)+"+throw \u202ec;\n"))
	page.WaitForCondition(`document.querySelector(".card .large-edit .arguments-raw") && document.querySelector(".card .arguments-warning")`)
	if count := browser.Eval[int](page, `document.querySelector(".card .diff").textContent.match(/x{70}/g).length`); count != 1000 {
		t.Errorf("the large edit has %d comment lines, expected 1000", count)
	}
	page.WaitForCondition(`document.querySelector(".card .tall").scrollTo(0, 1e6), document.querySelector('.card [data-number="1001"] + ins mark')`)
	page.RunScript(`document.querySelector(".card .arguments-raw summary").click()`)
	page.WaitForCondition(`document.querySelector(".card .arguments-raw pre")?.textContent.includes("+throw")`)
	page.RunScript(`document.querySelector(".card-foot").scrollIntoView({block: "center"})`)
	page.Click("Deny")

	var output strings.Builder
	for _, code := range strings.Fields("2 7 30 31 32 33 34 35 36 37 90 97 30;41 37;42 7;33 38;5;226") {
		fmt.Fprintf(&output, `\u001b[%smcode %[1]s\u001b[0m\n`, code)
	}
	p.sendSessionUpdate("tool_call", `"toolCallId":"d","kind":"execute","status":"completed","rawInput":{"command":"npm test"},"content":[{"type":"content","content":{"type":"text","text":"`+
		"```console\\n"+strings.Repeat(`passed\n`, 50)+output.String()+"```"+`"}}]`)
	page.WaitText("npm test")
	page.RunScript(`[...document.querySelectorAll(".call > summary")].at(-1).click()`)
	page.WaitText("Show 38 more lines")
	if text := page.ReadTranscript(); strings.Contains(text, "```") {
		t.Errorf("transcript = %q, expected no code fence", text)
	}
	page.RunScript(`document.querySelector(".terminal .ansi-yellow").scrollIntoView({block: "center"})`)
	audit(page, "terminal output")
}
