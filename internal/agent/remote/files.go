package remote

import (
	"context"
	"path/filepath"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session/wire"
)

// OpenFiles implements [agent.CodingAgent]. It sends no request, so each method of the result fails if directory is invalid.
func (o *Operations) OpenFiles(directory string) (agent.Files, error) {
	return remoteFiles{o, directory}, nil
}

// remoteFiles implements [agent.Files].
type remoteFiles struct {
	operations *Operations
	directory  string
}

func (f remoteFiles) FindPaths(ctx context.Context, query string) ([]string, error) {
	paths, err := f.operations.call(ctx, protocol.FindPaths, f.directory, query)
	return append([]string{}, paths[:min(len(paths), wire.MaxFileMatches)]...), err
}

func (f remoteFiles) ListFiles(ctx context.Context) ([]string, error) {
	return f.operations.callForContent(ctx, protocol.ListFiles, f.directory, struct{}{})
}

func (f remoteFiles) ReadFile(ctx context.Context, path string, maxBytes int64) (*agent.FileContent, error) {
	content, err := f.operations.callForContent(ctx, protocol.ReadFile, f.directory, protocol.FileQuery{Path: path, MaxBytes: maxBytes})
	switch {
	case err != nil:
		return nil, err
	case content == nil || int64(len(content.Data)) > maxBytes || content.Size < 0 || !filepath.IsLocal(content.Path) || len(content.Path) > maxPathBytes:
		return nil, f.operations.newResponseError("the content of %.200q has no relative path or more than %d bytes", path, maxBytes)
	}
	return content, nil
}
