package httpapi_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// shellAgentScript is an ACP agent that saves each prompt and runs turn.sh for it. Both files are beside the script.
const shellAgentScript = `control=$(dirname "$0")
session_id=$(mktemp "$control/session.XXXXXXXX" | sed 's|.*/||') # Each sandbox has its own PID namespace, so $$ is not unique.
while read -r request; do
	case $request in
	*'"session/prompt"'*) printf '%s\n' "$request" >"$control/prompt"; sh "$control/turn.sh" </dev/null >&2 ;;
	*'"session/cancel"'*) continue ;;
	*'"session/list"'*) sessions=$(for file in "$control"/session.*; do printf '{"sessionId":"%s","cwd":"%s"},' "${file##*/}" "$PWD"; done) ;;
	esac
	id=${request#*'"id":'}
	echo '{"jsonrpc":"2.0","id":'"${id%%,*}"',"result":{"protocolVersion":1,"sessionId":"'"$session_id"'","stopReason":"end_turn",' \
		'"sessions":['"${sessions%,}"'],"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"fork":{},"list":{}}}}}'
done`

// initScript creates a repository whose own configuration overrides that of the user who runs the tests.
const initScript = `git init -q -b main; git config user.name Ann; git config user.email ann@example.com
git config commit.gpgsign false; git config core.autocrlf false; git config core.hooksPath .git/hooks; mkdir -p .git/hooks
`

// changesFixture is a server with one session of shellAgentScript.
type changesFixture struct {
	*fixture
	// topLevel contains directory, which is the agent's root and the session's directory. control holds the agent's files.
	topLevel, directory, control string
	agentID, sessionID           string
}

// newChangesFixture runs setupScript in a new directory, and creates a session in its subdirectory, which may be empty. In a
// subtest of TestChangesThroughRunner, a runner offers the agent.
func newChangesFixture(t *testing.T, subdirectory, setupScript string) *changesFixture {
	topLevel, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	f := &changesFixture{fixture: &fixture{t: t}, topLevel: topLevel, directory: filepath.Join(topLevel, subdirectory), control: t.TempDir()}
	f.runShell(setupScript)
	f.writeControlFile("agent.sh", shellAgentScript)
	var c config.Config
	must(t, c.AddCodingAgentFromCommand("/bin/sh "+filepath.Join(f.control, "agent.sh")))
	must(t, c.AddCodingAgentRoots([]string{f.directory, f.control}))
	if strings.HasPrefix(t.Name(), "TestChangesThroughRunner/") {
		f.fixture, f.agentID = startServerWithRunner(t, c.Agents[0])
	} else {
		f.fixture, f.agentID = startServer(t, c), c.Agents[0].ID
	}
	return f.createSession("")
}

// createSession returns a copy of f for a new session in directory, which is relative to f.directory.
func (f *changesFixture) createSession(directory string) *changesFixture {
	info, err := f.newClient().CreateSession(f.t.Context(), wire.NewSession{AgentID: f.agentID, Folder: directory})
	must(f.t, err)
	return f.withSession(info.ID)
}

func (f *changesFixture) withSession(id string) *changesFixture {
	other := *f
	other.sessionID = id
	return &other
}

func (f *fixture) newClient() *client.Client {
	c, err := client.New(f.url, testutil.Token)
	must(f.t, err)
	return c
}

func (f *changesFixture) formatRoute(method, suffix string) string {
	return method + " /v1/sessions/" + f.sessionID + suffix
}

func (f *changesFixture) writeControlFile(name, content string) {
	must(f.t, os.WriteFile(filepath.Join(f.control, name), []byte(content), 0o600))
}

// formatBlockingScript returns a script that creates the control file "blocked", and then waits for the control file "resume".
func (f *changesFixture) formatBlockingScript() string {
	return fmt.Sprintf("touch '%[1]s/blocked'; until [ -e '%[1]s/resume' ]; do sleep 0.05; done\n", f.control)
}

func (f *changesFixture) waitUntilBlocked() {
	f.t.Helper()
	testutil.WaitUntil(f.t, func() error { return os.Remove(filepath.Join(f.control, "blocked")) })
}

// runShell runs script in f.topLevel, as the user does, and returns its output.
func (f *changesFixture) runShell(script string) string {
	f.t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = f.topLevel
	output, err := command.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimRight(string(output), "\n")
}

func (f *changesFixture) expectOutput(script, expected string) {
	f.t.Helper()
	if actual := f.runShell(script); actual != expected {
		f.t.Errorf("%s printed\n%s\nexpected\n%s", script, actual, expected)
	}
}

