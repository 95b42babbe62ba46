package operations_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/agent/acp"
	"example.com/wheelhouse/internal/agent/remote"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/host"
	"example.com/wheelhouse/internal/runner/operations"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/session"
)

var must = storetest.Must

// setupScript creates a repository whose subdirectory "root" is the agent's only root, and a second repository in that root.
const setupScript = `create() { git init -q -b main; git config user.name Ann; git config user.email ann@example.com; git config commit.gpgsign false; }
mkdir -p root/checkout outside; echo secret >outside/file; echo one >root/file; echo token >root/token; ln -s ../outside root/link
echo checkout >.gitignore; create; git add .; git commit -qm first; echo other >outside/file; git commit -qam second
cd root/checkout; ln -s ../../outside link; create; git add .; git commit -qm first`

// fixture connects the server's end of the requests to a runner's end in one process. The agent has no sandbox, so only the
// runner's validation confines a request.
type fixture struct {
	t               *testing.T
	directory, root string
	handler         *operations.Handler
	handlers        *protocol.Handlers
	proxy           *remote.Operations
}

func newFixture(t *testing.T) *fixture {
	directory, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	f := &fixture{t: t, directory: directory, root: directory + "/root", handlers: protocol.NewHandlers()}
	f.runShell(setupScript)
	settings := config.Coding{Command: []string{"false"}, Roots: []string{f.root}, MaxProcesses: 1}
	settings.Sandbox.Disabled = true
	var machine host.Local
	machine.ServerPaths.Hidden = []string{f.root + "/token"}
	f.handler = operations.New(map[string]agent.Agent{"coder": acp.New(settings, machine)})
	f.handler.Register(f.handlers)
	f.proxy = remote.NewOperations(f.handlers, "laptop", "coder")
	return f
}

