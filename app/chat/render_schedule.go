package chat

import (
	"slices"
	"time"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
)

// progressRenderDelay is how long the page collects the progress of tool calls before it renders. A coding agent reports one
// call in several events, usually milliseconds apart, and each render costs a frame.
const progressRenderDelay = 100 * time.Millisecond

// renderUrgency is how soon a change to the session must be rendered.
type renderUrgency int

const (
	// noRender means that at most the text of the streaming reply changed, which is written directly to the DOM.
	noRender renderUrgency = iota
	delayedRender
	immediateRender
)

// getRenderUrgency compares the last rendered view with the current view. Only the progress of calls and the metadata of a running
// session are delayed. Approval requests, decisions and messages are rendered immediately.
func getRenderUrgency(rendered, current *client.SessionView) renderUrgency {
	switch {
	case rendered.State != current.State || rendered.Era != current.Era || rendered.Loaded != current.Loaded ||
		!slices.Equal(rendered.Segments, current.Segments) || !hasSameBlockStructure(rendered.Draft, current.Draft) ||
		isLongReply(rendered.Draft) != isLongReply(current.Draft):
		return immediateRender
	case rendered.Seq == current.Seq && rendered.Info == current.Info:
		return noRender
	case !rendered.IsRunning || !current.IsRunning || current.Info.Deleted || rendered.ActiveFrom != current.ActiveFrom:
		return immediateRender
	}
	for _, event := range slices.Backward(current.Events) {
		if event.Seq <= rendered.Seq {
			break
		}
		if !isCallProgress(event) {
			return immediateRender
		}
	}
	return delayedRender
}

// isLongReply reports whether draft has streamed for about a second. The page then skips its off-screen rows. Starting and ending
// that restyles every row, which costs more than it saves for the short texts between a coding agent's calls.
func isLongReply(draft *session.Draft) bool { return draft != nil && draft.Revision > 20 }

func isCallProgress(event *session.Event) bool {
	switch event.Type {
	case session.ToolUpdated, session.ToolDispatched, session.ToolResult, session.PlanUpdated, session.AgentChanged, session.AgentDataSaved:
		return true
	case session.MessageAssistant:
		return event.Message != nil && session.TextOf(event.Message.Content) == ""
	}
	return false
}

// handleSessionChange updates the page after the session changes.
func (p *Page) handleSessionChange() {
	if p.renderScheduled {
		return
	}
	view := p.session.View()
	urgency := getRenderUrgency(p.view, view)
	if urgency == immediateRender {
		p.renderScheduled = true
		p.ctx.Update()
		return
	}
	if urgency == delayedRender && p.progressTimer == nil {
		p.progressTimer = time.AfterFunc(progressRenderDelay, p.ctx.Update)
	}
	if view.Draft != nil {
		p.throttle.scheduleWrite()
	}
}

func (p *Page) cancelDelayedRender() {
	if p.progressTimer != nil {
		p.progressTimer.Stop()
		p.progressTimer = nil
	}
}
