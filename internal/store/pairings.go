package store

import (
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Pairing is a sender's request to be let in. It has a role once approved.
type Pairing struct {
	Channel string    `json:"channel"`
	Account string    `json:"account"`
	Sender  string    `json:"sender"`
	Name    string    `json:"name"`
	Chat    string    `json:"-"`
	Code    string    `json:"code"`
	Role    turn.Role `json:"role,omitzero"`
	Created time.Time `json:"createdAt"`
	// SameAs is the direct chat of the person whom the sender has proved to be, and whose role they have.
	SameAs chat.Address `json:"sameAs,omitzero"`
}

const selectPairing = `SELECT channel, account, sender, name, chat, code, role, created_at, same_as FROM pairings `

func pairingColumns(p *Pairing) []any {
	return []any{&p.Channel, &p.Account, &p.Sender, &p.Name, &p.Chat, &p.Code, &p.Role, asTime{&p.Created}, asJSON{&p.SameAs}}
}

// Pairing returns a sender's pairing, or [ErrNotFound].
func (r Reader) Pairing(channel, account, sender string) (Pairing, error) {
	return one(r, pairingColumns, selectPairing+`WHERE channel = ? AND account = ? AND sender = ?`, channel, account, sender)
}

// Pairings returns the approved pairings and the requests made after a time.
func (r Reader) Pairings(after time.Time) ([]Pairing, error) {
	return list(r, pairingColumns, selectPairing+`WHERE role <> '' OR created_at > ? ORDER BY created_at`, after.UnixMilli())
}

// ExpirePairings forgets the unapproved requests made up to a time.
func (tx *Tx) ExpirePairings(until time.Time) error {
	return tx.exec(`DELETE FROM pairings WHERE role = '' AND created_at <= ?`, until.UnixMilli())
}

// PutPairing stores a new pairing, or changes the role and the link of a known one.
func (tx *Tx) PutPairing(p Pairing) error {
	return tx.exec(`
		INSERT INTO pairings (channel, account, sender, name, chat, code, role, created_at, same_as) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (channel, account, sender) DO UPDATE SET role = excluded.role, same_as = excluded.same_as`,
		p.Channel, p.Account, p.Sender, p.Name, p.Chat, p.Code, p.Role, tx.now, asJSON{p.SameAs})
}

// DeletePairing forgets a pairing.
func (tx *Tx) DeletePairing(p Pairing) error {
	return tx.exec(`DELETE FROM pairings WHERE code = ?`, p.Code)
}
