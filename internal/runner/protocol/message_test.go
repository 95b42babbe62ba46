package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/session/wire"
)

func FuzzMessageRoundTrip(f *testing.F) {
	f.Add(message{Kind: requestKind, ID: 1, Name: "ping", body: []byte("{}")}.encode())
	f.Add(message{Kind: closeKind, Error: EncodeError(errors.New("two\nlines"))}.encode())
	f.Add([]byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := readMessage(bytes.NewReader(data))
		if err != nil {
			return
		}
		if second, err := readMessage(bytes.NewReader(first.encode())); err != nil || !bytes.Equal(second.encode(), first.encode()) {
			t.Fatalf("%+v became %+v (%v)", first, second, err)
		}
	})
}

func TestErrorKeepsItsCodeAndSentinel(t *testing.T) {
	original := fmt.Errorf("%w: %w", wire.Errorf(wire.Conflict, "No merge"), git.ErrMissingCommit)
	decoded := EncodeError(original).Decode()
	if decoded.Error() != original.Error() || wire.CodeOf(decoded) != wire.Conflict || !errors.Is(decoded, git.ErrMissingCommit) || errors.Is(decoded, git.ErrNoRepository) {
		t.Fatalf("%q became %#v", original, decoded)
	}
}

func TestHeaderWithTooManyListItemsIsRejected(t *testing.T) {
	data := message{Kind: closeKind, Error: &Error{Files: make([]string, maxBodyElements+1)}}.encode()
	if _, err := readMessage(bytes.NewReader(data)); err == nil || !strings.Contains(err.Error(), "list items") {
		t.Fatalf("readMessage returned %v, expected an error about list items", err)
	}
}
