package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/turn"
)

func openTemp(t *testing.T) (*DB, string) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	db, err := Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db, path
}

func enqueue(db *DB, source, text string) error {
	return db.Update(func(tx *Tx) error {
		return tx.Enqueue(&turn.Request{Source: source, Authority: turn.Authority{Session: "agent:main:main"}, Content: turn.Content{Text: text}})
	})
}

func TestOneFailedWriteDoesNotTakeItsGroupAlong(t *testing.T) {
	db, _ := openTemp(t)
	announced := 0
	db.Subscribe(WorkReady.On(func(turn.SessionKey) { announced++ }))
	var all sync.WaitGroup
	for i := range 90 {
		all.Go(func() {
			err := db.Update(func(tx *Tx) error {
				err := tx.Enqueue(&turn.Request{Source: fmt.Sprint(i), Authority: turn.Authority{Session: "agent:main:main"}})
				switch i % 3 {
				case 1:
					panic("boom")
				case 2:
					return errors.New("refused")
				}
				return err
			})
			if (err == nil) != (i%3 == 0) {
				t.Errorf("write %d: %v", i, err)
			}
		})
	}
	all.Wait()
	open, err := db.CountOpen()
	require.NoError(t, err)
	require.Equal(t, []int{30, 30}, []int{open, announced})
}

func TestAFullDiskAcknowledgesNothingAndRecovers(t *testing.T) {
	db, _ := openTemp(t)
	limit := func(pages int) {
		_, err := db.engine.(*sqlite).conn.ExecContext(t.Context(), fmt.Sprint("PRAGMA max_page_count = ", pages))
		require.NoError(t, err)
	}
	require.NoError(t, enqueue(db, "before", "hi"))
	limit(1)
	require.ErrorContains(t, enqueue(db, "during", strings.Repeat("x", 1<<20)), "disk is full")
	limit(1 << 20)
	require.NoError(t, enqueue(db, "after", "hi"))

	open, err := db.OpenWork("agent:main:main")
	require.NoError(t, err)
	require.Len(t, open, 2)
	health, err := one(db.Reader, scalar[string], `PRAGMA integrity_check`)
	require.NoError(t, err)
	require.Equal(t, "ok", health)
}

func TestAnOlderClaimCanWriteNothing(t *testing.T) {
	db, _ := openTemp(t)
	require.NoError(t, enqueue(db, "a", "hi"))
	claim := func() turn.Claim {
		open, err := db.OpenWork("agent:main:main")
		require.NoError(t, err)
		require.NoError(t, db.Update(func(tx *Tx) error { return tx.Claim(&open[0]) }))
		return open[0].Claim
	}
	older, newer := claim(), claim()
	require.ErrorIs(t, db.Advance(older, func(*Tx) error { return nil }), ErrFenced)
	require.NoError(t, db.Advance(newer, func(*Tx) error { return nil }))
}

func TestAnUpgradeIsBackedUpAndAllOrNothing(t *testing.T) {
	db, path := openTemp(t)
	require.NoError(t, enqueue(db, "a", "hi"))
	next := fstest.MapFS{
		"migrations/998_good.sql": {Data: []byte(`CREATE TABLE added (x); DELETE FROM inbox;`)},
		"migrations/999_bad.sql":  {Data: []byte(`NONSENSE`)},
	}
	names, _ := fs.Glob(migrationFiles, "migrations/*")
	for _, name := range names {
		next[name] = &fstest.MapFile{}
	}
	require.ErrorContains(t, db.migrate(next), "999_bad.sql failed and nothing was changed")
	for _, file := range []string{path, path + ".before-upgrade"} {
		old, err := Open(file)
		require.NoError(t, err)
		open, err := old.CountOpen()
		require.NoError(t, errors.Join(err, old.Close()))
		require.Equal(t, 1, open)
	}

	delete(next, "migrations/999_bad.sql")
	require.NoError(t, db.migrate(next))
	_, err := Open(path)
	require.ErrorContains(t, err, "a newer Chela has changed it")
}

func TestTheAuditChainShowsTampering(t *testing.T) {
	for tamper, want := range map[string]string{
		`UPDATE audit SET record = replace(record, 'ann', 'bob') WHERE seq = 2`: "record 2 was changed or removed",
		`DELETE FROM audit WHERE seq = 1`:                                       "record 1 was changed or removed",
		`DELETE FROM audit WHERE seq = 3`:                                       "cut off or rewritten",
	} {
		db, _ := openTemp(t)
		for range 3 {
			require.NoError(t, db.Update(func(tx *Tx) error { return tx.Audit(AuditRecord{Kind: "tool.call", Who: "ann"}) }))
		}
		intact, err := db.VerifyAudit("")
		require.NoError(t, err)
		require.Equal(t, AuditCheck{Records: 3, Head: intact.Head}, intact)

		require.NoError(t, db.Update(func(tx *Tx) error { return tx.exec(tamper) }))
		check, err := db.VerifyAudit(intact.Head)
		require.NoError(t, err)
		require.Contains(t, check.Problem, want)
	}
}
