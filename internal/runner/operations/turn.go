package operations

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/session"
)

// WrapTurn returns a Turn that adds the state of the affected files to each approval request and each edit's result, and then calls
// turn. The server may receive those much later, when the files have changed again.
func (h *Handler) WrapTurn(agentID string, turn agent.Turn) agent.Turn {
	configured, ok := h.agents[agentID].(codingAgent)
	if !ok {
		return turn
	}
	return &inspectingTurn{Turn: turn, handler: h, agentID: agentID, agent: configured, editedFiles: map[string][]session.FileVersion{}}
}

type inspectingTurn struct {
	agent.Turn
	handler *Handler
	agentID string
	agent   codingAgent

	mu sync.Mutex
	// directory is the session's directory, or empty before the first call of GetInfo.
	directory string
	// editedFiles holds the files of each edit that has no result, by call id.
	editedFiles map[string][]session.FileVersion
}

func (t *inspectingTurn) GetInfo(ctx context.Context) (*session.Info, error) {
	info, err := t.Turn.GetInfo(ctx)
	if err == nil && info.Agent != nil && info.Agent.SessionID != "" {
		err = validateAgentSessionID(info.Agent.SessionID)
	}
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.directory = info.Folder
	}
	return info, err
}

// RequestApprovals does not wait for the server, because a coding agent calls GetInfo before it reports any call.
func (t *inspectingTurn) RequestApprovals(requests ...agent.ApprovalRequest) error {
	t.mu.Lock()
	directory := t.directory
	t.mu.Unlock()
	requests = slices.Clone(requests)
	for i, request := range requests {
		request.Action = approval.BuildLoggedAction(request.Request, directory)
		files := approval.InspectRequestFiles(t.agent, directory, request.Request)
		requests[i].Files = &files
		t.rememberFiles(request.CallID, directory, files)
	}
	return t.Turn.RequestApprovals(requests...)
}

func (t *inspectingTurn) rememberFiles(callID, directory string, files agent.RequestFiles) {
	for _, path := range files.Targets {
		if !filepath.IsAbs(path) {
			path = filepath.Join(directory, path)
		}
		t.handler.requestedPaths.Add(requestedPath{t.agentID, path}, struct{}{})
	}
	for _, version := range files.Versions {
		t.handler.requestedPaths.Add(requestedPath{t.agentID, version.Path}, struct{}{})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if files.Versions != nil {
		t.editedFiles[callID] = files.Versions
	}
}

func (t *inspectingTurn) RecordSteps(steps ...agent.Step) error {
	for i, step := range steps {
		if step.Type == session.ToolResult {
			steps[i].Result.FileVersions = t.readEditedFiles(step.CallID)
		}
	}
	return t.Turn.RecordSteps(steps...)
}

func (t *inspectingTurn) RecordResult(callID string, result agent.Result) error {
	result.FileVersions = t.readEditedFiles(callID)
	return t.Turn.RecordResult(callID, result)
}

// readEditedFiles returns the current versions of the files of the edit callID, and forgets the edit. It returns nil for another call.
func (t *inspectingTurn) readEditedFiles(callID string) []session.FileVersion {
	t.mu.Lock()
	files := t.editedFiles[callID]
	delete(t.editedFiles, callID)
	t.mu.Unlock()
	current, _ := approval.ReadCurrentVersions(t.agent, files) // The only error is that of another machine.
	return current
}
