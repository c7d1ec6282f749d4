package store

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/turn"
)

// Outside returns the outside text that a conversation has read, which is empty if it has read none.
func (r Reader) Outside(id turn.ConversationID) (turn.Sources, error) {
	lines, err := one(r, scalar[string], `SELECT outside FROM conversations WHERE id = ? AND untrusted = 1`, id)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return strings.Split(cmp.Or(lines, "text from outside"), "\n"), err
}

// Untrusted reports whether a conversation has read outside text.
func (r Reader) Untrusted(id turn.ConversationID) (bool, error) {
	sources, err := r.Outside(id)
	return len(sources) > 0, err
}

// EverUntrusted reports whether any conversation of a session has read outside text.
func (r Reader) EverUntrusted(key turn.SessionKey) (bool, error) {
	return one(r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM conversations WHERE session = ? AND untrusted = 1)`, key)
}

// NoteOutside records that a conversation has read outside text, if any source is given.
func (tx *Tx) NoteOutside(id turn.ConversationID, sources ...string) error {
	if len(sources) == 0 {
		return nil
	}
	known, err := tx.Outside(id)
	all := known.With(sources...)
	if err != nil || slices.Equal(all, known) {
		return err
	}
	return tx.exec(`UPDATE conversations SET untrusted = 1, outside = ? WHERE id = ?`, strings.Join(all, "\n"), id)
}

// OwnWords returns the last messages of a conversation that are all in their sender's own
// words, the oldest first.
func (r Reader) OwnWords(id turn.ConversationID, limit int) ([]string, error) {
	words, err := list(r, scalar[string], `
		SELECT coalesce(message ->> 'text', '') FROM entries WHERE conversation = ? AND message ->> 'own' IS NOT NULL ORDER BY id DESC LIMIT ?`, id, limit)
	slices.Reverse(words)
	return words, err
}

// Mentioned reports whether text stands in what a person wrote in a conversation,
// or in a successful result of one of the named tools.
func (r Reader) Mentioned(id turn.ConversationID, text string, tools []string) (bool, error) {
	return r.mentioned(id, `instr(message ->> 'text', ?) > 0`, text, tools)
}

// MentionedWord is [Reader.Mentioned] whatever the case of ASCII letters.
func (r Reader) MentionedWord(id turn.ConversationID, word string, tools []string) (bool, error) {
	return r.mentioned(id, `instr(lower(message ->> 'text'), lower(?)) > 0`, word, tools)
}

func (r Reader) mentioned(id turn.ConversationID, matches, text string, tools []string) (bool, error) {
	return one(r, scalar[bool], `
		SELECT EXISTS (SELECT 1 FROM (
			SELECT message FROM entries WHERE conversation = ? UNION ALL
			SELECT result FROM steps JOIN entries ON entries.id = entry WHERE conversation = ?
		) AS said WHERE `+matches+` AND (
			message ->> 'role' = 'user' AND message ->> 'relayed' IS NULL OR
			message ->> 'failed' IS NULL AND message ->> 'toolName' IN (SELECT value FROM json_each(?))))`, id, id, text, asJSON{tools})
}
