package store

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// orDamaged scans JSON as asJSON does, but notes a value that cannot be read instead of
// failing, so that one row does not stop a whole list. Its target is then in no defined state.
type orDamaged struct {
	v       any
	damaged *bool
}

func (d orDamaged) Scan(src any) error {
	if err := (asJSON{d.v}).Scan(src); err != nil {
		*d.damaged = true
	}
	return nil
}

// GetOrReset is [State.Get] for a value that its owner can do without. A damaged one reads as
// zero, and the next [State.Set] replaces it.
func (s State[T]) GetOrReset(r Reader) (T, error) {
	var damaged bool
	value, err := one(r, func(v *T) []any { return []any{orDamaged{v, &damaged}} }, `SELECT value FROM state WHERE key = ?`, string(s))
	if damaged || errors.Is(err, ErrNotFound) {
		var zero T
		return zero, nil
	}
	return value, err
}

// A jsonColumn is a column that holds JSON.
type jsonColumn struct {
	table, column string
	// key is the expression that names a row, and where leaves out rows that hold no JSON.
	key, where string
	decode     func([]byte) error
	// fix is what the owner can do about a damaged value, short of a restore.
	fix func(key string) string
}

func decodes[T any](data []byte) error { return codec.Unmarshal(data, new(T)) }

// decodesWithID checks a record that is of no use without its id.
func decodesWithID(data []byte) error {
	var record struct {
		ID string `json:"id"`
	}
	if err := codec.Unmarshal(data, &record); err != nil {
		return err
	}
	if record.ID == "" {
		return errors.New("it has no id")
	}
	return nil
}

func removeJobAdvice(id string) string {
	return fmt.Sprintf("remove the job with `chela cron remove %s`, and add it again", id)
}

var jsonColumns = []jsonColumn{
	{table: "sessions", column: "metadata", key: "key", decode: decodes[map[string]codec.Raw]},
	{table: "sessions", column: "queue", key: "key", decode: decodes[turn.QueueSettings]},
	{table: "entries", column: "message", key: "id", decode: decodes[llm.Message]},
	{table: "inbox", column: "request", key: "run", where: "WHERE finished_at IS NULL OR request <> ''", decode: decodes[turn.Request]},
	{table: "inbox", column: "usage", key: "run", decode: decodes[llm.Usage]},
	{table: "outbox", column: "reply", key: "id", decode: decodes[chat.Reply]},
	{table: "outbox", column: "unsent", key: "id", decode: decodes[[]chat.Chunk]},
	{table: "outbox_chunks", column: "chunk", key: "CAST(delivery AS TEXT) || '/' || CAST(remaining AS TEXT)", decode: decodes[chat.Chunk]},
	{table: "approvals", column: "needs", key: "id", decode: decodes[[]tool.Need]},
	{table: "approvals", column: "held", key: "id", decode: decodes[*llm.Message]},
	{table: "audit", column: "record", key: "seq", decode: decodes[AuditRecord]},
	{table: "state", column: "value", key: "key", decode: decodes[codec.Raw]},
	{table: "checkpoints", column: "body", key: "id", decode: decodes[Checkpoint]},
	{table: "steps", column: "result", key: "CAST(entry AS TEXT) || '/' || CAST(position AS TEXT)", decode: decodes[*llm.Message]},
	{table: "jobs", column: "body", key: "id", decode: decodesWithID, fix: removeJobAdvice},
	{table: "subagents", column: "body", key: "id", decode: decodes[Subagent]},
	{table: "workflow_runs", column: "body", key: "id", decode: decodes[WorkflowRun]},
	{table: "background_jobs", column: "request", key: "id", decode: decodes[turn.Request]},
	{table: "devices", column: "profile", key: "id", decode: decodes[DeviceProfile]},
	{table: "device_requests", column: "profile", key: "code", decode: decodes[DeviceProfile]},
}

// DamagedRows returns a line for each stored JSON value that cannot be read, with its table,
// its key and the fix. It reads the whole database, one row at a time.
func (r Reader) DamagedRows() ([]string, error) {
	var lines []string
	for _, c := range jsonColumns {
		keys, err := r.damagedKeys(c)
		if err != nil {
			return lines, fmt.Errorf("check the table %s: %w", c.table, err)
		}
		for _, key := range keys {
			fix := "restore a backup from before the damage, or stop the gateway and repair or delete that row"
			if c.fix != nil {
				fix = c.fix(key)
			}
			lines = append(lines, fmt.Sprintf("the row %q of the table %s has a damaged %s; %s", key, c.table, c.column, fix))
		}
	}
	return lines, nil
}

func (r Reader) damagedKeys(c jsonColumn) (keys []string, err error) {
	err = r.query(fmt.Sprintf(`SELECT %s, %s FROM %s %s`, c.key, c.column, c.table, c.where), nil, func(rows *sql.Rows) error {
		for keys = nil; rows.Next(); {
			var key string
			var value any
			if err := rows.Scan(&key, &value); err != nil {
				return err
			}
			if text, ok := value.(string); !ok || c.decode([]byte(text)) != nil {
				keys = append(keys, key)
			}
		}
		return nil
	})
	return keys, err
}
