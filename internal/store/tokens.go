package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Token is an API token that was issued for a role. Only its hash is stored.
type Token struct {
	Name string `json:"name"`
	// ID is the sender whose sessions, files, memory and jobs the holder has. It is the name,
	// with a suffix if that name was used before.
	ID      string    `json:"id"`
	Role    turn.Role `json:"role"`
	Created time.Time `json:"createdAt"`
	// Person is set for a browser that signed in by a link from a chat. Its holder is then that
	// person, with the role that they have now, whatever Role is.
	Person TokenPerson `json:"person,omitzero"`
}

// A TokenPerson is a user, and the direct chat from which they signed in.
type TokenPerson struct {
	User   string       `json:"user,omitzero"`
	Sender chat.Sender  `json:"sender,omitzero"`
	Chat   chat.Address `json:"chat,omitzero"`
}

// SetTokenPerson says whom a token stands for.
func (tx *Tx) SetTokenPerson(name string, p TokenPerson) error {
	return tx.exec(`UPDATE tokens SET person = ? WHERE name = ?`, asJSON{p}, name)
}

func tokenColumns(t *Token) []any {
	return []any{&t.Name, &t.ID, &t.Role, asTime{&t.Created}, asJSON{&t.Person}}
}

func tokenHash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// AddToken stores a token, or returns [ErrNotFound] if the name is taken. Its holder starts
// with nothing, whoever had the name before.
func (tx *Tx) AddToken(name string, role turn.Role, secret string) (Token, error) {
	used, err := tx.tokenNameUsed(name)
	if err != nil {
		return Token{}, err
	}
	id := name
	if used {
		id += "." + strings.ToLower(rand.Text()[:8])
	}
	return one(tx.Reader, tokenColumns, `
		INSERT INTO tokens (name, holder, hash, role, created_at) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING name, holder, role, created_at, person`,
		name, id, tokenHash(secret), role, tx.now)
}

// tokenNameUsed reports whether a token of a name was ever revoked, which only the audit log
// remembers, or whether there are sessions where its holder would have theirs.
func (r Reader) tokenNameUsed(name string) (bool, error) {
	return one(r, scalar[bool], `
		SELECT EXISTS (SELECT 1 FROM audit WHERE instr(record, '"kind":"token.revoked"') > 0 AND instr(record, ?) > 0)
			OR EXISTS (SELECT 1 FROM sessions WHERE user_id = ? OR instr(key, ?) > 0)`,
		`"what":"`+name+`, as `, turn.APIChannel+":"+name, ":"+turn.APIChannel+":"+name+":")
}

// TokenName returns the name of the token whose holder has an id.
func TokenName(id string) string {
	name, _, _ := strings.Cut(id, ".")
	return name
}

// TokenOf returns the token with a secret, or [ErrNotFound].
func (r Reader) TokenOf(secret string) (Token, error) {
	return one(r, tokenColumns, `SELECT name, holder, role, created_at, person FROM tokens WHERE hash = ?`, tokenHash(secret))
}

// CallerRole returns the role of an API caller, or "" if they have none now.
func (r Reader) CallerRole(id string) (turn.Role, error) {
	return one(r, scalar[turn.Role], `SELECT coalesce((SELECT role FROM tokens WHERE holder = ?), '')`, id)
}

// Tokens lists the issued tokens.
func (r Reader) Tokens() ([]Token, error) {
	return list(r, tokenColumns, `SELECT name, holder, role, created_at, person FROM tokens ORDER BY name`)
}

// TokenRevoked has the id of a token whose secret no longer holds.
var TokenRevoked = Topic[string]{"token revoked"}

// RotateToken gives a token a new secret in place of its old one. Its holder stays the same, so
// their work goes on.
func (tx *Tx) RotateToken(token Token, secret string) error {
	TokenRevoked.Announce(tx, token.ID)
	return tx.exec(`UPDATE tokens SET hash = ? WHERE name = ?`, tokenHash(secret), token.Name)
}

// DeleteToken revokes a token and returns it, or [ErrNotFound].
func (tx *Tx) DeleteToken(name string) (Token, error) {
	token, err := one(tx.Reader, tokenColumns, `DELETE FROM tokens WHERE name = ? RETURNING name, holder, role, created_at, person`, name)
	if err != nil {
		return token, err
	}
	TokenRevoked.Announce(tx, token.ID)
	return token, nil
}
