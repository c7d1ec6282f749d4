package budget

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// recheckPause bounds the wait for other calls, since a node that dies announces nothing.
const recheckPause = 2 * time.Second

func isPaid(s store.Spend) bool { return s.Dollars > 0 || s.Unpriced > 0 }

func payer(t *turn.Turn) store.Payer {
	if t == nil {
		return store.Payer{}
	}
	p := store.Payer{Agent: t.Agent(), Session: t.Session, User: t.Author(), Job: t.Job}
	if t.Role != turn.Owner {
		p.Role = t.Role
	}
	return p
}

// chargeLostCalls charges, once in a process, the calls that a kill has cut short.
func (b *Budget) chargeLostCalls() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.recovered {
		return nil
	}
	open, err := b.DB.Reserved()
	if err == nil && open.Calls > 0 {
		err = b.DB.UpdateUnsynced((*store.Tx).ChargeLostCalls)
	}
	if err != nil {
		return fmt.Errorf("charge the model calls that were cut short: %w", err)
	}
	b.recovered = true
	return nil
}

// reserve sets hold aside, and returns the reservation's id, or "" for a call that is free. If
// only other calls' reservations are in the way, it waits for them, since calls mostly cost far
// less than they reserve.
func (b *Budget) reserve(ctx context.Context, model string, hold store.Spend) (id string, err error) {
	if !isPaid(hold) {
		return "", nil
	}
	if err := b.chargeLostCalls(); err != nil {
		return "", err
	}
	t := turn.From(ctx)
	r := store.Reservation{ID: rand.Text(), Model: model, Payer: payer(t), Worst: hold}
	released := make(chan struct{}, 1)
	defer b.DB.Subscribe(store.Released.On(func(struct{}) {
		select {
		case released <- struct{}{}:
		default:
		}
	})).Cancel()
	for {
		var answer admission
		// A refusal is no error of the transaction, which has to commit the word to the owners.
		err := b.DB.UpdateUnsynced(func(tx *store.Tx) (err error) {
			answer, err = b.inForce().admit(tx, t, r)
			return err
		})
		switch {
		case err != nil:
			return "", err
		case answer.refusal != nil:
			return "", answer.refusal
		case !answer.wait:
			return r.ID, nil
		}
		select {
		case <-released:
		case <-time.After(recheckPause):
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

// An admission says why a reservation was not made, and is zero if it was.
type admission struct {
	wait    bool
	refusal error
}

func (b *Budget) admit(tx *store.Tx, t *turn.Turn, r store.Reservation) (answer admission, err error) {
	if b.DB.Shared() {
		if err := tx.ChargeLostCalls(); err != nil {
			return answer, err
		}
	}
	accounts, err := b.capping(tx.Reader, r.Worst)
	reserved, readErr := tx.Reserved()
	if err := errors.Join(err, readErr); err != nil {
		return answer, err
	}
	for _, k := range accounts {
		amount := k.Kind.of(r.Worst)
		if k.Used+amount > k.Limit {
			refusal, err := b.refuse(tx, t, k, amount)
			return admission{refusal: refusal}, err
		}
		answer.wait = answer.wait || k.Used+k.Kind.of(reserved)+amount > k.Limit
	}
	own, err := b.admitShares(tx, r, accounts)
	if err != nil || own.refusal != nil {
		return own, err
	}
	if answer.wait || own.wait {
		return admission{wait: true}, nil
	}
	r.Day = Day.since(b.now())
	return answer, tx.Reserve(r)
}

// settle swaps a reservation for what the call did cost, with the next commit. Until then the
// reservation stands, so a kill in between forgets nothing. A call that has cost more than it
// held is settled at once, since its reservation would let the next call pass the cap.
func (b *Budget) settle(ctx context.Context, id, model string, hold, spent store.Spend) {
	if id == "" && spent.Calls == 0 {
		return
	}
	t := turn.From(ctx)
	who := payer(t)
	swap := func(tx *store.Tx) error {
		if id != "" {
			// A call of a node that was taken for dead has been charged already.
			open, err := tx.Release(id)
			if err != nil || !open || spent.Calls == 0 {
				return err
			}
		}
		b := b.inForce()
		if err := tx.AddUsage(Day.since(b.now()), who, model, spent); err != nil {
			return err
		}
		if err := b.warn(tx, t, spent); err != nil {
			// The call's cost must be kept all the same.
			b.Log.Error("cannot warn the owner about the budget", "error", err)
		}
		return nil
	}
	overran := spent.Dollars > hold.Dollars || spent.Unpriced > hold.Unpriced
	if !overran || b.DB.UpdateUnsynced(swap) != nil {
		b.record(swap)
	}
}

// record has f join the next commit, or the first one after an outage of the database.
func (b *Budget) record(f func(*store.Tx) error) {
	b.DB.Later(f, func(err error) {
		b.Log.Error("cannot record usage", "error", err)
		if errors.Is(err, store.ErrUnavailable) {
			b.record(f)
		}
	})
}
