package store

import (
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// A WorkflowRun is one use of a workflow.
type WorkflowRun struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Source and Uses are a saved workflow as it was when the run began.
	Source  string          `json:"source,omitzero"`
	Uses    []string        `json:"uses,omitzero"`
	Run     turn.RunID      `json:"run"`
	Session turn.SessionKey `json:"session"`
	// Home is the session of the chat that it reports to.
	Home    turn.SessionKey `json:"home"`
	User    string          `json:"user"`
	Status  turn.Status     `json:"status"`
	Result  string          `json:"result,omitzero"`
	Started time.Time       `json:"startedAt"`
	// Damaged says that its record cannot be read, so that only its id is known.
	Damaged bool `json:"-"`
}

const keptWorkflowRuns = 200

// PutWorkflowRun stores a run, and forgets the oldest that have ended.
func (tx *Tx) PutWorkflowRun(w *WorkflowRun) error {
	err := tx.exec(`INSERT INTO workflow_runs (id, run, body) VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body`, w.ID, w.Run, asJSON{w})
	if err != nil {
		return err
	}
	return tx.exec(`
		DELETE FROM workflow_runs WHERE seq <= (SELECT max(seq) FROM workflow_runs) - ?
			AND NOT EXISTS (SELECT 1 FROM inbox WHERE inbox.run = workflow_runs.run AND finished_at IS NULL)`, keptWorkflowRuns)
}

// WorkflowRuns returns the remembered runs, newest first. One whose turn ended while
// it waited counts as stopped, and one whose record is damaged as failed.
func (r Reader) WorkflowRuns() ([]WorkflowRun, error) {
	type row struct {
		WorkflowRun
		id            string
		open, damaged bool
	}
	rows, err := list(r, func(w *row) []any { return []any{&w.id, orDamaged{&w.WorkflowRun, &w.damaged}, &w.open} }, `
		SELECT id, body, EXISTS (SELECT 1 FROM inbox WHERE inbox.run = w.run AND finished_at IS NULL) FROM workflow_runs w ORDER BY seq DESC`)
	var runs []WorkflowRun
	for _, w := range rows {
		if w.damaged {
			w.WorkflowRun = WorkflowRun{ID: w.id, Name: "(damaged)", Status: turn.Failed, Result: "The record of this run is damaged.", Started: time.Now(), Damaged: true}
		}
		if w.Status == turn.Running && !w.open {
			w.Status = turn.Stopped
		}
		runs = append(runs, w.WorkflowRun)
	}
	return runs, err
}
