package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"example.com/wheelhouse/internal/host"
	"example.com/wheelhouse/internal/host/sandbox"
)

const (
	// lastHandshakeVersion is the last protocol version that begins with initialize rather than server/discover.
	lastHandshakeVersion = "2025-11-25"
	// discoverTimeout bounds server/discover, which older servers may ignore. The SDK then tries initialize.
	discoverTimeout = 5 * time.Second
	maxMessageBytes = 32 << 20
)

var errMessageTooLarge = fmt.Errorf("it sent a message over the limit of %d MB", maxMessageBytes>>20)

// dialServer returns a transport to the server and, over stdio, its new process. streamCtx cancels HTTP GET streams.
func (c *connection) dialServer(streamCtx context.Context) (sdk.Transport, host.Process, error) {
	settings, h := c.settings, c.host
	if settings.URL != "" {
		// With no OAuth handler, the SDK never repeats a POST. It only resumes a broken stream, with a GET.
		client := &http.Client{Transport: httpTransport{settings: settings, tokens: c.tokens, streamCtx: streamCtx}}
		return &sdk.StreamableClientTransport{Endpoint: settings.URL, HTTPClient: client, MaxEventSize: maxMessageBytes}, nil, nil
	}
	process, err := h.Start(host.Command{Args: settings.Command, Env: settings.Env, Dir: settings.Cwd, Sandbox: sandbox.Policy(settings.GetSandbox())})
	if err != nil {
		return nil, nil, err
	}
	return &sdk.IOTransport{Reader: newLineRewriter(process.Stdout(), c.filterStdoutLine), Writer: handshakeWriter{process.Stdin(), &c.established}, MaxLineLength: maxMessageBytes}, process, nil
}

// handshakeWriter ignores a closed standard input until the connection is established. The handshake with a process that has exited
// then fails at the end of its standard output, so the error can quote that output.
type handshakeWriter struct {
	io.WriteCloser
	established *atomic.Bool
}

func (w handshakeWriter) Write(message []byte) (int, error) {
	byteCount, err := w.WriteCloser.Write(message)
	if isDisconnectError(err) && !w.established.Load() {
		return len(message), nil
	}
	return byteCount, err
}

// filterStdoutLine returns the message in line, or nil if line is log output.
func (c *connection) filterStdoutLine(line []byte) []byte {
	if message := extractMessage(line); message != nil {
		return append(annotateSchemas(message, ""), '\n')
	}
	if text := strings.TrimSpace(strings.ToValidUTF8(string(line), "")); text != "" {
		c.lastSkippedLine.Store(&text)
	}
	return nil
}

func (c *connection) newClient() *sdk.Client {
	client := sdk.NewClient(&sdk.Implementation{Name: "wheelhouse", Title: "Wheelhouse", Version: "1"}, &sdk.ClientOptions{
		// The SDK's default capabilities advertise roots, which a filesystem server would use instead of its configured
		// directories.
		Capabilities:                &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{Form: &sdk.FormElicitationCapabilities{}}},
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { c.changeCount.Add(1) },
		ProgressNotificationHandler: c.handleProgress,
		MultiRoundTrip:              &sdk.MultiRoundTripOptions{Disabled: true}, // callToolUntilComplete replaces this loop.
	})
	client.AddSendingMiddleware(recoverPanics, applyDiscoverTimeout)
	client.AddReceivingMiddleware(recoverPanics, c.calls.handleElicitation)
	return client
}

func applyDiscoverTimeout(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if method == "server/discover" {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, discoverTimeout)
			defer cancel()
		}
		return next(ctx, method, request)
	}
}

// recoverPanics is a middleware that converts a panic to an error. The SDK panics on some messages with null for an object.
func recoverPanics(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (_ sdk.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("malformed %s message (%v)", method, cause)
			}
		}()
		return next(ctx, method, request)
	}
}

// isDisconnectError reports whether err only indicates that the peer closed the connection or session.
func isDisconnectError(err error) bool {
	return slices.ContainsFunc([]error{sdk.ErrConnectionClosed, sdk.ErrSessionMissing, io.EOF, io.ErrUnexpectedEOF, os.ErrClosed, syscall.EPIPE},
		func(target error) bool { return errors.Is(err, target) })
}
