package whatsapp

import (
	"context"
	"errors"

	"github.com/chela-agent/chela/internal/chat"
)

// whileConnected makes a request of the running plugin. WhatsApp takes one connection from a
// device, so nothing can be sent unless it listens.
func (d *Device) whileConnected(request func(*session) error) error {
	s := d.session.Load()
	if s == nil {
		return &chat.RetryError{Err: errors.New("WhatsApp is not connected")}
	}
	return request(s)
}

// styled returns a chunk whose markup is what the plugin gets as its text.
func styled(chunk chat.Chunk) chat.Chunk {
	chunk.Plain = chunk.Markup
	return chunk
}

// Send implements [chat.Channel].
func (d *Device) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (id chat.MessageID, err error) {
	err = d.whileConnected(func(s *session) (err error) {
		id, err = s.Send(ctx, to, styled(chunk))
		return err
	})
	return id, err
}

// Upload implements [chat.Uploader].
func (d *Device) Upload(ctx context.Context, to chat.Address, file chat.File, key string) error {
	return d.whileConnected(func(s *session) error { return s.Upload(ctx, to, file, key) })
}

// Typing implements [chat.Typist].
func (d *Device) Typing(ctx context.Context, to chat.Address) error {
	return d.whileConnected(func(s *session) error { return s.Typing(ctx, to) })
}

// Edit implements [chat.Editor].
func (d *Device) Edit(ctx context.Context, to chat.Address, id chat.MessageID, chunk chat.Chunk) error {
	return d.whileConnected(func(s *session) error { return s.Edit(ctx, to, id, styled(chunk)) })
}

// Delete implements [chat.Editor].
func (d *Device) Delete(ctx context.Context, to chat.Address, id chat.MessageID) error {
	return d.whileConnected(func(s *session) error { return s.Delete(ctx, to, id) })
}

// React implements [chat.Reactor].
func (d *Device) React(ctx context.Context, to chat.Address, id chat.MessageID, emoji string, remove bool) error {
	return d.whileConnected(func(s *session) error { return s.React(ctx, to, id, emoji, remove) })
}
