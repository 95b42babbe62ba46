package client

import (
	"context"

	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// FindSessionFiles returns the paths in the session's directory that match query, best match first. A directory ends with a slash.
func (c *Client) FindSessionFiles(ctx context.Context, sessionID, query string) ([]string, error) {
	return getList[string](ctx, c, buildSessionPath(sessionID)+"/files"+queryParams{"q": query}.String())
}

// FindAgentFiles is [Client.FindSessionFiles] for a directory within a coding agent's roots. An empty directory is the first root.
func (c *Client) FindAgentFiles(ctx context.Context, agentID, directory, query string) ([]string, error) {
	return getList[string](ctx, c, buildAgentPath(agentID)+"/files"+queryParams{"folder": directory, "q": query}.String())
}

// ReadSessionFile returns the current content of the file at path, which must be inside the session's directory.
func (c *Client) ReadSessionFile(ctx context.Context, sessionID, path string) (*wire.File, error) {
	return getJSON[wire.File](ctx, c, buildSessionPath(sessionID)+"/file"+queryParams{"path": path}.String())
}

// ReadSessionImage returns the bytes of the PNG, JPEG, GIF or WebP file at path, which must be inside the session's directory.
func (c *Client) ReadSessionImage(ctx context.Context, sessionID, path string) ([]byte, error) {
	return c.fetchBody(ctx, Request{Method: "GET", Path: buildSessionPath(sessionID) + "/image" + queryParams{"path": path}.String()}, stallTimeout)
}

// ListAgentCommands returns the slash commands that a coding agent offers in directory. An empty directory is the first root.
func (c *Client) ListAgentCommands(ctx context.Context, agentID, directory string) ([]session.Command, error) {
	return getList[session.Command](withPeerTimeout(ctx), c, buildAgentPath(agentID)+"/commands"+queryParams{"folder": directory}.String())
}
