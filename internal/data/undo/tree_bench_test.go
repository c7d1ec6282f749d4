package undo_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/safety/sandbox"
)

// BenchmarkTree gives the figures on speed in docs/sandbox.md. Runs on the host and in the sandbox take turns.
func BenchmarkTree(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(b, err)
	for _, level := range []sandbox.Level{sandbox.Namespaces, sandbox.Landlock} {
		h := openHome(b)
		h.Observer = origin.New(h.env, h.files).Observe
		pool := &sandbox.Pool{}
		defer pool.Close()
		box := sandbox.New(sandbox.Options{Level: level, Path: "/usr/bin:/bin", Pool: pool})
		require.NoError(b, exec.Command("tar", "cf", filepath.Join(h.dir, "src.tar"), "--mode=u+w", "-C", strings.TrimSpace(string(goroot)), "src/.").Run())
		// These options are tar's defaults for every user but root.
		const unpack, remove = "tar xf src.tar --no-same-owner --no-same-permissions", "rm -rf src"
		for _, job := range [][]string{{"empty", ":"}, {"unpack and remove", unpack + " && " + remove}, {"unpack, then remove", unpack, remove}} {
			b.Run(string(level)+"/"+job[0], func(b *testing.B) {
				times := map[string][]float64{}
				measure := func(unit string, run func(script string)) {
					began := time.Now()
					for _, script := range job[1:] {
						run(script)
					}
					times[unit] = append(times[unit], time.Since(began).Seconds()*1000)
				}
				for b.Loop() {
					measure("ms-host", func(script string) {
						cmd := exec.Command("bash", "--norc", "-c", script)
						cmd.Dir = h.dir
						require.NoError(b, cmd.Run())
					})
					asked := h.turn()
					measure("ms-sandbox", func(script string) {
						command, journal := h.command(asked, script)
						command.Session = "one"
						require.NoError(b, box.Run(b.Context(), command))
						require.NoError(b, journal.Close(false))
					})
				}
				for unit, all := range times {
					slices.Sort(all)
					b.ReportMetric(all[len(all)/2], unit)
				}
			})
		}
	}
}
