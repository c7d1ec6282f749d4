package footprint

import (
	"time"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// restAfter leaves the mirror time to catch up first.
const restAfter = 2 * time.Second

// RestWhenQuiet lets go of the database's caches and calls rest: once after the start, and
// once after each spell of work, until stop is called.
func RestWhenQuiet(db *store.DB, rest func()) (stop func()) {
	timer := time.AfterFunc(restAfter, func() {
		db.Rest()
		rest()
	})
	subscription := db.Subscribe(store.RunEnded.On(func(turn.Result) { timer.Reset(restAfter) }))
	return func() {
		subscription.Cancel()
		timer.Stop()
	}
}
