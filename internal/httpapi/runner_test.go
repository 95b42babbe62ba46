package httpapi_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/runner"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/internal/testutil"
)

func TestRunnerSocketRefusesOtherVersionsAndRoles(t *testing.T) {
	f := startServer(t, config.Config{})
	laptop := f.createClientWithNewToken("laptop", "runner")
	formatRoute := func(version int) string { return fmt.Sprintf("GET %s?version=%d", protocol.Path, version) }
	laptop.sendRequestExpectingError(formatRoute(protocol.Version-1), "", 409, "Upgrade Wheelhouse on this machine")
	laptop.sendRequestExpectingError(formatRoute(protocol.Version+1), "", 409, "Upgrade Wheelhouse on the server")
	laptop.sendRequestExpectingError(formatRoute(protocol.Version), "", 400, "Upgrade header")

	ctx, cancel := context.WithTimeout(t.Context(), testutil.WaitTimeout)
	defer cancel()
	err := runner.Run(ctx, runner.Options{URL: f.url, Token: getBearerToken(f), StateDirectory: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "the server refused this runner") {
		t.Fatalf("a runner with the owner's token returned %v, expected a refusal", err)
	}
}
