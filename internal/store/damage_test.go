package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

func TestDamagedRowsAreNamedWithTheirFix(t *testing.T) {
	db, _ := openTemp(t)
	require.NoError(t, enqueue(db, "open", "Hello"))
	require.NoError(t, db.Update(func(tx *Tx) error {
		done := &turn.Request{Source: "done", Authority: turn.Authority{Session: "agent:main:other"}}
		require.NoError(t, tx.Enqueue(done))
		require.NoError(t, tx.Finish(done, turn.Done, turn.Outcome{History: []llm.Message{{Role: llm.User, Text: "Hi"}}}))
		require.NoError(t, tx.Audit(AuditRecord{Kind: "test"}))
		require.NoError(t, State[int]("count").Set(tx, 1))
		return tx.exec(`INSERT INTO jobs (id, user_id, body) VALUES ('good', 'u', '{"id":"good"}'), ('tea', 'u', '{"id":"tea"}')`)
	}))
	lines, err := db.DamagedRows()
	require.NoError(t, err)
	require.Empty(t, lines)

	require.NoError(t, db.Update(func(tx *Tx) error {
		require.NoError(t, tx.exec(`UPDATE entries SET message = '[]'`))
		return tx.exec(`UPDATE jobs SET body = substr(body, 1, 7) WHERE id = 'tea'`)
	}))
	lines, err = db.DamagedRows()
	require.NoError(t, err)
	require.Equal(t, []string{
		`the row "1" of the table entries has a damaged message; restore a backup from before the damage, or stop the gateway and repair or delete that row`,
		"the row \"tea\" of the table jobs has a damaged body; remove the job with `chela cron remove tea`, and add it again",
	}, lines)
}
