// Package budget counts what model calls cost, and refuses those that could break
// a cap.
package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const warnAt = 0.8

// Options configure a [Budget].
type Options struct {
	DB  *store.DB
	Log *slog.Logger
	// Zone says when a day begins.
	Zone *time.Location
	// Limits has the configured limit of each cap.
	Limits map[Kind]float64
	// Prices override the catalogue, by "provider/model".
	Prices map[string]Price
	// Owners returns the owners' direct chats.
	Owners func(store.Reader) ([]chat.Address, error)
}

// A Budget holds under parallel turns because each call reserves its worst case
// before it starts.
type Budget struct {
	Options
	mu       sync.Mutex
	accounts []*account
	// settled is closed and replaced whenever a call ends.
	settled chan struct{}
}

// An account holds what is used and reserved under one cap in its present period.
type account struct {
	kind Kind
	period
	used, reserved float64
	inFlight       int
}

// New returns a budget. It reads what was spent when it is first needed.
func New(o Options) *Budget {
	return &Budget{Options: o, accounts: []*account{{kind: Day}, {kind: Month}, {kind: Tokens}}, settled: make(chan struct{})}
}

// Exhausted is the error of a call that a cap does not leave room for.
type Exhausted struct{ turn.Notice }

func (b *Budget) now() time.Time { return time.Now().In(b.Zone) }

func (b *Budget) cap(k *account) Cap { return Cap{k.kind, cmp.Or(k.Raised, b.Limits[k.kind]), k.used} }

// open moves each account to the present period. The caller holds the lock.
func (b *Budget) open(db store.Reader) error {
	for _, k := range b.accounts {
		since := k.kind.since(b.now())
		if k.Since == since && !b.DB.Shared() {
			continue
		}
		// Tomorrow may have begun on another node. Later days are those of a clock that was wrong.
		spent, err := db.Spending(since, Day.since(b.now().AddDate(0, 0, 1)))
		stored, stateErr := k.kind.state().Get(db)
		if err := errors.Join(err, stateErr); err != nil {
			return fmt.Errorf("read the budget: %w", err)
		}
		k.used, k.period = k.kind.of(spent), stored
		if stored.Since != since {
			k.period = period{Since: since}
		}
	}
	return nil
}

// reserve sets hold aside. If only other calls' reservations are in the way, it
// waits for them, since calls mostly cost far less than they reserve.
func (b *Budget) reserve(ctx context.Context, hold store.Spend) (id string, err error) {
	if b.DB.Shared() {
		return b.reserveShared(ctx, hold)
	}
	for {
		b.mu.Lock()
		settled, err := b.admit(b.DB.Reader, turn.From(ctx), hold)
		b.mu.Unlock()
		if settled == nil {
			return "", err
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

// admit reserves hold, or returns what to wait for. The caller holds the lock.
func (b *Budget) admit(db store.Reader, t *turn.Turn, hold store.Spend) (wait <-chan struct{}, err error) {
	if err := b.open(db); err != nil {
		return nil, err
	}
	for _, k := range b.accounts {
		c, amount := b.cap(k), k.kind.of(hold)
		switch {
		case c.Limit == 0 || amount == 0:
		case c.Used+amount > c.Limit:
			return nil, b.refuse(t, k, amount)
		case c.Used+k.reserved+amount > c.Limit:
			wait = b.settled
		}
	}
	if wait == nil {
		for _, k := range b.accounts {
			k.reserved, k.inFlight = k.reserved+k.kind.of(hold), k.inFlight+1
		}
	}
	return wait, nil
}

func (b *Budget) refuse(t *turn.Turn, k *account, amount float64) error {
	c := b.cap(k)
	text := fmt.Sprintf("The budget is used up. %s, and the next model call could take %s more. Raise it with %s. Commands still work.",
		c, k.kind.amount(amount), k.kind.raiseHint(math.Ceil(max(2*c.Limit, c.Used+2*amount))))
	ownTurn := t != nil && t.Role == turn.Owner && t.Origin == turn.FromUser
	if !k.Exhausted {
		k.Exhausted, k.Warned = true, true
		// The chat of the owner's own turn gets the text as that turn's failure.
		var answered chat.Address
		if ownTurn {
			answered = t.Address
		}
		b.tellOwners(k, text, answered)
	}
	if !ownTurn {
		text = "My budget is used up for now, and my owner has been told. Try again later."
	}
	return Exhausted{turn.Notice(text)}
}

// settle swaps a reservation for what the call did cost.
func (b *Budget) settle(ctx context.Context, id, model string, hold, spent store.Spend) {
	t := turn.From(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.logFailure(b.open(b.DB.Reader))
	if spent.Calls > 0 {
		day, payer := Day.since(b.now()), store.Payer{}
		if t != nil {
			payer = store.Payer{Agent: t.Agent(), Session: t.Session, User: t.User(), Job: t.Job}
		}
		b.DB.Later(func(tx *store.Tx) error { return tx.AddUsage(day, payer, model, spent) }, b.logFailure)
	}
	if id != "" {
		b.DB.Later(func(tx *store.Tx) error { return tx.Release(id) }, b.logFailure)
	}
	for _, k := range b.accounts {
		k.used, k.reserved = k.used+k.kind.of(spent), k.reserved-k.kind.of(hold)
		k.inFlight--
		if k.inFlight == 0 {
			// This clears any rounding error.
			k.reserved = 0
		}
		if c := b.cap(k); c.Limit > 0 && c.Used >= warnAt*c.Limit && !k.Warned {
			k.Warned = true
			text := fmt.Sprintf("Most of the budget is used. %s. Raise it with %s.", c, k.kind.raiseHint(2*c.Limit))
			b.tellOwners(k, text, chat.Address{})
			if t != nil && t.Role == turn.Owner {
				t.Emit(turn.Event{Kind: turn.EventNotice, Text: text})
			}
		}
	}
	close(b.settled)
	b.settled = make(chan struct{})
}

// tellOwners queues text together with the note that it was said.
func (b *Budget) tellOwners(k *account, text string, except chat.Address) {
	b.Log.Warn(text)
	kind, state := k.kind, k.period
	b.DB.Later(func(tx *store.Tx) error {
		owners, err := b.Owners(tx.Reader)
		for _, owner := range owners {
			if owner != except {
				err = errors.Join(err, tx.QueueDelivery("", owner, chat.Reply{Text: text}))
			}
		}
		return errors.Join(err, kind.state().Set(tx, state))
	}, b.logFailure)
}

func (b *Budget) logFailure(err error) {
	if err != nil {
		b.Log.Error("cannot record usage", "error", err)
	}
}

// Caps returns how each cap stands.
func (b *Budget) Caps(db store.Reader) (caps []Cap, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	err = b.open(db)
	for _, k := range b.accounts {
		caps = append(caps, b.cap(k))
	}
	return caps, err
}

// Set changes a cap until its day or month ends.
func (b *Budget) Set(tx *store.Tx, kind Kind, limit float64, who string) (Cap, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, k := range b.accounts {
		if k.kind != kind || !(limit > 0 && limit < 1e15) {
			continue
		}
		err := b.open(tx.Reader)
		state := period{Since: k.Since, Raised: limit}
		tx.AfterCommit(func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			k.period = state
		})
		c := Cap{kind, limit, k.used}
		return c, errors.Join(err, kind.state().Set(tx, state), tx.Audit(store.AuditRecord{Kind: "budget.set", Who: who, What: c.String()}))
	}
	return Cap{}, errUsage
}
