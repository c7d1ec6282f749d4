package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
)

func TestEachChunkOfALongReplyIsWrittenOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	db, err := Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	to, text := chat.Address{Channel: "c", Account: "a", Chat: "1"}, strings.Repeat("x", 4000)
	var want, got []chat.Chunk
	for i := range 130 {
		want = append(want, chat.Chunk{Markup: text, Plain: fmt.Sprint(i)})
	}
	require.NoError(t, db.Update(func(tx *Tx) error { return tx.QueueDelivery("", to, chat.Reply{Text: strings.Repeat(text, 130)}) }))
	for d, err := db.NextDelivery(to); !errors.Is(err, ErrNotFound); d, err = db.NextDelivery(to) {
		require.NoError(t, err)
		chunks := want
		if len(got) > 0 {
			chunks = d.Unsent
			require.Len(t, chunks, 1)
			require.LessOrEqual(t, len(d.Reply.Text), keptTextBytes)
		}
		got = append(got, chunks[0])
		require.NoError(t, db.Update(func(tx *Tx) error { return tx.ConfirmChunk(d, chunks[1:]) }))
	}
	require.Equal(t, want, got)
	log, err := os.Stat(path + "-wal")
	require.NoError(t, err)
	require.Less(t, log.Size(), int64(7<<20), "the log has not had to be checkpointed")
}

func TestAReleasedRowWithAllItsChunksIsSentToTheEnd(t *testing.T) {
	db, err := Open(filepath.Join(t.TempDir(), FileName))
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	require.NoError(t, db.Update(func(tx *Tx) error {
		return tx.exec(`INSERT INTO outbox (run, channel, account, chat, thread, reply, unsent, created_at)
			VALUES ('', 'c', 'a', '1', '', '{"text":"a b c d"}', '[{"plain":"b"},{"plain":"c"},{"plain":"d"}]', 0)`)
	}))
	var sent string
	to := chat.Address{Channel: "c", Account: "a", Chat: "1"}
	for d, err := db.NextDelivery(to); !errors.Is(err, ErrNotFound); d, err = db.NextDelivery(to) {
		require.NoError(t, err)
		sent += d.Unsent[0].Plain
		require.NoError(t, db.Update(func(tx *Tx) error { return tx.ConfirmChunk(d, d.Unsent[1:]) }))
	}
	require.Equal(t, "bcd", sent)
}
