package client

import (
	"context"
	"net/url"

	"example.com/wheelhouse/session/wire"
)

func buildChangeParams(q wire.ChangeQuery) queryParams {
	return queryParams{"scope": string(q.Scope), "seq": formatNonZero(q.Seq), "version": q.Version}
}

// ListChanges returns the changed files in the directory of session id. q.Version is ignored.
func (c *Client) ListChanges(ctx context.Context, id string, q wire.ChangeQuery) (*wire.ChangeList, error) {
	q.Version = ""
	params := buildChangeParams(q)
	if q.IncludesFirstPage {
		params["first_page"] = "true"
	}
	return getJSON[wire.ChangeList](withPeerTimeout(ctx), c, buildSessionPath(id)+"/changes"+params.String())
}

// GetFileDiff returns a page of the hunks of the changed file at path. offset is 0 or a [wire.FileDiffPage.NextOffset].
func (c *Client) GetFileDiff(ctx context.Context, id string, q wire.ChangeQuery, path string, offset int) (*wire.FileDiffPage, error) {
	params := buildChangeParams(q)
	params["path"], params["offset"] = path, formatNonZero(offset)
	return getJSON[wire.FileDiffPage](withPeerTimeout(ctx), c, buildSessionPath(id)+"/changes/file"+params.String())
}

// BuildChangedImagePath returns the URL path and query of one side of the changed image at path.
func BuildChangedImagePath(id string, q wire.ChangeQuery, path string, side wire.DiffSide) string {
	params := buildChangeParams(q)
	params["path"], params["side"] = path, string(side)
	return buildSessionPath(id) + "/changes/image" + params.String()
}

// GetChangedImage downloads one side of the changed image at path.
func (c *Client) GetChangedImage(ctx context.Context, id string, q wire.ChangeQuery, path string, side wire.DiffSide) ([]byte, error) {
	return c.fetchBody(ctx, Request{Method: "GET", Path: BuildChangedImagePath(id, q, path, side)}, peerTimeout)
}

// PreviewRestore returns what [Client.Restore] would change. restore.Version is ignored.
func (c *Client) PreviewRestore(ctx context.Context, id string, restore wire.Restore) (*wire.RestorePreview, error) {
	params := url.Values{"seq": {formatNonZero(restore.Seq)}, "path": restore.Paths}
	return getJSON[wire.RestorePreview](withPeerTimeout(ctx), c, buildSessionPath(id)+"/restore?"+params.Encode())
}

// Restore makes the files in the directory of session id what they were before the event at restore.Seq.
func (c *Client) Restore(ctx context.Context, id string, restore wire.Restore) (*wire.RestoreResult, error) {
	return sendJSON[wire.RestoreResult](withPeerTimeout(ctx), c, "POST", buildSessionPath(id)+"/restore", restore)
}

// Commit commits uncommitted files in the directory of session id, with the git identity and hooks of the server's user.
func (c *Client) Commit(ctx context.Context, id string, commit wire.Commit) (*wire.CommitResult, error) {
	return sendJSON[wire.CommitResult](withPeerTimeout(ctx), c, "POST", buildSessionPath(id)+"/commit", commit)
}
