package hook

import (
	"bytes"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The settings of Claude Code and Codex have the form {"hooks": {EVENT: [{"hooks": [HANDLER]}]}}.

type handlerGroup struct {
	Hooks []commandHandler `json:"hooks"`
}

func isBlank(settings []byte) bool {
	return len(bytes.Trim(bytes.TrimPrefix(settings, byteOrderMark), jsonWhitespace)) == 0
}

// addHandler returns settings with handler as the last hook of each event. Codex identifies a trusted hook by its index, so the
// indexes of other hooks must not change.
func addHandler(settings []byte, handler commandHandler, eventNames ...string) ([]byte, error) {
	if isBlank(settings) {
		settings = slices.Concat(bytes.TrimRight(settings, jsonWhitespace), []byte("{}\n"))
	}
	group := handlerGroup{[]commandHandler{handler}}
	for _, eventName := range eventNames {
		root, err := parseJSONObject(settings)
		if err != nil {
			return nil, err
		}
		hooks := root.findMember("hooks")
		switch groups := hooks.findMember(eventName); {
		case hooks == nil:
			settings, err = appendJSONChild(settings, root, root, "hooks", map[string][]handlerGroup{eventName: {group}})
		case hooks.kind != '{':
			err = errors.New(`"hooks" is not a JSON object`)
		case groups == nil:
			settings, err = appendJSONChild(settings, root, hooks, eventName, []handlerGroup{group})
		case groups.kind != '[':
			err = fmt.Errorf(`"hooks.%s" is not a JSON array`, eventName)
		default:
			settings, err = appendJSONChild(settings, root, groups, "", group)
		}
		if err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// removeHandlers returns settings without the handlers that run the hook for program, and without the containers that held only them.
func removeHandlers(settings []byte, program string) ([]byte, error) {
	for !isBlank(settings) {
		root, err := parseJSONObject(settings)
		if err != nil {
			return nil, err
		}
		path := findHandlerPath(root, program)
		if path == nil {
			break
		}
		// A group is removed with its last handler, even if it has a matcher.
		const groupDepth = 3
		depth := len(path) - 1
		for depth > 1 && (len(path[depth-1].children) == 1 || depth-1 == groupDepth) {
			depth--
		}
		settings = removeJSONChild(settings, path[depth-1], path[depth])
	}
	return settings, nil
}

// findHandlerPath returns the nodes from root down to the first handler that runs the hook for program, or nil.
func findHandlerPath(root *jsonNode, program string) []*jsonNode {
	hooks := root.findMember("hooks")
	if hooks == nil {
		return nil
	}
	for _, groups := range hooks.children {
		for _, group := range groups.children {
			handlers := group.findMember("hooks")
			for i := 0; handlers != nil && i < len(handlers.children); i++ {
				command := handlers.children[i].findMember("command")
				if command != nil && strings.Contains(command.text, " hook "+program+" --"+InstallationFlag+" ") {
					return []*jsonNode{root, hooks, groups, group, handlers, handlers.children[i]}
				}
			}
		}
	}
	return nil
}

// hasSameHandlers reports whether both settings have equal handlers for the same events, in any order and format.
func hasSameHandlers(settings, other []byte) bool {
	handlers := listHandlers(settings)
	return handlers != nil && slices.Equal(handlers, listHandlers(other))
}

// listHandlers returns the event name and canonical JSON of each handler, sorted. The result is nil if settings is not valid.
func listHandlers(settings []byte) (handlers []string) {
	var file struct {
		Hooks map[string][]struct {
			Hooks []jsontext.Value `json:"hooks"`
		} `json:"hooks"`
	}
	if jsonv2.Unmarshal(bytes.TrimPrefix(settings, byteOrderMark), &file, jsontext.AllowDuplicateNames(true)) != nil {
		return nil
	}
	for eventName, groups := range file.Hooks {
		for _, group := range groups {
			for _, handler := range group.Hooks {
				_ = handler.Canonicalize(jsontext.AllowDuplicateNames(true)) // Cannot fail: handler has been parsed.
				handlers = append(handlers, eventName+" "+string(handler))
			}
		}
	}
	slices.Sort(handlers)
	return handlers
}
