package store

import (
	"errors"

	"github.com/chela-agent/chela/internal/chat"
)

const sentInChat = ` FROM sent_messages WHERE chat = ? AND channel = ? AND account = ? `

// noteSent keeps the message in which a part of a named reply has arrived.
func (tx *Tx) noteSent(d Delivery) error {
	if d.Reply.Name == "" {
		return nil
	}
	return tx.keepSent(d, d.Reply.Name)
}

// A question is kept under a name with this prefix. It is none of the model's replies, which the model may change.
const (
	questionPrefix = "question:"
	notAQuestion   = `AND name NOT LIKE '` + questionPrefix + `%' `
)

// noteQuestion keeps the message that has the buttons of a [chat.Reply.Asks].
func (tx *Tx) noteQuestion(d Delivery) error {
	if d.Reply.Asks == "" {
		return nil
	}
	return tx.keepSent(d, questionPrefix+d.Reply.Asks)
}

// CloseQuestion puts a text in the place of each message that has arrived with a [chat.Reply.Asks], where its chat can edit.
func (tx *Tx) CloseQuestion(asks, text string) error {
	copies, err := list(tx.Reader, func(d *Delivery) []any {
		return []any{&d.To.Channel, &d.To.Account, &d.To.Chat, &d.To.Thread, &d.Editable}
	}, `DELETE FROM sent_messages WHERE name = ? RETURNING channel, account, chat, thread, message`, questionPrefix+asks)
	for _, d := range copies {
		err = errors.Join(err, tx.QueueDelivery("", d.To, chat.Reply{Text: text, Replaces: d.Editable}))
	}
	return err
}

func (tx *Tx) keepSent(d Delivery, name string) error {
	if d.Editable == "" {
		return nil
	}
	return tx.exec(`INSERT INTO sent_messages (channel, account, chat, thread, name, message, created_at) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		d.To.Channel, d.To.Account, d.To.Chat, d.To.Thread, name, d.Editable, tx.now)
}

// SentMessages returns the parts of the reply with a [chat.Reply.Name], in their order.
func (r Reader) SentMessages(in chat.Address, name string) ([]chat.MessageID, error) {
	return list(r, scalar[chat.MessageID], `SELECT message`+sentInChat+`AND name = ? ORDER BY id`, in.Chat, in.Channel, in.Account, name)
}

// NameOfSent returns the name of the reply that a message is a part of, or [ErrNotFound].
func (r Reader) NameOfSent(in chat.Address, message chat.MessageID) (string, error) {
	return one(r, scalar[string], `SELECT name`+sentInChat+notAQuestion+`AND message = ? ORDER BY id DESC LIMIT 1`, in.Chat, in.Channel, in.Account, message)
}

// ReplyNames returns the names of the latest replies in a chat or its thread, newest first. Those that wait count too.
func (r Reader) ReplyNames(in chat.Address, limit int) ([]string, error) {
	waiting, err := list(r, scalar[string], `SELECT reply ->> 'name' FROM outbox
		WHERE channel = ? AND account = ? AND chat = ? AND thread = ? AND failed_at IS NULL AND reply ->> 'name' <> '' AND reply ->> 'act' IS NULL
		ORDER BY id DESC LIMIT ?`, in.Channel, in.Account, in.Chat, in.Thread, limit)
	if err != nil {
		return nil, err
	}
	sent, err := list(r, scalar[string], `SELECT name`+sentInChat+notAQuestion+`AND thread = ? ORDER BY id DESC LIMIT ?`, in.Chat, in.Channel, in.Account, in.Thread, limit)
	return append(waiting, sent...), err
}

// ForgetSent notes that a message has been deleted.
func (tx *Tx) ForgetSent(in chat.Address, message chat.MessageID) error {
	return tx.exec(`DELETE`+sentInChat+`AND message = ?`, in.Chat, in.Channel, in.Account, message)
}
