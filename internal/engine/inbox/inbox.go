// Package inbox makes a request durable, and decides how it waits if its session is busy.
package inbox

import (
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An Inbox accepts requests.
type Inbox struct {
	DB     *store.DB
	Config Config
	Reset  Reset
	// Zone is that of the daily reset.
	Zone *time.Location
	// Accepted tells those who wait for a request that it is new, under the rules of
	// [store.Tx.AfterCommit]. It does not start the turn: [store.WorkReady] does.
	Accepted func(*turn.Request)
}

// Accept commits a request to the inbox, unless it is a redelivery.
func (in *Inbox) Accept(req *turn.Request) error {
	return in.DB.Update(func(tx *store.Tx) error {
		if seen, err := tx.Seen(req.Run()); seen || err != nil {
			return err
		}
		if stopped, err := overtaken(tx.Reader, req); stopped || err != nil {
			return errors.Join(err, tx.Answer(req, turn.Stopped, ""))
		}
		if req.Notice != "" && req.Delivers() {
			if err := tx.QueueDelivery(req.Run(), req.Address, chat.Reply{Text: req.Notice}); err != nil {
				return err
			}
		}
		tx.AfterCommit(func() { in.Accepted(req) })
		return in.enqueue(tx, *req)
	})
}

func lastStop(key turn.SessionKey) store.State[time.Time] {
	return store.State[time.Time]("stop of " + key)
}

// RememberStops returns the listener by which /stop also ends the messages that a broker still has.
func RememberStops() store.Listener {
	return store.Stopping.On(func(tx *store.Tx, key turn.SessionKey) error { return lastStop(key).Set(tx, time.Now()) })
}

// overtaken reports whether a stop came while a broker had the request.
func overtaken(db store.Reader, req *turn.Request) (bool, error) {
	if req.Published.IsZero() {
		return false, nil
	}
	stopped, err := lastStop(req.Session).Get(db)
	return req.Published.Before(stopped), err
}
