package agent

import (
	"context"

	"example.com/wheelhouse/internal/git"
)

// RepositoryOpener is an [Agent] that works in a directory, and can run git there on its own host and in its own sandbox.
type RepositoryOpener interface {
	// OpenRepository returns the repository that contains sessionDirectory, or [git.ErrNoRepository]. It fails if
	// sessionDirectory is missing or outside the agent's roots.
	OpenRepository(ctx context.Context, sessionDirectory string) (git.Repository, error)
}
