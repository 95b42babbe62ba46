package protocol

import (
	"cmp"
	"context"
	"encoding/json"

	"example.com/wheelhouse/session/wire"
)

// Caller sends requests to one peer.
type Caller interface {
	// CallRaw sends request to the handler of method, and returns its response or its error. Cancelling ctx cancels the handler's
	// context. The error is agent.ErrMachineOffline if there is no connection or it closes, in which case the handler may have run.
	CallRaw(ctx context.Context, method string, request json.RawMessage) (json.RawMessage, error)
}

// Method is the name of a request, with the types of its body and its response.
type Method[Request, Response any] string

// Call sends request through caller, as [Caller.CallRaw] does.
func (m Method[Request, Response]) Call(ctx context.Context, caller Caller, request Request) (response Response, err error) {
	body, err := encodeBody(string(m), request)
	if err == nil {
		body, err = caller.CallRaw(ctx, string(m), body)
	}
	if err != nil {
		return response, err
	}
	return decodeBody[Response](string(m), body)
}

// Handle registers handler in h. Each request runs in its own goroutine, with a context that ends when the caller cancels the
// request or the connection closes.
func (m Method[Request, Response]) Handle(h *Handlers, handler func(context.Context, Request) (Response, error)) {
	h.methods[string(m)] = func(ctx context.Context, body json.RawMessage) (json.RawMessage, error) {
		request, err := decodeBody[Request](string(m), body)
		if err != nil {
			return nil, err
		}
		response, err := handler(ctx, request)
		if err != nil {
			return nil, err
		}
		return encodeBody(string(m), response)
	}
}

// Notification is the name of a message that has no response, with the type of its body.
type Notification[Body any] string

// Send queues body without blocking. If body cannot be encoded, it closes c.
func (n Notification[Body]) Send(c *Conn, body Body) {
	if encoded, err := n.Encode(body); err != nil {
		c.Close(err)
	} else {
		n.SendEncoded(c, encoded)
	}
}

// Encode returns the JSON of body, which has no line break, or an error with the code TooLarge.
func (n Notification[Body]) Encode(body Body) (json.RawMessage, error) {
	encoded, err := encodeBody(string(n), body)
	return encoded, cmp.Or(err, checkElementCount(string(n), encoded))
}

// SendEncoded queues a result of [Notification.Encode] without blocking.
func (n Notification[Body]) SendEncoded(c *Conn, encoded json.RawMessage) {
	c.sendMessage(message{Kind: notificationKind, Name: string(n), body: encoded})
}

// Handle registers handler in h. Notifications are handled in order, before any later message, so handler must not block.
// byteCount is the length of the encoded body. An error closes the connection.
func (n Notification[Body]) Handle(h *Handlers, handler func(body Body, byteCount int) error) {
	h.notifications[string(n)] = func(encoded json.RawMessage) error {
		body, err := decodeBody[Body](string(n), encoded)
		if err != nil {
			return err
		}
		return handler(body, len(encoded))
	}
}

// Handlers holds the handlers of one side. Register all of them before [Conn.Serve].
type Handlers struct {
	methods       map[string]func(context.Context, json.RawMessage) (json.RawMessage, error)
	notifications map[string]func(json.RawMessage) error
}

func NewHandlers() *Handlers {
	return &Handlers{
		methods:       map[string]func(context.Context, json.RawMessage) (json.RawMessage, error){},
		notifications: map[string]func(json.RawMessage) error{},
	}
}

// CallRaw implements [Caller] by calling the registered handler in this process.
func (h *Handlers) CallRaw(ctx context.Context, method string, request json.RawMessage) (_ json.RawMessage, err error) {
	defer recoverAsError(&err)
	handler := h.methods[method]
	if handler == nil {
		return nil, wire.Errorf(wire.Invalid, "The method %.40q is unknown. Install the same version of Wheelhouse on the runner and the server.", method)
	}
	if err := checkElementCount(method, request); err != nil {
		return nil, err
	}
	return handler(ctx, request)
}

func (h *Handlers) handleNotification(name string, body json.RawMessage) error {
	handler := h.notifications[name]
	if handler == nil {
		return NewViolation("the notification %.40q is unknown", name)
	}
	if err := checkElementCount(name, body); err != nil {
		return NewViolation("%v", err)
	}
	return handler(body)
}
