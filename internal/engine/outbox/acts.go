package outbox

import (
	"errors"
	"fmt"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
)

var (
	errNotSent    = &chat.PermanentError{Err: errors.New("it has not arrived, or is too old")}
	errCannotEdit = &chat.PermanentError{Err: errors.New("this channel cannot change a message")}
)

// act makes the first request of a delivery that concerns an earlier message, and returns the chunks that are then left.
func (o *Outbox) act(d store.Delivery, doubtful bool) (unsent []chat.Chunk, err error) {
	parts, err := o.sentAs(d)
	if err != nil {
		return nil, &chat.RetryError{Err: err}
	}
	editor, edits := chat.As[chat.Editor](o.channel)
	switch {
	case len(parts) == 0 && d.Reply.Act == chat.Delete && doubtful:
		return nil, nil
	case len(parts) == 0:
		return nil, errNotSent
	case d.Reply.Act == chat.React || d.Reply.Act == chat.Unreact:
		reactor, reacts := chat.As[chat.Reactor](o.channel)
		if !reacts {
			return nil, &chat.PermanentError{Err: errors.New("this channel has no reactions")}
		}
		return nil, reactor.React(o.ctx, d.To, parts[0], d.Reply.Text, d.Reply.Act == chat.Unreact)
	case !edits:
		return nil, errCannotEdit
	case d.Reply.Act == chat.Delete:
		return nil, o.delete(editor, d.To, parts, doubtful)
	}
	chunks := o.chunks(d)
	if len(chunks) == 0 {
		return nil, &chat.PermanentError{Err: errors.New("its new text is empty")}
	}
	if err := editor.Edit(o.ctx, d.To, parts[0], chunks[0]); err != nil {
		return nil, err
	}
	return chunks[1:], o.delete(editor, d.To, parts[1:], doubtful)
}

// delete records each deletion as it is made. After an attempt in doubt, the first may be refused as done already.
func (o *Outbox) delete(editor chat.Editor, in chat.Address, messages []chat.MessageID, doubtful bool) error {
	for i, id := range messages {
		err := editor.Delete(o.ctx, in, id)
		if _, refused := errors.AsType[*chat.PermanentError](err); err != nil && (!refused || !doubtful || i > 0) {
			return err
		}
		if err := o.record(func(tx *store.Tx) error { return tx.ForgetSent(in, id) }); err != nil {
			return err
		}
	}
	return nil
}

// insteadOf returns what a chat gets in the place of an act or a file that it has refused, if anything.
func insteadOf(refused chat.Reply, cause error) (_ chat.Reply, told bool) {
	why := markdown.Literal(cause.Error())
	switch {
	case refused.File != nil:
		return chat.Reply{Text: fmt.Sprintf("I could not send %s: %s", markdown.Literal(refused.File.Name), why)}, true
	case refused.Act == chat.React:
		return chat.Reply{Text: markdown.Literal(refused.Text), Answers: refused.Answers, About: refused.About, Quotes: true}, true
	case refused.Act == chat.Unreact:
		return chat.Reply{Text: "I could not take back my reaction: " + why}, true
	case refused.Act == chat.Delete:
		return chat.Reply{Text: "I could not delete my message: " + why, About: refused.About, Quotes: true}, true
	case refused.Act == chat.Edit:
		return chat.Reply{Text: fmt.Sprintf("I could not change my message (%s). It should read:\n\n%s", why, refused.Text), About: refused.About, Quotes: true}, true
	}
	return chat.Reply{}, false
}
