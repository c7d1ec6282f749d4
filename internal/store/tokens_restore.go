package store

import "errors"

// A HeldToken is a token with the hash of its secret.
type HeldToken struct {
	Token
	hash string
}

// HeldTokens lists the tokens for [Tx.KeepTokens].
func (r Reader) HeldTokens() ([]HeldToken, error) {
	columns := func(t *HeldToken) []any { return []any{&t.Name, &t.ID, &t.Role, asJSON{&t.Person}, &t.hash} }
	return list(r, columns, `SELECT name, holder, role, person, hash FROM tokens`)
}

// KeepTokens is for a database that has been restored. Of its tokens only those stay that were
// still held before that, so that none which was revoked comes back. The token with the id
// keep is added if the backup lacks it.
func (tx *Tx) KeepTokens(held []HeldToken, keep string) error {
	restored, err := tx.HeldTokens()
	hashes := map[string]string{}
	for _, t := range held {
		hashes[t.ID] = t.hash
	}
	for _, t := range restored {
		if hashes[t.ID] == "" {
			err = errors.Join(err, tx.exec(`DELETE FROM tokens WHERE name = ?`, t.Name))
		} else {
			err = errors.Join(err, tx.exec(`UPDATE tokens SET hash = ? WHERE name = ?`, hashes[t.ID], t.Name))
		}
	}
	for _, t := range held {
		if t.ID == keep {
			err = errors.Join(err, tx.exec(`
				INSERT INTO tokens (name, holder, hash, role, person, created_at) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
				t.Name, t.ID, t.hash, t.Role, asJSON{t.Person}, tx.now))
		}
	}
	return err
}
