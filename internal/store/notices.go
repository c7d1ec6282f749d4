package store

import "github.com/chela-agent/chela/internal/chat"

// A Notice is something that Chela tells a person unasked, and that can wait.
type Notice struct {
	To   chat.Address `json:"to"`
	Text string       `json:"text"`
	// Held is set by a listener that has kept the notice for later.
	Held bool `json:"-"`
}

// Noticing has a notice that is about to enter the outbox.
var Noticing = Hook[*Notice]{"noticing"}

// QueueNotice is [Tx.QueueDelivery] for a [Notice].
func (tx *Tx) QueueNotice(to chat.Address, text string) error {
	notice := &Notice{To: to, Text: text}
	if err := Noticing.run(tx, notice); err != nil || notice.Held {
		return err
	}
	return tx.QueueDelivery("", to, chat.Reply{Text: text})
}
