package budget

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/store"
)

// A Kind names one of the caps.
type Kind string

// The caps.
const (
	Day    Kind = "day"
	Month  Kind = "month"
	Tokens Kind = "tokens"
)

var kinds = []Kind{Day, Month, Tokens}

// A Cap is one limit and how much of it is used. A Limit of zero is none.
type Cap struct {
	Kind  Kind    `json:"kind"`
	Limit float64 `json:"limit"`
	Used  float64 `json:"used"`
}

// String says how the cap stands.
func (c Cap) String() string {
	text := fmt.Sprintf("%s: %s", map[Kind]string{Day: "Today", Month: "This month", Tokens: "Today, on models with no known price"}[c.Kind], c.Kind.amount(c.Used))
	if c.Limit > 0 {
		text += " of " + c.Kind.amount(c.Limit)
	}
	return text
}

func (k Kind) amount(n float64) string {
	if k == Tokens {
		return fmt.Sprintf("%.0f tokens", n)
	}
	// Below ten cents, two decimals would hide much of an amount, or all of it.
	if fine := strings.TrimRight(fmt.Sprintf("$%.6f", n), "0"); n < 0.1 && len(fine) > len("$0.00") {
		return fine
	}
	return fmt.Sprintf("$%.2f", n)
}

func (k Kind) of(s store.Spend) float64 {
	if k == Tokens {
		return float64(s.Unpriced)
	}
	return s.Dollars
}

// since returns the first day of the period that holds now.
func (k Kind) since(now time.Time) string {
	if k == Month {
		return now.Format("2006-01") + "-01"
	}
	return now.Format(time.DateOnly)
}

// raiseHint is the command that would set the cap to limit.
func (k Kind) raiseHint(limit float64) string {
	amount := strconv.FormatFloat(limit, 'f', -1, 64)
	if k == Day {
		return "`/budget " + amount + "`"
	}
	return fmt.Sprintf("`/budget %s %s`", k, amount)
}

// period is what is stored about a cap's current day or month.
type period struct {
	Since string `json:"since"`
	// Raised replaces the configured limit until the period ends.
	Raised float64 `json:"raised,omitzero"`
	// The owner has been told that most of it is used, and that all is.
	Warned    bool `json:"warned,omitzero"`
	Exhausted bool `json:"exhausted,omitzero"`
}

func (k Kind) state() store.State[period] { return store.State[period]("budget." + k) }
