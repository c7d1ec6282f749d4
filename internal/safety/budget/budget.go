// Package budget counts what model calls cost, and refuses those that could break
// a cap.
package budget

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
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
	// OthersPercent, Roles and People are as in [Config]. Links has the users behind each name.
	OthersPercent int
	Roles         map[turn.Role]Limits
	People        map[string]Limits
	Links         map[string][]string
	// Prices override the catalogue, by "provider/model".
	Prices map[string]Price
	// Owners returns the owners' direct chats.
	Owners func(store.Reader) ([]chat.Address, error)
}

// A Budget holds under parallel turns because each call reserves its worst case before it
// starts. What is spent and reserved is only in the database, so it is the same for every
// node, and outlasts a reload and a kill.
type Budget struct {
	Options
	*process
}

// process is what the budgets of one process share, from config to config.
type process struct {
	// current is the budget of the config in force.
	current atomic.Pointer[Budget]

	mu sync.Mutex
	// recovered says that the calls which an earlier process left open have been charged.
	recovered bool
}

// inForce returns the budget of the config in force, which may have replaced b.
func (b *Budget) inForce() *Budget { return cmp.Or(b.current.Load(), b) }

// Exhausted is the error of a call that a cap does not leave room for.
type Exhausted struct{ turn.Notice }

func (b *Budget) now() time.Time { return time.Now().In(b.Zone) }

// An account is how a cap stands in its present period.
type account struct {
	Cap
	period
}

func (b *Budget) account(db store.Reader, kind Kind) (account, error) {
	since := kind.since(b.now())
	// Tomorrow may have begun on another node. Later days are those of a clock that was wrong.
	spent, err := db.Spending(since, Day.since(b.now().AddDate(0, 0, 1)))
	stored, stateErr := kind.state().GetOrReset(db)
	if err := errors.Join(err, stateErr); err != nil {
		return account{}, fmt.Errorf("read the budget: %w", err)
	}
	if stored.Since != since {
		stored = period{Since: since}
	}
	return account{Cap{kind, cmp.Or(stored.Raised, b.Limits[kind]), kind.of(spent)}, stored}, nil
}

// capping returns the accounts of the caps that a spend counts against.
func (b *Budget) capping(db store.Reader, spend store.Spend) (accounts []account, err error) {
	for _, kind := range kinds {
		if kind.of(spend) == 0 {
			continue
		}
		k, err := b.account(db, kind)
		if err != nil {
			return nil, err
		}
		if k.Limit > 0 {
			accounts = append(accounts, k)
		}
	}
	return accounts, nil
}

// refuse returns the error of a call that a cap has no room for, and tells the owners once.
func (b *Budget) refuse(tx *store.Tx, t *turn.Turn, k account, amount float64) (refusal Exhausted, err error) {
	text := fmt.Sprintf("The budget is used up. %s, and the next model call could take %s more. Raise it with %s. Commands still work.",
		k.Cap, k.Kind.amount(amount), k.Kind.raiseHint(math.Ceil(max(2*k.Limit, k.Used+2*amount))))
	ownTurn := t != nil && t.Role == turn.Owner && t.Origin == turn.FromUser
	if !k.Exhausted {
		k.Exhausted, k.Warned = true, true
		// The chat of the owner's own turn gets the text as that turn's failure.
		var answered chat.Address
		if ownTurn {
			answered = t.Address
		}
		err = b.tellOwners(tx, k, text, answered)
	}
	// Work that reports to anyone but an owner runs as a turn in a group does.
	ownWork := t != nil && t.Role == turn.Owner && !t.Group
	if !ownTurn && !ownWork {
		text = "My budget is used up for now, and my owner has been told. Try again later."
	}
	return Exhausted{turn.Notice(text)}, err
}

// warn tells the owners once of each cap that a spend has brought near its end.
func (b *Budget) warn(tx *store.Tx, t *turn.Turn, spent store.Spend) error {
	accounts, err := b.capping(tx.Reader, spent)
	for _, k := range accounts {
		if k.Used < warnAt*k.Limit || k.Warned {
			continue
		}
		k.Warned = true
		text := fmt.Sprintf("Most of the budget is used. %s. Raise it with %s.", k.Cap, k.Kind.raiseHint(2*k.Limit))
		err = errors.Join(err, b.tellOwners(tx, k, text, chat.Address{}))
		if t != nil && t.Role == turn.Owner {
			tx.AfterCommit(func() { t.Emit(turn.Event{Kind: turn.EventNotice, Text: text}) })
		}
	}
	return err
}

// tellOwners queues text together with the note that it was said.
func (b *Budget) tellOwners(tx *store.Tx, k account, text string, except chat.Address) error {
	b.Log.Warn(text)
	owners, err := b.Owners(tx.Reader)
	for _, owner := range owners {
		if owner != except {
			err = errors.Join(err, tx.QueueNotice(owner, text))
		}
	}
	return errors.Join(err, k.Kind.state().Set(tx, k.period))
}

// Caps returns how each cap stands.
func (b *Budget) Caps(db store.Reader) (caps []Cap, err error) {
	for _, kind := range kinds {
		k, err := b.account(db, kind)
		if err != nil {
			return nil, err
		}
		caps = append(caps, k.Cap)
	}
	return caps, nil
}

// Set changes a cap until its day or month ends.
func (b *Budget) Set(tx *store.Tx, kind Kind, limit float64, who string) (Cap, error) {
	if inRange := limit > 0 && limit < 1e15; !inRange || !slices.Contains(kinds, kind) {
		return Cap{}, errUsage
	}
	k, err := b.account(tx.Reader, kind)
	if err != nil {
		return Cap{}, err
	}
	k.Limit = limit
	return k.Cap, errors.Join(kind.state().Set(tx, period{Since: k.Since, Raised: limit}), tx.Audit(store.AuditRecord{Kind: "budget.set", Who: who, What: k.String()}))
}
