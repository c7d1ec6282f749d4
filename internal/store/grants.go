package store

import (
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Forever is the conversation of a grant that holds in all of them.
const Forever turn.ConversationID = 0

// A Grant is a permission that the owner has kept for good.
type Grant struct {
	ID     int64  `json:"id"`
	Agent  string `json:"agent"`
	Action string `json:"action"`
}

func grantColumns(g *Grant) []any { return []any{&g.ID, &g.Agent, &g.Action} }

// Keep stores a need's grant.
func (tx *Tx) Keep(agent string, in turn.ConversationID, need tool.Need) error {
	return tx.exec(`INSERT INTO grants (agent, key, conversation, action) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`, agent, need.Grant, in, need.Action)
}

// Granted reports whether a grant holds in a conversation.
func (r Reader) Granted(agent string, in turn.ConversationID, key string) (bool, error) {
	return one(r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM grants WHERE agent = ? AND key = ? AND conversation IN (0, ?))`, agent, key, in)
}

// Grants lists what was kept for good.
func (r Reader) Grants() ([]Grant, error) {
	return list(r, grantColumns, `SELECT id, agent, action FROM grants WHERE conversation = 0 ORDER BY id`)
}

// RevokeGrant forgets a kept grant and returns it, or [ErrNotFound].
func (tx *Tx) RevokeGrant(id int64) (Grant, error) {
	return one(tx.Reader, grantColumns, `DELETE FROM grants WHERE id = ? AND conversation = 0 RETURNING id, agent, action`, id)
}

// Untrusted reports whether a conversation has read text from outside.
func (r Reader) Untrusted(id turn.ConversationID) (bool, error) {
	return one(r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM conversations WHERE id = ? AND untrusted = 1)`, id)
}

// MarkUntrusted records that a conversation has read text from outside.
func (tx *Tx) MarkUntrusted(id turn.ConversationID) error {
	return tx.exec(`UPDATE conversations SET untrusted = 1 WHERE id = ? AND untrusted = 0`, id)
}

// Mentioned reports whether text stands in what a person wrote in a conversation,
// or in a successful result of one of the named tools.
func (r Reader) Mentioned(id turn.ConversationID, text string, tools []string) (bool, error) {
	return one(r, scalar[bool], `
		SELECT EXISTS (SELECT 1 FROM (
			SELECT message FROM entries WHERE conversation = ? UNION ALL
			SELECT result FROM steps JOIN entries ON entries.id = entry WHERE conversation = ?
		) AS said WHERE instr(message ->> 'text', ?) > 0 AND (
			message ->> 'role' = 'user' AND message ->> 'relayed' IS NULL OR
			message ->> 'failed' IS NULL AND message ->> 'toolName' IN (SELECT value FROM json_each(?))))`, id, id, text, asJSON{tools})
}
