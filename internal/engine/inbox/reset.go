package inbox

import (
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// off reports whether the config asks for no timed resets.
func (r Reset) off() bool { return r.Mode == "off" || r.Mode == "" && r.IdleMinutes == 0 }

// stale reports whether a session that was last used at a time should start afresh.
func (r Reset) stale(lastUsed, now time.Time) bool {
	dawn := time.Date(now.Year(), now.Month(), now.Day(), r.AtHour, 0, 0, 0, now.Location())
	if dawn.After(now) {
		dawn = dawn.AddDate(0, 0, -1)
	}
	return r.Mode == "daily" && lastUsed.Before(dawn) || r.IdleMinutes > 0 && now.Sub(lastUsed) > time.Duration(r.IdleMinutes)*time.Minute
}

// resetIfStale starts a new conversation if the config asks for timed resets.
func (in *Inbox) resetIfStale(tx *store.Tx, req *turn.Request) error {
	if in.Reset.off() {
		return nil
	}
	session, err := tx.Session(req.Session)
	if errors.Is(err, store.ErrNotFound) || err == nil && !in.Reset.stale(session.Updated, time.Now().In(in.Zone)) {
		return nil
	}
	const notice = "Some time has passed, so this starts a new conversation. The old one is kept and can be searched."
	req.AddNotice(notice)
	err = errors.Join(err, tx.ResetAsOf(req.Session, session.Updated))
	if err != nil || !req.Delivers() {
		return err
	}
	return tx.QueueDelivery(req.Run(), req.Address, chat.Reply{Text: notice})
}
