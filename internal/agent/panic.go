package agent

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// RecoverPanic logs a panic of [Agent.Run] and sets *failure, so that only that run fails. It must be deferred. logName names this
// process's log for the user.
func RecoverPanic(failure *error, sessionID, logName string) {
	if cause := recover(); cause != nil {
		slog.Error("agent panicked", "session", sessionID, "cause", cause, "stack", string(debug.Stack()))
		*failure = fmt.Errorf("the agent failed with an internal error; see %s for details", logName)
	}
}
