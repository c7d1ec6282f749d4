package outage

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Delayed reports whether a session's open requests, oldest first, are held up by an outage.
func Delayed(open []store.Work) bool {
	return len(open) > 0 && !open[0].Stop && time.Now().Before(open[0].Delay.Until)
}

// TellNewcomers follows the acceptance of a request into a session that is [Delayed].
func TellNewcomers(tx *store.Tx, key turn.SessionKey) error {
	open, err := tx.OpenWork(key)
	if err != nil || !Delayed(open) {
		return err
	}
	return tell(tx, open)
}

// tell sends each chat that waits in a delayed session one notice. A caller that is blocked
// behind the delayed turn gets an error instead.
func tell(tx *store.Tx, open []store.Work) (err error) {
	delay := open[0].Delay
	for _, w := range open {
		switch req := &w.Request; {
		case req.Awaited && w.Status == turn.Queued:
			text := fmt.Sprintf("An earlier message in this session is waiting for the provider %s to come back. Try again later, or send /stop.", delay.Provider)
			err = errors.Join(err, tx.Finish(req, turn.Failed, turn.Outcome{Text: text}))
		case req.Origin == turn.FromUser && req.Delivers() && !slices.Contains(delay.Told, req.Address):
			delay.Told = append(delay.Told, req.Address)
			err = errors.Join(err, tx.QueueDelivery("", req.Address, chat.Reply{Text: delay.Notice}))
		}
	}
	return errors.Join(err, tx.SetDelay(open[0].Claim.Run, delay))
}
