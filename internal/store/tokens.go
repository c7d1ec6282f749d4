package store

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// A Token is an API token that was issued for a role. Only its hash is stored.
type Token struct {
	Name    string    `json:"name"`
	Role    turn.Role `json:"role"`
	Created time.Time `json:"createdAt"`
}

func tokenColumns(t *Token) []any { return []any{&t.Name, &t.Role, asTime{&t.Created}} }

func tokenHash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// AddToken stores a token, or returns [ErrNotFound] if the name is taken.
func (tx *Tx) AddToken(name string, role turn.Role, secret string) (Token, error) {
	return one(tx.Reader, tokenColumns, `
		INSERT INTO tokens (name, hash, role, created_at) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING name, role, created_at`,
		name, tokenHash(secret), role, tx.now)
}

// TokenOf returns the token with a secret, or [ErrNotFound].
func (r Reader) TokenOf(secret string) (Token, error) {
	return one(r, tokenColumns, `SELECT name, role, created_at FROM tokens WHERE hash = ?`, tokenHash(secret))
}

// CallerRole returns the role of an API caller, or "" if they have none now.
func (r Reader) CallerRole(name string) (turn.Role, error) {
	return one(r, scalar[turn.Role], `SELECT coalesce((SELECT role FROM tokens WHERE name = ?), '')`, name)
}

// Tokens lists the issued tokens.
func (r Reader) Tokens() ([]Token, error) {
	return list(r, tokenColumns, `SELECT name, role, created_at FROM tokens ORDER BY name`)
}

// TokenRevoked names a token that no longer holds.
var TokenRevoked = Topic[string]{"token revoked"}

// DeleteToken revokes a token and returns it, or [ErrNotFound].
func (tx *Tx) DeleteToken(name string) (Token, error) {
	TokenRevoked.Announce(tx, name)
	return one(tx.Reader, tokenColumns, `DELETE FROM tokens WHERE name = ? RETURNING name, role, created_at`, name)
}
