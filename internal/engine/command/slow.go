package command

import (
	"context"
	"strings"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Slow command runs code that cannot be part of a transaction. It takes a turn in its
// session, with no model and no history, and runs at most once.
type Slow struct {
	Name, Description string
	OwnerOnly         bool
	// Run finds its turn in the context.
	Run func(ctx context.Context, args string) (string, error)
}

func (s Slow) chore() turn.Command { return turn.Command{Name: strings.ToLower(s.Name)} }

// Command returns the part that the router runs.
func (s Slow) Command() Command {
	return Command{Name: strings.ToLower(s.Name), Description: s.Description, OwnerOnly: s.OwnerOnly, Run: func(tx *store.Tx, call Call) (string, error) {
		return "", call.Ask(tx, call.Args, s.chore())
	}}
}

// Middleware returns the part that answers the turn.
func (s Slow) Middleware(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		if t.Work != s.chore() {
			return next(ctx, t)
		} else if t.Claim.Fence > 1 {
			return turn.Outcome{}, turn.Notice("/" + s.chore().Name + " was interrupted by a restart, and may or may not have taken effect.")
		}
		text, err := s.Run(ctx, t.Text)
		return turn.Outcome{Text: text}, err
	}
}
