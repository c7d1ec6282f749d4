package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestWhatACommandDidBeforeAKillIsUndone(t *testing.T) {
	in := newInstall(t, "")
	in.model.Respond(fakemodel.Echo)
	in.write("workspace/notes/lease.md", "rent")
	in.write("workspace/a.md", "first")
	gateway := in.gateway()
	in.model.Script(fakemodel.Exec("rm -rf notes; exec 3> a.md; echo ruined >&3; sleep 600"))
	in.telegram.Say(owner, "tidy up")
	in.await("the damage", func() bool { return in.read("workspace/a.md") == "ruined\n" })
	gateway.kill()
	require.NoDirExists(t, filepath.Join(in.home, "workspace/notes"))

	in.gateway()
	in.replies(owner, 1)
	require.Regexp(t, `^1  .*  “tidy up”\n    removed notes/ \(1 file\)\n    changed a.md\n$`, in.run("changes"))
	in.telegram.Say(owner, "/undo")
	require.Contains(t, in.replies(owner, 2)[1], "brought back notes/ (1 file)")
	require.Equal(t, "rent first", in.read("workspace/notes/lease.md")+" "+in.read("workspace/a.md"))

	require.Contains(t, in.run("undo", "--redo"), "removed notes/ (1 file)")
	require.Equal(t, "ruined\n", in.read("workspace/a.md"))
	require.Contains(t, in.run("undo", "1"), "To take this back, run: chela undo 4")
	require.Equal(t, "first", in.read("workspace/a.md"))
	require.Contains(t, in.fail("undo", "99"), "You have no change 99")
}
