package gateway

import (
	"context"
	"os"
)

// listServerPaths returns no path to a runner on another machine, where the same paths would name unrelated files.
func (g *Gateway) listServerPaths(_ context.Context, runnerHostName string) ([]string, error) {
	if hostName, _ := os.Hostname(); hostName != runnerHostName || g.ListProtectedPaths == nil {
		return nil, nil
	}
	return g.ListProtectedPaths(), nil
}
