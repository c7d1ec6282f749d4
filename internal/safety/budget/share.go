package budget

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const othersName = "everyone but owners"

// A share is a cap on some of those who pay.
type share struct {
	Cap
	payers store.Payers
	// whose names them to an owner, and yours to themselves.
	whose, yours string
	// key is the setting that raises it.
	key string
	// reserved is what their calls in progress may yet cost.
	reserved float64
}

// shares returns how each cap stands that holds a payer besides the whole budget's, of which
// all has those with a limit. The narrowest is first.
func (b *Budget) shares(db store.Reader, p store.Payer, all []account) (shares []share, err error) {
	add := func(s share, limits map[Kind]float64) {
		for _, kind := range kinds {
			if limits[kind] > 0 {
				s.Cap = Cap{Kind: kind, Limit: limits[kind]}
				shares = append(shares, s)
			}
		}
	}
	for _, person := range slices.Sorted(maps.Keys(b.People)) {
		if users := b.usersOf(person, p.User); users != nil {
			add(share{payers: store.Payers{Users: users}, whose: person, yours: "Your budget", key: "budget.people." + person}, b.People[person].byKind())
		}
	}
	if p.Role != "" {
		role := string(p.Role)
		add(share{payers: store.Payers{Role: p.Role}, whose: "the role " + role, yours: "The budget of your role", key: "budget.roles." + role}, b.Roles[p.Role].byKind())
		add(share{whose: othersName, yours: "The budget that you share with everyone but the owners", key: "budget.othersPercent"}, b.othersLimits(all))
	}
	for i := range shares {
		err = errors.Join(err, b.count(db, &shares[i]))
	}
	return shares, err
}

// othersLimits follows the caps, also while an owner has raised one.
func (b *Budget) othersLimits(all []account) map[Kind]float64 {
	limits := map[Kind]float64{}
	for _, k := range all {
		if b.OthersPercent < 100 {
			limits[k.Kind] = k.Limit * float64(b.OthersPercent) / 100
		}
	}
	return limits
}

// usersOf returns all users who are a person, if user is one of them. A token's name
// stands for whoever holds it now.
func (b *Budget) usersOf(person, user string) []string {
	if slices.Contains(b.Links[person], user) {
		return b.Links[person]
	}
	id, isCaller := strings.CutPrefix(user, turn.APIChannel+":")
	if person == user || isCaller && person == turn.APIChannel+":"+store.TokenName(id) {
		return []string{user}
	}
	return nil
}

func (b *Budget) count(db store.Reader, s *share) error {
	spent, reserved, err := db.SpendingOf(s.payers, s.Kind.since(b.now()), Day.since(b.now().AddDate(0, 0, 1)))
	s.Used, s.reserved = s.Kind.of(spent), s.Kind.of(reserved)
	return err
}

// admitShares is [Budget.admit] for the payer's own caps.
func (b *Budget) admitShares(tx *store.Tx, r store.Reservation, all []account) (answer admission, err error) {
	shares, err := b.shares(tx.Reader, r.Payer, all)
	if err != nil {
		return answer, err
	}
	for _, s := range shares {
		amount := s.Kind.of(r.Worst)
		if amount == 0 {
			continue
		}
		if s.Used+amount > s.Limit {
			return admission{refusal: s.refusal()}, b.tellOfShare(tx, s, amount)
		}
		answer.wait = answer.wait || s.Used+s.reserved+amount > s.Limit
	}
	return answer, nil
}

func (s share) refusal() Exhausted {
	period, renewal := "today", "tomorrow"
	if s.Kind == Month {
		period, renewal = "this month", "next month"
	}
	return Exhausted{turn.Notice(fmt.Sprintf("%s is used up for %s, so I cannot answer. It starts again %s, and the owner can raise it. Commands and reminders still work.", s.yours, period, renewal))}
}

// tellOfShare tells the owners that a share is used up, once for each period and limit.
func (b *Budget) tellOfShare(tx *store.Tx, s share, amount float64) error {
	told, now := store.State[period](s.key+" "+string(s.Kind)), period{Since: s.Kind.since(b.now()), Raised: s.Limit, Exhausted: true}
	if last, err := told.GetOrReset(tx.Reader); err != nil || last == now {
		return err
	}
	text := fmt.Sprintf("The budget of %s is used up. %s, and their next model call could take %s more. Raise %s in chela.json.",
		markdown.Literal(s.whose), s.Cap, s.Kind.amount(amount), markdown.Literal(s.key))
	b.Log.Warn(text)
	owners, err := b.Owners(tx.Reader)
	for _, owner := range owners {
		err = errors.Join(err, tx.QueueNotice(owner, text))
	}
	return errors.Join(err, told.Set(tx, now))
}

// describeShares says how the caps stand that hold one person, or returns "".
func (b *Budget) describeShares(db store.Reader, by *turn.Request) (string, error) {
	all, err := b.capping(db, store.Spend{Dollars: 1, Unpriced: 1})
	if err != nil {
		return "", err
	}
	shares, err := b.shares(db, payer(&turn.Turn{Request: *by}), all)
	var text strings.Builder
	for _, s := range shares {
		if s.Used > 0 || s.Kind != Tokens {
			fmt.Fprintf(&text, "\n%s. %s", s.yours, s.Cap)
		}
	}
	return text.String(), err
}
