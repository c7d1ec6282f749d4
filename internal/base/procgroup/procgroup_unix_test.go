//go:build unix

package procgroup

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAGrandchildEndsWithItsGroup(t *testing.T) {
	for name, end := range map[string]func(*Cmd, *os.File){
		"the child exits": func(_ *Cmd, stdin *os.File) { _ = stdin.Close() },
		"it is killed":    func(c *Cmd, _ *os.File) { c.Kill() },
		"the pipe closes": func(c *Cmd, _ *os.File) { c.stopWatcher() },
	} {
		t.Run(name, func(t *testing.T) {
			childIn, stdin, err := os.Pipe()
			require.NoError(t, err)
			defer stdin.Close()
			stdout, childOut, err := os.Pipe()
			require.NoError(t, err)
			defer stdout.Close()
			cmd := Command(t.Context(), "/bin/sh", "-c", "sleep 60 & echo; read -r _")
			cmd.Stdin, cmd.Stdout = childIn, childOut
			require.NoError(t, cmd.Start())
			_, _ = childIn.Close(), childOut.Close()
			require.NoError(t, stdout.SetReadDeadline(time.Now().Add(30*time.Second)))
			_, err = stdout.Read(make([]byte, 1))
			require.NoError(t, err)

			end(cmd, stdin)
			require.Error(t, cmd.Wait())
			_, err = io.ReadAll(stdout)
			require.NoError(t, err, "the grandchild still holds the pipe")
		})
	}
}

func TestTheChildGetsExactlyItsEnvironment(t *testing.T) {
	var out strings.Builder
	cmd := Command(t.Context(), "env")
	cmd.Env, cmd.Stdout = []string{"no-shell.name=1"}, &out
	require.NoError(t, cmd.Start())
	require.NoError(t, cmd.Wait())
	require.Equal(t, "no-shell.name=1\n", out.String())
}
