package budget

import (
	"errors"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A ShareCap says how a cap stands that holds a person, a role, or everyone but owners.
type ShareCap struct {
	Whose string `json:"whose"`
	Cap   Cap    `json:"cap"`
}

// allShares returns how every share stands, for an owner to read.
func (b *Budget) allShares(db store.Reader) (report []ShareCap, err error) {
	all, err := b.capping(db, store.Spend{Dollars: 1, Unpriced: 1})
	tokens, tokensErr := db.Tokens()
	if err = errors.Join(err, tokensErr); err != nil {
		return nil, err
	}
	add := func(whose string, payers store.Payers, limits map[Kind]float64) {
		for _, kind := range kinds {
			if s := (share{Cap: Cap{Kind: kind, Limit: limits[kind]}, payers: payers}); s.Limit > 0 {
				err = errors.Join(err, b.count(db, &s))
				report = append(report, ShareCap{whose, s.Cap})
			}
		}
	}
	add(othersName, store.Payers{}, b.othersLimits(all))
	for _, role := range slices.Sorted(maps.Keys(b.Roles)) {
		add("the role "+string(role), store.Payers{Role: role}, b.Roles[role].byKind())
	}
	for _, person := range slices.Sorted(maps.Keys(b.People)) {
		users := append([]string{person}, b.Links[person]...)
		for _, token := range tokens {
			if person == turn.APIChannel+":"+token.Name {
				users = []string{turn.APIChannel + ":" + token.ID}
			}
		}
		add(person, store.Payers{Users: users}, b.People[person].byKind())
	}
	return report, err
}
