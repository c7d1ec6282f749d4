// Package storetest gives the tests of one package a real store, without the rest of Chela.
package storetest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
)

// Open returns an empty database that closes when the test ends.
func Open(t *testing.T) *store.DB {
	db, err := store.Open(filepath.Join(t.TempDir(), "chela.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// Flush waits until all earlier writes are committed.
func Flush(t *testing.T, db *store.DB) {
	require.NoError(t, db.Update(func(*store.Tx) error { return nil }))
}

// Sent takes the texts that wait for a chat out of the outbox.
func Sent(t *testing.T, db *store.DB, to chat.Address) (texts []string) {
	Flush(t, db)
	for {
		delivery, err := db.NextDelivery(to)
		if err != nil {
			require.ErrorIs(t, err, store.ErrNotFound)
			return texts
		}
		texts = append(texts, delivery.Reply.Text)
		require.NoError(t, db.Update(func(tx *store.Tx) error { return tx.ConfirmChunk(delivery, nil) }))
	}
}
