package store

import (
	"strings"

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

// SpendGrant forgets a grant of one conversation and returns it, or [ErrNotFound].
func (tx *Tx) SpendGrant(agent string, in turn.ConversationID, key string) (Grant, error) {
	return one(tx.Reader, grantColumns, `DELETE FROM grants WHERE agent = ? AND key = ? AND conversation = ? RETURNING id, agent, action`, agent, key, in)
}

// Grants lists what was kept for good.
func (r Reader) Grants() ([]Grant, error) {
	return list(r, grantColumns, `SELECT id, agent, action FROM grants WHERE conversation = 0 ORDER BY id`)
}

// RevokeGrant forgets a kept grant and returns it, or [ErrNotFound].
func (tx *Tx) RevokeGrant(id int64) (Grant, error) {
	return one(tx.Reader, grantColumns, `DELETE FROM grants WHERE id = ? AND conversation = 0 RETURNING id, agent, action`, id)
}

// A NamedGrant is the key of a grant, and where it holds.
type NamedGrant struct {
	Key          string
	Conversation turn.ConversationID
}

// GrantsNamed returns the grants that hold in a conversation, and whose keys begin with a word and its colon.
func (r Reader) GrantsNamed(agent string, in turn.ConversationID, prefix string) ([]NamedGrant, error) {
	// A semicolon is the character after the colon.
	return list(r, func(g *NamedGrant) []any { return []any{&g.Key, &g.Conversation} },
		`SELECT key, conversation FROM grants WHERE agent = ? AND key > ? AND key < ? AND conversation IN (0, ?) ORDER BY key`,
		agent, prefix, strings.TrimSuffix(prefix, ":")+";", in)
}
