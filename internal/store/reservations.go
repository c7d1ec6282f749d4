package store

import (
	"errors"
	"math"
)

// Released says that a reservation has ended.
var Released = Topic[struct{}]{"released"}

// A Reservation is what a model call in progress may cost, and who pays for it.
type Reservation struct {
	ID, Day, Model string
	Payer          Payer
	Worst          Spend
}

// Reserve sets aside what a model call of this process may cost, until [Tx.Release] or
// [Tx.ChargeLostCalls].
func (tx *Tx) Reserve(r Reservation) error {
	return tx.exec(`
		INSERT INTO reservations (id, node, cost, unpriced_tokens, day, agent, session, user_id, job, model, role) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.ID, tx.w.self(), int64(math.Round(r.Worst.Dollars*1e9)), r.Worst.Unpriced, r.Day, r.Payer.Agent, r.Payer.Session, r.Payer.User, r.Payer.Job, r.Model, r.Payer.Role)
}

// Release ends a reservation. It reports false for one that has been charged as lost.
func (tx *Tx) Release(id string) (bool, error) {
	Released.Announce(tx, struct{}{})
	n, err := tx.change(`DELETE FROM reservations WHERE id = ?`, id)
	return n > 0, err
}

// Reserved returns what all processes have set aside.
func (r Reader) Reserved() (Spend, error) {
	return one(r, func(s *Spend) []any { return []any{&s.Calls, &s.Dollars, &s.Unpriced} },
		`SELECT count(*), coalesce(sum(cost), 0) / 1e9, coalesce(sum(unpriced_tokens), 0) FROM reservations`)
}

// ChargeLostCalls turns the reservations of processes that have died into usage. A process
// that is no node must call it before its own first reservation, and not after.
func (tx *Tx) ChargeLostCalls() error {
	lost, err := list(tx.Reader, func(r *Reservation) []any {
		return []any{&r.Day, &r.Payer.Agent, &r.Payer.Session, &r.Payer.User, &r.Payer.Job, &r.Payer.Role, &r.Model, &r.Worst.Dollars, &r.Worst.Unpriced}
	}, `DELETE FROM reservations WHERE node NOT IN (SELECT id FROM nodes) RETURNING day, agent, session, user_id, job, role, model, cost / 1e9, unpriced_tokens`)
	for _, r := range lost {
		r.Worst.Calls = 1
		err = errors.Join(err, tx.AddUsage(r.Day, r.Payer, r.Model, r.Worst))
	}
	return err
}
