package store

import (
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// A Speaker is one user in one conversation.
type Speaker struct {
	Conversation turn.ConversationID
	User         string
}

// An Unlearned is a person's finished turn that nothing has been learned from yet.
type Unlearned struct {
	ID int64
	Speaker
	Run          turn.RunID
	Authority    turn.Authority
	Created, Due time.Time
	Misses       int
	Lesson       string
}

const (
	selectUnlearned = `SELECT id, conversation, speaker, run, authority, created_at, due_at, misses, lesson FROM unlearned u `
	ofSpeaker       = ` WHERE conversation = ? AND speaker = ?`
)

func unlearnedColumns(u *Unlearned) []any {
	return []any{&u.ID, &u.Conversation, &u.User, &u.Run, asJSON{&u.Authority}, asTime{&u.Created}, asTime{&u.Due}, &u.Misses, &u.Lesson}
}

// AddUnlearned notes a turn as it ends.
func (tx *Tx) AddUnlearned(e Ending, due time.Time) error {
	return tx.exec(`INSERT INTO unlearned (conversation, speaker, run, authority, created_at, due_at) SELECT id, ?, ?, ?, ?, ? FROM conversations WHERE id = ?`,
		e.Request.User(), e.Run, asJSON{e.Request.Authority}, tx.now, due.UnixMilli(), e.Conversation)
}

// NextUnlearned returns the last turn to fall due of the speaker who is due first, or [ErrNotFound].
func (r Reader) NextUnlearned() (Unlearned, error) {
	return one(r, unlearnedColumns, selectUnlearned+`WHERE NOT EXISTS (
		SELECT 1 FROM unlearned later WHERE later.conversation = u.conversation AND later.speaker = u.speaker AND later.due_at > u.due_at)
		ORDER BY due_at, id LIMIT 1`)
}

// UnlearnedOf returns a speaker's oldest turns, up to an id.
func (r Reader) UnlearnedOf(s Speaker, through int64, limit int) ([]Unlearned, error) {
	return list(r, unlearnedColumns, selectUnlearned+ofSpeaker+` AND id <= ? ORDER BY id LIMIT ?`, s.Conversation, s.User, through, limit)
}

// UnlearnedSpeakers returns who has unlearned turns in a conversation.
func (r Reader) UnlearnedSpeakers(id turn.ConversationID) ([]Speaker, error) {
	return list(r, func(s *Speaker) []any { return []any{&s.Conversation, &s.User} }, `SELECT DISTINCT conversation, speaker FROM unlearned WHERE conversation = ?`, id)
}

// UnlearnedNear returns the turns that may share their notes with someone's: their own, those
// of their session, and for an owner those of all owners.
func (r Reader) UnlearnedNear(by *turn.Authority) ([]Unlearned, error) {
	return list(r, unlearnedColumns, selectUnlearned+`WHERE speaker = ? OR authority ->> 'session' = ? OR authority ->> 'role' = ? AND ? = ? ORDER BY id`,
		by.User(), by.Session, turn.Owner, by.Role, turn.Owner)
}

// HoldUnlearned takes a speaker's turns until a time, and returns the id of the last. That is
// zero if there is none, or another holds them.
func (tx *Tx) HoldUnlearned(s Speaker, until time.Time) (through int64, err error) {
	found, err := one(tx.Reader, func(f *[2]int64) []any { return []any{&f[0], &f[1]} },
		`SELECT coalesce(max(id), 0), coalesce(max(held_until), 0) FROM unlearned`+ofSpeaker, s.Conversation, s.User)
	if err != nil || found[0] == 0 || found[1] > time.Now().UnixMilli() {
		return 0, err
	}
	return found[0], tx.exec(`UPDATE unlearned SET due_at = ?, held_until = ?`+ofSpeaker, until.UnixMilli(), until.UnixMilli(), s.Conversation, s.User)
}

// ReleaseUnlearned lets go of a speaker's turns up to an id, and says when they are due again.
func (tx *Tx) ReleaseUnlearned(s Speaker, through int64, due time.Time) error {
	return tx.exec(`UPDATE unlearned SET due_at = ?, held_until = 0`+ofSpeaker+` AND id <= ?`, due.UnixMilli(), s.Conversation, s.User, through)
}

// NoteLesson stores the misses and the lesson of a turn.
func (tx *Tx) NoteLesson(u Unlearned) error {
	return tx.exec(`UPDATE unlearned SET misses = ?, lesson = ? WHERE id = ?`, u.Misses, u.Lesson, u.ID)
}

// DropUnlearned removes turns.
func (tx *Tx) DropUnlearned(turns ...Unlearned) error {
	for _, u := range turns {
		if err := tx.exec(`DELETE FROM unlearned WHERE id = ?`, u.ID); err != nil {
			return err
		}
	}
	return nil
}

// DropUnlearnedOf removes all turns of a user.
func (tx *Tx) DropUnlearnedOf(user string) error {
	return tx.exec(`DELETE FROM unlearned WHERE speaker = ?`, user)
}

// RecalledEntries returns, for each of some runs of a conversation, the ids of the entries that
// it wrote and that have not been forgotten.
func (r Reader) RecalledEntries(id turn.ConversationID, runs []turn.RunID) (map[turn.RunID][]EntryID, error) {
	entries, err := list(r, func(e *Entry) []any { return []any{&e.ID, &e.Run} },
		`SELECT id, run FROM entries e WHERE conversation = ? AND run IN (SELECT value FROM json_each(?)) AND `+recalled+` ORDER BY id`, id, asJSON{runs})
	byRun := map[turn.RunID][]EntryID{}
	for _, e := range entries {
		byRun[e.Run] = append(byRun[e.Run], e.ID)
	}
	return byRun, err
}
