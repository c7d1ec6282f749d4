package backend

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func TestAYesOpensWhatWasAskedFor(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), store.FileName))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	user := paths.Resolve(t.TempDir())
	for _, name := range []string{"docs/tax", "site/.git", "site/vendor"} {
		require.NoError(t, os.MkdirAll(filepath.Join(user, name), 0o700))
	}
	g := &Grants{DB: db, UserHome: user, Read: []string{filepath.Join(user, "site/vendor")}}
	owner := &turn.Turn{Request: turn.Request{Authority: turn.Authority{Role: turn.Owner}}}
	allow := func(name string, write bool) {
		_, err := g.Locate(owner, filepath.Join(user, name), write)
		var ungranted *Ungranted
		require.ErrorAs(t, err, &ungranted)
		require.NoError(t, db.Update(func(tx *store.Tx) error { return tx.Keep(owner.Agent(), store.Forever, ungranted.Need) }))
		_, err = g.Locate(owner, filepath.Join(user, name), write)
		require.NoError(t, err)
	}
	allow("docs/tax", false)
	allow("docs/new.md", true)
	all, err := g.Of(owner)
	require.NoError(t, err)
	require.Equal(t, []Grant{{Path: g.Read[0]}, {Path: filepath.Join(user, "docs"), Write: true}}, all, "no part of docs is left read-only")
	allow("site/vendor/new.go", true)
}
