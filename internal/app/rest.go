package app

import (
	"context"
	"time"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// restAfter leaves the mirror time to catch up first.
const restAfter = 2 * time.Second

// restWhenQuiet lets go of caches once after the start, and once after each spell of work.
func (a *App) restWhenQuiet() error {
	if a.Rest == nil {
		return nil
	}
	db := a.db
	timer := time.AfterFunc(restAfter, func() {
		db.Rest()
		a.Rest()
	})
	store.RunEnded.Listen(db, func(turn.Result) { timer.Reset(restAfter) })
	a.onClose(func(context.Context) { timer.Stop() })
	return nil
}
