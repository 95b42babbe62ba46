// Package hook connects coding agents that a user runs in a terminal to a Wheelhouse server. It translates each agent's hook
// payloads and replies, and installs the hook in the agent's settings.
//
// The hook prints a reply only for a request that the server reports as allowed or denied. In every other case it prints nothing,
// and the agent's own prompt decides.
package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/internal/approval/rules"
	"example.com/wheelhouse/internal/host"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	// DefaultBlockingWait limits the wait for a decision while the agent withholds its own prompt until the hook exits.
	DefaultBlockingWait = 30 * time.Second
	// MaxWait limits the wait for a decision while the terminal shows its prompt too.
	MaxWait = 24 * time.Hour
	// requestTimeout limits each request to the server, apart from the duration of a long poll.
	requestTimeout = 4 * time.Second
	// maxPayloadBytes allows for a tool's output, which the payload of a result includes.
	maxPayloadBytes = 64 << 20
)

// Agent is a coding agent that has a hook.
type Agent struct {
	// Program is the agent's command, and Name its product name.
	Program, Name string
	// Note tells the user what remains to do after an installation.
	Note string

	parsePayload func(payload []byte) (*event, error)
	// formatReply encodes the decision in a, which is allowed or denied, for the request e.
	formatReply func(e *event, a *wire.Approval) ([]byte, error)
	// getSettingsPath returns the file that an installation edits. home is the user's home directory.
	getSettingsPath func(home string) string
	// addHook returns settings with a hook that runs command. removeHook returns settings without it, or nil if Wheelhouse wrote the whole file.
	addHook    func(settings []byte, command []string) ([]byte, error)
	removeHook func(settings []byte) ([]byte, error)
}

// Agents lists the supported agents.
var Agents = []*Agent{claudeAgent, codexAgent, opencodeAgent}

type eventKind int

const (
	ignoredEvent eventKind = iota
	permissionRequested
	callEnded
	turnEnded
)

// event is a hook payload in the same fields for every agent.
type event struct {
	kind eventKind
	// ask describes the call. For turnEnded, only its Key is set.
	ask wire.TerminalAsk
	// result is set for callEnded, apart from its session and fingerprint.
	result wire.TerminalResult
	// isPromptVisible means that the terminal shows its own prompt while the hook runs.
	isPromptVisible bool
	// readPromptState is nil if the terminal's prompt cannot be observed.
	readPromptState func() promptState
}

type promptState int

const (
	promptUnknown promptState = iota
	promptOpen
	// promptAnswered means that the prompt has opened and closed since the hook started.
	promptAnswered
)

// Options holds the inputs of one execution of a hook.
type Options struct {
	// Connect is called only if the payload concerns the server.
	Connect      func() (*client.Client, error)
	BlockingWait time.Duration
	Stdin        io.Reader
	Stdout       io.Writer
}

// HandlePayload reads one hook payload, forwards it to the server, and prints the reply if a decision is made. If ctx ends, it
// withdraws its request.
func (a *Agent) HandlePayload(ctx context.Context, options Options) error {
	err := a.forwardPayload(ctx, options)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: no response within %v", client.ErrUnreachable, requestTimeout)
	} else if wire.CodeOf(err) == wire.Unauthenticated {
		return fmt.Errorf("the hook's token is invalid or revoked: run `wheelhouse hook install %s` again", a.Program)
	}
	return err
}

func (a *Agent) forwardPayload(ctx context.Context, options Options) error {
	payload, err := io.ReadAll(io.LimitReader(options.Stdin, maxPayloadBytes+1))
	if err != nil {
		return err
	} else if len(payload) > maxPayloadBytes {
		return fmt.Errorf("the hook payload exceeds %d bytes", maxPayloadBytes)
	}
	e, err := a.parsePayload(payload)
	if err != nil {
		return fmt.Errorf("standard input is not a hook payload of %s: %w", a.Name, err)
	} else if e.kind == ignoredEvent {
		return nil
	}
	c, err := options.Connect()
	if err != nil {
		return err
	}
	e.ask.Program, ctx = a.Program, client.WithoutRetries(ctx)
	// A signal must not cancel the first request: withdrawing an approval needs the ids in the response.
	requestCtx, cancel := newRequestContext(ctx)
	defer cancel()
	switch e.kind {
	case turnEnded:
		return c.WithdrawTerminalApprovals(requestCtx, e.ask.TerminalSession)
	case callEnded:
		e.result.TerminalSession = e.ask.TerminalSession
		e.result.Fingerprint = rules.FingerprintCall(session.Request{Server: e.ask.Server, Tool: e.ask.Tool, Arguments: e.ask.Arguments})
		return c.ReportTerminalResult(requestCtx, e.result)
	}
	e.ask.Machine, _ = os.Hostname() // After an error, the card shows no machine.
	e.ask.PathTargets = resolvePathTargets(e.ask)
	approval, err := c.AskForTerminal(requestCtx, e.ask)
	if err == nil && approval.State == session.Pending {
		approval, err = waitForDecision(ctx, c, approval, e, options)
	}
	if err != nil || approval.State != session.Allowed && approval.State != session.Denied {
		return err
	}
	reply, err := a.formatReply(e, approval)
	if err == nil {
		_, err = options.Stdout.Write(append(reply, '\n'))
	}
	return err
}

// newRequestContext returns a context that ends after requestTimeout, and not when ctx is cancelled.
func newRequestContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
}

// resolvePathTargets returns the files that the call can access, or nil if they are unknown. A tool without a kind may be an MCP
// tool, whose paths can refer to another machine.
func resolvePathTargets(ask wire.TerminalAsk) (targets []string) {
	if ask.Server != session.CodingServer && ask.Tool != externalDirectoryPermission {
		return nil
	}
	for _, path := range rules.ExtractPaths(ask.Arguments) {
		if !filepath.IsAbs(path) {
			path = ask.WorkingDirectory + "/" + path // filepath.Join would apply ".." before the symbolic links are followed.
		}
		resolved, err := host.ListPathTargets(host.Local{}, nil, path)
		if err != nil {
			return nil
		}
		targets = append(targets, resolved...)
	}
	return targets
}

// jsonObject is a JSON object whose values are kept as written.
type jsonObject = map[string]json.RawMessage

// setTool sets the tool of e.ask to the kind that kindByName has for name, or else to name itself.
func (e *event) setTool(name string, kindByName map[string]string) {
	if e.ask.Tool = name; kindByName[name] != "" {
		e.ask.Server, e.ask.Tool = session.CodingServer, kindByName[name]
	}
}
