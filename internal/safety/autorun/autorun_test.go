package autorun

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/paths"
)

func TestAFolderOfHooksIsCoveredHoweverItIsNamed(t *testing.T) {
	home := paths.Resolve(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for name, text := range map[string]string{
		"main/.git/config":                   "[core]\n\thooksPath = tools/run # for all of us\n",
		"main/.git/worktrees/side/commondir": "../..\n",
		"side/.git":                          "gitdir: " + filepath.Join(home, "main/.git/worktrees/side") + "\n",
		"main/.git/modules/lib/config":       "[core]\n\thooksPath = \"a #1\"\n",
		"main/lib/.git":                      "gitdir: ../.git/modules/lib\n",
		"other/.git/config":                  "[core]\n\thooksPath = ~/other/run\n",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	for name, covered := range map[string]bool{
		"main/tools/run/pre-commit": true, "side/tools/run/pre-commit": true, "side/.husky/pre-commit": true,
		"main/lib/a #1/pre-commit": true, "other/run/pre-commit": true,
		"main/tools/build.sh": false, "side/README.md": false, "main/lib/a": false,
	} {
		require.Equal(t, covered, new(Guard).Covers(filepath.Join(home, name)), name)
	}
}
