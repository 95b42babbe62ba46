package agui

import (
	"encoding/json"
	"hash/crc32"
)

// diffBlockBytes is the length of the shortest sequence that a stateDiff copies from its base.
const diffBlockBytes = 64

// stateDiff encodes a state relative to the previously saved one, its base. LangGraph's state contains the whole conversation, so
// saving each state in full would make the log's size quadratic. Unlike a JSON Patch, a stateDiff applies without parsing its base.
type stateDiff struct {
	Edits []stateEdit `json:"edits"`
	// Checksum is the CRC-32 of the resulting state.
	Checksum uint32 `json:"checksum"`
}

// stateEdit appends Literal, and then the Length bytes at Offset in the base. Literal may end inside a UTF-8 sequence.
type stateEdit struct {
	Literal []byte `json:"literal,omitempty"`
	Offset  int    `json:"offset,omitempty"`
	Length  int    `json:"length,omitempty"`
}

func computeStateDiff(base, state []byte) *stateDiff {
	blockOffsets := map[[diffBlockBytes]byte]int{}
	// Of equal blocks, the first is kept, because it allows the longest copy of repetitive text.
	for offset := (len(base)/diffBlockBytes - 1) * diffBlockBytes; offset >= 0; offset -= diffBlockBytes {
		blockOffsets[[diffBlockBytes]byte(base[offset:])] = offset
	}
	diff := &stateDiff{Checksum: crc32.ChecksumIEEE(state)}
	literalStart := 0
	for index := 0; index+diffBlockBytes <= len(state); {
		offset, found := blockOffsets[[diffBlockBytes]byte(state[index:])]
		if !found {
			index++
			continue
		}
		length := diffBlockBytes
		for offset+length < len(base) && index+length < len(state) && base[offset+length] == state[index+length] {
			length++
		}
		diff.Edits = append(diff.Edits, stateEdit{Literal: state[literalStart:index], Offset: offset, Length: length})
		index += length
		literalStart = index
	}
	diff.Edits = append(diff.Edits, stateEdit{Literal: state[literalStart:]})
	return diff
}

// applyTo returns base unchanged if d was not computed from base, which only an imported log can cause.
func (d *stateDiff) applyTo(base json.RawMessage) json.RawMessage {
	var state []byte
	for _, edit := range d.Edits {
		if edit.Offset < 0 || edit.Length < 0 || edit.Length > len(base)-edit.Offset || len(state)+len(edit.Literal)+edit.Length > maxStateBytes {
			return base
		}
		state = append(append(state, edit.Literal...), base[edit.Offset:edit.Offset+edit.Length]...)
	}
	if crc32.ChecksumIEEE(state) != d.Checksum {
		return base
	}
	return state
}
