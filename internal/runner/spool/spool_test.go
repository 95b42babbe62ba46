package spool

import (
	"bytes"
	"os"
	"testing"

	"example.com/wheelhouse/internal/runner/protocol"
)

var testTurn = protocol.TurnRef{SessionID: "s", TurnID: "t"}

func encodeLine(seq int64) []byte {
	encoded, _ := protocol.WriteFrame.Encode(protocol.Frame{TurnRef: testTurn, Seq: seq, Kind: protocol.TextFrame, Text: "a\nb"})
	return append(encoded, '\n')
}

// loadSpool returns the spool that a new process recovers from a file with content.
func loadSpool(t *testing.T, content []byte) *Spool {
	path := t.TempDir()
	if err := os.WriteFile((&Directory{path: path}).Create(testTurn).path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	d, recovered, err := OpenDirectory(path, 1<<20)
	if err != nil || len(recovered) != 1 {
		t.Fatalf("recovered %d spools (%v), expected 1", len(recovered), err)
	}
	t.Cleanup(d.Close)
	t.Cleanup(recovered[0].Close)
	return recovered[0]
}

func takeAll(t *testing.T, s *Spool) (lines []byte) {
	for {
		encoded, err := s.TakeNext()
		if err != nil {
			t.Fatal(err)
		}
		if encoded == nil {
			return lines
		}
		lines = append(append(lines, encoded...), '\n')
	}
}

func TestRecoveredSpoolSendsTheMissingFrames(t *testing.T) {
	tornFile := bytes.Join([][]byte{encodeLine(5), encodeLine(6), encodeLine(7)[:20]}, nil)
	for _, c := range []struct {
		afterSeq, expectedLastSeq int64
		expected                  []byte
		isLost                    bool
	}{
		{afterSeq: 3, expectedLastSeq: 3, isLost: true},
		{afterSeq: 4, expectedLastSeq: 6, expected: append(encodeLine(5), encodeLine(6)...)},
		{afterSeq: 5, expectedLastSeq: 6, expected: encodeLine(6)},
		{afterSeq: 9, expectedLastSeq: 9},
	} {
		s := loadSpool(t, tornFile)
		err := s.Rewind(c.afterSeq)
		if sent := takeAll(t, s); (err != nil) != c.isLost || !bytes.Equal(sent, c.expected) || s.GetLastSeq() != c.expectedLastSeq {
			t.Errorf("after frame %d: error %v, sent %q, last frame %d, expected %+v", c.afterSeq, err, sent, s.GetLastSeq(), c)
		}
	}
}

func FuzzRecoveredFramesArePrefixOfFile(f *testing.F) {
	f.Add(append(encodeLine(1), encodeLine(3)...))
	f.Add([]byte("\x00\x00\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		if sent := takeAll(t, loadSpool(t, content)); !bytes.HasPrefix(content, sent) {
			t.Fatalf("sent %q from the file %q", sent, content)
		}
	})
}
