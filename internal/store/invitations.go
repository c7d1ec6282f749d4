package store

import (
	"errors"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// An Invitation lets in whoever sends its code first.
type Invitation struct {
	Hash string `json:"-"`
	// By is the user who made it, and Tell the chat that hears when it is used.
	By   string       `json:"by"`
	Tell chat.Address `json:"tell,omitzero"`
	// Name and Role are those of a new person. SameAs is the chat of a known one instead.
	Name   string       `json:"name,omitzero"`
	Role   turn.Role    `json:"role,omitzero"`
	SameAs chat.Address `json:"sameAs,omitzero"`
	// Warned is the user who has been told what taking the link would mean for them.
	Warned string `json:"warned,omitzero"`
	// Spent says that it has been used or cancelled.
	Spent   bool      `json:"spent,omitzero"`
	Expires time.Time `json:"-"`
}

// keepInvitations is how long after its end a code is still recognized.
const keepInvitations = 30 * 24 * time.Hour

func invitationColumns(i *Invitation) []any { return []any{asJSON{i}, &i.Hash, asTime{&i.Expires}} }

// Invitation returns the one whose code has a hash, or [ErrNotFound].
func (r Reader) Invitation(hash string) (Invitation, error) {
	return one(r, invitationColumns, `SELECT body, hash, expires_at FROM invitations WHERE hash = ?`, hash)
}

// OpenInvitations returns those that still work.
func (r Reader) OpenInvitations() ([]Invitation, error) {
	all, err := list(r, invitationColumns, `SELECT body, hash, expires_at FROM invitations WHERE expires_at > ? ORDER BY expires_at`, time.Now().UnixMilli())
	return slices.DeleteFunc(all, func(i Invitation) bool { return i.Spent }), err
}

// PutInvitation stores a new or a changed invitation, and drops those that ended long ago.
func (tx *Tx) PutInvitation(i Invitation) error {
	return errors.Join(
		tx.exec(`DELETE FROM invitations WHERE expires_at < ?`, tx.now-keepInvitations.Milliseconds()),
		tx.exec(`INSERT INTO invitations (hash, body, expires_at) VALUES (?, ?, ?) ON CONFLICT (hash) DO UPDATE SET body = excluded.body`,
			i.Hash, asJSON{i}, i.Expires.UnixMilli()),
	)
}
