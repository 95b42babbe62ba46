package service

import (
	"bytes"
	"context"
	"net/http"
	"slices"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// openSessionFiles returns the working directory of a session that p may read.
func (s *Service) openSessionFiles(ctx context.Context, p wire.Principal, sessionID string) (agent.Files, error) {
	info, err := s.readSessionMetadata(ctx, p, auth.Read, sessionID)
	if err != nil {
		return nil, err
	}
	codingAgent, ok := s.agents.Find(info.AgentID).(agent.CodingAgent)
	if !ok || info.Folder == "" {
		return nil, wire.Errorf(wire.Invalid, "This session has no working directory.")
	}
	return codingAgent.OpenFiles(info.Folder)
}

// FindSessionFiles returns the paths in the session's directory that match query.
func (s *Service) FindSessionFiles(ctx context.Context, p wire.Principal, sessionID, query string) ([]string, error) {
	files, err := s.openSessionFiles(ctx, p, sessionID)
	if err != nil {
		return nil, err
	}
	return files.FindPaths(ctx, query)
}

// FindAgentFiles returns the paths that match query in a directory in which p may start a session with the agent agentID.
func (s *Service) FindAgentFiles(ctx context.Context, p wire.Principal, agentID, directory, query string) ([]string, error) {
	codingAgent, err := s.getCodingAgent(p, agentID)
	if err != nil {
		return nil, err
	}
	files, err := codingAgent.OpenFiles(directory)
	if err != nil {
		return nil, err
	}
	return files.FindPaths(ctx, query)
}

// ListAgentCommands returns the slash commands that the agent agentID offers to a new session in directory.
func (s *Service) ListAgentCommands(ctx context.Context, p wire.Principal, agentID, directory string) ([]session.Command, error) {
	codingAgent, directory, err := s.resolveAgentDirectory(p, agentID, directory)
	if err != nil {
		return nil, err
	}
	commands, err := codingAgent.ListCommands(ctx, directory)
	return append([]session.Command{}, commands...), err // An empty list is encoded as [], not null.
}

// readFileContent reads a file in the session's directory. Ignored files often hold secrets, so reading one requires the right to decide.
func (s *Service) readFileContent(ctx context.Context, p wire.Principal, sessionID, path string, maxBytes int64) (*agent.FileContent, error) {
	files, err := s.openSessionFiles(ctx, p, sessionID)
	if err != nil {
		return nil, err
	}
	content, err := files.ReadFile(ctx, path, maxBytes)
	if err != nil {
		return nil, err
	}
	if _, err := s.authorizeFileChange(ctx, p, sessionID); err == nil {
		return content, nil
	}
	listedPaths, err := files.ListFiles(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(listedPaths, content.Path) {
		return nil, wire.Errorf(wire.Forbidden, "The file %q is ignored by git or hidden, so only those who may decide in this session can view it.", path)
	}
	return content, nil
}

// ReadSessionFile returns the current content of a file in the session's directory.
func (s *Service) ReadSessionFile(ctx context.Context, p wire.Principal, sessionID, path string) (*wire.File, error) {
	content, err := s.readFileContent(ctx, p, sessionID, path, wire.MaxFileTextBytes)
	if err != nil {
		return nil, err
	}
	file := &wire.File{Path: content.Path, Size: content.Size, Kind: wire.TextFile}
	switch text := content.Data; {
	case session.IsImage(http.DetectContentType(text)) && content.Size <= wire.MaxFileImageBytes:
		file.Kind = wire.ImageFile
	case bytes.IndexByte(text, 0) >= 0:
		file.Kind = wire.BinaryFile
	default:
		file.Truncated = content.Size > wire.MaxFileTextBytes
		if lastLineEnd := bytes.LastIndexByte(text, '\n'); file.Truncated && lastLineEnd >= 0 {
			text = text[:lastLineEnd+1]
		}
		file.Text = string(bytes.ToValidUTF8(text, []byte("\uFFFD")))
	}
	return file, nil
}

// ReadSessionImage returns an image file in the session's directory, and its MIME type.
func (s *Service) ReadSessionImage(ctx context.Context, p wire.Principal, sessionID, path string) (data []byte, mimeType string, err error) {
	content, err := s.readFileContent(ctx, p, sessionID, path, wire.MaxFileImageBytes)
	if err != nil {
		return nil, "", err
	}
	if mimeType = http.DetectContentType(content.Data); !session.IsImage(mimeType) {
		return nil, "", wire.Errorf(wire.Invalid, "The file %q is not a PNG, JPEG, GIF or WebP image.", path)
	}
	if content.Size > wire.MaxFileImageBytes {
		return nil, "", wire.Errorf(wire.TooLarge, "The image %q has %d bytes, and the limit is %d.", path, content.Size, wire.MaxFileImageBytes)
	}
	return content.Data, mimeType, nil
}
