package store

import (
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Delivery is a reply that its chat has not confirmed in full.
type Delivery struct {
	ID    int64
	Run   turn.RunID
	To    chat.Address
	Reply chat.Reply
	// Unsent begins with the next chunk once the first is confirmed, and Later counts the
	// chunks that are stored apart and follow it. They are kept so that an upgrade that splits
	// differently cannot lose or repeat text. Reply then has only the start of its text.
	Unsent []chat.Chunk
	Later  int
	// InFlight says that the next chunk may have been sent. It starts out true,
	// which spares the usual delivery a commit before its first attempt. That of a voice
	// message, which is never repeated, starts out false.
	InFlight bool
	Created  time.Time
	// Editable is the message that has just been sent, if its chat can edit it. It is not stored.
	Editable chat.MessageID
}

// QueueDelivery puts a reply in the outbox. run may be empty.
func (tx *Tx) QueueDelivery(run turn.RunID, to chat.Address, reply chat.Reply) error {
	DeliveryReady.Announce(tx, to)
	var file []byte
	inFlight := true
	if reply.File != nil {
		file, inFlight = reply.File.Data, reply.File.VoiceMs == 0
	}
	return tx.exec(`INSERT INTO outbox (run, channel, account, chat, thread, reply, file, in_flight, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		run, to.Channel, to.Account, to.Chat, to.Thread, asJSON{reply}, file, inFlight, tx.now)
}

const selectDelivery = `SELECT id, run, channel, account, chat, thread, reply, unsent, later_chunks, in_flight, created_at FROM outbox `

func deliveryColumns(d *Delivery) []any {
	return []any{
		&d.ID, &d.Run, &d.To.Channel, &d.To.Account, &d.To.Chat, &d.To.Thread,
		asJSON{&d.Reply}, asJSON{&d.Unsent}, &d.Later, &d.InFlight, asTime{&d.Created},
	}
}

// NextDelivery returns a chat's oldest waiting reply, or [ErrNotFound].
func (r Reader) NextDelivery(to chat.Address) (Delivery, error) {
	return one(r, deliveryColumns, selectDelivery+`
		WHERE channel = ? AND account = ? AND chat = ? AND failed_at IS NULL ORDER BY id LIMIT 1`, to.Channel, to.Account, to.Chat)
}

// FirstDeliveries returns the oldest waiting reply of every chat.
func (r Reader) FirstDeliveries() ([]Delivery, error) {
	return list(r, deliveryColumns, selectDelivery+`
		WHERE id IN (SELECT min(id) FROM outbox WHERE failed_at IS NULL GROUP BY channel, account, chat) ORDER BY id`)
}

// SetInFlight records whether a delivery's next chunk may have been sent.
func (tx *Tx) SetInFlight(id int64, inFlight bool) error {
	return tx.exec(`UPDATE outbox SET in_flight = ? WHERE id = ?`, inFlight, id)
}

// FailDelivery sets aside a reply that its chat will never take.
func (tx *Tx) FailDelivery(id int64, reason string) error {
	return tx.exec(`UPDATE outbox SET failed_at = ?, error = ?, file = NULL WHERE id = ?`, tx.now, reason, id)
}

// OutboxCounts says how many replies have not arrived.
type OutboxCounts struct {
	Waiting int `json:"waiting"`
	Failed  int `json:"failed"`
}

// CountOutbox counts the replies that have not arrived.
func (r Reader) CountOutbox() (OutboxCounts, error) {
	return one(r, func(c *OutboxCounts) []any { return []any{&c.Waiting, &c.Failed} },
		`SELECT count(*) - count(failed_at), count(failed_at) FROM outbox`)
}

// DeliveryFileSize returns the length of [Reader.DeliveryFile].
func (r Reader) DeliveryFileSize(id int64) (int64, error) {
	return one(r, scalar[int64], `SELECT coalesce(length(file), 0) FROM outbox WHERE id = ?`, id)
}

// DeliveryFile returns the content of a delivery's file.
func (r Reader) DeliveryFile(id int64) ([]byte, error) {
	return one(r, scalar[[]byte], `SELECT file FROM outbox WHERE id = ?`, id)
}

// SetPreview records the message in which a run's chat sees its reply grow.
func (tx *Tx) SetPreview(run turn.RunID, id chat.MessageID) error {
	return tx.exec(`UPDATE inbox SET preview = ? WHERE run = ?`, id, run)
}

// Preview returns what [Tx.SetPreview] recorded, or "".
func (r Reader) Preview(run turn.RunID) (chat.MessageID, error) {
	return one(r, scalar[chat.MessageID], `SELECT preview FROM inbox WHERE run = ?`, run)
}

// QueueReply queues a reply, unless it is empty, and then its files.
func (tx *Tx) QueueReply(run turn.RunID, to chat.Address, reply chat.Reply, files []chat.File) (err error) {
	if reply.Text != "" || reply.Replaces != "" || reply.Act != "" {
		err = tx.QueueDelivery(run, to, reply)
	}
	for _, file := range files {
		err = errors.Join(err, tx.QueueDelivery(run, to, chat.Reply{File: &file}))
	}
	return err
}
