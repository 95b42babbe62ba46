package protocol

import (
	"context"
	"io"

	"github.com/coder/websocket"
)

// WrapWebSocket returns the concatenation of socket's binary messages as a stream for [NewConn].
func WrapWebSocket(socket *websocket.Conn) io.ReadWriteCloser {
	return webSocketStream{websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket}
}

type webSocketStream struct {
	io.ReadWriter
	socket *websocket.Conn
}

// Close skips the WebSocket's closing handshake, which would delay a reconnect by its timeout if the network is down.
func (s webSocketStream) Close() error { return s.socket.CloseNow() }
