package budget

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const errUsage = turn.Notice("Give a positive amount, such as `20` for today's dollars, `month 200` or `tokens 5000000`.")

// ParseLimit reads "20", "month 200" or "tokens 5000000".
func ParseLimit(text string) (Kind, float64, error) {
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(text, "$", "")))
	if len(words) == 1 {
		words = []string{string(Day), words[0]}
	}
	if len(words) != 2 {
		return "", 0, errUsage
	}
	limit, err := strconv.ParseFloat(words[1], 64)
	if err != nil || !(limit > 0 && limit < 1e15) {
		return "", 0, errUsage
	}
	return Kind(words[0]), limit, nil
}

// Commands returns /usage and /budget.
func (b *Budget) Commands() []feature.Command {
	return []feature.Command{
		{Name: "usage", Description: "show tokens and cost", Run: b.usage},
		{Name: "budget", Description: "change today's cap, as in /budget 20", OwnerOnly: true, Run: b.change},
	}
}

func (b *Budget) usage(tx *store.Tx, call feature.Call) (string, error) {
	day, dayErr := tx.SpendSince(Day.since(b.now()), call.User())
	month, monthErr := tx.SpendSince(Month.since(b.now()), call.User())
	shares, sharesErr := b.describeShares(tx.Reader, call.Request)
	text := fmt.Sprintf("You, today: %s\nYou, this month: %s%s", describe(day), describe(month), shares)
	if err := errors.Join(dayErr, monthErr, sharesErr); err != nil || call.Role != turn.Owner || call.Group {
		return text, err
	}
	caps, err := b.describeCaps(tx)
	return text + "\n\nEveryone together:\n" + caps, err
}

func describe(s store.Spend) string {
	return fmt.Sprintf("%d model calls, %d tokens in (%d from the cache), %d out, %s", s.Calls, s.Tokens.Prompt(), s.Tokens.CacheRead, s.Tokens.Output, Day.amount(s.Dollars))
}

func (b *Budget) describeCaps(tx *store.Tx) (string, error) {
	caps, err := b.Caps(tx.Reader)
	var lines []string
	for _, c := range caps {
		lines = append(lines, c.String())
	}
	return strings.Join(lines, "\n"), err
}

// describeAll adds the shares to the caps, except in a group: they tell what single people spend.
func (b *Budget) describeAll(tx *store.Tx, group bool) (string, error) {
	text, err := b.describeCaps(tx)
	if err != nil || group {
		return text, err
	}
	shares, err := b.allShares(tx.Reader)
	for _, s := range shares {
		text += fmt.Sprintf("\nFor %s. %s", markdown.Literal(s.Whose), s.Cap)
	}
	return text, err
}

func (b *Budget) change(tx *store.Tx, call feature.Call) (string, error) {
	if call.Args == "" {
		return b.describeAll(tx, call.Group)
	}
	kind, limit, err := ParseLimit(call.Args)
	if err != nil {
		return "", err
	}
	c, err := b.Set(tx, kind, limit, call.User())
	return c.String() + ". To change the cap for good, set `budget` in chela.json.", err
}
