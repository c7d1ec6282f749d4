package outbox

import (
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
)

// Quoting says which parts of a reply quote the message that it answers, unasked.
type Quoting string

// The modes, by OpenClaw's names. Any other is taken for "first".
const (
	QuoteNone Quoting = "off"
	QuoteAll  Quoting = "all"
)

func (q Quoting) on() bool { return q != "" && q != QuoteNone }

// quoted returns the message that a delivery's next chunk quotes, or "".
func (o *Outbox) quoted(d store.Delivery) chat.MessageID {
	first := len(d.Unsent) == 0
	if o.quoting != QuoteAll && (!first || !d.Reply.Quotes && !o.quoting.on()) || d.Reply.Act != "" {
		return ""
	}
	if parts, _ := o.sentAs(d); len(parts) > 0 { // The text matters more than its quote.
		return parts[0]
	}
	return ""
}

// sentAs returns the parts of the earlier message that a delivery concerns.
func (o *Outbox) sentAs(d store.Delivery) ([]chat.MessageID, error) {
	if d.Reply.About == "" {
		return []chat.MessageID{d.Reply.Answers}, nil
	}
	return o.db.SentMessages(d.To, d.Reply.About)
}