// startTurn makes the agent run script, and returns the seq of the user message.
func (f *changesFixture) startTurn(script string) (messageSeq int64) {
	f.t.Helper()
	f.writeControlFile("turn.sh", script)
	receipt, err := f.newClient().Send(f.t.Context(), f.sessionID, "go")
	must(f.t, err)
	return receipt.Seq - 1
}

func (f *changesFixture) waitUntilIdle() {
	f.t.Helper()
	f.pollUntilBodyContains(f.formatRoute("GET", ""), `"is_running":false`)
}

func (f *changesFixture) runTurn(script string) (messageSeq int64) {
	f.t.Helper()
	messageSeq = f.startTurn(script)
	f.waitUntilIdle()
	if failures := f.listEvents(session.RunFailed); failures != nil {
		f.t.Fatal(failures[0].Error)
	}
	return messageSeq
}

func (f *changesFixture) listEvents(eventType session.Type) (events []*session.Event) {
	for e, err := range f.newClient().Events(f.t.Context(), f.sessionID, client.EventsQuery{Ascending: true}) {
		if must(f.t, err); e.Type == eventType {
			events = append(events, e)
		}
	}
	return events
}

func (f *changesFixture) readLastPrompt() string {
	data, err := os.ReadFile(filepath.Join(f.control, "prompt"))
	must(f.t, err)
	return string(data)
}

func formatChangedFile(file wire.ChangedFile) string {
	return strings.Join(strings.Fields(fmt.Sprintf("%s %s %s +%d -%d", file.Status, file.OldPath, file.Path, file.Additions, file.Deletions)), " ")
}

// expectChanges checks the list that query selects against lines in the format of formatChangedFile.
func (f *changesFixture) expectChanges(query wire.ChangeQuery, expected ...string) *wire.ChangeList {
	f.t.Helper()
	list, err := f.newClient().ListChanges(f.t.Context(), f.sessionID, query)
	must(f.t, err)
	var actual []string
	for _, file := range list.Items {
		actual = append(actual, formatChangedFile(file))
	}
	if !slices.Equal(actual, expected) || list.Unavailable != "" {
		f.t.Errorf("the changes of %+v are %q (unavailable: %q), expected %q", query, actual, list.Unavailable, expected)
	}
	return list
}

func (f *changesFixture) restoreFiles(seq int64, paths ...string) *wire.RestoreResult {
	f.t.Helper()
	result, err := f.newClient().Restore(f.t.Context(), f.sessionID, wire.Restore{Seq: seq, Paths: paths})
	must(f.t, err)
	return result
}

// readFiles maps each file beneath f.topLevel, outside .git, to its type, executable bit and content.
func (f *changesFixture) readFiles() map[string]string {
	files := map[string]string{}
	must(f.t, filepath.Walk(f.topLevel, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
		case info.IsDir() && info.Name() == ".git":
			return fs.SkipDir
		case info.Mode()&fs.ModeSymlink != 0:
			files[path], err = os.Readlink(path)
		case !info.IsDir():
			var data []byte
			data, err = os.ReadFile(path)
			files[path] = fmt.Sprintf("%o %s", info.Mode()&0o100, data)
		}
		return err
	}))
	return files
}

func (f *changesFixture) expectFiles(expected map[string]string) {
	f.t.Helper()
	if actual := f.readFiles(); !maps.Equal(actual, expected) {
		f.t.Errorf("the files are\n%q\nexpected\n%q", actual, expected)
	}
}

func (d *openAPISpec) checkChangeRoutes() {
	f := newChangesFixture(d.t, "", initScript)
	seq := f.runTurn(`echo one >a.txt; printf 'PNG\0' >b.png`)
	for _, suffix := range []string{"/changes?scope=turn&first_page=true", "/changes/file?path=a.txt", "/changes/image?path=b.png&side=new", fmt.Sprint("/restore?seq=", seq)} {
		d.sendAndValidateRequest(f.fixture, f.formatRoute("GET", suffix), "", 200)
	}
	d.sendAndValidateRequest(f.fixture, f.formatRoute("POST", "/commit"), `{"message":"Add a","paths":["a.txt"]}`, 200)
	d.sendAndValidateRequest(f.fixture, f.formatRoute("POST", "/restore"), fmt.Sprintf(`{"seq":%d}`, seq), 200)
	d.sendAndValidateRequest(f.fixture, f.formatRoute("GET", "/events"), "", 200)
}
