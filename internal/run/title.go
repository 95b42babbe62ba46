package run

import (
	"context"
	"strings"

	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/truncate"
	"example.com/wheelhouse/session/wire"
)

func (t *Turn) SetTitle(ctx context.Context, title string) error {
	return t.engine.store.WriteLog(ctx, t.info.ID, func(log *eventlog.Log) error { return AppendAgentTitle(log, title) })
}

// AppendAgentTitle logs title as the session's name, unless a user has named the session or the name would not change.
func AppendAgentTitle(log *eventlog.Log, title string) error {
	title = truncate.Runes(strings.Join(strings.Fields(title), " "), wire.MaxDisplayNameRunes)
	name := log.Session().DisplayName
	// An agent without a generated title reports the first message, which the default name already abbreviates.
	if prefix, isAbbreviated := strings.CutSuffix(name, "…"); title == "" || title == name || isAbbreviated && strings.HasPrefix(title, prefix) {
		return nil
	}
	renamed, err := eventlog.FindLastEvent(log.View, log.Session().ID, session.DisplayNameChanged)
	if err == nil && (renamed == nil || renamed.Code == session.AgentTitle) {
		log.Append(session.Event{Type: session.DisplayNameChanged, DisplayName: title, Code: session.AgentTitle})
	}
	return err
}
