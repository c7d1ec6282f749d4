package sessions

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/lanes"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Feature returns /delete, and the clearing out of old conversations: those of recurring work
// as each run ends, and any that the config asks for.
func (k *Keeper) Feature(env *feature.Env, c Maintenance) feature.Feature {
	trimmer := lanes.New(1, func(key turn.SessionKey) time.Duration {
		if err := k.Trim(key); err != nil {
			k.Log.Warn("cannot clear out the old runs of a job", "session", key, "error", err)
		}
		return lanes.Idle
	})
	f := feature.Feature{
		Listeners: []store.Listener{store.RunEnded.On(func(r turn.Result) {
			if Recurs(r.Session) {
				trimmer.Wake(r.Session)
			}
		})},
		Commands: []feature.Command{{Name: "delete", Description: "list this chat's conversations, or delete one for good", RunInTurn: k.deleteCommand}},
		Serve:    k.finishDeletions,
		Close:    func(context.Context) { trimmer.Close(func() {}) },
	}
	if c.PruneAfter == 0 && c.MaxEntries == 0 && c.MaxDiskBytes == 0 {
		return f
	}
	r := Retention{MaxAge: time.Duration(c.PruneAfter), MaxSessions: c.MaxEntries, MaxBytes: int64(c.MaxDiskBytes), Enforce: c.Mode == "enforce"}
	if c.Archive {
		r.ArchiveDir = filepath.Join(env.Home, archiveFolder)
	}
	f.Serve = func(ctx context.Context) {
		var finishing sync.WaitGroup
		defer finishing.Wait()
		finishing.Go(func() { k.finishDeletions(ctx) })
		k.DB.Hold(ctx, "maintenance", func(ctx context.Context) { k.Maintain(ctx, r) })
	}
	return f
}
