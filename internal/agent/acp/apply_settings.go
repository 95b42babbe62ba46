package acp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/session"
)

// applySelection applies the settings_chosen event e to the agent during its turn, and logs the resulting state.
func (t *turn) applySelection(e *session.Event) error {
	t.hasAppliedSelection = true
	t.mu.Lock()
	t.logged, t.settings.applying = *t.logged.After(e), true
	selected := t.logged
	t.mu.Unlock()
	if err := t.syncSettings(t.ctx, selected, false); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settings.applying = false
	t.logStateChanges()
	t.streamAndScheduleFlush()
	return nil
}

// correctOutdatedReport logs the agent's settings again if they differ from report, which the log has after a user's selection. The
// agent may have sent report before that selection, for example while its runner was offline.
func (t *turn) correctOutdatedReport(report *session.AgentState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	settings := &session.AgentState{Mode: report.Mode, Model: report.Model, Effort: report.Effort, Options: report.Options}
	t.logged = *t.logged.After(&session.Event{Type: session.AgentChanged, Agent: settings})
	t.logStateChanges()
	t.streamAndScheduleFlush()
}

// syncSettings applies logged to the process. The model is first, because it determines the other settings' choices and can reset
// their values. The mode is last. If isNew, the mode is always sent, and is p.config.Mode unless a user chose logged.Mode.
//
// A value that the agent does not offer results in a notice. Before the agent's first turn, when the selection may not have been
// validated, such a model or mode is an error instead.
func (p *process) syncSettings(ctx context.Context, logged session.AgentState, isNew bool) error {
	isFirstTurn := logged.Offer == nil
	switch model := p.getSettings().model; {
	case logged.Model == "" || logged.Model == model.current:
	case !isFirstTurn && !session.HasChoice(model.Choices, logged.Model):
		p.addSettingsNotice("The agent no longer offers the model %q, and uses %q.", logged.Model, model.current)
	default:
		if err := p.setModel(ctx, logged.Model); err != nil {
			return err
		}
	}
	if effort := p.getSettings().effort; logged.EffortChosen && logged.Effort != effort.current && (logged.Effort != session.DefaultEffort || session.HasChoice(effort.Choices, logged.Effort)) {
		if err := p.setConfigOption(ctx, effort, logged.Effort); err != nil {
			p.addSettingsNotice("The effort %q was not applied: %v.", logged.Effort, err)
		}
	}
	if err := p.syncOptions(ctx, logged.ChosenOptions.ToMap()); err != nil {
		return err
	}
	current, mode := p.getSettings().mode, logged.Mode
	switch offered := session.HasChoice(current.Choices, mode); {
	case logged.ModeChosen && (offered || isFirstTurn):
	case logged.ModeChosen:
		p.addSettingsNotice("The agent no longer offers the mode %q.", mode)
		mode = p.config.Mode
	case isNew || !offered:
		mode = p.config.Mode
	}
	if mode == "" || !isNew && mode == current.current {
		return nil
	}
	if err := p.setModeOrModel(ctx, &p.settings.mode, mode, sdk.AgentMethodSessionSetMode, "modeId"); err != nil {
		return fmt.Errorf("the agent could not be put in the mode %q, and is not run in another: %w", mode, err)
	}
	return nil
}

// syncOptions applies the selected option values. Only a restricted option's failure is an error, because the agent could then
// request fewer approvals than the user selected.
func (p *process) syncOptions(ctx context.Context, selected map[string]string) error {
	for _, id := range slices.Sorted(maps.Keys(selected)) {
		option := findSelector(p.getSettings().options, id)
		if option.current == selected[id] {
			continue
		}
		if err := p.setConfigOption(ctx, option, selected[id]); err != nil && option.Restricted {
			return fmt.Errorf("the agent's option %q could not be set to %q: %w", id, selected[id], err)
		} else if err != nil {
			p.addSettingsNotice("The value %q of the option %q was not applied: %v.", selected[id], id, err)
		}
	}
	return nil
}

// findSelector returns the selector of the config option optionID, or the zero value.
func findSelector(selectors []selector, optionID string) selector {
	if index := slices.IndexFunc(selectors, func(s selector) bool { return s.ID == optionID }); index >= 0 {
		return selectors[index]
	}
	return selector{}
}

func (p *process) addSettingsNotice(format string, args ...any) {
	p.updateSettings(func(s *sessionSettings) { s.notices = append(s.notices, fmt.Sprintf(format, args...)) })
}

func (p *process) setModel(ctx context.Context, model string) error {
	p.updateSettings(func(s *sessionSettings) { s.contextWindow = 0 }) // The reported size belongs to the previous model.
	if err := p.setModeOrModel(ctx, &p.settings.model, model, "session/set_model", "modelId"); err != nil {
		return fmt.Errorf("the agent could not be set to the model %q: %w", model, err)
	}
	return nil
}

// setModeOrModel sets target, which is &p.settings.mode or &p.settings.model, to id. If target is not a config option, it sends
// method with id in the parameter field.
func (p *process) setModeOrModel(ctx context.Context, target *selector, id, method, field string) error {
	p.mu.Lock()
	previous := *target
	if session.HasChoice(target.Choices, id) {
		target.current = id // Set optimistically. A session update that arrives before the response overwrites target.current.
	}
	p.mu.Unlock()
	if !session.HasChoice(previous.Choices, id) {
		return fmt.Errorf("%w. Select or configure one that it offers, or update the agent", newNotOfferedError(previous.Choices))
	}
	if previous.ID != "" {
		return p.setConfigOption(ctx, previous, id)
	}
	if _, err := sendRequest[struct{}](ctx, p, method, map[string]string{"sessionId": p.sessionID, field: id}); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return checkValueApplied(*target, id)
}

// setConfigOption sets option to value, and applies the list of options in the response.
func (p *process) setConfigOption(ctx context.Context, option selector, value string) error {
	if !session.HasChoice(option.Choices, value) {
		return newNotOfferedError(option.Choices)
	}
	sessionID, optionID := sdk.SessionId(p.sessionID), sdk.SessionConfigId(option.ID)
	params := sdk.SetSessionConfigOptionRequest{ValueId: &sdk.SetSessionConfigOptionValueId{SessionId: sessionID, ConfigId: optionID, Value: sdk.SessionConfigValueId(value)}}
	if option.Boolean {
		params = sdk.SetSessionConfigOptionRequest{Boolean: &sdk.SetSessionConfigOptionBoolean{SessionId: sessionID, ConfigId: optionID, Type: "boolean", Value: value == "true"}}
	}
	response, err := sendRequest[sessionResponse](ctx, p, sdk.AgentMethodSessionSetConfigOption, params)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.settings
	s.applyConfigOptions(response.ConfigOptions)
	return checkValueApplied(findSelector(append([]selector{s.mode, s.model, s.effort}, s.options...), option.ID), value)
}

func newNotOfferedError(choices []session.Choice) error {
	if len(choices) == 0 {
		return errors.New("the agent does not offer this setting with its current model")
	}
	return fmt.Errorf("the agent does not offer that value (it offers: %s)", agent.FormatChoiceIDs(choices))
}

func checkValueApplied(setting selector, expected string) error {
	if setting.current != expected {
		return fmt.Errorf("the agent selected %q instead", setting.current)
	}
	return nil
}
