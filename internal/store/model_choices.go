package store

import (
	"errors"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// A ModelChoice is what a session prefers to its agent's settings. It outlasts resets.
type ModelChoice struct {
	Model string
	Think llm.Level
}

// ModelChoice returns the session's choice, which is zero if it has made none.
func (r Reader) ModelChoice(key turn.SessionKey) (ModelChoice, error) {
	choice, err := one(r, func(c *ModelChoice) []any { return []any{&c.Model, &c.Think} },
		`SELECT model, think FROM model_choices WHERE session = ?`, key)
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return choice, err
}

// ChooseModel stores the session's choice. A new session belongs to user.
func (tx *Tx) ChooseModel(key turn.SessionKey, user string, choice ModelChoice) error {
	if _, err := tx.OpenConversation(key, user); err != nil {
		return err
	}
	return tx.exec(`
		INSERT INTO model_choices (session, model, think) VALUES (?, ?, ?)
		ON CONFLICT (session) DO UPDATE SET model = excluded.model, think = excluded.think`, key, choice.Model, choice.Think)
}
