// Package testutil provides test doubles, all on loopback: a scripted [Model], an MCP [Tool] that records its calls, a
// [Proxy] that injects network faults, a second origin ([Site]), and the real binary as a [Server]. Package browser
// adds Chromium.
//
// The package uses only Wheelhouse's public interfaces and imports none of its packages. Every component stops when
// its test ends. A method that waits fails the test after [WaitTimeout], so call such methods from the test's own
// goroutine.
package testutil

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// WaitTimeout is the timeout of every wait in the tests. A long value does not slow down passing tests. It must exceed the
// page's timeout for a WebSocket that receives no data, and allow for parallel tests that share one core.
const WaitTimeout = 90 * time.Second

// WaitUntil waits until check returns nil, or fails the test with its last error.
func WaitUntil(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(WaitTimeout)
	// The interval grows, because a check in a browser costs milliseconds of the CPU time that the awaited work needs.
	interval := 15 * time.Millisecond
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", WaitTimeout, err)
		}
		time.Sleep(interval)
		interval = min(interval*5/4, 100*time.Millisecond)
	}
}

func waitForClose(t testing.TB, done <-chan struct{}, failureMessage string) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(WaitTimeout):
		t.Fatalf("after %v: %s", WaitTimeout, failureMessage)
	}
}

// waitForNthItem polls list until it returns at least n items, and returns the nth, counting from 1.
func waitForNthItem[T any](t testing.TB, what string, n int, list func() []T) T {
	t.Helper()
	var items []T
	WaitUntil(t, func() error {
		if items = list(); len(items) < n {
			return fmt.Errorf("found %d %s, expected at least %d", len(items), what, n)
		}
		return nil
	})
	return items[n-1]
}

// RequireProgram returns the path of the first installed entry of programs. If none is installed, it skips the test, or fails
// the test when CI=true.
func RequireProgram(t testing.TB, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	stop := t.Skipf
	if os.Getenv("CI") == "true" {
		stop = t.Fatalf
	}
	stop("none of the required programs is installed: %s", strings.Join(programs, ", "))
	return ""
}

// A Gate blocks a model stream, a tool call or a proxied request at a known point, so that a test can reproduce a race
// deterministically.
type Gate struct {
	t                      testing.TB
	reached, released      chan struct{}
	reachOnce, releaseOnce sync.Once
}

// NewGate returns an unreleased gate, for use as a [Step] of a scripted reply.
func NewGate(t testing.TB) *Gate {
	return &Gate{t: t, reached: make(chan struct{}), released: make(chan struct{})}
}

// WaitReached waits until a stream, tool call or request has reached the gate.
func (g *Gate) WaitReached() {
	g.t.Helper()
	waitForClose(g.t, g.reached, "no stream, tool call or request has reached the gate")
}

// Release unblocks all current and future waiters of the gate.
func (g *Gate) Release() { g.releaseOnce.Do(func() { close(g.released) }) }

// waitForRelease marks the gate as reached, and blocks until it is released, ctx is cancelled or the test ends.
func (g *Gate) waitForRelease(ctx context.Context) {
	g.reachOnce.Do(func() { close(g.reached) })
	select {
	case <-g.released:
	case <-ctx.Done():
	case <-g.t.Context().Done():
	}
}

// syncList is a mutex-protected list that handlers append to while the test reads it.
type syncList[T any] struct {
	mu    sync.Mutex
	items []T
}

// appendItem appends item and returns the new length of the list.
func (r *syncList[T]) appendItem(item T) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items, item)
	return len(r.items)
}

func (r *syncList[T]) copyItems() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.items)
}

// removeFirst removes and returns the first item that matches.
func (r *syncList[T]) removeFirst(match func(T) bool) (item T, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.items, match)
	if i < 0 {
		return item, false
	}
	item = r.items[i]
	r.items = slices.Delete(r.items, i, i+1)
	return item, true
}

// startHTTPServer serves handler until the test ends, and then closes all connections, including active streams.
func startHTTPServer(t testing.TB, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		_ = server.Config.Close()
		server.Close()
	})
	return server
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startTCPServer calls handle for each TCP connection until the test ends, and returns the listen address.
func startTCPServer(t testing.TB, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go handle(conn)
		}
	}()
	return listener.Addr().String()
}
