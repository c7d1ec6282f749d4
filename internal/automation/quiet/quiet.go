// Package quiet keeps the quiet hours, in which what nobody has asked for waits.
package quiet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/lanes"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
)

// Config is the section `messages.quietHours`. If both times are the same, no hour is quiet.
type Config struct {
	Start setting.TimeOfDay `json:"start"`
	End   setting.TimeOfDay `json:"end"`
}

// On reports whether any hour is quiet.
func (c Config) On() bool { return c.Start != c.End }

// Left returns how long the quiet lasts from a time on, by the clock of its zone, or zero if it is not quiet then.
func (c Config) Left(now time.Time) time.Duration {
	// The clock is read minute by minute, since a night may repeat an hour or skip the very end.
	end := now
	for c.covers(end) {
		end = end.Truncate(time.Minute).Add(time.Minute)
	}
	return end.Sub(now)
}

func (c Config) covers(t time.Time) bool {
	minute := setting.TimeOfDay(60*t.Hour() + t.Minute())
	if c.Start <= c.End {
		return c.Start <= minute && minute < c.End
	}
	return minute >= c.Start || minute < c.End
}

// Hours are the quiet hours, which each person has in their own zone.
type Hours struct {
	Config
	Env *feature.Env
	// UserAt returns whose chat an address is.
	UserAt func(store.Reader, chat.Address) string
}

// Wait returns how much longer a chat is to be left in peace.
func (h Hours) Wait(db store.Reader, to chat.Address) time.Duration {
	if !h.On() {
		return 0
	}
	return h.Left(time.Now().In(h.Env.ZoneOf(db, h.UserAt(db, to))))
}

// Held are the notices that wait, oldest first.
const Held store.State[[]store.Notice] = "notices in quiet hours"

// maxHeld bounds that list. Past it a notice is sent at once, and never dropped.
const maxHeld = 200

var noticeHeld = store.NewTopic[struct{}]("notice held")

// Feature returns what holds notices back, and sends them when the quiet ends.
func (h Hours) Feature() feature.Feature {
	return feature.Feature{Listeners: []store.Listener{store.Noticing.On(h.hold)}, Serve: h.serve}
}

func (h Hours) hold(tx *store.Tx, notice *store.Notice) error {
	if h.Wait(tx.Reader, notice.To) == 0 {
		return nil
	}
	held, err := Held.GetOrReset(tx.Reader)
	if err != nil || len(held) >= maxHeld {
		return err
	}
	notice.Held = true
	noticeHeld.Announce(tx, struct{}{})
	return Held.Set(tx, append(held, *notice))
}

func (h Hours) serve(ctx context.Context) {
	// Without quiet hours, only what an earlier config has held is left to send.
	if !h.On() && h.release(struct{}{}) == lanes.Idle {
		return
	}
	clock := lanes.New(1, h.release)
	defer h.Env.DB.Subscribe(store.Rescan.On(clock.Wake), noticeHeld.On(clock.Wake)).Cancel()
	clock.Wake(struct{}{})
	<-ctx.Done()
	clock.Close(func() {})
}

// release sends the notices whose time has come, and returns when to look again.
func (h Hours) release(struct{}) time.Duration {
	db := h.Env.DB
	held, err := Held.GetOrReset(db.Reader)
	if err == nil && len(held) == 0 {
		return lanes.Idle
	}
	if slices.ContainsFunc(held, func(n store.Notice) bool { return h.Wait(db.Reader, n.To) == 0 }) {
		err = db.Update(h.sendDue)
	}
	if err != nil {
		h.Env.Log.Error("cannot send the notices that waited for the quiet hours to end", "error", err)
	}
	// Timers stand still while a laptop sleeps, and a person may move to another zone.
	return time.Until(time.Now().Truncate(time.Minute).Add(time.Minute))
}

func (h Hours) sendDue(tx *store.Tx) error {
	held, err := Held.GetOrReset(tx.Reader)
	var still []store.Notice
	for _, notice := range held {
		if h.Wait(tx.Reader, notice.To) > 0 {
			still = append(still, notice)
		} else {
			err = errors.Join(err, tx.QueueDelivery("", notice.To, chat.Reply{Text: notice.Text}))
		}
	}
	return errors.Join(err, Held.Set(tx, still))
}
