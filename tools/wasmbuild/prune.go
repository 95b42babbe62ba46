package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	goAppModule = "github.com/maxence-charriere/go-app/v10"
	// goAppVersion is the version that deletedFiles and patches were written for.
	goAppVersion = "v10.1.11"
)

// copiedPackages are go-app's pkg/app and its only dependency within the module.
var copiedPackages = []string{"pkg/app", "pkg/errors"}

// deletedFiles are the files of go-app's pkg/app that the copy omits. They define Handler, GenerateStaticWebsite and AES
// encryption.
var deletedFiles = []string{"http.go", "wasm.go", "crypto.go"}

// A patch replaces text that must occur exactly once in a file of pkg/app.
type patch struct{ file, oldText, newText string }

var patches = []patch{
	// Remove HTTP file serving from go-app's LocalDir, and keep its path resolution.
	{"resource.go", "\t\"net/http\"\n", ""},
	{"resource.go", "\t\tHandler:   http.FileServer(http.Dir(directory)),\n", ""},
	{"resource.go", "\thttp.Handler\n", ""},
	// Remove the dependency on google/uuid, which imports crypto/rand.
	{"context.go", "\t\"github.com/google/uuid\"\n", ""},
	{"context.go", "uuid.NewString()", "newRandomID()"},
	{"state.go", "\t\"github.com/google/uuid\"\n", ""},
	{"state.go", "uuid.NewString()", "newRandomID()"},
	// Start each frame in a new browser task. Go runs an expired timer in the current task, which joins slow work and the following
	// renders into one long task.
	{"engine.go", "time.NewTicker(currentFrameDuration)", "newFrameTimer(currentFrameDuration)"},
}

// replacementSource is Go source added to the pruned copy. It defines the identifiers that the patches and the remaining
// files of pkg/app refer to.
const replacementSource = `package app

import (
	"encoding/hex"
	"errors"
	"syscall/js"
	"time"
)

var errNoEncryption = errors.New("go-app's encryption is removed from this build by tools/wasmbuild")

func encrypt(string, []byte) ([]byte, error) { return nil, errNoEncryption }
func decrypt(string, []byte) ([]byte, error) { return nil, errNoEncryption }

func newRandomID() string {
	id := make([]byte, 16)
	js.CopyBytesToGo(id, js.Global().Get("crypto").Call("getRandomValues", js.Global().Get("Uint8Array").New(len(id))))
	return hex.EncodeToString(id)
}

// frameTimer has the methods of time.Ticker that the engine uses. It fires once per Reset, from the browser's setTimeout.
type frameTimer struct {
	C         chan struct{}
	onTimeout js.Func
	timeoutID js.Value
	// hiddenTabTimer replaces setTimeout in a hidden tab, where the browser can delay a timeout by a minute. Go also runs an
	// expired timer on any other event, such as a WebSocket message.
	hiddenTabTimer *time.Timer
}

func newFrameTimer(delay time.Duration) *frameTimer {
	t := &frameTimer{C: make(chan struct{}, 1)}
	t.onTimeout = js.FuncOf(func(js.Value, []js.Value) any {
		t.timeoutID = js.Undefined()
		t.sendTick()
		return nil
	})
	t.Reset(delay)
	return t
}

func (t *frameTimer) sendTick() {
	select {
	case t.C <- struct{}{}:
	default:
	}
}

// Reset sets no timeout for a delay of an hour, which the engine passes when it is idle.
func (t *frameTimer) Reset(delay time.Duration) {
	switch t.Stop(); {
	case delay >= time.Hour:
	case js.Global().Get("document").Get("hidden").Bool():
		t.hiddenTabTimer = time.AfterFunc(delay, t.sendTick)
	default:
		t.timeoutID = js.Global().Call("setTimeout", t.onTimeout, delay.Milliseconds())
	}
}

func (t *frameTimer) Stop() {
	if t.hiddenTabTimer != nil {
		t.hiddenTabTimer.Stop()
		t.hiddenTabTimer = nil
	}
	if !t.timeoutID.IsUndefined() {
		js.Global().Call("clearTimeout", t.timeoutID)
		t.timeoutID = js.Undefined()
	}
}
`

// copyGoAppWithoutServerCode writes the browser-side code of the go-app module to targetDirectory, which must not exist.
func copyGoAppWithoutServerCode(sourceDirectory, targetDirectory string) error {
	for _, name := range copiedPackages {
		if err := os.CopyFS(filepath.Join(targetDirectory, name), os.DirFS(filepath.Join(sourceDirectory, name))); err != nil {
			return err
		}
	}
	// Copy go-app's go.mod unchanged, so that the build selects the same dependency versions.
	modfile, err := os.ReadFile(filepath.Join(sourceDirectory, "go.mod"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(targetDirectory, "go.mod"), modfile, 0o644); err != nil {
		return err
	}
	packageDirectory := filepath.Join(targetDirectory, "pkg/app")
	for _, name := range deletedFiles {
		if err := os.Remove(filepath.Join(packageDirectory, name)); err != nil {
			return err
		}
	}
	for _, p := range patches {
		if err := p.apply(packageDirectory); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(packageDirectory, "pruned.go"), []byte(replacementSource), 0o644)
}

func (p patch) apply(directory string) error {
	path := filepath.Join(directory, p.file)
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if count := strings.Count(string(content), p.oldText); count != 1 {
		return fmt.Errorf("%s contains %q %d times, expected once: update the patches in tools/wasmbuild/prune.go", p.file, p.oldText, count)
	}
	return os.WriteFile(path, []byte(strings.Replace(string(content), p.oldText, p.newText, 1)), 0o644)
}
