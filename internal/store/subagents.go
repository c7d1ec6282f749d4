package store

import (
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// A Subagent is work that a turn has handed to another session.
type Subagent struct {
	ID      string          `json:"id"`
	Label   string          `json:"label"`
	Session turn.SessionKey `json:"session"`
	// Run is the run at work, and later the one that announces the result.
	Run       turn.RunID      `json:"run"`
	ParentRun turn.RunID      `json:"parentRun"`
	Parent    turn.SessionKey `json:"parent"`
	turn.Delegation
	// Requester is the authority of the ordinary turn that it descends from.
	Requester turn.Authority `json:"requester"`
	// Background says that nobody waits for it, and ToChat that its result goes
	// straight to the chat.
	Background bool `json:"background,omitzero"`
	ToChat     bool `json:"toChat,omitzero"`

	Status    turn.Status `json:"status"`
	Result    string      `json:"result,omitzero"`
	Untrusted bool        `json:"untrusted,omitzero"`
	// Note says what else there is to know, such as why it was stopped.
	Note string `json:"note,omitzero"`
	// Open holds until its result has been handed over, or given up on.
	Open bool `json:"open"`
	// Tries counts the announcements, and AnnounceAt is when the next is due.
	Tries      int       `json:"tries,omitzero"`
	AnnounceAt time.Time `json:"announceAt,omitzero"`
	Started    time.Time `json:"startedAt"`
	Finished   time.Time `json:"finishedAt,omitzero"`
}

// AnnouncementDue says that a result is to be announced later.
var AnnouncementDue = Topic[struct{}]{"announcement"}

// keptSubagents is how many the registry remembers once they are closed.
const keptSubagents = 5000

// AddSubagent registers a subagent and publishes its request, in a conversation that
// has the grants of the parent's.
func (tx *Tx) AddSubagent(s *Subagent, req *turn.Request, parent turn.ConversationID) error {
	err := errors.Join(tx.Enqueue(req), tx.PutSubagent(s),
		tx.exec(`DELETE FROM subagents WHERE open = 0 AND seq <= (SELECT max(seq) FROM subagents) - ?`, keptSubagents))
	if err != nil || parent == 0 {
		return err
	}
	return tx.inherit(req.Session, parent)
}

// PutSubagent stores a subagent.
func (tx *Tx) PutSubagent(s *Subagent) error {
	var announceAt any
	if !s.AnnounceAt.IsZero() {
		announceAt = s.AnnounceAt.UnixMilli()
		AnnouncementDue.Announce(tx, struct{}{})
	}
	return tx.exec(`
		INSERT INTO subagents (id, run, parent_run, home, body, open, announce_at) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET run = excluded.run, body = excluded.body, open = excluded.open, announce_at = excluded.announce_at`,
		s.ID, s.Run, s.ParentRun, s.Home, asJSON{s}, s.Open, announceAt)
}

// Subagent returns a subagent, or [ErrNotFound].
func (r Reader) Subagent(id string) (Subagent, error) {
	return one(r, bodyColumn[Subagent], `SELECT body FROM subagents WHERE id = ?`, id)
}

// Subagents returns the newest that descend from a session, newest first.
func (r Reader) Subagents(home turn.SessionKey, limit int) ([]Subagent, error) {
	return list(r, bodyColumn[Subagent], `SELECT body FROM subagents WHERE home = ? ORDER BY open DESC, seq DESC LIMIT ?`, home, limit)
}

// OpenSubagents returns the open ones that a run works for, or has started.
func (r Reader) OpenSubagents(run turn.RunID) ([]Subagent, error) {
	return list(r, bodyColumn[Subagent], `SELECT body FROM subagents WHERE open = 1 AND ? IN (run, parent_run)`, run)
}

// NextAnnouncement returns the subagent whose announcement is due first, or [ErrNotFound].
func (r Reader) NextAnnouncement() (Subagent, error) {
	return one(r, bodyColumn[Subagent], `SELECT body FROM subagents WHERE open = 1 AND announce_at IS NOT NULL ORDER BY announce_at LIMIT 1`)
}
