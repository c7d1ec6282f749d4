package sessions

import (
	"context"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/store"
)

const (
	// quickCompaction is the size up to which the database is compacted before a deletion is answered.
	quickCompaction = 64 << 20
	// compactionDelay lets one compaction of a larger one serve a series of deletions.
	compactionDelay = 10 * time.Minute
)

// compactionsOwed counts the deletions since the database was last compacted.
const compactionsOwed store.State[int] = "compactions owed"

var compactionDue = store.NewTopic[struct{}]("compaction due")

// compactIfQuick reports whether it has compacted the database. If not, the gateway does so later.
func (k *Keeper) compactIfQuick() bool {
	size, err := k.DB.Size()
	// Without a gateway, nobody is held up, and nobody would do it later.
	if err == nil && (size <= quickCompaction || !k.Env.Serving) && k.compact() {
		return true
	}
	k.DB.Later(func(tx *store.Tx) error {
		compactionDue.Announce(tx, struct{}{})
		return nil
	}, func(error) {}) // The next start finds that it is owed.
	return false
}

func (k *Keeper) compact() bool {
	owed, err := compactionsOwed.GetOrReset(k.DB.Reader)
	if err == nil && owed > 0 {
		err = k.DB.Compact()
	}
	if err == nil && owed > 0 {
		err = k.DB.Update(func(tx *store.Tx) error {
			// A deletion may have come in between, and is then still owed one.
			if now, err := compactionsOwed.GetOrReset(tx.Reader); err != nil || now != owed {
				return err
			}
			return compactionsOwed.Set(tx, 0)
		})
	}
	if err != nil {
		k.Log.Error("cannot wipe deleted text from the database's free space; it will be tried again", "error", err)
	}
	return err == nil
}

// finishDeletions completes those that a kill has cut short, and then compacts the database
// whenever that is owed, until ctx ends.
func (k *Keeper) finishDeletions(ctx context.Context) {
	due := make(chan struct{}, 1)
	wake := func(struct{}) {
		select {
		case due <- struct{}{}:
		default:
		}
	}
	defer k.DB.Subscribe(compactionDue.On(wake)).Cancel()
	all, err := unfinished.GetOrReset(k.DB.Reader)
	for _, left := range all {
		_, finishErr := k.finish(left)
		err = errors.Join(err, finishErr)
	}
	owed, owedErr := compactionsOwed.GetOrReset(k.DB.Reader)
	if err = errors.Join(err, owedErr); err != nil {
		k.Log.Error("a deletion has left something behind", "error", err)
	}
	if owed > 0 {
		wake(struct{}{})
	}
	for {
		select {
		case <-due:
		case <-ctx.Done():
			return
		}
		if backoff.Sleep(ctx, compactionDelay) == nil && !k.compact() {
			wake(struct{}{})
		}
	}
}
