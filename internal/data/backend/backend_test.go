package backend

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func TestAnUntrustedTurnWritesThroughNoLink(t *testing.T) {
	who := &turn.Turn{Dir: t.TempDir()}
	require.NoError(t, os.Mkdir(filepath.Join(who.Dir, "skills"), 0o700))
	require.NoError(t, os.Symlink("skills", filepath.Join(who.Dir, "notes")))
	write := func() error {
		folder, err := Backend{}.Open(who)
		require.NoError(t, err)
		defer func() { require.NoError(t, folder.Close()) }()
		return folder.Apply(Change{Name: "notes/x/SKILL.md"})
	}
	who.Outside.Add("a page")
	require.ErrorContains(t, write(), "notes is a link")
	require.NoDirExists(t, filepath.Join(who.Dir, "skills/x"))
	who = &turn.Turn{Dir: who.Dir}
	require.NoError(t, write())
	require.FileExists(t, filepath.Join(who.Dir, "skills/x/SKILL.md"))
}

func TestCredentialsAreNotReadUnderAnyName(t *testing.T) {
	dir := t.TempDir()
	keys := filepath.Join(dir, "keys")
	require.NoError(t, os.WriteFile(keys, []byte("secret"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes"), []byte("plain"), 0o600))
	require.NoError(t, os.Symlink("keys", filepath.Join(dir, "link")))
	folder, err := Backend{Credentials: []string{filepath.Join(dir, "missing"), keys}}.OpenAt(Place{Dir: dir})
	require.NoError(t, err)
	defer func() { require.NoError(t, folder.Close()) }()
	for _, name := range []string{"keys", "link"} {
		_, err := folder.Read(name)
		require.ErrorContains(t, err, "credentials")
	}
	data, err := folder.Read("notes")
	require.NoError(t, err)
	require.Equal(t, "plain", string(data))
}

func TestARefusalOfTheDatabaseUndoesTheDisk(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "db"))
	require.NoError(t, err)
	folder, err := Backend{Kind: Store, DB: db}.OpenAt(Place{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = folder.Close(), db.Close() })
	require.NoError(t, folder.Apply(Change{Name: "SOUL.md", Data: []byte("old"), Mode: 0o666}))
	err = folder.Apply(Change{Name: "SOUL.md"}, Change{Name: "memory/new.md"}, Change{Name: "small"}, Change{Name: "big", Data: make([]byte, maxFileBytes+1)})
	require.ErrorContains(t, err, "larger than 16 MiB")
	entries, err := folder.List(".")
	require.NoError(t, err)
	require.Len(t, entries, 1)
	require.Equal(t, int64(3), entries[0].Size)
	require.Equal(t, fs.FileMode(0o666), entries[0].Mode)
}
