package store

import (
	"maps"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/turn"
)

// A Session is a line of conversation, as a list shows it.
type Session struct {
	Key   turn.SessionKey `json:"key"`
	Agent string          `json:"agent"`
	// User is who began it.
	User     string               `json:"user"`
	Label    string               `json:"label"`
	Metadata map[string]codec.Raw `json:"metadata"`
	Created  time.Time            `json:"createdAt"`
	Updated  time.Time            `json:"updatedAt"`
}

const selectSession = `SELECT key, agent, user_id, label, metadata, created_at, updated_at FROM sessions `

func sessionColumns(s *Session) []any {
	return []any{&s.Key, &s.Agent, &s.User, &s.Label, asJSON{&s.Metadata}, asTime{&s.Created}, asTime{&s.Updated}}
}

// Session returns a session, or [ErrNotFound].
func (r Reader) Session(key turn.SessionKey) (Session, error) {
	return one(r, sessionColumns, selectSession+`WHERE key = ?`, key)
}

// A SessionFilter picks sessions. An empty field picks all.
type SessionFilter struct {
	Agent string `json:"agent,omitzero"`
	User  string `json:"user,omitzero"`
	// Search is part of a key or a label.
	Search string `json:"search,omitzero"`
	Limit  int    `json:"limit,omitzero"`
	Offset int    `json:"offset,omitzero"`
}

// Sessions lists sessions, last used first.
func (r Reader) Sessions(f SessionFilter) ([]Session, error) {
	whose := `? = ''`
	if f.User != "" {
		whose = `user_id = ?`
	}
	return list(r, sessionColumns, selectSession+`
		WHERE ? IN ('', agent) AND `+whose+` AND instr(lower(key || ' ' || label), lower(?)) > 0
		ORDER BY updated_at DESC LIMIT ? OFFSET ?`, f.Agent, f.User, f.Search, f.Limit, f.Offset)
}

// Describe stores a session's label and metadata.
func (tx *Tx) Describe(s Session) error {
	SessionChanged.Announce(tx, SessionChange{s.Key, "patch"})
	return tx.exec(`UPDATE sessions SET label = ?, metadata = ? WHERE key = ?`, s.Label, asJSON{s.Metadata}, s.Key)
}

// Conversations returns all of a session's conversations, oldest first.
func (r Reader) Conversations(key turn.SessionKey) ([]Conversation, error) {
	return list(r, conversationColumns, selectConversation+`WHERE c.session = ? ORDER BY c.generation`, key)
}

// LastEntries returns the end of a conversation, before an entry.
func (r Reader) LastEntries(id turn.ConversationID, before EntryID, limit int) ([]Entry, error) {
	return list(r, entryColumns, `
		SELECT * FROM (SELECT id, run, message, created_at FROM entries WHERE conversation = ? AND id < ? ORDER BY id DESC LIMIT ?) AS last
		ORDER BY id`, id, before, limit)
}

// FirstEntry returns the start of a conversation, or [ErrNotFound].
func (r Reader) FirstEntry(id turn.ConversationID) (Entry, error) {
	return one(r, entryColumns, `SELECT id, run, message, created_at FROM entries WHERE conversation = ? ORDER BY id LIMIT 1`, id)
}

// CountSessions returns how many sessions an agent has.
func (r Reader) CountSessions(agent string) (int, error) {
	return one(r, scalar[int], `SELECT count(*) FROM sessions WHERE agent = ?`, agent)
}

// A Holding is a conversation with what it takes up.
type Holding struct {
	Conversation
	LastEntry EntryID
	LastUsed  time.Time
	Bytes     int64
}

// Holdings returns every conversation, last used first.
func (r Reader) Holdings() ([]Holding, error) {
	return list(r, func(h *Holding) []any {
		return []any{&h.ID, &h.UUID, &h.Session, asTime{&h.Created}, &h.LastEntry, asTime{&h.LastUsed}, &h.Bytes}
	}, `
		SELECT c.id, c.uuid, c.session, c.created_at, c.last_entry, coalesce(max(e.created_at), c.created_at), coalesce(sum(octet_length(e.message)), 0)
		FROM conversations c LEFT JOIN entries e ON e.conversation = c.id GROUP BY c.id ORDER BY 6 DESC, 1 DESC`)
}

// LastEntry returns the id of a conversation's newest entry, or zero.
func (r Reader) LastEntry(id turn.ConversationID) (EntryID, error) {
	return one(r, scalar[EntryID], `SELECT last_entry FROM conversations WHERE id = ?`, id)
}

// DeleteConversation removes a conversation, and its session if that has no other. What
// makes a redelivery known stays. [Tx.Erase] also removes the copies of its text.
func (tx *Tx) DeleteConversation(c Conversation) error {
	SessionChanged.Announce(tx, SessionChange{c.Session, "delete"})
	for _, query := range []string{
		`UPDATE inbox SET reply = '' WHERE run IN (SELECT run FROM entries WHERE conversation = ?)`,
		`UPDATE inbox SET request = '' WHERE conversation = ? AND status = '` + string(turn.Failed) + `'`,
		`DELETE FROM grants WHERE conversation = ?`,
		`DELETE FROM conversations WHERE id = ?`,
	} {
		if err := tx.exec(query, c.ID); err != nil {
			return err
		}
	}
	gone, err := tx.change(`DELETE FROM sessions WHERE key = ? AND NOT EXISTS (SELECT 1 FROM conversations WHERE session = key)`, c.Session)
	if err != nil || gone == 0 {
		return err
	}
	return tx.dropSubagentOf(c.Session)
}

// titleKey is the metadata that has the name of a session's group.
const titleKey = "groupTitle"

// Title returns the name of the session's group, if its service has given one.
func (s Session) Title() (title string) {
	_ = codec.Unmarshal(s.Metadata[titleKey], &title) // Anything but a text is no name.
	return title
}

// SetTitle stores the name of a session's group.
func (tx *Tx) SetTitle(key turn.SessionKey, title string) error {
	s, err := tx.Session(key)
	if err != nil {
		return err
	}
	metadata := map[string]codec.Raw{}
	maps.Copy(metadata, s.Metadata)
	if metadata[titleKey], err = codec.Marshal(title); err != nil {
		return err
	}
	return tx.exec(`UPDATE sessions SET metadata = ? WHERE key = ?`, asJSON{metadata}, key)
}
