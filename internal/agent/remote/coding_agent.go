package remote

import (
	"cmp"
	"context"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// ResolveDirectory implements [agent.CodingAgent].
func (o *Operations) ResolveDirectory(path string) (string, error) {
	directory, err := o.callLookup(context.Background(), protocol.ResolveDirectory, path, struct{}{})
	if err = cmp.Or(err, o.validateDirectories(directory)); err != nil {
		return "", err
	}
	return directory, nil
}

// ListDirectories implements [agent.CodingAgent].
func (o *Operations) ListDirectories(path string) (*wire.Folders, error) {
	listing, err := o.callLookup(context.Background(), protocol.ListDirectories, path, struct{}{})
	switch {
	case err != nil:
		return nil, err
	case listing == nil || listing.Names == nil || len(listing.Names) > wire.MaxPageSize:
		return nil, o.newResponseError("the list of directories is missing or has more than %d names", wire.MaxPageSize)
	}
	return listing, o.validateDirectories(listing.Path)
}

// ListCommands implements [agent.CodingAgent].
func (o *Operations) ListCommands(ctx context.Context, directory string) ([]session.Command, error) {
	return o.call(ctx, protocol.ListCommands, directory, struct{}{})
}

// ListSessions implements [agent.CodingAgent].
func (o *Operations) ListSessions(ctx context.Context, directory string) ([]wire.AgentSession, error) {
	found, err := o.call(ctx, protocol.ListSessions, directory, struct{}{})
	return append([]wire.AgentSession{}, found[:min(len(found), wire.MaxPageSize)]...), err
}

// ReplaySession implements [agent.CodingAgent].
func (o *Operations) ReplaySession(ctx context.Context, sessionID, directory string) ([]agent.Step, error) {
	encoded, err := o.callWithLimit(ctx, historyResponse, protocol.ReplaySession, directory, sessionID)
	if err != nil {
		return nil, err
	}
	if err := protocol.ValidateHistory(encoded); err != nil {
		return nil, o.newResponseError("%v", err)
	}
	return protocol.DecodeSteps(encoded), nil
}

// ForkSession implements [agent.CodingAgent].
func (o *Operations) ForkSession(ctx context.Context, source session.AgentState, directory string) (*session.AgentState, error) {
	fork, err := o.call(ctx, protocol.ForkSession, directory, source)
	switch {
	case err != nil:
		return nil, err
	case fork == nil || fork.SessionID == "":
		return nil, o.newResponseError("the fork has no session id")
	}
	fork.ModeChosen, fork.EffortChosen, fork.ChosenOptions = false, false, nil // Only a user selects settings.
	return fork, nil
}

// ListPathTargets implements [agent.PathResolver].
func (o *Operations) ListPathTargets(_, sessionDirectory, path string) ([]string, error) {
	targets, err := o.callLookup(context.Background(), protocol.ListPathTargets, sessionDirectory, path)
	if err == nil && len(targets) == 0 {
		return nil, o.newResponseError("the path %.200q has no target", path)
	}
	return targets, err
}

// GetFileVersion implements [agent.FileVersionGetter]. The runner lists an edit's files itself, in [agent.ApprovalRequest.Files].
func (o *Operations) GetFileVersion(path string) (session.FileVersion, error) {
	return o.callLookup(context.Background(), protocol.GetFileVersion, "", path)
}
