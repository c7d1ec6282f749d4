package store

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/turn"
)

// upgradedAudit returns a database with four records as v0.1 wrote them, the seal, and four
// more. The even ones of each four are of the session "gone". It also returns the old head.
func upgradedAudit(t *testing.T) (*DB, string) {
	e, err := openSQLite(filepath.Join(t.TempDir(), FileName))
	require.NoError(t, err)
	db := &DB{Reader: Reader{e.reader()}, writer: newWriter(e)}
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	schema, err := fs.ReadFile(migrationFiles, "migrations/001_schema.sql")
	require.NoError(t, err)
	require.NoError(t, db.migrate(fstest.MapFS{"migrations/001_schema.sql": {Data: schema}}))
	sessions, head := []turn.SessionKey{"agent:main:kept", "agent:main:gone"}, ""
	for i := range 4 {
		record := fmt.Sprintf(`{"seq":%d,"time":"2026-01-01T00:00:00.5Z","kind":"tool.call","who":"ann","session":%q,"what":"said in %[2]s"}`, i+1, sessions[i%2])
		head = chainHash(head, record)
		require.NoError(t, db.Update(func(tx *Tx) error { return tx.exec(`INSERT INTO audit VALUES (?, ?, ?)`, i+1, record, head) }))
	}
	require.NoError(t, db.migrate(migrationFiles))
	for i := range 4 {
		require.NoError(t, db.Update(func(tx *Tx) error {
			if _, err := tx.OpenConversation(sessions[i%2], "ann"); err != nil {
				return err
			}
			return tx.Audit(AuditRecord{Kind: "tool.call", Who: "ann", Session: sessions[i%2], What: "said in " + string(sessions[i%2])})
		}))
	}
	return db, head
}

func eraseGone(t *testing.T, db *DB) {
	require.NoError(t, db.Update(func(tx *Tx) error {
		e, err := tx.PlanErasure("agent:main:gone", 0, "")
		if err == nil {
			_, err = tx.Erase(e, "ann")
		}
		return err
	}))
}

func verified(t *testing.T, db *DB, anchor string) AuditCheck {
	check, err := db.VerifyAudit(anchor)
	require.NoError(t, err)
	return check
}

func TestErasingKeepsEveryHeadInTheChain(t *testing.T) {
	db, released := upgradedAudit(t)
	before := verified(t, db, released)
	require.Equal(t, AuditCheck{Records: 9, Head: before.Head}, before)
	eraseGone(t, db)
	after := verified(t, db, before.Head)
	require.Equal(t, AuditCheck{Records: 10, Head: after.Head, Erased: 4}, after)
	require.Equal(t, AuditCheck{Records: 10, Head: after.Head, Erased: 4, Unanchored: 4}, verified(t, db, released))

	records, err := db.AuditLog("tool", 0, 100)
	require.NoError(t, err)
	for i, r := range records {
		require.Equal(t, []string{"said in agent:main:kept", ""}[i%2], r.What)
		require.Equal(t, i%2 == 1, r.Erased)
		require.Equal(t, "ann", r.Who)
	}
}

func TestErasingHidesNoTampering(t *testing.T) {
	rehashed := `{"seq":1,"time":"2026-01-01T00:00:00.5Z","kind":"tool.call","who":"ann","session":"agent:main:kept","what":"a lie"}`
	for name, tamper := range map[string]string{
		"who did an old erased thing":      `UPDATE audit SET record = replace(record, 'ann', 'bob') WHERE seq = 2`,
		"who did a new erased thing":       `UPDATE audit SET record = replace(record, 'ann', 'bob') WHERE seq = 7`,
		"the text of a kept record":        `UPDATE audit SET detail = replace(detail, 'said', 'lied') WHERE seq = 6`,
		"a text erased without a deletion": `UPDATE audit SET detail = '' WHERE seq = 6`,
		"an old one erased without":        `UPDATE audit SET record = replace(record, '"said in agent:main:kept"', '"","erased":true') WHERE seq = 3`,
		"text put into an erased record":   `UPDATE audit SET record = replace(record, '"what":"', '"what":"a lie') WHERE seq = 2`,
		"the record before an erased one":  fmt.Sprintf(`UPDATE audit SET record = '%s', hash = '%s' WHERE seq = 1`, rehashed, chainHash("", rehashed)),
		"the deletion's own record":        `DELETE FROM audit WHERE seq = (SELECT max(seq) FROM audit)`,
	} {
		for _, first := range []bool{true, false} {
			db, _ := upgradedAudit(t)
			head := verified(t, db, "").Head
			if !first {
				eraseGone(t, db)
			}
			require.NoError(t, db.Update(func(tx *Tx) error { return tx.exec(tamper) }))
			if first {
				eraseGone(t, db)
			}
			require.NotEmpty(t, verified(t, db, head).Problem, "%s; before the deletion: %t", name, first)
		}
	}
}
