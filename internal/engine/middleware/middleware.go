// Package middleware is what a turn passes on its way to the agent.
package middleware

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/turn"
)

// A Middleware wraps a handler. It runs again each time that a turn resumes.
type Middleware func(next turn.Handler) turn.Handler

// Options configure the chain.
type Options struct {
	// Folder returns the folder in which a turn's tools work.
	Folder func(*turn.Turn) (string, error)
	Policy *policy.Tools
	// Interpreter, if any, follows the filters, so that a script reaches no removed tool.
	Interpreter Middleware
	// Media, if any, comes before the checks on text, which then see a transcript too.
	Media Middleware
	// TurnsPerMinute limits each sender who is not an owner. Zero is no limit.
	TurnsPerMinute int
	// TakeTurn, if set, counts turns in place of this process.
	TakeTurn       func(user string, perMinute int) (bool, error)
	BannedKeywords []string
	// RedactPII names the kinds of personal data to mask.
	RedactPII []string
	// User is an embedding program's own middleware, outermost first.
	User []Middleware
}

// Chain returns agent behind all the middleware, in their fixed order.
func Chain(o Options, agent turn.Handler) turn.Handler {
	for _, wrap := range slices.Backward(append([]Middleware{
		before(o.channelContext),
		before(o.capabilityFilter),
		before(o.subagentGate),
		o.Interpreter,
		screen(newRateLimit(o.TurnsPerMinute, o.TakeTurn).check),
		o.Media,
		screen(o.contentFilter),
		redactPII(o.RedactPII),
	}, o.User...)) {
		if wrap != nil {
			agent = wrap(agent)
		}
	}
	return agent
}

// before makes middleware of a step that prepares a turn or refuses it.
func before(step func(*turn.Turn) error) Middleware {
	return func(next turn.Handler) turn.Handler {
		return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
			if err := step(t); err != nil {
				return turn.Outcome{}, err
			}
			return next(ctx, t)
		}
	}
}

// screen makes middleware of a check on messages: the turn's own, and any that join
// the turn later.
func screen(check func(req *turn.Request, resumed bool) error) Middleware {
	return before(func(t *turn.Turn) error {
		t.Screens = append(t.Screens, func(req *turn.Request) error { return check(req, false) })
		return check(&t.Request, t.Claim.Fence > 1)
	})
}

func (o Options) channelContext(t *turn.Turn) (err error) {
	t.Dir, err = o.Folder(t)
	return err
}

func (o Options) capabilityFilter(t *turn.Turn) error {
	t.Filter = o.Policy.Filter(t)
	return nil
}

func (o Options) subagentGate(t *turn.Turn) error {
	rights := o.Policy.Roles[t.Role]
	t.Guards = append(t.Guards, func(name string, raw codec.Raw) error {
		var args struct {
			Type string `json:"subagent_type"`
		}
		if name != "task" || codec.Unmarshal(raw, &args) == nil && rights.MayDelegate(args.Type) {
			return nil
		}
		return fmt.Errorf("the role %s may not start the subagent %q; it may start: [%s]", t.Role, args.Type, strings.Join(rights.Subagents, ", "))
	})
	return nil
}

func (o Options) contentFilter(t *turn.Request, _ bool) error {
	if len(o.BannedKeywords) == 0 {
		return nil
	}
	texts := append([]string{t.Text, t.Instructions}, t.Skipped...)
	for _, m := range t.Seed {
		texts = append(texts, m.Text)
	}
	text := strings.ToLower(strings.Join(texts, "\n"))
	if slices.ContainsFunc(o.BannedKeywords, func(word string) bool { return word != "" && strings.Contains(text, strings.ToLower(word)) }) {
		return turn.Notice("I cannot take that message: it has a word that the owner has blocked. Put it another way.")
	}
	return nil
}
