package git

import (
	"context"
	"fmt"
	"time"
)

const (
	// ReadTimeout limits a request that changes no file. WriteTimeout limits a restore, or a commit with its hooks, and is below the
	// SDK's timeout.
	ReadTimeout  = 30 * time.Second
	WriteTimeout = 100 * time.Second
)

// WithTimeout returns a context whose cause, after timeout, says that git took too long.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("git took longer than %v", timeout))
}
