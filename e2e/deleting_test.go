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

// holding lists the files of the home folder that have a text among their bytes.
func (in *install) holding(text string) (names []string) {
	// A file that goes during the walk holds nothing.
	_ = filepath.WalkDir(in.home, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
			names = append(names, path)
		}
		return nil
	})
	return names
}

// conversations returns the ids of the main session's conversations, the newest first.
func (in *install) conversations() []string {
	return regexp.MustCompile(`(?m)^[0-9a-f]{8}`).FindAllString(in.run("sessions", "conversations", "main"), -1)
}

func TestDeletingFromAReleasedHomeLeavesNoByteAndAnIntactAuditLog(t *testing.T) {
	in := emptyInstall(t)
	require.NoError(t, os.CopyFS(in.home, os.DirFS("testdata/homes/v0.1/home")))
	in.pointAtFakes()
	head := regexp.MustCompile(`[0-9a-f]{64}`).FindString(in.run("audit", "verify"))
	require.FileExists(t, filepath.Join(in.home, "chela.db.before-upgrade"))

	listed := in.conversations()
	require.Greater(t, len(listed), 1)
	require.Contains(t, in.fail("sessions", "delete", "main", ""), "id is empty")
	require.Contains(t, in.run("sessions", "delete", "main", listed[len(listed)-1]), "from before the last upgrade")
	require.Empty(t, in.holding("before-a-reset"))
	require.Contains(t, in.run("sessions", "show", "main"), "code word is heron")

	require.Contains(t, in.run("audit"), "packing.md")
	in.run("sessions", "delete", "main")
	require.Empty(t, in.holding("code word is heron"))
	require.NotContains(t, in.run("audit"), "packing.md")
	require.Regexp(t, `(?s)records are intact.*was erased`, in.run("audit", "verify", "--head", head))
}
