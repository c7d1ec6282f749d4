package store

import (
	"errors"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// keptTextBytes is how much of a reply's text stays with it once its chunks are stored.
const keptTextBytes = 2000

// ConfirmChunk records that a delivery's next chunk has arrived. rest holds the chunks after
// that which are not stored apart yet. Each is written once and read once.
func (tx *Tx) ConfirmChunk(d Delivery, rest []chat.Chunk) error {
	if len(rest) > 0 {
		return tx.storeChunks(d, rest)
	}
	if d.Later > 0 {
		next, err := one(tx.Reader, bodyColumn[chat.Chunk], `DELETE FROM outbox_chunks WHERE delivery = ? AND remaining = ? RETURNING chunk`, d.ID, d.Later)
		if err == nil {
			return tx.setNextChunk(d.ID, next, d.Later-1)
		} else if !errors.Is(err, ErrNotFound) { // That means that the reply was cut short.
			return err
		}
	}
	Delivered.Announce(tx, d.To)
	return errors.Join(
		tx.questionArrived(d),
		tx.exec(`DELETE FROM outbox WHERE id = ?`, d.ID),
		tx.exec(`UPDATE inbox SET delivered_at = ?, delivered_to = ? WHERE run = ?`, tx.now, d.To.Channel+":"+d.To.Chat, d.Run),
	)
}

func (tx *Tx) storeChunks(d Delivery, chunks []chat.Chunk) error {
	for i := 1; i < len(chunks); i++ {
		if err := tx.exec(`INSERT INTO outbox_chunks (delivery, remaining, chunk) VALUES (?, ?, ?)`, d.ID, len(chunks)-i, asJSON{chunks[i]}); err != nil {
			return err
		}
	}
	d.Reply.Text = textfile.Head(d.Reply.Text, keptTextBytes)
	return errors.Join(tx.exec(`UPDATE outbox SET reply = ? WHERE id = ?`, asJSON{d.Reply}, d.ID), tx.setNextChunk(d.ID, chunks[0], len(chunks)-1))
}

func (tx *Tx) setNextChunk(id int64, next chat.Chunk, later int) error {
	return tx.exec(`UPDATE outbox SET unsent = ?, later_chunks = ?, in_flight = 1 WHERE id = ?`, asJSON{[]chat.Chunk{next}}, later, id)
}

// CutReplies ends the long replies of a session that are partly sent, after the chunk that
// is on its way. It returns how many chunks that leaves out.
func (tx *Tx) CutReplies(key turn.SessionKey) (int64, error) {
	return tx.change(`
		DELETE FROM outbox_chunks WHERE delivery IN (
			SELECT outbox.id FROM outbox JOIN inbox ON inbox.run = outbox.run WHERE failed_at IS NULL AND later_chunks > 0 AND inbox.session = ?)`, key)
}
