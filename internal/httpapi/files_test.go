package httpapi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/session/wire"
)

// commandAgentScript is an ACP agent that reports one slash command after each response.
const commandAgentScript = `while read -r request; do
	id=${request#*'"id":'}
	echo '{"jsonrpc":"2.0","id":'"${id%%,*}"',"result":{"protocolVersion":1,"sessionId":"s"}}'
	echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":' \
		'{"sessionUpdate":"available_commands_update","availableCommands":[{"name":"init"}]}}}'
done`

const pngSignature = "\x89PNG\r\n\x1a\n"

// startServerWithFiles writes files to a new root, and returns a server whose data directory is root/data, and a session in root.
func startServerWithFiles(t *testing.T, files map[string]string) (f *fixture, root, sessionPath string) {
	root = t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	var c config.Config
	must(t, c.AddCodingAgentFromCommand("sh agent.sh"))
	must(t, c.AddCodingAgentRoots([]string{root}))
	f = startServer(t, c)
	f.stop()
	f.options.DataDir = filepath.Join(root, "data")
	f.startServer()
	return f, root, f.createSessionViaRoute("POST /v1/sessions", `{"agent_id":"coder"}`)
}

func (d *openAPISpec) checkFileRoutes() {
	f, _, sessionPath := startServerWithFiles(d.t, map[string]string{"agent.sh": commandAgentScript, "a.png": pngSignature})
	for _, route := range []string{"/v1/agents/coder/files?q=a", sessionPath + "/files?q=a", sessionPath + "/file?path=agent.sh", sessionPath + "/image?path=a.png"} {
		d.sendAndValidateRequest(f, "GET "+route, "", 200)
	}
	if body := d.sendAndValidateRequest(f, "GET /v1/agents/coder/commands", "", 200); !strings.Contains(body, `"init"`) {
		d.t.Errorf("expected the command init, got %s", body)
	}
}

func TestReadSessionFile(t *testing.T) {
	largeText := strings.Repeat("123456789\n", 200_000)
	f, root, sessionPath := startServerWithFiles(t, map[string]string{
		"src/é b.txt": "one\r\ntwo", "-empty": "", "a.png": pngSignature, "a.bin": "a\x00b", "large.txt": largeText, "data/secret": "secret",
	})
	must(t, os.Symlink("src/é b.txt", root+"/link"))
	for query, expected := range map[string]wire.File{
		"link":           {Path: "src/é b.txt", Kind: wire.TextFile, Size: 8, Text: "one\r\ntwo"},
		root + "/-empty": {Path: "-empty", Kind: wire.TextFile},
		"a.png":          {Path: "a.png", Kind: wire.ImageFile, Size: 8},
		"a.bin":          {Path: "a.bin", Kind: wire.BinaryFile, Size: 3},
		"large.txt":      {Path: "large.txt", Kind: wire.TextFile, Size: 2_000_000, Text: largeText[:wire.MaxFileTextBytes/10*10], Truncated: true},
	} {
		if actual := requestJSON[wire.File](f, "GET "+sessionPath+"/file?path="+query, ""); actual != expected {
			t.Errorf("path %s: got %+.40v, expected %+.40v", query, actual, expected)
		}
	}
	if data, err := f.newClient().ReadSessionImage(t.Context(), filepath.Base(sessionPath), "a.png"); string(data) != pngSignature {
		t.Errorf("ReadSessionImage returned %q, %v, expected %q", data, err, pngSignature)
	}
	f.sendRequestExpectingError("GET "+sessionPath+"/image?path=link", "", 400, "not a PNG")

	outsideFile := filepath.Join(t.TempDir(), "outside")
	must(t, os.WriteFile(outsideFile, []byte("secret"), 0o600))
	must(t, os.Symlink(outsideFile, root+"/outside-link"))
	must(t, os.Symlink("data", root+"/data-link"))
	must(t, syscall.Mkfifo(root+"/fifo", 0o600))
	relativeOutsideFile, _ := filepath.Rel(root, outsideFile)
	for _, path := range []string{"", "missing", "src", "fifo", outsideFile, relativeOutsideFile, "outside-link", "data/secret", "data-link/secret"} {
		f.sendRequestExpectingError("GET "+sessionPath+"/file?path="+path, "", 404, "no readable file")
	}
}

func TestFindFiles(t *testing.T) {
	f, root, sessionPath := startServerWithFiles(t, map[string]string{
		".gitignore": "ignored/\n", "ignored/main.go": "", "node_modules/main.js": "", "cmd/Main.go": "", "cmd/domain.go": "", "data/main.key": "",
	})
	expectPaths := func(route string, expected ...string) {
		t.Helper()
		if actual := requestJSON[wire.List[string]](f, "GET "+route, "").Items; !slices.Equal(actual, expected) {
			t.Errorf("%s: got %q, expected %q", route, actual, expected)
		}
	}
	expectPaths(sessionPath+"/files?q=main", "cmd/Main.go", "ignored/main.go", "cmd/domain.go")
	must(t, exec.Command("git", "init", "-q", root).Run())
	expectPaths(sessionPath+"/files?q=main", "cmd/Main.go", "node_modules/main.js", "cmd/domain.go")
	expectPaths(sessionPath+"/files?q=cmd", "cmd/", "cmd/Main.go", "cmd/domain.go")
	expectPaths(sessionPath+"/files?q=cmd/", "cmd/Main.go", "cmd/domain.go")
	expectPaths("/v1/agents/coder/files?folder=cmd&q=dmg", "domain.go")
	f.sendRequestExpectingError("GET /v1/agents/coder/files?folder=..", "", 400, "roots")
}

func TestIgnoredFileRequiresRightToDecide(t *testing.T) {
	f, root, sessionPath := startServerWithFiles(t, map[string]string{".gitignore": "keys/\n.env\n", ".env": "secret", "keys/a.png": pngSignature, "a.txt": "a"})
	must(t, os.Symlink(".env", root+"/link"))
	f.sendRequestExpecting2xx("POST "+sessionPath+"/share", `{"shared":true}`)
	viewer := f.createClientWithNewToken("reader", "viewer")

	viewer.sendRequestExpectingError("GET "+sessionPath+"/file?path=.env", "", 403, "may decide")
	must(t, exec.Command("git", "init", "-q", root).Run())
	for _, query := range []string{"/file?path=.env", "/file?path=link", "/image?path=keys/a.png"} {
		viewer.sendRequestExpectingError("GET "+sessionPath+query, "", 403, "may decide")
	}
	if text := requestJSON[wire.File](viewer, "GET "+sessionPath+"/file?path=a.txt", "").Text; text != "a" {
		t.Errorf("the viewer role read %q from a.txt, expected a", text)
	}
	if text := requestJSON[wire.File](f, "GET "+sessionPath+"/file?path=.env", "").Text; text != "secret" {
		t.Errorf("the owner read %q from .env, expected secret", text)
	}
}
