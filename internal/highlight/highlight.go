// Package highlight does syntax highlighting on the server, so that the browser bundle needs no lexers. One
// Highlighter serves prerendering, the diffs of changed files and POST /v1/highlight.
package highlight

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/wheelhouse/session/wire"
)

const (
	// maxBlockBytes limits the bytes of a code block that one call highlights. The browser requests the remainder separately.
	maxBlockBytes = 32 << 10
	// blockTimeout limits the time per block, because untrusted code can make a lexer backtrack excessively.
	blockTimeout = time.Second
	batchTimeout = 3 * time.Second
	// diffTimeout limits how long highlighting delays a page of a diff. The browser requests the remainder separately.
	diffTimeout     = 200 * time.Millisecond
	maxCachedBlocks = 1024
)

// A Highlighter highlights code blocks and caches recent results. It is safe for concurrent use.
type Highlighter struct {
	cache                *lru.Cache[[sha256.Size]byte, []wire.CodeChunk]
	timeout, diffTimeout time.Duration
}

func New() *Highlighter {
	cache, _ := lru.New[[sha256.Size]byte, []wire.CodeChunk](maxCachedBlocks) // Fails only for a size below 1.
	return &Highlighter{cache, blockTimeout, diffTimeout}
}

// HighlightBlock highlights the chunks of b that fit in maxBlockBytes, and stops after about blockTimeout. The result
// is shared and must not be modified.
func (h *Highlighter) HighlightBlock(b wire.CodeBlock) []wire.CodeChunk {
	size := len(b.Language) + len(b.Before)
	for i, chunk := range b.Chunks {
		if size += len(chunk) + 1; size > maxBlockBytes {
			b.Chunks = b.Chunks[:i]
			break
		}
	}
	if len(b.Chunks) == 0 {
		return nil
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q", b))
	chunks, ok := h.cache.Get(key)
	if !ok {
		// The partial result of a timeout is cached too, so that a slow block is lexed only once.
		chunks = highlightChunks(b, h.timeout)
		h.cache.Add(key, chunks)
	}
	return chunks
}

// HighlightBlocks highlights blocks in order. A block that is not started within batchTimeout gets a nil result.
func (h *Highlighter) HighlightBlocks(ctx context.Context, blocks []wire.CodeBlock) [][]wire.CodeChunk {
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	results := make([][]wire.CodeChunk, len(blocks))
	for i := 0; i < len(blocks) && ctx.Err() == nil; i++ {
		results[i] = h.HighlightBlock(blocks[i])
	}
	return results
}
