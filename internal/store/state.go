package store

import "errors"

// A State is a small stored value with a name.
type State[T any] string

// Get returns the value, or its zero if none was set.
func (s State[T]) Get(r Reader) (T, error) {
	value, err := one(r, func(v *T) []any { return []any{asJSON{v}} }, `SELECT value FROM state WHERE key = ?`, string(s))
	if errors.Is(err, ErrNotFound) {
		return value, nil
	}
	return value, err
}

// Set stores the value.
func (s State[T]) Set(tx *Tx, value T) error {
	return tx.exec(`INSERT INTO state (key, value) VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value`, string(s), asJSON{value})
}

// Delete removes the value.
func (s State[T]) Delete(tx *Tx) error { return tx.exec(`DELETE FROM state WHERE key = ?`, string(s)) }
