package sessions

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const sweepEvery = 6 * time.Hour

// Retention says which conversations to keep. A zero limit is none.
type Retention struct {
	MaxAge      time.Duration
	MaxSessions int
	MaxBytes    int64
	// ArchiveDir, if set, gets a compressed copy of each conversation before it goes.
	ArchiveDir string
	// Enforce removes what is over a limit. Without it, that is only logged.
	Enforce bool
}

// Maintain applies r now and then every few hours, until ctx ends.
func (k *Keeper) Maintain(ctx context.Context, r Retention) {
	for pause := time.Minute; backoff.Sleep(ctx, pause) == nil; pause = sweepEvery {
		if err := k.sweep(ctx, r); err != nil {
			k.Log.Error("cannot clear out old conversations", "error", err)
		}
	}
}

func (k *Keeper) sweep(ctx context.Context, r Retention) error {
	all, err := k.DB.Holdings()
	kept, size, over := map[turn.SessionKey]bool{}, int64(0), 0
	thinned := map[string]bool{}
	for i, h := range all {
		var why string
		size += h.Bytes
		switch {
		case r.MaxAge > 0 && time.Since(h.LastUsed) > r.MaxAge:
			why = "pruneAfter"
		case r.MaxSessions > 0 && len(kept) == r.MaxSessions && !kept[h.Session]:
			why = "maxEntries"
		// The first conversation is the one in use, and is never removed for its size.
		case r.MaxBytes > 0 && size > r.MaxBytes && i > 0:
			why = "maxDiskBytes"
		default:
			kept[h.Session] = true
			continue
		}
		over++
		if r.Enforce && ctx.Err() == nil {
			err = errors.Join(err, k.retire(h, r.ArchiveDir, "session.maintenance."+why))
			thinned[h.Session.Agent()] = true
		}
	}
	for agent := range thinned {
		err = errors.Join(err, k.Memory.Prune(ctx, agent))
	}
	if over > 0 && !r.Enforce {
		k.Log.Warn(`conversations are over the limits of session.maintenance; the mode "enforce" clears them out`, "count", over)
	}
	return err
}

// retire archives a conversation and then deletes it, unless it has come back to life.
func (k *Keeper) retire(h store.Holding, archiveDir, why string) error {
	if archiveDir != "" && h.LastEntry != 0 {
		if err := k.archive(h.Conversation, filepath.Join(archiveDir, h.Session.Agent())); err != nil {
			return err
		}
	}
	var gone bool
	err := k.DB.Update(func(tx *store.Tx) error {
		open, err := tx.OpenWork(h.Session)
		last, lastErr := tx.LastEntry(h.ID)
		err = errors.Join(err, lastErr)
		gone = err == nil && len(open) == 0 && last == h.LastEntry
		if !gone {
			return err
		}
		return errors.Join(tx.DeleteConversation(h.Conversation), tx.AuditRetired(h.Conversation, why))
	})
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil || !gone:
		return err
	}
	return k.Mirror.Remove(h.Conversation)
}

func (k *Keeper) archive(c store.Conversation, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return textfile.WriteWith(filepath.Join(dir, c.UUID+".jsonl.gz"), func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		zipper := gzip.NewWriter(buffered)
		_, err := k.Mirror.Render(zipper, c, 0)
		return errors.Join(err, zipper.Close(), buffered.Flush())
	})
}
