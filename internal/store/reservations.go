package store

// Reserve sets aside what a model call of this node may cost, until [Tx.Release] or
// the node's end.
func (tx *Tx) Reserve(id string, worst Spend) error {
	return tx.exec(`INSERT INTO reservations (id, node, cost, unpriced_tokens) VALUES (?, ?, ?, ?)`, id, tx.w.self(), int64(worst.Dollars*1e9), worst.Unpriced)
}

// Release ends a reservation.
func (tx *Tx) Release(id string) error { return tx.exec(`DELETE FROM reservations WHERE id = ?`, id) }

// Reserved returns what all nodes have set aside.
func (r Reader) Reserved() (Spend, error) {
	return one(r, func(s *Spend) []any { return []any{&s.Dollars, &s.Unpriced} }, `SELECT coalesce(sum(cost), 0) / 1e9, coalesce(sum(unpriced_tokens), 0) FROM reservations`)
}
