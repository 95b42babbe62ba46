package chat

import (
	"sort"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	// chunkFanOut is the maximum number of children of a non-root [virtualListChunk]. rootChunkWidth is the number of row
	// positions that each child of the root covers.
	chunkFanOut    = 16
	rootChunkWidth = chunkFanOut * chunkFanOut * chunkFanOut
)

// positionedEntry is a timeline entry with its Position, a stable number that determines where the entry's row is in the
// component tree.
type positionedEntry struct {
	Position int64
	Entry    *session.Entry
	// Streaming is true for the reply that is being streamed. Retryable is true for a failed run that is the timeline's last
	// entry.
	Streaming, Retryable bool
	// IsForkPoint is true for the last message of an idle session whose coding agent can fork it.
	IsForkPoint bool
	// OmitsCallBodies is true while the row waits for [callBodyScheduler].
	OmitsCallBodies bool
	// Versions is nil unless the message has other versions.
	Versions *wire.MessageVersions
}

// virtualListChunk is a node in a radix tree of transcript rows, indexed by [positionedEntry.Position]. go-app matches children
// by index and has no list keys. The tree keeps each row's index fixed, so adding or removing rows does not re-render the other
// rows.
type virtualListChunk struct {
	app.Compo
	RowContext *rowContext
	// First is the first row position that this chunk covers. Width is the number of row positions that each child covers.
	First, Width int64
	Items        []positionedEntry
}

func (s *virtualListChunk) Render() app.UI {
	var children []app.UI
	for first, rest := s.First, s.Items; len(rest) > 0; first += s.Width {
		n := sort.Search(len(rest), func(i int) bool { return rest[i].Position >= first+s.Width })
		switch {
		case n == 0:
			children = append(children, ui.RenderNothing())
		case s.Width == 1:
			children = append(children, &row{RowContext: s.RowContext, Item: rest[0]})
		default:
			children = append(children, &virtualListChunk{RowContext: s.RowContext, First: first, Width: s.Width / chunkFanOut, Items: rest[:n]})
		}
		rest = rest[n:]
	}
	return app.Div().Body(children...)
}

// rowPositionMap maps timeline entry IDs to row positions in the component tree. A row's position is normally its entry's
// sequence number. A finished reply keeps the position that it had while streaming, so its DOM is preserved.
type rowPositionMap map[string]int64

// assignRowPositions returns entries, each with its position in the component tree. If draft (the streaming reply) is not nil,
// it is appended as the last entry.
func (s *rowPositionMap) assignRowPositions(entries []*session.Entry, draft *session.Draft) []positionedEntry {
	items := make([]positionedEntry, 0, len(entries)+1)
	retained := rowPositionMap{}
	var last int64
	for _, entry := range entries {
		if position := (*s)[entry.ID]; position > last && position <= entry.Seq {
			last, retained[entry.ID] = position, position
		} else {
			last = entry.Seq
		}
		items = append(items, positionedEntry{Position: last, Entry: entry})
	}
	if draft != nil {
		retained[draft.ID] = last + 1
		items = append(items, positionedEntry{Position: last + 1, Streaming: true, Entry: &session.Entry{
			ID:       draft.ID,
			Revision: draft.Revision,
			Role:     session.Assistant,
			Message:  &session.Message{Content: draft.Content},
		}})
	}
	*s = retained
	return items
}
