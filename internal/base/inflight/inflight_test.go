package inflight

import (
	"bytes"
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWorkWaitsForItsBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := NewPool(4*unit), time.Now()
		data, _, err := pool.ReadAll(t.Context(), bytes.NewReader(make([]byte, 3*unit)), 3*unit)
		require.NoError(t, err)
		require.Len(t, data, 3*unit)

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = pool.Reserve(impatient, 2*unit)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		// Work that is larger than the pool gets all of it, once the reader's lease has ended.
		release, err := pool.Reserve(t.Context(), 100*unit)
		require.NoError(t, err)
		_, err = pool.Reserve(t.Context(), unit-1)
		require.NoError(t, err)
		require.Equal(t, lease, time.Since(began))
		release()
		release()
		require.Empty(t, pool.units)
	})
}

func TestThoseStuckTheLongestAreDropped(t *testing.T) {
	var all Backlogs[int]
	dropped := map[int]bool{}
	var clients []*Backlog[int]
	shared := make([]byte, 5<<20)
	for i := range 100 {
		clients = append(clients, all.Open(func() { dropped[i] = true }))
		clients[i].Push(0, shared)
	}
	require.Empty(t, dropped)

	clients[0].Sent()
	for _, client := range clients[:13] {
		client.Push(1, make([]byte, 5<<20))
		require.LessOrEqual(t, all.bytes, allClientsBytes)
	}
	require.True(t, dropped[1])
	require.False(t, dropped[0])

	for range 3 {
		clients[0].Push(2, shared)
	}
	require.True(t, dropped[0])
	for _, client := range clients {
		client.Close()
	}
	require.Zero(t, all.bytes)
	require.Empty(t, all.holders)
}
