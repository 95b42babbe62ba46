package eventlog

import (
	"slices"
	"strings"
	"time"

	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

// SessionSpec holds the fields that are fixed when a session is created.
type SessionSpec struct {
	Owner, AgentID string
	// AskKey is the key under which an external program groups its approval requests into a session. It is unique per owner.
	AskKey string
	// Folder is a coding agent's working directory.
	Folder string
	// Machine is the name of an external program's machine. An offered agent's machine is taken from AgentID instead.
	Machine string
}

// CreateSession creates a session and appends its first event.
func (tx *Tx) CreateSession(spec SessionSpec) (*Log, error) {
	log, err := tx.insertSession(spec, false, "")
	if err != nil {
		return nil, err
	}
	log.countDelta.Sessions, log.infoChanged = 1, true
	log.Append(session.Event{Type: session.SessionCreated, AgentID: spec.AgentID, Machine: log.info.Machine, Folder: spec.Folder})
	return log, nil
}

func (tx *Tx) insertSession(spec SessionSpec, hidden bool, nodeID string) (*Log, error) {
	id := randomid.New()
	if machineID := session.GetMachineID(spec.AgentID); machineID != "" {
		spec.Machine = session.GetMachineName(machineID)
	}
	if err := tx.Exec(`INSERT INTO sessions (id, owner, agent_id, ask_key, created_at, updated_at, staged, node, machine) VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, ?8)`,
		id, spec.Owner, spec.AgentID, store.NullIfEmpty(spec.AskKey), store.EncodeTime(tx.Now), hidden, nodeID, spec.Machine); err != nil {
		return nil, err
	}
	if err := tx.Exec(`INSERT INTO segments (session_id, first_seq, open, messages) VALUES (?, 1, '[]', 0)`, id); err != nil {
		return nil, err
	}
	return tx.openLog(id, hidden)
}

type sessionRow struct {
	session.Info
	waitingSince time.Time
	activeFrom   int64
}

const selectSessions = `SELECT id, revision, agent_id, display_name, owner, created_at, updated_at, running, waiting_since, active_from, folder, agent_state,
	shared, authors, origin_id, origin_seq, coalesce(family_id, ''), imported_through, news_seq, usage_total, machine FROM sessions s `

func scanSession(scan store.Scanner) (*sessionRow, error) {
	r := &sessionRow{}
	var authors string
	err := scan(&r.ID, &r.Revision, &r.AgentID, &r.DisplayName, &r.Owner, store.ScanTime(&r.CreatedAt), store.ScanTime(&r.UpdatedAt),
		&r.IsRunning, store.ScanTime(&r.waitingSince), &r.activeFrom, &r.Folder, store.JSON{Data: &r.Agent},
		&r.Shared, &authors, &r.OriginID, &r.OriginSeq, &r.FamilyID, &r.ImportedThrough, &r.NewsSeq, store.JSON{Data: &r.Usage}, &r.Machine)
	r.Authors, r.Worktree = strings.Fields(authors), session.ParseWorktree(r.Folder)
	return r, err
}

// SessionNotFoundError returns the error for a session that does not exist, or that the caller may not see.
func SessionNotFoundError(id string) error {
	return wire.Errorf(wire.NotFound, "There is no session %q. It may have been deleted.", id)
}

func getSessionRow(v *store.View, id string, hidden bool) (*sessionRow, error) {
	row, err := scanSession(v.QueryRow(selectSessions+`WHERE id = ? AND staged = ?`, id, hidden))
	return row, store.ReplaceNoRows(err, SessionNotFoundError(id))
}

// GetMetadata returns a session's info without its approvals and marks, which is enough for authorization.
func GetMetadata(v *store.View, sessionID string) (*session.Info, error) {
	row, err := getSessionRow(v, sessionID, false)
	if err != nil {
		return nil, err
	}
	return &row.Info, nil
}

func GetInfo(v *store.View, sessionID string) (*session.Info, error) {
	row, err := getSessionRow(v, sessionID, false)
	if err != nil {
		return nil, err
	}
	return loadInfo(v, row)
}

// loadInfo returns row's info with the users' marks, and the pending requests from the approvals table.
func loadInfo(v *store.View, row *sessionRow) (_ *session.Info, err error) {
	if row.AllMarks, err = listMarks(v, row.ID); err != nil {
		return nil, err
	}
	row.Approvals = []*session.Event{}
	if !row.waitingSince.IsZero() {
		row.Approvals, err = v.Query(scanEvent, `SELECT `+EventDataSQL("a", "seq")+` FROM approvals a
			WHERE session_id = ? AND state = 'pending' ORDER BY seq`, row.ID)
	}
	if err == nil {
		row.StaleFiles, err = listStaleFiles(v, row.ID, row.Approvals)
	}
	return &row.Info, err
}

// listStaleFiles returns the value of [session.Info.StaleFiles] for the pending requests, which are in seq order.
func listStaleFiles(v *store.View, sessionID string, pending []*session.Event) (map[string][]string, error) {
	firstEdit := slices.IndexFunc(pending, func(request *session.Event) bool { return request.FileVersions != nil })
	if firstEdit < 0 {
		return nil, nil
	}
	events, err := v.Query(scanEvent, `SELECT data FROM events WHERE session_id = ? AND seq > ? AND type = 'approval_stale'`, sessionID, pending[firstEdit].Seq)
	var fold session.Fold
	for _, e := range slices.Concat(pending, events) {
		fold.Append(e)
	}
	return fold.ListStaleFiles(), err
}

// ListSessionIDs returns the ids of all sessions, oldest first.
func ListSessionIDs(v *store.View) ([]string, error) {
	return v.Query(store.ScanValue[string], `SELECT id FROM sessions WHERE NOT staged ORDER BY created_at`)
}

// ListRunningSessions returns the metadata of each session that has an open run.
func ListRunningSessions(v *store.View) ([]*session.Info, error) {
	return v.Query(func(scan store.Scanner) (*session.Info, error) {
		row, err := scanSession(scan)
		return &row.Info, err
	}, selectSessions+`WHERE running AND NOT staged`)
}

// CountSessionsInDirectory counts the sessions whose working directory equals directory or lies beneath it.
func CountSessionsInDirectory(v *store.View, directory string) (int, error) {
	return v.QueryValue[int](`SELECT count(*) FROM sessions WHERE NOT staged AND substr(folder || '/', 1, length(CAST(?1 AS TEXT))) = ?1`, directory+"/")
}

// HasSessionInDirectory reports whether a session of the agent agentID has exactly this working directory.
func HasSessionInDirectory(v *store.View, agentID, directory string) (bool, error) {
	return v.QueryValue[bool](`SELECT EXISTS (SELECT 1 FROM sessions WHERE NOT staged AND agent_id = ? AND folder = ?)`, agentID, directory)
}

// FindSessionByAskKey returns the id of owner's session with this AskKey, or "".
func FindSessionByAskKey(v *store.View, owner, askKey string) (string, error) {
	return v.QueryValue[string](`SELECT coalesce(max(id), '') FROM sessions WHERE owner = ? AND ask_key = ?`, owner, askKey)
}

// FindByAgentSessionID returns the id of the session that a coding agent knows as agentSessionID, or "".
func FindByAgentSessionID(v *store.View, agentID, agentSessionID string) (string, error) {
	return v.QueryValue[string](`SELECT coalesce(max(id), '') FROM sessions WHERE agent_id = ? AND agent_session = ?`, agentID, agentSessionID)
}
