// Package remoteturns stores the progress of the turns that runners execute, so that any node can resume one after a restart.
// A session has at most one open turn.
package remoteturns

import (
	"example.com/wheelhouse/internal/randomid"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
)

// Turn is one call of an agent's Run on a runner.
type Turn struct {
	ID string
	// InstanceID identifies the only runner process that may start the turn.
	InstanceID string
	// Generation changes when a session's turn has another InstanceID than its previous turn, and after [DeleteAll]. It is a time, not
	// a counter, so that a restored database repeats no value that a runner has seen.
	Generation int64
	// StartSeq is the seq of the session's last event before the turn.
	StartSeq int64
	// LastFrame is the number of the last frame whose effect is in the log or in the stored draft.
	LastFrame int64
}

const turnColumns = `turn_id, instance_id, generation, start_seq, last_frame`

func scanTurn(scan store.Scanner) (*Turn, error) {
	t := &Turn{}
	return t, scan(&t.ID, &t.InstanceID, &t.Generation, &t.StartSeq, &t.LastFrame)
}

// FindOpen returns the session's open turn, or nil.
func FindOpen(v *store.View, sessionID string) (*Turn, error) {
	return v.QueryOptional(scanTurn, `SELECT `+turnColumns+` FROM remote_turns WHERE session_id = ? AND turn_id <> ''`, sessionID)
}

// Begin opens a turn of the run runID.
func Begin(log *eventlog.Log, runID, instanceID string) (*Turn, error) {
	return scanTurn(log.QueryRow(`INSERT INTO remote_turns (session_id, run_id, `+turnColumns+`) VALUES (?, ?, ?, ?, ?, ?, 0)
		ON CONFLICT (session_id) DO UPDATE SET run_id = excluded.run_id, turn_id = excluded.turn_id, instance_id = excluded.instance_id,
			generation = CASE WHEN remote_turns.instance_id = excluded.instance_id THEN remote_turns.generation ELSE excluded.generation END,
			start_seq = excluded.start_seq, last_frame = 0
		RETURNING `+turnColumns, log.Session().ID, runID, randomid.New(), instanceID, store.EncodeTime(log.Now), log.Seq()))
}

// SetLastFrame raises the open turn's LastFrame to frameSeq. Call it in the write that applies that frame.
func SetLastFrame(log *eventlog.Log, frameSeq int64) error {
	return log.Exec(`UPDATE remote_turns SET last_frame = ?2 WHERE session_id = ?1 AND last_frame < ?2`, log.Session().ID, frameSeq)
}

// End closes the open turn of the run runID, if there is one.
func End(log *eventlog.Log, runID string) error {
	return log.Exec(`UPDATE remote_turns SET turn_id = '' WHERE session_id = ? AND run_id = ?`, log.Session().ID, runID)
}

// DeleteAll deletes every session's turn. Call it on a copy of the database whose logs may be shorter than those that the runners'
// agents have read, so that each session's next turn gets a new Generation and with it a new agent process.
func DeleteAll(tx *store.Tx) error { return tx.Exec(`DELETE FROM remote_turns`) }

// ListRunningSessions returns the ids of the sessions that have an open run on a machine whose runner is connected to nodeID. The
// underscore is a wildcard of LIKE, so the result can include sessions of a machine with a similar name.
func ListRunningSessions(v *store.View, nodeID string) ([]string, error) {
	return v.Query(store.ScanValue[string], `SELECT s.id FROM sessions s JOIN machines m ON s.agent_id LIKE '%@' || m.id WHERE s.running AND m.node = ?`, nodeID)
}
