package store

import (
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// A FactSource says where a line of a note came from.
type FactSource struct {
	// Notes names a folder of notes, and Digest the line.
	Notes, Digest string
	Conversation  turn.ConversationID
	// UUID is the conversation's. It is only read.
	UUID                  string
	Speaker, How, Channel string
	Said                  time.Time
}

// PutFactSource adds or replaces a source, unless its conversation is gone.
func (tx *Tx) PutFactSource(s FactSource) error {
	return tx.exec(`
		INSERT INTO fact_sources (notes, digest, conversation, speaker, how, channel, said_at) SELECT ?, ?, id, ?, ?, ?, ? FROM conversations WHERE id = ?
		ON CONFLICT (notes, digest) DO UPDATE SET
			conversation = excluded.conversation, speaker = excluded.speaker, how = excluded.how, channel = excluded.channel, said_at = excluded.said_at`,
		s.Notes, s.Digest, s.Speaker, s.How, s.Channel, s.Said.UnixMilli(), s.Conversation)
}

// FactSources returns, by digest, those of some lines that have one.
func (r Reader) FactSources(notes string, digests []string) (map[string]FactSource, error) {
	all, err := list(r, func(s *FactSource) []any {
		return []any{&s.Notes, &s.Digest, &s.Conversation, &s.UUID, &s.Speaker, &s.How, &s.Channel, asTime{&s.Said}}
	}, `
		SELECT notes, digest, conversation, uuid, speaker, how, channel, said_at FROM fact_sources JOIN conversations c ON c.id = conversation
		WHERE notes = ? AND digest IN (SELECT value FROM json_each(?))`, notes, asJSON{append([]string{}, digests...)})
	byDigest := map[string]FactSource{}
	for _, s := range all {
		byDigest[s.Digest] = s
	}
	return byDigest, err
}

// FactSpeakers returns the users whose words in a conversation are the source of a line.
func (r Reader) FactSpeakers(id turn.ConversationID) ([]string, error) {
	return list(r, scalar[string], `SELECT DISTINCT speaker FROM fact_sources WHERE conversation = ?`, id)
}
