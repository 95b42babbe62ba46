package changes

import (
	"sync"

	"example.com/wheelhouse/session/wire"
)

// The panel starts the request for a component's data before it mounts the component, so that the server works while the browser
// renders. The component then waits for that response instead of sending its own request.

// listRequest is a request for a list of changes that has been started.
type listRequest struct {
	query wire.ChangeQuery
	// changeSeq is the value of [SessionState.ChangeSeq] at the start of the request.
	changeSeq       int64
	waitForResponse func() (*wire.ChangeList, error)
}

func (p *Panel) startListRequest(query wire.ChangeQuery, includesFirstPage bool) *listRequest {
	request := &listRequest{query: query, changeSeq: p.ChangeSeq}
	query.IncludesFirstPage = includesFirstPage
	request.waitForResponse = sync.OnceValues(func() (*wire.ChangeList, error) { return p.Env.Client.ListChanges(p.ctx, p.SessionID, query) })
	p.ctx.Async(func() { _, _ = request.waitForResponse() }) // A later call returns the same result.
	return request
}

// pageRequest is a request for a page of a file's diff that has been started.
type pageRequest struct {
	query wire.ChangeQuery
	// fileVersion is the [wire.ChangedFile.Version] of the file in the list that query names.
	fileVersion     string
	waitForResponse func() (*wire.FileDiffPage, error)
}

func (l *changeList) startPageRequest(file *wire.ChangedFile, offset int) *pageRequest {
	p, path := l.panel, file.Path
	request := &pageRequest{query: l.getVersionedQuery(), fileVersion: file.Version}
	request.waitForResponse = sync.OnceValues(func() (*wire.FileDiffPage, error) {
		return p.Env.Client.GetFileDiff(p.ctx, p.SessionID, request.query, path, offset)
	})
	p.ctx.Async(func() { _, _ = request.waitForResponse() }) // A later call returns the same result.
	return request
}
