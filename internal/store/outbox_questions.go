package store

import (
	"errors"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// An ApprovalCopy is an approval's question in one chat.
type ApprovalCopy struct {
	Approval string
	To       chat.Address
	// Reader is the user whose chat it is. OnBehalf is the one whom the question names, if any.
	Reader, OnBehalf string
}

// QueueQuestion is [Tx.QueueDelivery] for a question with buttons that is to show its answer later.
func (tx *Tx) QueueQuestion(run turn.RunID, c ApprovalCopy, question chat.Reply) error {
	if err := tx.QueueDelivery(run, c.To, question); err != nil {
		return err
	}
	delivery, err := one(tx.Reader, scalar[int64], `SELECT max(id) FROM outbox WHERE run = ? AND channel = ? AND account = ? AND chat = ? AND failed_at IS NULL`,
		run, c.To.Channel, c.To.Account, c.To.Chat)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO approval_copies (approval, channel, account, chat, thread, reader, on_behalf, delivery) VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		c.Approval, c.To.Channel, c.To.Account, c.To.Chat, c.To.Thread, c.Reader, c.OnBehalf, delivery)
}

// OutdatedCopies returns the copies that have yet to be given the answer of their approval.
func (r Reader) OutdatedCopies() ([]ApprovalCopy, error) {
	return list(r, func(c *ApprovalCopy) []any {
		return []any{&c.Approval, &c.To.Channel, &c.To.Account, &c.To.Chat, &c.To.Thread, &c.Reader, &c.OnBehalf}
	}, `SELECT approval, channel, account, chat, thread, reader, on_behalf FROM approval_copies
		WHERE answer = '' AND (SELECT verdict FROM approvals WHERE id = approval) <> ''`)
}

// AnswerCopy has a question replaced by answer, as soon as its chat has it. A chat that cannot
// edit gets followUp instead, unless that is empty.
func (tx *Tx) AnswerCopy(c ApprovalCopy, answer, followUp string) error {
	err := tx.exec(`UPDATE approval_copies SET answer = ?, follow_up = ? WHERE approval = ? AND channel = ? AND account = ? AND chat = ?`,
		answer, followUp, c.Approval, c.To.Channel, c.To.Account, c.To.Chat)
	if err != nil {
		return err
	}
	return tx.queueAnswers()
}

// questionArrived notes the message that holds a delivery's buttons, if it has any.
func (tx *Tx) questionArrived(d Delivery) error {
	if len(d.Reply.Buttons) == 0 {
		return nil
	}
	if err := tx.exec(`UPDATE approval_copies SET delivery = NULL, message = ? WHERE delivery = ?`, d.Editable, d.ID); err != nil {
		return err
	}
	return errors.Join(tx.choiceArrived(d), tx.noteQuestion(d), tx.queueAnswers())
}

func (tx *Tx) queueAnswers() error {
	type answered struct {
		to       chat.Address
		edit     chat.Reply
		followUp string
	}
	ready, err := list(tx.Reader, func(a *answered) []any {
		return []any{&a.to.Channel, &a.to.Account, &a.to.Chat, &a.to.Thread, &a.edit.Replaces, &a.edit.Text, &a.followUp}
	}, `DELETE FROM approval_copies WHERE delivery IS NULL AND answer <> '' RETURNING channel, account, chat, thread, message, answer, follow_up`)
	for _, a := range ready {
		if a.edit.Replaces != "" {
			err = errors.Join(err, tx.QueueDelivery("", a.to, a.edit))
		} else if a.followUp != "" {
			err = errors.Join(err, tx.QueueDelivery("", a.to, chat.Reply{Text: a.followUp}))
		}
	}
	return err
}
