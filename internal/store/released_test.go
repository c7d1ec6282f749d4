package store

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A database that has a migration never runs it again. So a change to one, or a new one
// that sorts before it, would give old and new homes different schemas.
func TestReleasedMigrationsNeverChange(t *testing.T) {
	files, err := fs.Glob(migrationFiles, "migrations/*.sql")
	require.NoError(t, err)
	var now []string
	for _, file := range files {
		script, err := migrationFiles.ReadFile(file)
		require.NoError(t, err)
		now = append(now, fmt.Sprintf("%x  %s", sha256.Sum256(script), path.Base(file)))
	}
	releases, err := filepath.Glob("../../e2e/testdata/homes/*/migrations.sha256")
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, release := range releases {
		list, err := os.ReadFile(release)
		require.NoError(t, err)
		then := strings.Split(strings.TrimSpace(string(list)), "\n")
		require.Equal(t, then, now[:min(len(then), len(now))], "against %s: put the change in a new migration with the highest number", release)
	}
}
