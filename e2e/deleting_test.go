package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDeletingFromAReleasedHomeLeavesNoByteAndAnIntactAuditLog(t *testing.T) {
	in := emptyInstall(t)
	require.NoError(t, os.CopyFS(in.home, os.DirFS("testdata/homes/v0.1/home")))
	in.pointAtFakes()
	head := regexp.MustCompile(`[0-9a-f]{64}`).FindString(in.run("audit", "verify"))
	require.FileExists(t, filepath.Join(in.home, "chela.db.before-upgrade"))
	holding := func(text string) (names []string) {
		require.NoError(t, fs.WalkDir(os.DirFS(in.home), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.Contains(in.read(name), text) {
				names = append(names, name)
			}
			return err
		}))
		return names
	}

	listed := regexp.MustCompile(`(?m)^[0-9a-f]{8}`).FindAllString(in.run("sessions", "conversations", "main"), -1)
	require.Greater(t, len(listed), 1)
	require.Contains(t, in.fail("sessions", "delete", "main", ""), "id is empty")
	require.Contains(t, in.run("sessions", "delete", "main", listed[len(listed)-1]), "from before the last upgrade")
	require.Empty(t, holding("before-a-reset"))
	require.Contains(t, in.run("sessions", "show", "main"), "code word is heron")

	require.Contains(t, in.run("audit"), "packing.md")
	in.run("sessions", "delete", "main")
	require.Empty(t, holding("code word is heron"))
	require.NotContains(t, in.run("audit"), "packing.md")
	require.Regexp(t, `(?s)records are intact.*was erased`, in.run("audit", "verify", "--head", head))
}
