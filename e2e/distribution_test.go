package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/internal/store/storetest"
	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
	"example.com/wheelhouse/web"
)

// mustRunCommand runs cmd and returns its combined stdout and stderr. It fails the test if cmd returns an error.
func mustRunCommand(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
	return string(output)
}

// standaloneServer is a running copy of the wheelhouse binary, in a directory outside the source tree.
type standaloneServer struct {
	t      *testing.T
	url    string
	client *client.Client
	cmd    *exec.Cmd
}

// startStandaloneServer copies the binary to dir and runs `serve` there, with HOME set to dir and PATH to path.
// wrapper is an optional command prefix.
func startStandaloneServer(t *testing.T, dir, path string, wrapper []string, flags ...string) *standaloneServer {
	t.Helper()
	mustRunCommand(t, exec.Command("install", testutil.FindBinary(t), dir))
	words := append(append(wrapper, "./wheelhouse", "serve", "--addr", "127.0.0.1:0"), flags...)
	s := &standaloneServer{t: t, cmd: exec.Command(words[0], words[1:]...)}
	s.cmd.Dir, s.cmd.Stderr = dir, t.Output()
	s.cmd.Env = []string{"HOME=" + dir, "PATH=" + path, "WHEELHOUSE_TOKEN=" + testutil.Token}
	stdout, err := s.cmd.StdoutPipe()
	storetest.Must(t, err)
	storetest.Must(t, s.cmd.Start())
	t.Cleanup(func() {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	})
	_, err = fmt.Fscanf(bufio.NewReader(stdout), "Wheelhouse is serving %s", &s.url)
	storetest.Must(t, err)
	s.url = strings.TrimSuffix(s.url, "/")
	s.client, err = client.New(s.url, testutil.Token)
	storetest.Must(t, err)
	return s
}

// runSessionAndAllowToolCall sends text to a new session of agentID and allows the resulting tool call. It returns the tool
// result after the run has completed.
func (s *standaloneServer) runSessionAndAllowToolCall(agentID, text string) string {
	t, ctx := s.t, s.t.Context()
	t.Helper()
	info, err := s.client.CreateSession(ctx, wire.NewSession{AgentID: agentID, Text: text})
	storetest.Must(t, err)
	var result string
	testutil.WaitUntil(t, func() error {
		for event, err := range s.client.Events(ctx, info.ID, client.EventsQuery{Ascending: true}) {
			storetest.Must(t, err)
			switch event.Type {
			case session.ApprovalRequested:
				_, _ = s.client.Resolve(ctx, info.ID, event.CallID, wire.Resolve{Decision: session.Allow}) // fails on later polls, when the approval is already decided
			case session.ToolResult:
				result = session.TextOf(event.Content)
			case session.RunFailed:
				t.Fatal(event.Error)
			case session.RunCompleted:
				return nil
			}
		}
		return fmt.Errorf("the run of %q has not completed", text)
	})
	return result
}

func (s *standaloneServer) getResponseBody(path string) string {
	s.t.Helper()
	response, err := http.Get(s.url + path)
	storetest.Must(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	storetest.Must(s.t, err)
	return string(body)
}

func TestStandaloneBinaryRunsDemoAgent(t *testing.T) {
	dir := t.TempDir()
	s := startStandaloneServer(t, dir, "", nil)
	bundle := regexp.MustCompile(`app\.\w+\.wasm`).FindString(s.getResponseBody("/login"))
	if !strings.HasPrefix(s.getResponseBody(web.AssetsPath+bundle), "\x00asm") {
		t.Errorf("the page's bundle, %q, is not WebAssembly", bundle)
	}
	_, file, _ := strings.Cut(s.runSessionAndAllowToolCall("demo", "Ahoy"), " bytes to ")
	if note, err := os.ReadFile(file); !strings.HasPrefix(file, dir) || !strings.Contains(string(note), "You wrote: Ahoy") {
		t.Errorf("demo note %q contains %q (%v), expected the message, in the server's directory", file, note, err)
	}
}

func TestStartupRunsNoGarbageCollection(t *testing.T) {
	t.Parallel()
	command := exec.Command(testutil.FindBinary(t), "--version")
	command.Env = []string{"GODEBUG=gctrace=1,gcstoptheworld=1"} // A concurrent collection might not finish, and so not be printed.
	output, err := command.CombinedOutput()
	if err != nil || !regexp.MustCompile(`^wheelhouse version \S+\n$`).Match(output) {
		t.Errorf("--version prints %q (%v), expected only the version", output, err)
	}
}

func TestCLIVersionHelpAndShellCompletion(t *testing.T) {
	wheelhouse := func(args ...string) string {
		return mustRunCommand(t, exec.Command(testutil.FindBinary(t), args...))
	}
	if actual := wheelhouse("--version"); !regexp.MustCompile(`^wheelhouse version \S+\n$`).MatchString(actual) {
		t.Errorf("--version prints %q", actual)
	}
	manual, err := os.ReadFile(filepath.Join(testutil.FindModuleRoot(t), "docs", "configuration.md"))
	storetest.Must(t, err)
	for _, flag := range regexp.MustCompile(`--[a-z-]+`).FindAllString(wheelhouse("serve", "--help"), -1) {
		if flag != "--help" && !strings.Contains(string(manual), "`"+flag+"`") {
			t.Errorf("docs/configuration.md does not document %s", flag)
		}
	}
	for _, c := range [][2]string{
		{"--help", "login-link"},
		{"token create --help", "--role"},
		{"completion bash", "__start_wheelhouse"},
		{"completion zsh", "#compdef wheelhouse"},
		{"completion fish", "complete -c wheelhouse"},
		// The shell completion scripts call the hidden __complete command.
		{"__complete ser", "serve\t"},
		{"__complete serve --pub", "--public-url\t"},
	} {
		if actual := wheelhouse(strings.Fields(c[0])...); !strings.Contains(actual, c[1]) {
			t.Errorf("`wheelhouse %s` prints no %q:\n%s", c[0], c[1], actual)
		}
	}
}

func TestSDKExampleRunsFromExternalModule(t *testing.T) {
	root, dir := testutil.FindModuleRoot(t), t.TempDir()
	example, err := os.ReadFile(filepath.Join(root, "client", "example_test.go"))
	storetest.Must(t, err)
	program := strings.Replace(string(example), "package client_test", "package main", 1) + "\nfunc main() { Example() }\n"
	storetest.Must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o600))
	// Copy Wheelhouse's go.mod and go.sum, so that the example builds from the module cache without network access.
	mustRunCommand(t, exec.Command("cp", filepath.Join(root, "go.mod"), filepath.Join(root, "go.sum"), dir))

	model := testutil.NewModel(t)
	model.QueueReply(testutil.StreamText("Ahoy"))
	server := testutil.NewServer(t, testutil.FormatConfig(model, nil))
	goTool := func(args ...string) string {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off", "WHEELHOUSE_URL="+server.URL, "WHEELHOUSE_TOKEN="+testutil.Token)
		return mustRunCommand(t, cmd)
	}
	goTool("mod", "edit", "-module=example.org/other", "-require=example.com/wheelhouse@v0.0.0", "-replace=example.com/wheelhouse="+root)
	if actual, expected := goTool("run", "."), "user: Hello\nassistant: Ahoy\nrun_completed\n"; actual != expected {
		t.Errorf("the example prints %q, expected %q", actual, expected)
	}
}
