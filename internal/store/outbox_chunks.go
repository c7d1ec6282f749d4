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
	if err := tx.noteSent(d); err != nil {
		return err
	}
	if len(rest)+d.Later > 0 {
		if cut, err := one(tx.Reader, scalar[bool], `SELECT cut FROM outbox WHERE id = ?`, d.ID); err != nil {
			return err
		} else if !cut {
			return tx.advance(d, rest)
		}
	}
	Delivered.Announce(tx, d.To)
	return errors.Join(
		tx.questionArrived(d),
		tx.exec(`DELETE FROM outbox WHERE id = ?`, d.ID),
		tx.exec(`UPDATE inbox SET delivered_at = ?, delivered_to = ? WHERE run = ?`, tx.now, d.To.Channel+":"+d.To.Chat, d.Run),
	)
}

func (tx *Tx) advance(d Delivery, rest []chat.Chunk) error {
	if len(rest) > 0 {
		return tx.storeChunks(d, rest)
	}
	next, err := one(tx.Reader, bodyColumn[chat.Chunk], `DELETE FROM outbox_chunks WHERE delivery = ? AND remaining = ? RETURNING chunk`, d.ID, d.Later)
	if err != nil {
		return err
	}
	return tx.setNextChunk(d.ID, next, d.Later-1)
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

// longReplyBytes is the length from which a reply surely takes several messages of a chat.
const longReplyBytes = 8000

// CutReplies ends a session's long replies with the chunk that is next. It returns how many there were.
func (tx *Tx) CutReplies(key turn.SessionKey) (int64, error) {
	return tx.change(`
		UPDATE outbox SET cut = 1 WHERE failed_at IS NULL AND cut = 0 AND (later_chunks > 0 OR unsent = '[]' AND length(reply) > ?)
			AND EXISTS (SELECT 1 FROM inbox WHERE inbox.run = outbox.run AND inbox.session = ?)`, longReplyBytes, key)
}
