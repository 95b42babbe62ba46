package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/wheelhouse/app/card"
	"example.com/wheelhouse/app/toolargs"
	"example.com/wheelhouse/app/ui"
	"example.com/wheelhouse/client"
	"example.com/wheelhouse/session"
)

// row is the list entry of one approval request.
type row struct {
	key       string
	sessionID string
	origin    card.Origin
	request   *session.Event // nil once the row is removed
	outcome   card.Outcome
	settledAt time.Time
	selected  bool
	current   bool // true for the one row that keyboard shortcuts act on
}

func (r row) isRemoved() bool         { return r.request == nil }
func (r row) isPending() bool         { return !r.isRemoved() && !r.outcome.IsSettled() }
func (r row) isAwaitingRemoval() bool { return !r.isRemoved() && r.outcome.IsSettled() }
func (r row) isSelectable() bool {
	return r.isPending() && !r.request.Question && !r.origin.CannotDecide
}

// buildRowKey returns a unique key for a request that is safe in an HTML attribute and in a CSS selector.
func buildRowKey(w session.Waiting) string {
	return new(ui.Env).BuildURL(w.Session.ID, w.Request.CallID, w.Request.ID)
}

func buildCardOrigin(info *session.Info) card.Origin {
	return card.Origin{Agent: info.AgentID, Machine: info.Machine, Session: info.DisplayName, Directory: info.Folder, Private: info.CardsOnly, CannotDecide: info.Onlooker, CannotEdit: info.Unedited, StaleFiles: info.StaleFiles}
}

// filter selects requests. An empty field matches everything.
type filter struct{ agent, tool, text string }

// getToolFilterOption returns the option of the tool filter that selects request.
func getToolFilterOption(request session.Request) string {
	return cmp.Or(toolargs.GetToolKindNoun(request), request.ToolName())
}

// approvalQueue holds the rows of the approval requests that match a filter, oldest first. A removed row stays as an empty
// placeholder: go-app matches children by index, so deleting the row would rebuild every later card and lose typed input.
type approvalQueue struct {
	filter filter
	rows   []row
	// hasUnverifiedRows is true if some rows may no longer be pending, because their inbox pages have not been reloaded since a
	// reconnect.
	hasUnverifiedRows bool
	// searchTextByKey caches each row's lowercased text for the text filter.
	searchTextByKey map[string]string
	// loadedRequestByKey maps the key of each summary in the inbox to its request, or to nil if that is not loaded.
	loadedRequestByKey map[string]*session.Event
}

func (q *approvalQueue) storeLoadedRequest(key string, request *session.Event) {
	q.loadedRequestByKey[key] = request
	delete(q.searchTextByKey, key)
}

// releaseSettledRequests removes from q.loadedRequestByKey the requests that are not in view.
func (q *approvalQueue) releaseSettledRequests(view *client.InboxView) {
	previous := q.loadedRequestByKey
	q.loadedRequestByKey = map[string]*session.Event{}
	for _, w := range view.Approvals {
		if isSummary(w.Request) {
			key := buildRowKey(w)
			q.loadedRequestByKey[key] = previous[key]
		}
	}
}

// getLoadedRequest returns the request of w, or its summary if it is not loaded.
func (q *approvalQueue) getLoadedRequest(w session.Waiting) *session.Event {
	if !isSummary(w.Request) {
		return w.Request
	}
	return cmp.Or(q.loadedRequestByKey[buildRowKey(w)], w.Request)
}

func (q *approvalQueue) matchesFilter(w session.Waiting) bool {
	tool, origin := w.Request.ToolName(), buildCardOrigin(w.Session)
	if q.filter.agent != "" && q.filter.agent != origin.GetRequesterName() || q.filter.tool != "" && q.filter.tool != getToolFilterOption(w.Request.Request) {
		return false
	}
	for word := range strings.FieldsSeq(strings.ToLower(q.filter.text)) {
		key := buildRowKey(w)
		if q.searchTextByKey[key] == "" {
			q.searchTextByKey[key] = strings.ToLower(strings.Join([]string{tool, w.Request.Title, w.Request.Preamble, toolargs.FormatPlainText(w.Request.Arguments)}, "\n"))
		}
		if !strings.Contains(q.searchTextByKey[key], word) && !strings.Contains(strings.ToLower(origin.GetRequesterName()+"\n"+origin.Session+"\n"+origin.Directory), word) {
			return false
		}
	}
	return true
}

// resetWithFilter rebuilds the rows for f. It clears the selection, so that hidden requests cannot be decided in bulk.
func (q *approvalQueue) resetWithFilter(f filter, view *client.InboxView, now time.Time) {
	q.filter, q.rows = f, nil
	if f.text == "" || q.searchTextByKey == nil {
		q.searchTextByKey = map[string]string{}
	}
	q.mergeInboxView(view, now)
}

