package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/chela-agent/chela/internal/base/inflight"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
)

// voiceInDoubt takes the place of a repeat, which sound cannot be marked as. Its text has gone before.
const voiceInDoubt = "My voice message was interrupted on its way. If it is not here, the text above has all of it."

// send makes one attempt at a delivery's next chunk, and returns nil if the chat
// can move on.
func (o *Outbox) send(d store.Delivery, t *retryState) error {
	if file := d.Reply.File; t.doubtful && d.InFlight && file != nil && file.VoiceMs > 0 {
		return o.record(func(tx *store.Tx) error {
			return errors.Join(tx.ConfirmChunk(d, nil), tx.QueueDelivery("", d.To, chat.Reply{Text: voiceInDoubt}))
		})
	}
	if !d.InFlight {
		if err := o.record(func(tx *store.Tx) error { return tx.SetInFlight(d.ID, true) }); err != nil {
			return err
		}
	}
	unsent, err := o.attempt(&d, t.doubtful)
	if err == nil {
		t.doubtful = true // This holds until the confirmation is stored.
		return o.record(func(tx *store.Tx) error { return tx.ConfirmChunk(d, unsent) })
	}
	if refused, ok := errors.AsType[*chat.PermanentError](err); ok {
		o.log.Error("the chat refused a reply for good", "channel", o.service, "chat", d.To.Chat, "error", refused)
		return o.record(func(tx *store.Tx) error { return giveUp(tx, d, refused) })
	}
	if _, declined := errors.AsType[*chat.RetryError](err); declined && !t.doubtful {
		return errors.Join(err, o.record(func(tx *store.Tx) error { return tx.SetInFlight(d.ID, false) }))
	}
	t.doubtful = true
	return err
}

func giveUp(tx *store.Tx, d store.Delivery, cause error) error {
	instead, told := insteadOf(d.Reply, cause)
	switch {
	case !told || len(d.Unsent) > 0:
		return tx.FailDelivery(d.ID, cause.Error())
	case d.Reply.Act == chat.React:
		// The emoji still arrives, so nothing is lost.
		return errors.Join(tx.ConfirmChunk(d, nil), tx.QueueDelivery("", d.To, instead))
	}
	return errors.Join(tx.FailDelivery(d.ID, cause.Error()), tx.QueueDelivery("", d.To, instead))
}

// attempt makes a delivery's next request, and returns the chunks that are then left.
func (o *Outbox) attempt(d *store.Delivery, doubtful bool) (unsent []chat.Chunk, err error) {
	if d.Reply.File != nil {
		return nil, o.upload(*d)
	}
	if d.Reply.Act != "" && len(d.Unsent) == 0 {
		return o.act(*d, doubtful)
	}
	chunks := o.chunks(*d)
	if editor, ok := chat.As[chat.Editor](o.channel); ok && d.Reply.Replaces != "" && len(d.Unsent) == 0 {
		inPlace := chunks
		if d.Reply.Quotes && !o.quoting.on() {
			inPlace = nil // No edit can add the quote that the preview lacks.
		}
		err := replace(o.ctx, editor, *d, inPlace)
		// A preview that is gone, or cannot be changed, gives way to a new message.
		if _, refused := errors.AsType[*chat.PermanentError](err); !refused && (err != nil || len(inPlace) > 0) {
			d.Editable = d.Reply.Replaces
			return chunks[min(1, len(chunks)):], err
		}
	}
	if len(chunks) == 0 {
		return nil, nil
	}
	chunks[0].Repeat, chunks[0].Key, chunks[0].ReplyTo = doubtful, key(*d, len(d.Unsent)+d.Later), o.quoted(*d)
	id, err := o.channel.Send(o.ctx, d.To, chunks[0])
	if _, ok := chat.As[chat.Editor](o.channel); ok {
		d.Editable = id
	}
	return chunks[1:], err
}

func replace(ctx context.Context, editor chat.Editor, d store.Delivery, chunks []chat.Chunk) error {
	if len(chunks) == 0 {
		return editor.Delete(ctx, d.To, d.Reply.Replaces)
	}
	err := editor.Edit(ctx, d.To, d.Reply.Replaces, chunks[0])
	if _, refused := errors.AsType[*chat.PermanentError](err); refused {
		_ = editor.Delete(ctx, d.To, d.Reply.Replaces) // Most likely it is gone already.
	}
	return err
}

func (o *Outbox) upload(d store.Delivery) (err error) {
	uploader, ok := chat.As[chat.Uploader](o.channel)
	if !ok {
		return &chat.PermanentError{Err: errors.New("this channel carries no files")}
	}
	size, err := o.db.DeliveryFileSize(d.ID)
	if err != nil {
		return &chat.RetryError{Err: err}
	}
	// The database and the channel each make a copy.
	release, err := inflight.Files.Reserve(o.ctx, 3*size)
	if err != nil {
		return err
	}
	defer release()
	file := *d.Reply.File
	if file.Data, err = o.db.DeliveryFile(d.ID); err != nil {
		return &chat.RetryError{Err: err}
	}
	return uploader.Upload(o.ctx, d.To, file, key(d, 0))
}

func (o *Outbox) chunks(d store.Delivery) []chat.Chunk {
	if len(d.Unsent) > 0 || d.Reply.Text == "" {
		return d.Unsent
	}
	chunks := o.channel.Split(d.Reply.Text)
	if len(chunks) > 0 {
		chunks[len(chunks)-1].Buttons = d.Reply.Buttons
	}
	return chunks
}

// key returns a [chat.Chunk.Key]. A delivery's id alone will not do, as ids are reused.
func key(d store.Delivery, part int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %d %s %v %q", d.ID, d.Created.UnixMilli(), part, d.Run, d.To, d.Reply.Text))
	return hex.EncodeToString(sum[:12])
}
