// Package soak has a process of its own, since it counts all of its memory and goroutines.
package soak

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/need"
)

type footprint struct {
	heapKB, logKB int64
	goroutines    int
}

func measure(t *testing.T, c *apptest.Chela) (f footprint) {
	c.Forget()
	runtime.GC()
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	f.heapKB, f.goroutines = int64(m.HeapAlloc>>10), runtime.NumGoroutine()
	require.NoError(t, filepath.WalkDir(filepath.Join(c.Home, "logs"), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			f.logKB += info.Size() >> 10
		}
		return err
	}))
	return f
}

func TestAMonthLeavesMemoryGoroutinesAndLogsFlat(t *testing.T) {
	days := 30
	if !need.Measuring() {
		days = 6
		if !need.Full() {
			t.Skip("`make test-full` runs six days of it, and CHELA_MEASURE=1 all")
		}
	}
	const settings = `logging: { maxFileBytes: 10000, keepFiles: 2 }, budget: { dailyTokens: 0 }`
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		job := apptest.Call(c, schedule.AddMethod, schedule.Spec{Schedule: schedule.When{EveryMs: 300_000}, Payload: schedule.Payload{Message: "look around"}})
		var early footprint
		for day := 1; day <= days; day++ {
			for i := range 10 {
				apptest.Call(c, gateway.AgentRun, gateway.RunParams{Message: "hello", Session: fmt.Sprint(day, "-", i)})
				c.Telegram.Say(int64(100_000+10*day+i), "let me in")
			}
			require.Equal(t, "echo: good morning", c.Chat(apptest.Member, "good morning"))
			c.TelegramDown()
			c.Pass(20 * time.Minute)
			c.TelegramUp()
			c.Pass(24*time.Hour - 20*time.Minute)
			require.InDelta(t, 288, len(c.Received(apptest.Owner)), 1, "reports on day %d", day)
			now := measure(t, c)
			if day == 3 {
				early = now
			}
			if day == 3 || day == days {
				t.Logf("day %d: %+v", day, now)
				require.LessOrEqual(t, now.heapKB, early.heapKB+300)
				require.LessOrEqual(t, now.goroutines, early.goroutines+3, "one kept connection, with its two ends")
				require.LessOrEqual(t, now.logKB, int64(30))
			}
		}
		runs := apptest.Call(c, schedule.RunsMethod, schedule.RunQuery{JobRef: schedule.JobRef{ID: job.ID}, Paging: rpc.Paging{Limit: 1000}})
		require.Len(t, runs.Entries, 200)
	})
}
