package pages

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"example.com/wheelhouse/app"
	"example.com/wheelhouse/app/chat"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/internal/httpapi"
	"example.com/wheelhouse/internal/store/idempotency"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// formAction executes a submitted HTML form. It returns the route to redirect to, or "" for the page with the form.
type formAction func(ctx context.Context, who wire.Principal, r *http.Request) (next string, err error)

// newFormHandler handles an HTML form's POST: it redirects on success, or renders the form's page with the error.
func (p *Pages) newFormHandler(run formAction) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		formRoute := "/"
		if id := r.PathValue("id"); id != "" {
			formRoute = formatSessionRoute(id)
		}
		r = copyWithDeviceSecret(r, peekFormDeviceSecret(r))
		principal, ok := p.requireAuthentication(w, r, formRoute)
		if !ok {
			return
		}
		var next string
		err := r.ParseForm()
		if err != nil {
			err = wire.Errorf(wire.Invalid, "The form could not be read (%v). Go back and try again.", err)
		} else {
			next, err = run(addFormIdempotencyKey(r), principal, r)
		}
		if r.PostFormValue("back") == "approvals" {
			formRoute = app.ApprovalsPath
		}
		if err == nil {
			p.redirectToRoute(w, r, cmp.Or(next, formRoute))
			return
		}
		clientErr, status := httpapi.PrepareErrorResponse(w, r, err)
		boot := &app.BootData{Path: formRoute, Notice: clientErr.Message}
		if r.PostForm.Has("text") {
			boot.Notice, boot.RejectedMessage = "", chat.RejectedMessage{Text: readMessageText(r), Message: "Not sent. " + clientErr.Message}
		}
		p.servePage(w, r, principal, status, boot)
	}
}

// addFormIdempotencyKey returns r's context with the idempotency key of r's form.
func addFormIdempotencyKey(r *http.Request) context.Context {
	return idempotency.WithKey(r.Context(), r.PostFormValue(ui.IdempotencyKeyField), func() string { return hashForm(r) })
}

func hashForm(r *http.Request) string {
	fields := maps.Clone(r.PostForm)
	fields.Del(deviceSecretField) // A repeated sign-in form may carry the secret that the first submission returned.
	sum := sha256.Sum256([]byte(r.URL.Path + "\n" + fields.Encode()))
	return hex.EncodeToString(sum[:])
}

func formatSessionRoute(id string) string { return "/s/" + url.PathEscape(id) }

// readMessageText returns the form's text field, with the CRLF line endings of form encoding converted to LF.
func readMessageText(r *http.Request) string {
	return strings.ReplaceAll(r.PostFormValue("text"), "\r\n", "\n")
}

func (p *Pages) createSession(ctx context.Context, principal wire.Principal, r *http.Request) (string, error) {
	if strings.TrimSpace(readMessageText(r)) == "" {
		return "", nil
	}
	// The prerendered form has no worktree option, so the default applies.
	spec := wire.NewSession{AgentID: r.PostFormValue("agent_id"), Text: readMessageText(r), WorktreeIfBusy: true}
	info, err := p.Service.CreateSession(ctx, principal, spec)
	if err != nil {
		return "", err
	}
	return formatSessionRoute(info.ID), nil
}

// runSessionAction executes the [ui.Action] in the {action} path parameter on the session in the {id} path parameter.
func (p *Pages) runSessionAction(ctx context.Context, principal wire.Principal, r *http.Request) (_ string, err error) {
	id, field := r.PathValue("id"), r.PostFormValue
	switch action := ui.Action(r.PathValue("action")); action {
	case ui.SendAction:
		_, err = p.Service.SubmitInput(ctx, principal, id, wire.Input{Type: wire.Say, Text: readMessageText(r)})
	case ui.WithdrawAction:
		_, err = p.Service.SubmitInput(ctx, principal, id, wire.Input{Type: wire.Withdraw, InputID: field("input_id")})
	case ui.RetryAction:
		_, err = p.Service.SubmitInput(ctx, principal, id, wire.Input{Type: wire.Retry, RunID: field("run_id")})
	case ui.StopAction:
		_, err = p.Service.CancelRun(ctx, principal, id, wire.Cancel{RunID: field("run_id")})
	case ui.DecideAction:
		decision := wire.Resolve{Decision: session.Decision(field("decision")), ArgsHash: field("args_hash")}
		if decision.Decision == session.Deny {
			decision.DenyMessage = field("deny_message")
		}
		_, err = p.Service.ResolveApproval(ctx, principal, id, field("call_id"), decision)
	default:
		err = wire.Errorf(wire.NotFound, "There is no action %q. Use the page's own buttons.", action)
	}
	return "", err
}
