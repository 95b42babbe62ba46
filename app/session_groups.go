package app

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/wheelhouse/session"
)

// collapsedGroupSize is the number of families that a collapsed group lists, so that one project cannot push the others out of view.
const collapsedGroupSize = 6

// The keys of the groups that are not projects. A project's key is its directory, an absolute path, followed by its machine.
const (
	pinnedGroupKey = "Pinned"
	chatGroupKey   = "Chats"
)

// sessionFamily holds a session and its loaded forks, most recently updated first.
type sessionFamily []*session.Info

// sessionGroup holds the families under one heading of the sidebar, most recently updated first.
type sessionGroup struct {
	key string
	// directory and machine are set only for a project.
	directory, machine string
	families           []sessionFamily
}

type listRowKind int

const (
	sessionRow listRowKind = iota
	// memberRow is a session that is indented under the row of its family.
	memberRow
	headingRow
	// groupToggleRow is the button that expands or collapses a group.
	groupToggleRow
)

// listRow is one row of the sidebar's session list. All rows have the same height.
type listRow struct {
	kind listRowKind
	// key is the key of a group, or the id of a session's family, in [listLayout.expandedKeys].
	key  string
	info *session.Info
	// count is the size of a sessionRow's family, or the number of families that a groupToggleRow hides.
	count int
	// label is the text of a headingRow, or the number of a memberRow in an expanded family.
	label string
}

// listLayout arranges sessions into the sidebar's rows.
type listLayout struct {
	// isOpen reports whether a session is the one on the page.
	isOpen       func(*session.Info) bool
	expandedKeys map[string]bool
}

// buildRows returns the rows for sessions, which must be sorted most recently updated first. The list has headings only if a
// session has a working directory.
func (l listLayout) buildRows(sessions []*session.Info) []listRow {
	groups := groupFamiliesByProject(groupSessionsByFamily(sessions))
	hasHeadings := slices.ContainsFunc(groups, func(group sessionGroup) bool { return group.directory != "" })
	rows := make([]listRow, 0, len(sessions))
	for _, group := range groups {
		if hasHeadings {
			rows = append(rows, listRow{kind: headingRow, key: group.key, label: group.formatHeading(groups)})
		}
		isCollapsible := hasHeadings && len(groups) > 1 && group.key != pinnedGroupKey && len(group.families) > collapsedGroupSize
		isExpanded, hiddenCount := l.expandedKeys[group.key], 0
		for i, family := range group.families {
			if isCollapsible && !isExpanded && i >= collapsedGroupSize && !slices.ContainsFunc(family, l.isAlwaysListed) {
				hiddenCount++
			} else {
				rows = l.appendFamilyRows(rows, family)
			}
		}
		if hiddenCount > 0 || isCollapsible && isExpanded {
			rows = append(rows, listRow{kind: groupToggleRow, key: group.key, count: hiddenCount})
		}
	}
	return rows
}

func needsDecision(info *session.Info) bool { return len(info.Approvals) > 0 && !info.Onlooker }

// isAlwaysListed reports whether info has a row even in a collapsed group.
func (l listLayout) isAlwaysListed(info *session.Info) bool {
	return needsDecision(info) || info.IsRunning || l.isOpen(info)
}

// appendFamilyRows appends one row for family, and indented rows for its other sessions that need a decision. If family is
// expanded, it appends all of its sessions, oldest first.
func (l listLayout) appendFamilyRows(rows []listRow, family sessionFamily) []listRow {
	first, familyID := family[0], family[0].FamilyID
	if len(family) == 1 {
		return append(rows, listRow{kind: sessionRow, info: first, count: 1})
	}
	isExpanded := l.expandedKeys[familyID]
	if isExpanded {
		family = slices.SortedFunc(slices.Values(family), func(a, b *session.Info) int { return a.CreatedAt.Compare(b.CreatedAt) })
		first = family[0]
	} else {
		first = l.selectRepresentative(family)
	}
	rows = append(rows, listRow{kind: sessionRow, key: familyID, info: first, count: len(family)})
	for i, info := range family {
		switch {
		case info == first:
		case isExpanded:
			rows = append(rows, listRow{kind: memberRow, info: info, label: strconv.Itoa(i + 1)})
		case needsDecision(info):
			rows = append(rows, listRow{kind: memberRow, info: info})
		}
	}
	return rows
}

// selectRepresentative returns the session that the row of a collapsed family shows and links to.
func (l listLayout) selectRepresentative(family sessionFamily) *session.Info {
	isRunning := func(info *session.Info) bool { return info.IsRunning }
	for _, isPreferred := range []func(*session.Info) bool{l.isOpen, needsDecision, isRunning, isPinned, (*session.Info).Unread} {
		if index := slices.IndexFunc(family, isPreferred); index >= 0 {
			return family[index]
		}
	}
	return family[0]
}

func isPinned(info *session.Info) bool { return info.Pinned }

func groupSessionsByFamily(sessions []*session.Info) []sessionFamily {
	families, indexByID := make([]sessionFamily, 0, len(sessions)), map[string]int{}
	for i, info := range sessions {
		if index, isKnown := indexByID[info.FamilyID]; isKnown {
			families[index] = append(families[index], info)
			continue
		}
		if info.FamilyID != "" {
			indexByID[info.FamilyID] = len(families)
		}
		families = append(families, sessions[i:i+1:i+1])
	}
	return families
}

// groupFamiliesByProject returns the group of pinned families, and then the other groups by their latest activity.
func groupFamiliesByProject(families []sessionFamily) []sessionGroup {
	groups, indexByKey := []sessionGroup{{key: pinnedGroupKey}}, map[string]int{pinnedGroupKey: 0}
	for _, family := range families {
		group := sessionGroup{key: chatGroupKey}
		if slices.ContainsFunc(family, isPinned) {
			group.key = pinnedGroupKey
		} else if directory, machine := family[0].GetProjectDirectory(), family[0].Machine; directory != "" {
			group = sessionGroup{key: session.AppendMachineName(directory, machine), directory: directory, machine: machine}
		}
		index, isKnown := indexByKey[group.key]
		if !isKnown {
			index, indexByKey[group.key], groups = len(groups), len(groups), append(groups, group)
		}
		groups[index].families = append(groups[index].families, family)
	}
	return slices.DeleteFunc(groups, func(group sessionGroup) bool { return group.families == nil })
}

// formatHeading returns the shortest heading that distinguishes g from the other groups.
func (g sessionGroup) formatHeading(groups []sessionGroup) string {
	var directoriesOnMachine []string
	for _, other := range groups {
		if other.machine == g.machine {
			directoriesOnMachine = append(directoriesOnMachine, other.directory)
		}
	}
	return cmp.Or(session.AppendMachineName(abbreviateDirectory(g.directory, directoriesOnMachine), g.machine), g.key)
}

// abbreviateDirectory returns the fewest trailing elements of directory that no other of directories ends with.
func abbreviateDirectory(directory string, directories []string) string {
	for index := strings.LastIndex(directory, "/"); index >= 0 && directory != "/"; index = strings.LastIndex(directory[:index], "/") {
		if !slices.ContainsFunc(directories, func(other string) bool { return other != directory && strings.HasSuffix(other, directory[index:]) }) {
			return directory[index+1:]
		}
	}
	return directory
}
