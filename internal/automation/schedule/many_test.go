package schedule

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Allocations stand in for time, since reading a job makes dozens and they do not vary with load.
func allocations(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.Mallocs - before.Mallocs
}

func TestEverydayCallsDoNotReadEveryJob(t *testing.T) {
	withScheduler(t, func(t *testing.T, f fixture) {
		const many = 2000
		spec := repeating(time.Hour, Payload{Text: "Stretch"})
		job, err := find(f.DB.Reader, owner, f.add(owner, spec))
		require.NoError(t, err)
		require.NoError(t, f.DB.Update(func(tx *store.Tx) (err error) {
			for i := 1; i < many && err == nil; i++ {
				job.ID = fmt.Sprint("copy", i)
				err = save(tx, &job)
			}
			return err
		}))
		require.Less(t, allocations(func() { f.add(owner, spec) }), uint64(many))
		require.Less(t, allocations(func() {
			report, err := cronMethods{f.Scheduler, "main"}.status(t.Context(), rpc.Caller{Role: turn.Owner}, rpc.None{})
			require.NoError(t, err)
			require.Equal(t, many+1, report.Jobs)
		}), uint64(many))
		require.Less(t, allocations(func() {
			acted := &turn.Turn{Request: turn.Request{Authority: owner.Authority}, Claim: turn.Claim{Run: "run"}}
			acted.Acted.Store(true)
			note, err := f.confirmation(acted, "Done.")
			require.NoError(t, err)
			require.Empty(t, note)
		}), uint64(many))
	})
}
