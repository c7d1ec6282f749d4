package budget

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// sharedPause is the wait for calls on other nodes to end.
const sharedPause = 250 * time.Millisecond

// reserveShared is reserve among several nodes, which keep their accounts in the database. It
// returns the id of the reservation, or "" if no cap applies.
func (b *Budget) reserveShared(ctx context.Context, hold store.Spend) (id string, err error) {
	if !slices.ContainsFunc([]Kind{Day, Month, Tokens}, func(k Kind) bool { return k.of(hold) > 0 }) {
		return "", nil
	}
	for id = rand.Text(); ; {
		var wait <-chan struct{}
		err := b.DB.Update(func(tx *store.Tx) error {
			reserved, err := tx.Reserved()
			if err != nil {
				return err
			}
			b.mu.Lock()
			defer b.mu.Unlock()
			for _, k := range b.accounts {
				k.reserved = k.kind.of(reserved)
			}
			wait, err = b.admit(tx.Reader, turn.From(ctx), hold)
			if wait != nil || err != nil {
				return err
			}
			return tx.Reserve(id, hold)
		})
		if wait == nil {
			return id, err
		}
		if err := backoff.Sleep(ctx, sharedPause); err != nil {
			return "", err
		}
	}
}
