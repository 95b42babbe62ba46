package protocol

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"encoding/json/jsontext"
	"io"

	"example.com/wheelhouse/internal/jsondepth"
	"example.com/wheelhouse/session/wire"
)

const (
	// MaxBodyBytes limits the JSON of one request, response or notification. It fits the largest upload in base64.
	MaxBodyBytes   = 32 << 20
	maxHeaderBytes = 1 << 20
	// maxBodyDepth is above the depth that the event log accepts.
	maxBodyDepth = 512
	// maxBodyElements limits the array elements in a request or a notification. A caller limits those in its response.
	maxBodyElements = 200_000
	lengthBytes     = 4
)

type messageKind string

const (
	heartbeatKind    messageKind = "heartbeat"
	notificationKind messageKind = "notification"
	requestKind      messageKind = "request"
	responseKind     messageKind = "response"
	cancelKind       messageKind = "cancel"
	closeKind        messageKind = "close"
)

// message is the unit of a connection. Its encoding is a 4-byte big-endian length, and that many bytes: the exported fields as one
// line of JSON, then body.
type message struct {
	Kind messageKind `json:"kind"`
	// ID identifies a request among those of its sender. A response or a cancel message repeats it.
	ID    int64  `json:"id,omitempty"`
	Name  string `json:"name,omitempty"`
	Error *Error `json:"error,omitempty"`
	body  json.RawMessage
	// byteCount is the length of a received message.
	byteCount int
}

func (m message) encode() []byte {
	header, _ := json.Marshal(m) // The fields are strings and integers, which always encode.
	length := len(header) + 1 + len(m.body)
	data := binary.BigEndian.AppendUint32(make([]byte, 0, lengthBytes+length), uint32(length))
	return append(append(append(data, header...), '\n'), m.body...)
}

func readMessage(r io.Reader) (m message, err error) {
	var prefix [lengthBytes]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return m, err
	}
	length := int64(binary.BigEndian.Uint32(prefix[:]))
	if length > maxHeaderBytes+MaxBodyBytes {
		return m, NewViolation("a message has %d bytes, and the limit is %d", length, maxHeaderBytes+MaxBodyBytes)
	}
	var data bytes.Buffer // The buffer grows with the received bytes, not with the declared length.
	if _, err := io.CopyN(&data, r, length); err != nil {
		return m, err
	}
	header, body, _ := bytes.Cut(data.Bytes(), []byte("\n"))
	if err := checkElementCount("received", header); err != nil {
		return m, NewViolation("%v", err)
	}
	if err := json.Unmarshal(header, &m); err != nil {
		return m, NewViolation("a message's header is invalid: %v", err)
	}
	m.body, m.byteCount = body, data.Len()
	return m, nil
}

// encodeBody returns the JSON of value, or a TooLarge error that names the method or notification name.
func encodeBody[T any](name string, value T) (json.RawMessage, error) {
	body, err := json.Marshal(&value)
	switch {
	case len(body) > MaxBodyBytes:
		return nil, wire.Errorf(wire.TooLarge, "The %s message has %d bytes, and the limit between a runner and the server is %d.", name, len(body), MaxBodyBytes)
	case jsondepth.ExceedsLimit(body, maxBodyDepth):
		return nil, wire.Errorf(wire.TooLarge, "The %s message nests more than %d levels deep.", name, maxBodyDepth)
	}
	return body, err
}

func decodeBody[T any](name string, body json.RawMessage) (value T, err error) {
	if err := json.Unmarshal(body, &value); err != nil {
		return value, NewViolation("the body of %s is invalid: %v", name, err)
	}
	return value, nil
}

// checkElementCount fails if body, which is a header or the body of a request or a notification, would decode to far more memory than its length.
func checkElementCount(name string, body json.RawMessage) error {
	if len(body) > 2*maxBodyElements && CountArrayElements(body) > maxBodyElements { // An element and its comma take 2 bytes or more.
		return wire.Errorf(wire.TooLarge, "The %s message has more than %d list items.", name, maxBodyElements)
	}
	return nil
}

// CountArrayElements counts the elements of every array in data, up to its first syntax error.
func CountArrayElements(data []byte) (count int) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		container, _ := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if err != nil {
			return count
		}
		if container == '[' && token.Kind() != ']' {
			count++
		}
	}
}
