// Command wasmbuild compiles the browser program against a copy of go-app without
// its server-side code. The linker keeps the package initializers of net/http and
// crypto once they are imported, which adds 0.4 MB to the compressed bundle.
// The copy also starts each frame in a new browser task.
// `make build` runs it from the root of the repository. It writes, in .cache/wasm:
//
//	go-app/          the pruned copy
//	go.mod, go.sum   the repository's, with a replace directive for the copy
//	app.wasm         the program
//
// Every other build, including `go vet` for js/wasm, uses go-app unchanged.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const (
	mainPackage     = "./wasm"
	outputDirectory = ".cache/wasm"
	goAppDirectory  = outputDirectory + "/go-app"
	modfileFlag     = "-modfile=" + outputDirectory + "/go.mod"
)

// forbiddenImports are the packages that must not be linked into the browser bundle. Importing one fails the build, even if the
// bundle is within its size budget.
var forbiddenImports = []string{"net/http", "crypto/rand"}

// inliningFlags disable inlining in go-app and in this module, which makes the compressed bundle 5% smaller. The markdown renderer
// keeps it, because it would be 15% slower. Of the patterns that match a package, the last one applies.
var inliningFlags = []string{
	"-gcflags=" + goAppModule + "/...=-l",
	"-gcflags=example.com/wheelhouse/...=-l",
	"-gcflags=example.com/wheelhouse/app/markdown=",
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("wasmbuild: ")
	if err := buildWasmProgram(); err != nil {
		log.Fatal(err)
	}
}

func buildWasmProgram() error {
	if err := os.RemoveAll(outputDirectory); err != nil {
		return err
	}
	sourceDirectory, err := downloadGoApp()
	if err != nil {
		return err
	}
	if err := copyGoAppWithoutServerCode(sourceDirectory, goAppDirectory); err != nil {
		return fmt.Errorf("prune %s: %w", sourceDirectory, err)
	}
	if err := writeModfile(); err != nil {
		return err
	}
	if err := checkForbiddenImports(modfileFlag, mainPackage); err != nil {
		return err
	}
	_, err = runGo(slices.Concat([]string{"build", modfileFlag, "-trimpath", "-ldflags=-s -w"}, inliningFlags, []string{"-o", outputDirectory + "/app.wasm", mainPackage})...)
	return err
}

// downloadGoApp returns go-app's directory in the module cache.
func downloadGoApp() (string, error) {
	output, err := runGo("mod", "download", "-json", goAppModule)
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, output) // with -json, the cause is on stdout
	}
	var module struct{ Version, Dir string }
	if err := json.Unmarshal(output, &module); err != nil {
		return "", err
	}
	if module.Version != goAppVersion {
		return "", fmt.Errorf("go.mod requires go-app %s, expected %s: review the patches in tools/wasmbuild/prune.go and update goAppVersion", module.Version, goAppVersion)
	}
	return module.Dir, nil
}

// writeModfile copies go.mod and go.sum to outputDirectory, adding a replace directive for the pruned copy of go-app. The
// -overlay flag is not an option, because it cannot replace files in the module cache.
func writeModfile() error {
	for name, suffix := range map[string]string{"go.mod": "\nreplace " + goAppModule + " => ./" + goAppDirectory + "\n", "go.sum": ""} {
		content, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(outputDirectory+"/"+name, append(content, suffix...), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// checkForbiddenImports runs `go list` with listArguments, and fails if a listed package or one of its dependencies imports a
// package in forbiddenImports.
func checkForbiddenImports(listArguments ...string) error {
	output, err := runGo(append([]string{"list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`}, listArguments...)...)
	if err != nil {
		return err
	}
	// Dependencies are listed first, so the reverse order reports the outermost importer.
	for _, line := range slices.Backward(strings.Split(string(output), "\n")) {
		importer, imports, _ := strings.Cut(line, " ")
		for imported := range strings.FieldsSeq(imports) {
			if slices.Contains(forbiddenImports, imported) {
				return fmt.Errorf("%s imports %s, which must stay out of the browser bundle: move that code to a file with `//go:build !js`", importer, imported)
			}
		}
	}
	return nil
}

// runGo runs the go command for js/wasm and returns its standard output.
func runGo(arguments ...string) ([]byte, error) {
	cmd := exec.Command("go", arguments...)
	cmd.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "GOWORK=off") // workspace mode rejects -modfile
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("go %s: %w", strings.Join(arguments, " "), err)
	}
	return output, err
}
