package app

import (
	"context"
	"maps"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/base/lanes"
	"github.com/chela-agent/chela/internal/data/mirror"
	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/engine/dispatch"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) startMirror() error {
	a.mirror = mirror.Start(a.db, a.log, a.Config.Home, func(id string) string {
		for _, agent := range a.now().Config.AgentList() {
			if agent.ID == id {
				return agent.Workspace
			}
		}
		return ""
	})
	a.onClose(a.mirror.Close)
	return nil
}

func (a *App) addSessions() error {
	a.sessions = &sessions.Keeper{DB: a.db, Log: a.log, Memory: a.memory, Mirror: a.mirror}
	trimmer := lanes.New(1, func(key turn.SessionKey) time.Duration {
		if err := a.sessions.Trim(key); err != nil {
			a.log.Warn("cannot clear out the old runs of a job", "session", key, "error", err)
		}
		return lanes.Idle
	})
	store.RunEnded.Listen(a.db, func(r turn.Result) {
		if sessions.Recurs(r.Session) {
			trimmer.Wake(r.Session)
		}
	})
	a.onClose(func(context.Context) { trimmer.Close(func() {}) })
	return nil
}

func (a *App) startMaintenance() {
	c := a.Config.Session.Maintenance
	if c.PruneAfter == 0 && c.MaxEntries == 0 && c.MaxDiskBytes == 0 {
		return
	}
	r := sessions.Retention{MaxAge: time.Duration(c.PruneAfter), MaxSessions: c.MaxEntries, MaxBytes: int64(c.MaxDiskBytes), Enforce: c.Mode == "enforce"}
	if c.Archive {
		r.ArchiveDir = filepath.Join(a.Config.Home, "archive")
	}
	a.spawn(func(ctx context.Context) {
		a.db.Hold(ctx, "maintenance", func(ctx context.Context) { a.sessions.Maintain(ctx, r) })
	})
}

func (a *App) queue() dispatch.Queue {
	c := a.Config.Messages.Queue
	// A program that calls the API expects an answer to each call.
	byChannel := map[string]turn.QueueMode{turn.APIChannel: turn.Followup, turn.ProgramChannel: turn.Followup}
	maps.Copy(byChannel, c.ByChannel)
	return dispatch.Queue{Defaults: turn.QueueSettings{Mode: c.Mode, DebounceMs: &c.DebounceMs, Cap: c.Cap, Drop: c.Drop}, ByChannel: byChannel}
}

// stale returns the rule of timed resets, or nil if there are none.
func (a *App) stale() func(lastUsed time.Time) bool {
	c := a.Config.Session.Reset
	if c.Mode == "off" || c.Mode == "" && c.IdleMinutes == 0 {
		return nil
	}
	return func(lastUsed time.Time) bool {
		now := time.Now().In(a.zone)
		dawn := time.Date(now.Year(), now.Month(), now.Day(), c.AtHour, 0, 0, 0, a.zone)
		if dawn.After(now) {
			dawn = dawn.AddDate(0, 0, -1)
		}
		return c.Mode == "daily" && lastUsed.Before(dawn) || c.IdleMinutes > 0 && now.Sub(lastUsed) > time.Duration(c.IdleMinutes)*time.Minute
	}
}
