package outbox

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// previewDelay spares a quick reply the requests and the commit of a preview.
const previewDelay = time.Second

// A preview is the one message in which a chat sees a reply grow. Its id is committed,
// so that the reply replaces it also after a crash.
type preview struct {
	*Outbox
	editor chat.Previewer
	to     chat.Address
	run    turn.RunID
	// answers is the message of the turn.
	answers chat.MessageID

	id    chat.MessageID
	shown string
}

// follow keeps the preview up with a draft until ctx ends.
func (p *preview) follow(ctx context.Context, d *draft) {
	select {
	case <-d.changed:
	case <-ctx.Done():
		return
	}
	for pause := previewDelay; backoff.Sleep(ctx, pause) == nil && p.ctx.Err() == nil; {
		pause = p.pauseOf(p.to.Chat)
		if pause > 0 {
			continue
		}
		pause = p.editor.EditPause(p.to)
		err := p.update(ctx, d)
		if retry, ok := errors.AsType[*chat.RetryError](err); ok {
			p.hold(p.to.Chat, retry.After)
		} else if err != nil && ctx.Err() == nil {
			p.log.Warn("cannot show a reply as it grows", "channel", p.service, "chat", p.to.Chat, "error", err)
			return // A second try at a message that may have arrived would leave two.
		}
	}
}

func (p *preview) update(ctx context.Context, d *draft) (err error) {
	text, tool := d.read()
	if tool != "" {
		text += "\n\n⏳ " + markdown.Literal(tool)
	}
	text = strings.TrimSpace(text)
	if text == "" || text == p.shown {
		return nil
	}
	chunks := p.channel.Split(text)
	if len(chunks) == 0 {
		return nil
	}
	if p.id == "" {
		if p.id, err = p.db.Preview(p.run); err != nil {
			return err
		}
	}
	// A long reply shows its growing end.
	if chunk := chunks[len(chunks)-1]; p.id == "" {
		err = p.open(chunk)
	} else {
		err = p.edit(ctx, chunk)
	}
	if err == nil {
		p.shown = text
	}
	return err
}

// open sends the message. The turn's end does not cut that short, or its id would be lost.
func (p *preview) open(chunk chat.Chunk) (err error) {
	if _, err := p.db.NextDelivery(p.to); !errors.Is(err, store.ErrNotFound) {
		return &chat.RetryError{Err: errors.New("earlier replies come first")}
	}
	end, ok := p.requests.begin(p.to.Chat)
	if !ok {
		return &chat.RetryError{Err: errors.New("the outbox is closing")}
	}
	defer end()
	chunk.Key = key(store.Delivery{Run: p.run, Created: time.Now()}, 0)
	chunk.ReplyTo = p.quoted(store.Delivery{Reply: chat.Reply{Answers: p.answers}})
	if p.id, err = p.channel.Send(p.ctx, p.to, chunk); err != nil {
		return err
	}
	return p.record(func(tx *store.Tx) error { return tx.SetPreview(p.run, p.id) })
}

// edit outlasts the turn by a few seconds, as a request that was cut short could still
// take effect after the final text.
func (p *preview) edit(turnCtx context.Context, chunk chat.Chunk) error {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	defer context.AfterFunc(turnCtx, func() { _ = backoff.Sleep(ctx, 2*time.Second); cancel() })()
	return p.editor.Edit(ctx, p.to, p.id, chunk)
}

// withdraw has the preview deleted, if there is one.
func (p *preview) withdraw() {
	if p.id == "" {
		return
	}
	_ = p.record(func(tx *store.Tx) error { // This fails only at shutdown, and the reply then replaces the preview.
		return errors.Join(tx.SetPreview(p.run, ""), tx.QueueDelivery("", p.to, chat.Reply{Replaces: p.id}))
	})
}
