package shell

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/turn"
)

func TestALoggedInProgramFindsAFileOfTheHomeFolder(t *testing.T) {
	s := &shell{Options: Options{Grants: &backend.Grants{UserHome: "/home/me"}}}
	owner := &turn.Turn{Request: turn.Request{Authority: turn.Authority{Role: turn.Owner}}}
	call := s.loggedInCall(&job{turn: owner, script: parse(`gh pr create -F ~/src/body.md -t '~/x'`)})
	require.Equal(t, []string{"pr", "create", "-F", filepath.Join("/home/me", "src/body.md"), "-t", "~/x"}, call.args)
}

func TestANarrowerGrantLeavesTheLinkOfAWiderOne(t *testing.T) {
	user, home := t.TempDir(), t.TempDir()
	s := &shell{Options: Options{Grants: &backend.Grants{UserHome: user}}}
	for _, name := range []string{"src", "src/site", "src"} {
		require.NoError(t, s.linkGranted(home, []string{filepath.Join(user, name)}))
		target, err := os.Readlink(filepath.Join(home, "src"))
		require.NoError(t, err)
		require.Equal(t, filepath.Join(user, "src"), target)
	}
	entries, err := os.ReadDir(home)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestAFailureThatTheSandboxMayHaveCausedIsExplained(t *testing.T) {
	j := &job{}
	j.Command, j.Read = "cd ~/src/site && git commit", []string{"/home/me/src/site"}
	require.Contains(t, explainRefusal(j, "Unable to create index.lock: Permission denied"), "/home/me/src/site is open only for reading")
	require.Contains(t, explainRefusal(j, "Failed to connect to 127.0.0.1 port 3000"), "localhost has only the servers")
	require.Empty(t, explainRefusal(j, "nothing to commit"))
	j.Write = []string{"/home/me/src"}
	require.Empty(t, explainRefusal(j, "Permission denied"))
}
