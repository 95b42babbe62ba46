package chat

import (
	"cmp"
	"context"
	"slices"

	"github.com/maxence-charriere/go-app/v10/pkg/app"

	"example.com/wheelhouse/app/changes"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// rowContext holds the state that all transcript rows of a page share. Rows receive the same pointer on each render, so it
// triggers no re-render.
type rowContext struct {
	env       *ui.Env
	sessionID string
	// directory is a coding agent's working directory.
	directory string
	// hasReadableFiles means that the server can read the files in directory.
	hasReadableFiles bool
	stream           streamingBlocks
	// historical is true for rows in the log inspector, which show a past session state and therefore have no action buttons.
	historical bool
	// cannotDecide means that the user may not allow or deny this session's approval requests. cannotEdit means that the user
	// may not edit tool arguments.
	cannotDecide, cannotEdit bool
	// omitsCallBodies is true only in the copy that a row with [positionedEntry.OmitsCallBodies] passes to its calls.
	omitsCallBodies bool
}

// renderCommandForm returns a one-button form that posts action with the hidden input field=id. Once the WebAssembly bundle is
// running, submitting the form calls onSubmit instead of posting.
func (s *rowContext) renderCommandForm(action ui.Action, field, id string, button app.UI, onSubmit func(context.Context) error) app.HTMLForm {
	if s.env.Me.Role == wire.ViewerRole {
		button = ui.RenderNothing()
	}
	return s.env.RenderActionForm(s.sessionID, action).
		OnSubmit(func(ctx app.Context, e app.Event) {
			e.PreventDefault()
			s.env.RunButtonCommand(ctx, e.Get("submitter"), onSubmit)
		}, app.EventScope(id)).
		Body(ui.RenderIdempotencyKey(), ui.RenderHiddenField(field, id), button)
}

// row renders one entry of the session's timeline.
type row struct {
	app.Compo
	RowContext *rowContext
	Item       positionedEntry
}

func (r *row) CompoID() string { return r.Item.Entry.ID }

func (r *row) Render() app.UI {
	entry := r.Item.Entry
	switch {
	case entry.Role == session.User:
		return app.Div().Class("row user").Body(r.RowContext.renderAuthor(entry.Message), r.RowContext.renderUserMessage(entry.Message), r.RowContext.renderMessageActions(r.Item))
	case r.Item.Streaming:
		return app.Div().Class("row assistant streaming").Body(r.renderReplyBlocks()...)
	case entry.Role == session.Assistant:
		return app.Div().Class("row assistant").Body(append(r.renderReplyBlocks(), r.RowContext.renderMessageActions(r.Item))...)
	case len(entry.ToolCalls) > 0:
		return app.Div().Class("row assistant").Body(&toolCallView{RowContext: r.RowContext, Call: entry.ToolCalls[0], External: true})
	}
	switch entry.Event.Type {
	case session.RunFailed:
		return r.renderRunFailure()
	case session.RunCancelled:
		return app.Div().Class("row").Body(renderStatusNote("stop", "Stopped"))
	case session.InputWithdrawn:
		return r.renderUndeliveredMessage()
	case session.PlanUpdated:
		return renderPlanRow(entry.Event.Plan)
	case session.HistorySummarized:
		return renderCollapsibleRow("Summary", "the agent now has this in place of the earlier messages", &textBlock{RowPosition: r.Item.Position, Text: entry.Event.Text, Highlighter: r.RowContext.env.Highlighter})
	case session.BranchMerged:
		return app.Div().Class("row").Body(changes.RenderMergeRow(entry.Event).ToUI())
	case session.ChangesSummarized, session.FilesRestored, session.FilesCommitted:
		return app.Div().Class("row").Body(changes.RenderEventRow(entry.Event, r.RowContext.canRestoreFiles()).ToUI())
	case session.SessionForked:
		link := r.RowContext.renderForkOriginLink(entry.Event.OriginID, entry.Event.OriginSeq, "the original session")
		return app.Div().Class("row").Body(app.Div().Class("note").Body(ui.RenderIcon("fork"), ui.RenderTag("span", nil, "Forked here from ", link, r.RowContext.renderVersionSwitcher(r.Item.Versions)).ToUI()))
	}
	return app.Div().Class("row").Body(renderStatusNote("alert", entry.Event.Text))
}

func (r *row) renderReplyBlocks() []app.UI {
	entry := r.Item.Entry
	var live *streamingBlocks
	if r.Item.Streaming {
		live = &r.RowContext.stream
	}
	callContext := r.RowContext
	if r.Item.OmitsCallBodies {
		callContext = new(*callContext)
		callContext.omitsCallBodies = true
	}
	var parts []app.UI
	var calls []session.ToolCall // the consecutive calls that are not rendered yet
	for i, block := range entry.Message.Content {
		switch block.Type {
		case session.TextBlock:
			parts = append(parts, &textBlock{Stream: live, RowPosition: r.Item.Position, Index: i, Text: block.Data.Text, Highlighter: r.RowContext.env.Highlighter})
		case session.ReasoningBlock:
			if block.Data.Text == "" && live == nil { // Encrypted reasoning may have no summary.
				continue
			}
			parts = append(parts, app.Details().Class("fold reasoning").Body(
				app.Summary().Body(ui.RenderIcon("chevron"), app.Span().Text("Reasoning")),
				&textBlock{Stream: live, Index: i, Plain: true, Text: block.Data.Text},
			))
		case session.ToolCallBlock:
			joined := session.ToolCall{Name: block.Data.Name, Title: block.Data.Title}
			if index := slices.IndexFunc(entry.ToolCalls, func(c session.ToolCall) bool { return c.ID == block.Data.ID }); index >= 0 {
				joined = entry.ToolCalls[index]
			}
			if calls = append(calls, joined); i+1 == len(entry.Message.Content) || entry.Message.Content[i+1].Type != session.ToolCallBlock {
				parts, calls = append(parts, callContext.renderCallList(calls, "")...), nil
			}
		default:
			parts = append(parts, r.RowContext.renderAttachment(block))
		}
	}
	if entry.Interrupted {
		parts = append(parts, renderStatusNote("alert", "Interrupted"))
	}
	return parts
}

func (r *row) renderRunFailure() app.UI {
	s, failed := r.RowContext, r.Item.Entry.Event
	return app.Div().Class("row").Body(app.Div().Class("failure").Body(
		ui.RenderIcon("alert"),
		app.Div().Class("failure-text").Body(app.Strong().Text("The run failed"), renderPlainText(failed.Error).ToUI()),
		ui.RenderIf(r.Item.Retryable, func() app.UI {
			return s.renderCommandForm(ui.RetryAction, "run_id", failed.RunID, app.Button().Class("button").Text("Retry"), func(ctx context.Context) error {
				_, err := s.env.Client.Retry(ctx, s.sessionID, failed.RunID)
				return err
			})
		}),
	))
}

func (r *row) renderUndeliveredMessage() app.UI {
	return app.Div().Class("row user unsent").Body(
		r.RowContext.renderUserMessage(r.Item.Entry.Message),
		app.Div().Class("aside").Body(
			app.Span().Text("Not delivered: the run ended first"),
			ui.RenderIf(!r.RowContext.historical, func() app.UI {
				return ui.DisableIfPrerendered(app.Button().Type("button").Class("button quiet").Text("Edit and resend").OnClick(r.restoreToComposer))
			}),
		),
	)
}

func (r *row) restoreToComposer(ctx app.Context, _ app.Event) {
	if message := r.Item.Entry.Message; message != nil {
		ctx.NewActionWithValue(restoreMessageAction, message)
	}
}

// renderAuthor renders the name of the message's author, or nothing if the author is the current user.
func (s *rowContext) renderAuthor(message *session.Message) app.UI {
	if message == nil || message.Author == "" || message.Author == s.env.Me.Person {
		return ui.RenderNothing()
	}
	return app.Span().Class("author").Dir("auto").Text(message.Author)
}

// renderUserMessage shows a user's message as plain text, with its attachments.
func (s *rowContext) renderUserMessage(message *session.Message) app.UI {
	if message == nil {
		return ui.RenderNothing()
	}
	var parts []app.UI
	for _, block := range message.Content {
		if block.Type == session.TextBlock {
			parts = append(parts, renderPlainText(block.Data.Text).ToUI())
		} else {
			parts = append(parts, s.renderAttachment(block))
		}
	}
	return app.Div().Class("bubble").Body(parts...)
}

// renderAttachment shows a stored image or file, and nothing for any other block.
func (s *rowContext) renderAttachment(block session.Block) app.UI {
	url := s.env.BuildURL("v1", "sessions", s.sessionID, "blobs", block.Data.Blob)
	switch {
	case block.Data.Blob == "":
	case block.Type == session.ImageBlock:
		return ui.RenderAuthenticatedImage(url, "Image "+block.Data.Name).ToUI()
	case block.Type == session.FileBlock:
		return ui.RenderTag("a", ui.Attrs{"class", "file", "download", block.Data.Name, "href", url}, ui.EscapeText(cmp.Or(block.Data.Name, "File")+" · "+ui.FormatByteSize(block.Data.Size))).ToUI()
	}
	return ui.RenderNothing()
}

// renderCollapsibleRow returns a row that shows name and summary on one line and expands to show body.
func renderCollapsibleRow(name, summary string, body app.UI) app.UI {
	return app.Div().Class("row").Body(app.Details().Class("fold").Body(
		app.Summary().Body(ui.RenderIcon("chevron"), app.Span().Class("call-name").Text(name), app.Span().Class("fold-gist").Dir("auto").Text(summary)),
		body,
	))
}

func renderStatusNote(icon, text string) app.UI {
	return app.Div().Class("note").Body(ui.RenderIcon(icon), renderPlainText(text).ToUI())
}
