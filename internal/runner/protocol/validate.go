package protocol

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/session"
)

// A runner may log only what package acp produces. Each check copies the permitted fields and compares the copy with the original, so
// a field that is added to an event is forbidden until it is listed here.

const (
	// maxReportedNumber limits a token count or a cost, so that sums cannot overflow.
	maxReportedNumber = 1e12
	maxCurrencyBytes  = 16
	// MaxFrameItems limits the steps or requests of one frame, which the server logs in one transaction.
	MaxFrameItems = 1000
)

// Validate fails unless frame has only what a coding agent logs.
func (frame Frame) Validate() error {
	if itemCount := len(frame.Steps) + len(frame.Requests); itemCount > MaxFrameItems {
		return fmt.Errorf("a frame has %d steps or requests, and the limit is %d", itemCount, MaxFrameItems)
	}
	permitted := Frame{FrameRef: frame.FrameRef, Kind: frame.Kind}
	switch frame.Kind {
	case TextFrame, ReasoningFrame:
		if permitted.Text = frame.Text; frame.Text == "" {
			return errors.New("a text frame is empty")
		}
	case StepsFrame:
		permitted.Steps = frame.Steps
		for _, step := range frame.Steps {
			if err := validateStep(step); err != nil {
				return fmt.Errorf("a step of the type %.40q %w", step.Event.Type, err)
			}
		}
	case ApprovalsFrame, QuestionFrame:
		permitted.Requests = frame.Requests
		isQuestion := frame.Kind == QuestionFrame
		if isQuestion && len(frame.Requests) != 1 {
			return fmt.Errorf("a question frame has %d requests, expected 1", len(frame.Requests))
		}
		for _, request := range frame.Requests {
			if err := validateRequest(request, isQuestion); err != nil {
				return fmt.Errorf("the request %.80q %w", request.CallID, err)
			}
		}
	case WithdrawalFrame:
		permitted.CallID = frame.CallID
	case EndFrame:
		permitted.Error = frame.Error
	case InputFrame:
	default:
		return fmt.Errorf("the frame kind %.40q is unknown", frame.Kind)
	}
	if !reflect.DeepEqual(permitted, frame) {
		return fmt.Errorf("a frame of the kind %q %w", frame.Kind, errForbiddenField)
	}
	return nil
}

var (
	errForbiddenField = errors.New("has a field that a coding agent does not set")
	errInvalidCallID  = errors.New("has an invalid call id")
)

// ValidateHistory fails unless steps has only what a coding agent replays: the steps of a turn, the user's messages, and the notice
// that ends the history.
func ValidateHistory(steps []Step) error {
	for i, step := range steps {
		switch e := &step.Event; {
		case e.Type == session.MessageUser && e.Message != nil && e.Message.Role == session.User:
			if slices.ContainsFunc(e.Message.Content, func(block session.Block) bool { return block.Type == session.ToolCallBlock }) {
				return fmt.Errorf("step %d is a user's message with a tool call", i)
			}
			e.Type, e.Message = session.MessageAssistant, new(*e.Message)
			e.Message.Role = session.Assistant
		case e.Type == session.Notice && e.Code == session.HistoryImported:
			e.Code = ""
		}
		if err := validateStep(step); err != nil {
			return fmt.Errorf("step %d, of the type %.40q, %w", i, steps[i].Event.Type, err)
		}
	}
	return nil
}

func validateStep(step Step) error {
	e := step.Event
	permitted := Step{Event: EventFields{Type: e.Type}}
	p, needsCallID := &permitted.Event, false
	switch e.Type {
	case session.MessageAssistant:
		if e.Message == nil {
			return errors.New("has no message")
		}
		p.Message, p.Usage = &session.Message{ID: e.Message.ID, Role: session.Assistant}, e.Usage
		for _, block := range e.Message.Content {
			if block.Type == session.ToolCallBlock && !IsValidID(block.Data.ID) {
				return errInvalidCallID
			}
			p.Message.Content = append(p.Message.Content, copyPermittedBlockFields(block))
		}
	case session.ToolUpdated:
		p.Tool, p.Title, p.Arguments, p.Action, needsCallID = e.Tool, e.Title, e.Arguments, e.Action, true
		if len(e.Content) > 0 {
			p.Content = session.Text(e.Content[0].Data.Text)
		}
	case session.ToolDispatched:
		needsCallID = true
	case session.ToolResult:
		p.ExitStatus, permitted.Result, needsCallID = e.ExitStatus, step.Result, true
	case session.AgentChanged:
		if p.Usage = e.Usage; e.Agent != nil {
			p.Agent = new(*e.Agent)
			p.Agent.ModeChosen, p.Agent.EffortChosen, p.Agent.ChosenOptions = false, false, nil
		}
	case session.PlanUpdated:
		p.Plan = e.Plan
	case session.Notice:
		p.Text = e.Text
	case session.DisplayNameChanged:
		p.DisplayName = e.DisplayName
	default:
		return errors.New("is not one that a coding agent logs")
	}
	if needsCallID {
		if p.CallID = e.CallID; !IsValidID(e.CallID) {
			return errInvalidCallID
		}
	}
	if !reflect.DeepEqual(permitted, step) {
		return errForbiddenField
	}
	return validateUsage(e.Usage)
}

// copyPermittedBlockFields returns a text block for any type that a coding agent's message does not have.
func copyPermittedBlockFields(block session.Block) session.Block {
	switch d := block.Data; block.Type {
	case session.ToolCallBlock:
		return session.Block{Type: block.Type, Data: session.BlockData{ID: d.ID, Own: true, Name: d.Name, Title: d.Title, Arguments: d.Arguments, Action: d.Action, Parent: d.Parent}}
	case session.ReasoningBlock:
		return session.Block{Type: block.Type, Data: session.BlockData{Text: d.Text}}
	default:
		return session.Text(d.Text)[0]
	}
}

func validateUsage(usage *session.Usage) error {
	if usage == nil {
		return nil
	}
	numbers := []float64{float64(usage.InputTokens), float64(usage.CachedTokens), float64(usage.OutputTokens)}
	if usage.Cost != nil {
		if numbers = append(numbers, usage.Cost.Amount); len(usage.Cost.Currency) > maxCurrencyBytes {
			return fmt.Errorf("has the invalid currency %.40q", usage.Cost.Currency)
		}
	}
	for _, number := range numbers {
		if number < 0 || number > maxReportedNumber {
			return fmt.Errorf("has a usage of %v, which is outside the range from 0 to %v", number, maxReportedNumber)
		}
	}
	return nil
}

func validateRequest(request agent.ApprovalRequest, isQuestion bool) error {
	if !IsValidID(request.CallID) {
		return errInvalidCallID
	}
	permitted := agent.ApprovalRequest{CallID: request.CallID, Server: session.CodingServer, Tool: request.Tool, Title: request.Title}
	if isQuestion {
		permitted.Schema = request.Schema
	} else if permitted.Arguments, permitted.Files = request.Arguments, request.Files; request.Duration == session.TurnDuration {
		permitted.Duration = session.TurnDuration
	}
	if !reflect.DeepEqual(permitted, request) {
		return errForbiddenField
	}
	return nil
}
