package budget

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/turn"
)

// Config caps what model calls may use.
type Config struct {
	Limits
	// OthersPercent is how much of each cap everyone but the owners may use together.
	OthersPercent int `json:"othersPercent" min:"1" max:"100"`
	// Roles caps all who have a role together, and People one person: a user such as
	// "telegram:123", or a name in session.identityLinks.
	Roles  map[turn.Role]Limits `json:"roles"`
	People map[string]Limits    `json:"people"`
}

// Limits are the caps of everyone, a role or a person. Zero means no cap.
type Limits struct {
	DailyUSD   float64 `json:"dailyUsd" min:"0"`
	MonthlyUSD float64 `json:"monthlyUsd" min:"0"`
	// DailyTokens caps remote models whose price is unknown.
	DailyTokens int `json:"dailyTokens" min:"0"`
}

func (l Limits) byKind() map[Kind]float64 {
	return map[Kind]float64{Day: l.DailyUSD, Month: l.MonthlyUSD, Tokens: float64(l.DailyTokens)}
}

// SetDefaults implements [setting.Defaulter].
func (b *Config) SetDefaults() { b.DailyUSD, b.DailyTokens, b.OthersPercent = 10, 3_000_000, 50 }

// check refuses a cap that would hold nobody. links has the users behind each person's name.
func (b *Config) check(roles policy.Roles, links map[string][]string) error {
	for role := range b.Roles {
		if role == turn.Owner {
			return errors.New("budget.roles.owner: owners are held by the budget as a whole; lower that, or cap one of them in budget.people")
		}
		if err := roles.Check(role); err != nil {
			return fmt.Errorf("budget.roles.%s: %w", role, err)
		}
	}
	for person := range b.People {
		if len(links[person]) == 0 && !strings.Contains(person, ":") {
			return fmt.Errorf(`budget.people.%s: name a person as /whoami does, such as "telegram:123456789", or by their name in session.identityLinks`, person)
		}
	}
	return nil
}

// Cost is a model's price, in dollars for a million tokens.
type Cost struct {
	Input      float64 `json:"input" min:"0"`
	Output     float64 `json:"output" min:"0"`
	CacheRead  float64 `json:"cacheRead" min:"0"`
	CacheWrite float64 `json:"cacheWrite" min:"0"`
}
