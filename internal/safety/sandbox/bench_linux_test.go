package sandbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/safety/sandbox"
)

func BenchmarkCommand(b *testing.B) {
	for _, level := range []sandbox.Level{sandbox.Namespaces, sandbox.Landlock, sandbox.None} {
		for name, script := range map[string]string{"empty": ":", "2000writes": "for i in {1..2000}; do echo >> f; done"} {
			b.Run(string(level)+"/"+name, func(b *testing.B) {
				s := sandbox.New(sandbox.Options{Level: level, Path: "/usr/bin:/bin"})
				c := sandbox.Command{Args: s.Shell(script), Workspace: b.TempDir(), Unconfined: level == sandbox.None}
				_, _ = s.Detect()
				for b.Loop() {
					require.NoError(b, s.Run(b.Context(), c))
				}
			})
		}
	}
}
