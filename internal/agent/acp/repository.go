package acp

import (
	"context"

	"example.com/wheelhouse/internal/git"
)

// OpenRepository implements [agent.RepositoryOpener].
func (a *Agent) OpenRepository(ctx context.Context, sessionDirectory string) (git.Repository, error) {
	directory, err := a.ResolveDirectory(sessionDirectory)
	if err != nil {
		return nil, err
	}
	template := a.buildHostCommand(directory)
	template.Env = nil // The agent's own variables, such as HOME or GIT_AUTHOR_NAME, would replace the user's git identity.
	return git.Open(ctx, a.host, template)
}
