package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func TestAJobIsNotDueAgainWithinTheMillisecondOfItsTime(t *testing.T) {
	now := time.Date(2027, 1, 1, 9, 0, 0, 999_999, time.UTC)
	for _, w := range []When{
		{Kind: at, At: now.Add(2 * time.Second).Format(time.RFC3339Nano)},
		{Kind: every, EveryMs: 2000, AnchorMs: now.UnixMilli()},
		{Kind: cronKind, Expr: "*/2 * * * * *", TZ: "UTC"},
	} {
		due := millis(w.Next(now))
		require.Equal(t, now.UnixMilli()+2000, due)
		require.NotEqual(t, due, millis(w.Next(time.UnixMilli(due))), w.Kind)
	}
}

func TestChangingAJobThatRunsOnceDoesNotRunItAgain(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		id := f.add(owner, Spec{Schedule: When{At: "2s"}, Payload: Payload{Message: "Pay"}})
		f.runFor(3 * time.Second)
		require.NoError(t, f.DB.Update(func(tx *store.Tx) error {
			_, err := f.Update(tx, owner, id, Spec{Name: "Pay the rent", Schedule: When{TZ: "Asia/Tokyo"}})
			return err
		}))
		f.finish(id, turn.Done, "Paid")
		f.runFor(time.Minute)
		runs, err := f.Runs(f.DB.Reader, owner, id, 10)
		require.NoError(t, err)
		require.Len(t, runs, 1)
	})
}
