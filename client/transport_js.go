//go:build js

package client

import (
	"context"
	"errors"
	"io"
	"strings"
	"syscall/js"

	"example.com/wheelhouse/session/wire"
)

var errSocketClosed = errors.New("the connection to the server closed")

// NewBrowser returns a client for the server that served the current page, authenticated by the browser's cookie and device
// secret. prefix is the URL path prefix of the app: "", "/" or "/a/b".
func NewBrowser(prefix string) *Client {
	prefix = strings.TrimRight(prefix, "/")
	return NewWithTransport(browserTransport{js.Global().Get("location").Get("origin").String() + prefix, newDeviceSecretStorage(prefix)})
}

// browserTransport implements [Transport] with the browser's fetch and WebSocket APIs, because net/http's client would add a
// megabyte to the bundle.
type browserTransport struct {
	base         string
	deviceSecret deviceSecretStorage
}

func (b browserTransport) Do(ctx context.Context, request Request) (Response, error) {
	if request.Progress != nil {
		return b.uploadWithProgress(ctx, request)
	}
	headers := js.Global().Get("Object").New()
	for name, value := range request.Header {
		headers.Set(name, value)
	}
	headers.Set(wire.DeviceSecretHeader, b.deviceSecret.read())
	controller := js.Global().Get("AbortController").New()
	options := js.ValueOf(map[string]any{
		"method": request.Method, "headers": headers, "signal": controller.Get("signal"), "redirect": "error",
		// no-store keeps responses off the disk, and stops a request from queueing behind a stalled one for the same
		// URL.
		"cache": "no-store",
	})
	if len(request.Body) > 0 {
		options.Set("body", bytesToJS(request.Body))
	}
	stop := context.AfterFunc(ctx, func() { controller.Call("abort") })
	response, err := awaitPromise(js.Global().Call("fetch", b.base+request.Path, options))
	if err != nil {
		stop()
		return Response{}, err
	}
	if secret := stringOrEmpty(response.Get("headers").Call("get", wire.DeviceSecretHeader)); secret != "" {
		b.deviceSecret.write(secret)
	}
	body := &browserBody{stop: stop, controller: controller, done: true}
	if stream := response.Get("body"); stream.Truthy() {
		body.reader, body.done = stream.Call("getReader"), false
	}
	return Response{Status: response.Get("status").Int(), Body: body, RetryAfter: stringOrEmpty(response.Get("headers").Call("get", "Retry-After"))}, nil
}

// stringOrEmpty converts a JavaScript string to a Go string, and null to "".
func stringOrEmpty(value js.Value) string {
	if value.IsNull() {
		return ""
	}
	return value.String()
}

// awaitPromise blocks until promise settles. It must not run inside a JavaScript callback.
func awaitPromise(promise js.Value) (value js.Value, err error) {
	settled := make(chan struct{})
	resolve := js.FuncOf(func(_ js.Value, args []js.Value) any {
		value = args[0]
		close(settled)
		return nil
	})
	defer resolve.Release()
	reject := js.FuncOf(func(_ js.Value, args []js.Value) any {
		err = errors.New(args[0].Get("message").String())
		close(settled)
		return nil
	})
	defer reject.Release()
	promise.Call("then", resolve, reject)
	<-settled
	return value, err
}

// browserBody streams a fetch response, so that a slow response can be distinguished from a stalled one.
type browserBody struct {
	reader, controller js.Value
	stop               func() bool
	unread             []byte
	done               bool
}

func (b *browserBody) Read(p []byte) (int, error) {
	for len(b.unread) == 0 {
		if b.done {
			return 0, io.EOF
		}
		result, err := awaitPromise(b.reader.Call("read"))
		if err != nil {
			return 0, err
		}
		if b.done = result.Get("done").Bool(); !b.done {
			chunk := result.Get("value")
			b.unread = make([]byte, chunk.Length())
			js.CopyBytesToGo(b.unread, chunk)
		}
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

func (b *browserBody) Close() error {
	if b.stop() && !b.done {
		b.controller.Call("abort")
	}
	return nil
}

func (b browserTransport) Dial(path string, onFrame func([]byte), onClose func(error)) Socket {
	subprotocols := []any{wire.Subprotocol, wire.DeviceSecretSubprotocolPrefix + b.deviceSecret.read()}
	s := &browserSocket{socket: js.Global().Get("WebSocket").New("ws"+strings.TrimPrefix(b.base, "http")+path, subprotocols)}
	var data []byte
	s.onMessage = js.FuncOf(func(_ js.Value, args []js.Value) any {
		text := args[0].Get("data").String()
		s.events.deliverEvent(len(text), func() {
			data = append(data[:0], text...)
			onFrame(data)
		})
		return nil
	})
	s.onClose = js.FuncOf(func(js.Value, []js.Value) any {
		s.events.deliverEvent(0, func() { onClose(errSocketClosed) })
		return nil
	})
	s.socket.Set("onmessage", s.onMessage)
	s.socket.Set("onclose", s.onClose)
	return s
}

type browserSocket struct {
	socket             js.Value
	onMessage, onClose js.Func
	events             socketEventQueue
}

// Send drops data if the socket is not open; the close event will report the failure.
func (s *browserSocket) Send(data []byte) {
	if s.socket.Get("readyState").Equal(s.socket.Get("OPEN")) {
		s.socket.Call("send", string(data))
	}
}

func (s *browserSocket) Close() {
	s.socket.Set("onmessage", js.Null())
	s.socket.Set("onclose", js.Null())
	s.socket.Call("close")
	s.events.pending = nil
	s.onMessage.Release()
	s.onClose.Release()
}