// mergeInboxView updates the rows from view. Call it for every inbox view, because only the first view after a decision names
// the user who decided.
func (q *approvalQueue) mergeInboxView(view *client.InboxView, now time.Time) {
	// An event ID is unique only within its session, because an import copies event IDs.
	type identity struct{ session, call, event string }
	indexByIdentity := make(map[identity]int, len(view.Approvals))
	for i, w := range view.Approvals {
		indexByIdentity[identity{w.Session.ID, w.Request.CallID, w.Request.ID}] = i
	}
	q.releaseSettledRequests(view)
	sessions := sync.OnceValue(func() map[string]*session.Info {
		byID := make(map[string]*session.Info, len(view.Sessions))
		for _, info := range view.Sessions {
			byID[info.ID] = info
		}
		return byID
	})

	q.hasUnverifiedRows = false
	hasRow := make([]bool, len(view.Approvals))
	for i := range q.rows {
		r := &q.rows[i]
		if r.isRemoved() {
			continue
		}
		switch rowIndex, stillPending := indexByIdentity[identity{r.sessionID, r.request.CallID, r.request.ID}]; {
		case stillPending:
			r.origin, r.outcome, hasRow[rowIndex] = buildCardOrigin(view.Approvals[rowIndex].Session), card.Outcome{}, true
			if isSummary(r.request) {
				r.request = q.getLoadedRequest(view.Approvals[rowIndex])
			} else if isSummary(view.Approvals[rowIndex].Request) { // r.request may come from the prerendered page.
				q.loadedRequestByKey[r.key] = r.request
			}
		case !r.isPending():
		case view.MoreApprovals && sessions()[r.sessionID] == nil:
			q.hasUnverifiedRows = true
		default:
			r.outcome, r.settledAt, r.selected = findApprovalOutcome(sessions()[r.sessionID], r.request.CallID), now, false
		}
	}

	var newRows []row
	for i, w := range view.Approvals {
		if hasRow[i] {
			continue
		}
		if w.Request = q.getLoadedRequest(w); q.matchesFilter(w) {
			newRows = append(newRows, row{key: buildRowKey(w), sessionID: w.Session.ID, origin: buildCardOrigin(w.Session), request: w.Request})
		}
	}
	if len(newRows) > 0 {
		q.insertRows(newRows)
	}
}

func findApprovalOutcome(info *session.Info, callID string) card.Outcome {
	if info != nil {
		for _, s := range info.Settled {
			if s.CallID == callID {
				return card.Outcome{State: s.State, ResolvedBy: s.ResolvedBy}
			}
		}
	}
	return card.Outcome{State: card.SettledUnknown}
}

// insertRows merges newRows into q.rows in order of creation time. Appending is not enough, because a newly loaded page may hold
// requests older than the existing rows.
func (q *approvalQueue) insertRows(newRows []row) {
	rows := make([]row, 0, len(q.rows)+len(newRows))
	for _, r := range q.rows {
		for !r.isRemoved() && len(newRows) > 0 && newRows[0].request.CreatedAt.Before(r.request.CreatedAt) {
			rows, newRows = append(rows, newRows[0]), newRows[1:]
		}
		rows = append(rows, r)
	}
	q.rows = slices.Concat(rows, newRows)
}

// removeSettledRows removes each row whose index is >= from and whose settledAt time is earlier than the parameter before.
func (q *approvalQueue) removeSettledRows(from int, before time.Time) {
	for i := from; i < len(q.rows); i++ {
		if r := q.rows[i]; r.isAwaitingRemoval() && r.settledAt.Before(before) {
			delete(q.searchTextByKey, r.key)
			q.rows[i] = row{current: r.current}
		}
	}
	for len(q.rows) > 0 && q.rows[len(q.rows)-1].isRemoved() {
		q.rows = q.rows[:len(q.rows)-1]
	}
}

func (q *approvalQueue) findRowIndex(key string) int {
	return slices.IndexFunc(q.rows, func(r row) bool { return r.key == key })
}

// getCursorIndex returns the index of the row that keyboard shortcuts act on, or -1 if there is none. Only user input changes
// that row.
func (q *approvalQueue) getCursorIndex() int {
	return slices.IndexFunc(q.rows, func(r row) bool { return r.current })
}

func (q *approvalQueue) setCursor(rowIndex int) {
	for i := range q.rows {
		q.rows[i].current = i == rowIndex
	}
}

// moveCursorToNextPendingRow moves the cursor to the next pending row in direction (1 or -1) and returns its index, or -1 if there is
// none.
func (q *approvalQueue) moveCursorToNextPendingRow(direction int) int {
	from := q.getCursorIndex()
	if from < 0 {
		direction = 1
	}
	for i := from + direction; i >= 0 && i < len(q.rows); i += direction {
		if q.rows[i].isPending() {
			q.setCursor(i)
			return i
		}
	}
	return -1
}

func (q *approvalQueue) setAllRowsSelected(selected bool) {
	for i, r := range q.rows {
		q.rows[i].selected = selected && r.isSelectable()
	}
}

func (q *approvalQueue) toggleSelection(key string) {
	if i := q.findRowIndex(key); i >= 0 && q.rows[i].isSelectable() {
		q.rows[i].selected = !q.rows[i].selected
	}
}

func (q *approvalQueue) countRows(predicate func(row) bool) int {
	n := 0
	for _, r := range q.rows {
		if predicate(r) {
			n++
		}
	}
	return n
}
