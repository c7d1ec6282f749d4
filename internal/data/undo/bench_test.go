package undo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkCost gives the medians in docs/undo.md. A workspace has folders of 1,000 files of 1 KB.
func BenchmarkCost(b *testing.B) {
	for _, folders := range []int{1, 100} {
		h := openHome(b)
		fill := func(folder int) {
			dir := filepath.Join(h.dir, fmt.Sprint(folder))
			require.NoError(b, os.MkdirAll(dir, 0o755))
			for i := range 1000 {
				require.NoError(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), make([]byte, 1024), 0o644))
			}
		}
		for folder := range folders {
			fill(folder)
		}
		for _, c := range [][2]string{{"one file", "echo x > 0/1"}, {"remove 1000", "rm -rf 0"}, {"move 1000", "mv 0 moved"}} {
			b.Run(fmt.Sprintf("%d000 files/%s", folders, c[0]), func(b *testing.B) {
				times := map[string][]float64{}
				measure := func(unit string, f func()) {
					began := time.Now()
					f()
					times[unit] = append(times[unit], time.Since(began).Seconds()*1000)
				}
				for b.Loop() {
					asked := h.turn()
					measure("ms-recorded", func() {
						command, journal := h.command(asked, c[1])
						require.NoError(b, box.Run(b.Context(), command))
						require.NoError(b, journal.Close(false))
					})
					measure("ms-undo", func() { require.Empty(b, h.undo().Left) })
					command, _ := h.command(asked, c[1])
					command.Observe = nil
					measure("ms-unrecorded", func() { require.NoError(b, box.Run(b.Context(), command)) })
					require.NoError(b, os.RemoveAll(filepath.Join(h.dir, "moved")))
					fill(0)
				}
				for unit, all := range times {
					slices.Sort(all)
					b.ReportMetric(all[len(all)/2], unit)
				}
			})
		}
	}
}
