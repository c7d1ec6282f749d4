package store

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/services"
	"github.com/chela-agent/chela/internal/turn"
)

func TestAReleasedPostgresDatabaseIsUpgradedAndCanBeErasedFrom(t *testing.T) {
	dsn := services.Start(t, "postgres").PostgresDSN()
	old, err := sql.Open("pgx", dsn)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, old.Close()) })
	exec := func(query string, args ...any) {
		_, err := old.Exec(query, args...)
		require.NoError(t, err)
	}
	schema, err := migrationFiles.ReadFile("migrations/001_schema.sql")
	require.NoError(t, err)
	exec(postgresFunctions + postgresSchema(`CREATE TABLE migrations (name TEXT PRIMARY KEY);`+string(schema)))
	exec(`INSERT INTO migrations VALUES ('001_schema.sql')`)
	exec(`INSERT INTO tokens VALUES ('app', $1, 'member', 1)`, tokenHash("secret"))
	head := ""
	for i, session := range []string{"agent:main:kept", "agent:main:gone"} {
		exec(`INSERT INTO sessions (key, agent, user_id, generation, created_at, updated_at) VALUES ($1, 'main', 'ann', 1, 1, 1)`, session)
		exec(`INSERT INTO conversations (uuid, session, generation, created_at) VALUES ($1, $2, 1, 1)`, fmt.Sprint(i), session)
		record := fmt.Sprintf(`{"seq":%d,"time":"2026-01-01T00:00:00.5Z","kind":"tool.call","who":"ann","session":%q,"what":"said in %[2]s"}`, i+1, session)
		head = chainHash(head, record)
		exec(`INSERT INTO audit VALUES ($1, $2, $3)`, i+1, record, head)
	}

	db, err := OpenPostgres(dsn)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	role, err := db.CallerRole("app")
	require.NoError(t, err)
	require.Equal(t, turn.Member, role, "a token from before keeps its user")
	before := verified(t, db, head)
	require.Equal(t, AuditCheck{Records: 3, Head: before.Head}, before)

	eraseGone(t, db)
	after := verified(t, db, before.Head)
	require.Equal(t, AuditCheck{Records: 4, Head: after.Head, Erased: 1}, after)
	records, err := db.AuditLog("tool", 0, 100)
	require.NoError(t, err)
	require.Len(t, records, 2)
	require.Equal(t, []string{"said in agent:main:kept", ""}, []string{records[0].What, records[1].What})
	_, err = db.Session("agent:main:gone")
	require.ErrorIs(t, err, ErrNotFound)
}
