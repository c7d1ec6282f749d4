package store

import (
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// A SkillProposal is a skill that was put to a person. Its text is empty once they have answered.
type SkillProposal struct {
	Agent, Person, Name, Text string
	Conversation              turn.ConversationID
	Created                   time.Time
}

// SkillProposals returns all that an agent has made to a person, newest first.
func (r Reader) SkillProposals(agent, person string) ([]SkillProposal, error) {
	return list(r, func(p *SkillProposal) []any {
		return []any{&p.Agent, &p.Person, &p.Name, &p.Text, &p.Conversation, asTime{&p.Created}}
	}, `SELECT agent, person, name, text, conversation, created_at FROM skill_proposals WHERE agent = ? AND person = ? ORDER BY created_at DESC`, agent, person)
}

// AddSkillProposal reports whether it has added one, which it does not if the name has been
// proposed before or the conversation is gone.
func (tx *Tx) AddSkillProposal(p SkillProposal) (bool, error) {
	added, err := tx.change(`
		INSERT INTO skill_proposals (agent, person, name, text, conversation, created_at) SELECT ?, ?, ?, ?, id, ? FROM conversations WHERE id = ?
		ON CONFLICT DO NOTHING`, p.Agent, p.Person, p.Name, p.Text, tx.now, p.Conversation)
	return added > 0, err
}

// CloseSkillProposal records that one has been answered.
func (tx *Tx) CloseSkillProposal(p SkillProposal) error {
	return tx.exec(`UPDATE skill_proposals SET text = '' WHERE agent = ? AND person = ? AND name = ?`, p.Agent, p.Person, p.Name)
}