func (f *fixture) runShell(script string) string {
	f.t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = f.directory
	output, err := command.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestRunnerRejectsInvalidArguments(t *testing.T) {
	f := newFixture(t)
	const describeState = `find . -name objects -prune -o -print | sort; cat outside/file root/file root/token`
	expectedState := f.runShell(describeState)
	replacer := strings.NewReplacer("$TOP", f.directory, "$HEAD", f.runShell("git rev-parse HEAD"), "$PARENT", f.runShell("git rev-parse HEAD^"),
		"$BLOB", f.runShell("git rev-parse HEAD:root/file"), "$WORKTREE", f.root+"/checkout/"+session.WorktreesPath+"/aaaaaaaa",
		"$BRANCH", "wheelhouse-aaaaaaaa")
	for _, test := range []struct{ method, directory, query, expectedError string }{
		{"resolve_directory", "..", `{}`, "within this agent's roots"},
		{"list_directories", "link", `{}`, "within this agent's roots"},
		{"list_commands", "$TOP", `{}`, "within this agent's roots"},
		{"list_choices", "$TOP", `{}`, "within this agent's roots"},
		{"list_sessions", "$TOP", `{}`, "within this agent's roots"},
		{"open_repository", "$TOP", `{}`, "within this agent's roots"},
		{"replay_session", "", `"../other"`, "is not the id"},
		{"fork_session", "", `{"session_id":"--option"}`, "is not the id"},
		{"read_file", "", `{"path":"link/file","max_bytes":10}`, "no readable file"},
		{"read_file", "", `{"path":"token","max_bytes":10}`, "no readable file"},
		{"read_file", "", `{"path":"file","max_bytes":-1}`, "max_bytes"},
		{"get_file_version", "", `"$TOP/outside/file"`, "outside the agent's roots"},
		{"get_file_version", "", `"$TOP/root/link/file"`, "outside the agent's roots"},
		{"get_file_version", "", `"$TOP/root/token"`, "cannot be inspected"},
		{"list_path_targets", "", `"link/file"`, "outside the agent's roots"},
		{"record_checkpoint", "", `"../heads/x"`, "not a session id"},
		{"record_durable_checkpoint", "", `""`, "not a session id"},
		{"copy_checkpoints", "", `["a","b\ndelete refs/heads/main"]`, "not a session id"},
		{"delete_checkpoints", "", `"*"`, "not a session id"},
		{"compare", "", `["HEAD:outside",""]`, "not a git object id"},
		{"load_review", "", `["HEAD:outside",""]`, "not a git object id"},
		{"list_changed_paths", "", `[["$HEAD","--output=x"]]`, "not a git object id"},
		{"read_blob", "", `"100644 HEAD:outside/file \"file\""`, "not a git object id"},
		{"read_blob", "", `"100644 $HEAD \"file\""`, "bad file"},
		{"load_patch", "", `{"Old":"100644 $PARENT \"file\"","New":"100644 $HEAD \"file\""}`, "blob"},
		{"find_unsafe_changes", "", `{"target":"--help"}`, "not a git object id"},
		{"apply_changes", "", `{"session_id":"a","current":"$HEAD","target":"$PARENT","changes":[{"New":"100644 $BLOB \"../outside/file\""}]}`, "not the path"},
		{"apply_changes", "", `{"session_id":"a","current":"$HEAD","target":"$PARENT","changes":[{"New":"100644 $BLOB \"token\""}]}`, "not a difference"},
		{"commit_changes", "", `{"message":"m","changes":[{"New":"100755 $BLOB \".git/hooks/post-commit\""}]}`, "not the path"},
		{"commit_changes", "", `{"message":"m","changes":[{"New":"100644 $BLOB \"token\""}]}`, "hidden"},
		{"get_worktree_status", "checkout", `{}`, "no worktree"},
		{"remove_worktree", "checkout", `{"worktree":{"directory":"$WORKTREE","branch":"main"},"discards_work":true}`, "not a worktree"},
		{"add_worktree", "checkout", `{"worktree":{"directory":"$TOP/outside/new","branch":"$BRANCH"}}`, "not a worktree"},
		{"add_worktree", "", `{"worktree":{"directory":"$WORKTREE","branch":"$BRANCH"},"working_directory":"$WORKTREE"}`, "not a worktree"},
		{"add_worktree", "checkout", `{"worktree":{"directory":"$WORKTREE","branch":"$BRANCH"},"working_directory":"$TOP/outside/new"}`, "not in the worktree"},
		{"add_worktree", "checkout", `{"worktree":{"directory":"$WORKTREE","branch":"$BRANCH"},"working_directory":"$WORKTREE/link/new"}`, "not a directory"},
		{"merge", "checkout", `{"worktree":{"directory":"$WORKTREE","branch":"$BRANCH"},"status":{"Source":{"Commit":"--strategy=x"}}}`, "not a git object id"},
	} {
		request := replacer.Replace(fmt.Sprintf(`{"agent_id":"coder","directory":%q,"query":%s}`, test.directory, test.query))
		if response, err := f.handlers.CallRaw(t.Context(), test.method, json.RawMessage(request)); err == nil || !strings.Contains(err.Error(), test.expectedError) {
			t.Errorf("%s %s gave %s (%v), expected an error with %q", test.method, request, response, err, test.expectedError)
		}
	}
	if actual := f.runShell(describeState); actual != expectedState {
		t.Errorf("the files are\n%s\nexpected\n%s", actual, expectedState)
	}
}

func TestRestoreOfFileWhoseNameIsNotUTF8(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	repository, err := f.proxy.OpenRepository(ctx, "")
	must(t, err)
	before, err := repository.RecordCheckpoint(ctx, "session")
	must(t, err)
	f.runShell(`printf 'caf\351\n' >"$(printf 'root/caf\351')"`)
	after, err := repository.RecordDurableCheckpoint(ctx, "session")
	must(t, err)
	changes, err := repository.Compare(ctx, after, before)
	must(t, err)
	if paths, err := repository.ListChangedPaths(ctx, [][2]string{{before, after}}); len(changes) != 1 || !paths[changes[0].GetPath()] {
		t.Fatalf("the changes are %+v, and the paths are %v (%v)", changes, paths, err)
	}
	if patch, err := repository.LoadPatch(ctx, changes[0]); err != nil || !slices.Equal(patch.Hunks[0].Lines, []string{"-caf\uFFFD"}) {
		t.Errorf("the patch is %+v (%v)", patch, err)
	}
	_, err = repository.ApplyChanges(ctx, "session", after, before, changes)
	must(t, err)
	if remaining, err := repository.Compare(ctx, before, git.WorkTreeRevision); err != nil || remaining != nil {
		t.Errorf("the changes after the restore are %+v (%v)", remaining, err)
	}
}

// recordingTurn keeps the last approval request and the last result.
type recordingTurn struct {
	agent.Turn
	directory string
	request   agent.ApprovalRequest
	result    agent.Result
}

func (r *recordingTurn) GetInfo(context.Context) (*session.Info, error) {
	return &session.Info{Folder: r.directory}, nil
}

func (r *recordingTurn) RequestApprovals(requests ...agent.ApprovalRequest) error {
	r.request = requests[0]
	return nil
}

func (r *recordingTurn) RecordSteps(steps ...agent.Step) error {
	r.result = steps[0].Result
	return nil
}

func TestEditOutsideRootsCarriesItsFileVersions(t *testing.T) {
	f := newFixture(t)
	path, recorded := f.directory+"/outside/file", &recordingTurn{directory: f.root}
	turn := f.handler.WrapTurn("coder", recorded)
	_, err := turn.GetInfo(t.Context())
	must(t, err)
	arguments := json.RawMessage(fmt.Sprintf(`{"file_path":%q,"content":"edited"}`, path))
	must(t, turn.RequestApprovals(agent.ApprovalRequest{CallID: "call", Server: config.CodingServer, Tool: "edit", Arguments: arguments}))
	before, err := f.proxy.GetFileVersion(path)
	must(t, err)
	targets, err := f.proxy.ListPathTargets("", f.root, path)
	if files := recorded.request.Files; !slices.Equal(files.Versions, []session.FileVersion{before}) || !slices.Equal(files.Targets, targets) || err != nil {
		t.Errorf("the request has %+v, expected the version %v and the targets %q (%v)", files, before, targets, err)
	}

	f.runShell("echo edited >outside/file")
	must(t, turn.RecordSteps(agent.Step{Type: session.ToolResult, CallID: "call"}))
	if after, err := f.proxy.GetFileVersion(path); after == before || !slices.Equal(recorded.result.FileVersions, []session.FileVersion{after}) {
		t.Errorf("the result has the versions %v, expected %v (%v)", recorded.result.FileVersions, after, err)
	}
}

// storedStateTurn belongs to a session whose agent has the session id agentSessionID.
type storedStateTurn struct {
	agent.Turn
	agentSessionID string
}

func (s storedStateTurn) GetInfo(context.Context) (*session.Info, error) {
	return &session.Info{Agent: &session.AgentState{SessionID: s.agentSessionID}}, nil
}

func TestTurnRejectsInvalidAgentSessionID(t *testing.T) {
	handler := operations.New(map[string]agent.Agent{"coder": acp.New(config.Coding{}, host.Local{})})
	for id, isValid := range map[string]bool{"": true, "ses_1": true, "../other": false, "--option": false} {
		if _, err := handler.WrapTurn("coder", storedStateTurn{agentSessionID: id}).GetInfo(t.Context()); (err == nil) != isValid {
			t.Errorf("the id %q gave the error %v, expected valid = %t", id, err, isValid)
		}
	}
}
