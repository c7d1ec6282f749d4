package store

import (
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Choice is a message whose reader can pick one of some options.
type Choice struct {
	ID           string
	Conversation turn.ConversationID
	Run          turn.RunID
	To           chat.Address
	// User is who may answer.
	User string
	ChoiceContent
	// Message is known once it has arrived, if its chat can edit it.
	Message chat.MessageID
	// FirstNumber is the reply that picks the first option, or zero if no number does.
	FirstNumber int
	// Answer is empty while it is open.
	Answer string
}

// ChoiceContent is what a [Choice] is about.
type ChoiceContent struct {
	// Kind says who acts on the answer, and Subject is theirs to fill.
	Kind    string   `json:"kind"`
	Subject string   `json:"subject,omitzero"`
	Text    string   `json:"text"`
	Options []string `json:"options"`
	// Outside is the outside text that may be behind it.
	Outside turn.Sources `json:"outside,omitempty"`
}

const selectChoice = `SELECT id, conversation, run, channel, account, chat, user_id, body, message, first_number, answer FROM choices `

func choiceColumns(c *Choice) []any {
	return []any{&c.ID, &c.Conversation, &c.Run, &c.To.Channel, &c.To.Account, &c.To.Chat, &c.User, asJSON{&c.ChoiceContent}, &c.Message, &c.FirstNumber, &c.Answer}
}

// AddChoice stores a choice whose first button has a command, and drops those older than keep.
func (tx *Tx) AddChoice(c Choice, command string, keep time.Duration) error {
	return errors.Join(
		tx.exec(`DELETE FROM choices WHERE created_at < ?`, tx.now-keep.Milliseconds()),
		tx.exec(`
			INSERT INTO choices (id, conversation, run, channel, account, chat, user_id, body, command, first_number, created_at)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			c.ID, c.Conversation, c.Run, c.To.Channel, c.To.Account, c.To.Chat, c.User, asJSON{c.ChoiceContent}, command, c.FirstNumber, tx.now),
	)
}

// Choice returns one by its id, or [ErrNotFound].
func (r Reader) Choice(id string) (Choice, error) {
	return one(r, choiceColumns, selectChoice+`WHERE id = ?`, id)
}

// NumberedChoices returns those of a chat that a number answers, and that were made after a time.
func (r Reader) NumberedChoices(in chat.Address, after time.Time) ([]Choice, error) {
	return list(r, choiceColumns, selectChoice+`WHERE channel = ? AND account = ? AND chat = ? AND first_number > 0 AND created_at > ?`,
		in.Channel, in.Account, in.Chat, after.UnixMilli())
}

// EndNumbers frees the numbers that a user could answer with in a chat, but for those that a run has given.
func (tx *Tx) EndNumbers(in chat.Address, user string, except turn.RunID) error {
	return tx.exec(`UPDATE choices SET first_number = 0 WHERE channel = ? AND account = ? AND chat = ? AND first_number > 0 AND user_id = ? AND run <> ?`,
		in.Channel, in.Account, in.Chat, user, except)
}

// AnswerChoice closes a choice, and frees its numbers.
func (tx *Tx) AnswerChoice(id, answer string) error {
	return tx.exec(`UPDATE choices SET answer = ?, first_number = 0 WHERE id = ?`, answer, id)
}

func (tx *Tx) choiceArrived(d Delivery) error {
	return tx.exec(`UPDATE choices SET message = ? WHERE command = ?`, d.Editable, d.Reply.Buttons[0].Command)
}

// ChoicesIn returns the latest of a conversation that a user may answer, newest first.
func (r Reader) ChoicesIn(id turn.ConversationID, user string, limit int) ([]Choice, error) {
	return list(r, choiceColumns, selectChoice+`WHERE conversation = ? AND user_id = ? ORDER BY created_at DESC LIMIT ?`, id, user, limit)
}

// OpenChoices returns those made after a time that a user has not answered, newest first.
func (r Reader) OpenChoices(user string, after time.Time, limit int) ([]Choice, error) {
	return list(r, choiceColumns, selectChoice+`WHERE user_id = ? AND answer = '' AND created_at > ? ORDER BY created_at DESC LIMIT ?`, user, after.UnixMilli(), limit)
}
