# Building needs Go and make, and npm for the maths and diagram renderers. FAST=1 skips the slow, tight compression.

PREFIX ?= /usr/local
# zsh and sh leave the tilde of PREFIX=~/.local as it is.
BINDIR = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))/bin

# The most that the main bundle may weigh with brotli, in bytes.
BUNDLE_BUDGET := 2200000

# Outside a git checkout this is empty, and the program reports its module's version.
VERSION ?= $(shell test -e .git && git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# Both settings are part of the build cache's key. With the same values for every
# command, build, vet, lint and tests compile each dependency once.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath

SERVER_LDFLAGS := -s -w -X example.com/wheelhouse/internal/cli.buildVersion=$(VERSION)
BUILD_SERVER := go build -ldflags='$(SERVER_LDFLAGS)' -o bin/wheelhouse .
WASM := GOOS=js GOARCH=wasm

# What reaches the bundle. The server's packages do not build for js/wasm.
BROWSER_PACKAGES := ./wasm/... ./app/... ./client/... ./session/...

.PHONY: build run install dist test test-unit test-wasm test-peers lint bench soak clean

build:
	GOOS= GOARCH= go run ./tools/wasmbuild
	GOOS= GOARCH= go run ./tools/bundle -wasm .cache/wasm/app.wasm -goroot "$$(go env GOROOT)" $(if $(FAST),-fast) $(BUNDLE_FLAGS)
	$(BUILD_SERVER)

run: build
	bin/wheelhouse serve $(ARGS)

install: build
	install -d "$(BINDIR)"
	install -m 755 bin/wheelhouse "$(BINDIR)/wheelhouse"

# A release must not lack the renderers.
dist: BUNDLE_FLAGS += -require-renderers
dist: build
	scripts/dist '$(or $(VERSION),devel)' '$(SERVER_LDFLAGS)' $(PLATFORMS)

# The budget is for the tight compression, so FAST=1 does not check it.
test: test-wasm
	$(MAKE) --no-print-directory build BUNDLE_FLAGS='$(if $(FAST),,-budget $(BUNDLE_BUDGET))'
	scripts/test

# For the edit-test loop: no browser, npm or PostgreSQL, and no bundle is built.
# The tests of the client and the commands run bin/wheelhouse.
test-unit: test-wasm
	$(BUILD_SERVER)
	WHEELHOUSE_TEST_DATABASE= go test -short $$(go list ./... | grep -Ev '/e2e(/|$$)')

# Code that relies on WebAssembly's single thread is tested in Node.js. Go's loader refuses an environment over 8 KB.
test-wasm:
	$(WASM) go test -exec="env -i 'PATH=$$PATH' $$(go env GOROOT)/lib/wasm/go_js_wasm_exec" ./app/offline

test-peers: build
	@command -v tmux >/dev/null || echo "Skipped: the terminal hooks' tests, because tmux is missing. To test these too, run: sudo apt-get install tmux" >&2
	go test -count=1 -timeout 20m -tags peers ./e2e/peers/...

lint:
	go vet ./...
	$(WASM) go vet $(BROWSER_PACKAGES)
	golangci-lint run ./...
	$(WASM) golangci-lint run $(BROWSER_PACKAGES)
	cd bench/server && GOOS=linux go vet . && GOOS=linux golangci-lint run .

bench: build
	bench/run $(ARGS)

soak: build
	scripts/soak

clean:
	rm -rf bin dist .cache web/dist/*
