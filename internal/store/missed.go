package store

import (
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Missed is the text of a job's run that reached no chat.
type Missed struct {
	Job       string
	Run       turn.RunID
	Text      string
	Untrusted bool
	RanMs     int64
}

// AddressJobRun says who is shown a run's text if it reaches no chat. unsent is that text if
// there is no chat to send it to, and else empty.
func (tx *Tx) AddressJobRun(run turn.RunID, reader, unsent string, untrusted bool) error {
	return tx.exec(`UPDATE job_runs SET reader = ?, unsent = ?, untrusted = ? WHERE run = ?`, reader, unsent, untrusted, run)
}

// MissedBy returns the oldest texts that a reader has missed and that no turn but this one has shown.
func (r Reader) MissedBy(reader string, showing turn.RunID, limit int) ([]Missed, error) {
	type row struct {
		Missed
		seq     int64
		refused chat.Reply
		damaged bool
	}
	// What a run sent before its end, such as a question to the owner, is not its text.
	rows, err := list(r, func(m *row) []any {
		return []any{&m.seq, &m.Job, &m.Run, &m.Untrusted, &m.RanMs, &m.Text, orDamaged{&m.refused, &m.damaged}}
	}, `
		SELECT id, job, run, untrusted, started_at, unsent, '{}' FROM job_runs WHERE unsent <> '' AND reader = ? AND shown_by IN ('', ?)
		UNION ALL SELECT r.id, job, r.run, untrusted, started_at, summary, reply FROM outbox o CROSS JOIN job_runs r ON r.run = o.run
			WHERE failed_at IS NOT NULL AND o.created_at >= r.finished_at AND reader = ? AND shown_by IN ('', ?) AND instr(reply, '"file":{') = 0
		ORDER BY 1 LIMIT ?`, reader, showing, reader, showing, limit)
	var missed []Missed
	for _, m := range rows {
		if !m.damaged && m.refused.Text != "" {
			m.Text = m.refused.Text
		}
		missed = append(missed, m.Missed)
	}
	return missed, err
}

// MarkShown records that a turn's reply has the text of a job's run.
func (tx *Tx) MarkShown(run, by turn.RunID) error {
	return tx.exec(`UPDATE job_runs SET shown_by = ? WHERE run = ?`, by, run)
}

// UnmarkShown undoes [Tx.MarkShown] for a turn that ended without its reply.
func (tx *Tx) UnmarkShown(by turn.RunID) error {
	return tx.exec(`UPDATE job_runs SET shown_by = '' WHERE shown_by <> '' AND shown_by = ?`, by)
}
