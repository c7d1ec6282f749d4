package store

import (
	"cmp"
	"errors"
	"strings"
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
	// Damaged says that its record cannot be read, so that little but its runs is known.
	Damaged bool `json:"-"`
}

// AnnouncementDue says that a result is to be announced later.
var AnnouncementDue = Topic[struct{}]{"announcement"}

// AddSubagent registers a subagent and publishes its request, in a conversation that
// has the grants of the parent's. Its row lasts as long as its session, which is deleted with that one.
func (tx *Tx) AddSubagent(s *Subagent, req *turn.Request, parent turn.ConversationID) error {
	err := errors.Join(tx.Enqueue(req), tx.PutSubagent(s))
	if err != nil || parent == 0 {
		return err
	}
	return tx.inherit(req.Session, parent)
}

// dropSubagentOf removes the row of a closed subagent whose own session has gone.
func (tx *Tx) dropSubagentOf(key turn.SessionKey) error {
	id, own := strings.CutPrefix(string(key), string(turn.NewSessionKey(key.Agent(), turn.SubagentSession))+":")
	if !own {
		return nil
	}
	return tx.exec(`DELETE FROM subagents WHERE open = 0 AND id = ?`, id)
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

// subagents returns the subagents that the end of a query picks. One with a damaged record
// is made up of what the other columns tell.
func (r Reader) subagents(where string, args ...any) ([]Subagent, error) {
	type row struct{ body, columns Subagent }
	rows, err := list(r, func(s *row) []any {
		c := &s.columns
		return []any{orDamaged{&s.body, &c.Damaged}, &c.ID, &c.Run, &c.ParentRun, &c.Home, &c.Open, asTime{&c.AnnounceAt}}
	}, `SELECT body, id, run, parent_run, home, open, announce_at FROM subagents `+where, args...)
	var all []Subagent
	for _, s := range rows {
		if c := s.columns; c.Damaged || s.body.ID != c.ID {
			c.Damaged, c.Label, c.Note, c.Status, c.Depth, c.Started = true, c.ID, "its record is damaged", turn.Failed, 1, time.Now()
			s.body = c
		}
		all = append(all, s.body)
	}
	return all, err
}

func (r Reader) firstSubagent(where string, args ...any) (Subagent, error) {
	found, err := r.subagents(where, args...)
	if len(found) == 0 {
		return Subagent{}, cmp.Or(err, ErrNotFound)
	}
	return found[0], err
}

// Subagent returns a subagent, or [ErrNotFound].
func (r Reader) Subagent(id string) (Subagent, error) { return r.firstSubagent(`WHERE id = ?`, id) }

// Subagents returns the newest that descend from a session, newest first.
func (r Reader) Subagents(home turn.SessionKey, limit int) ([]Subagent, error) {
	return r.subagents(`WHERE home = ? ORDER BY open DESC, seq DESC LIMIT ?`, home, limit)
}

// OpenSubagents returns the open ones that a run works for, or has started.
func (r Reader) OpenSubagents(run turn.RunID) ([]Subagent, error) {
	return r.subagents(`WHERE open = 1 AND ? IN (run, parent_run)`, run)
}

// NextAnnouncement returns the subagent whose announcement is due first, or [ErrNotFound].
func (r Reader) NextAnnouncement() (Subagent, error) {
	return r.firstSubagent(`WHERE open = 1 AND announce_at IS NOT NULL ORDER BY announce_at LIMIT 1`)
}
