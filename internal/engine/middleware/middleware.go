// Package middleware is what a turn passes on its way to the agent.
package middleware

import (
	"context"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Config holds the keys of `agents` that screen messages.
type Config struct {
	// RateLimitRpm is how many turns a minute anyone but an owner gets. Zero is no limit.
	RateLimitRpm   int      `json:"rateLimitRpm" min:"0"`
	BannedKeywords []string `json:"bannedKeywords"`
	// RedactPII names the kinds of personal data to mask.
	RedactPII []string `json:"redactPii" enum:"email,phone,card,iban,key"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() { c.RateLimitRpm = 60 }

// Options configure a [Chain].
type Options struct {
	Config
	// Folder returns the folder in which a turn's tools work.
	Folder func(*turn.Turn) (string, error)
	Policy *policy.Tools
	Media  Media
	// Shared is the database in which several nodes count turns together, or nil.
	Shared   *store.DB
	Features *feature.Set
}

// Media turns a message's attachments into what a model can read, and sends the files that a reply names.
type Media interface {
	AroundReply(next turn.Handler) turn.Handler
	Receive(ctx context.Context, t *turn.Turn, req *turn.Request) error
}

// A Chain is the middleware, in its fixed order: folder and policy, rate limit, media,
// banned keywords, personal data, and then that of the features.
type Chain struct {
	Options
	limit *rateLimit
	pii   piiFilter
}

// New returns a chain.
func New(o Options) *Chain {
	return &Chain{Options: o, limit: newRateLimit(o.RateLimitRpm, o.Shared), pii: newPIIFilter(o.RedactPII)}
}

// Prepare gives a turn its folder and its policy.
func (c *Chain) Prepare(t *turn.Turn) (err error) {
	t.Dir, err = c.Folder(t)
	c.Policy.Apply(t)
	return err
}

// AroundReply returns the model's answer to a message behind all the middleware. Media comes
// before the checks on text, so that those see a transcript too.
func (c *Chain) AroundReply(reply turn.Handler) turn.Handler {
	reply = wrap(reply, feature.Collect(c.Features, func(f *feature.Feature) turn.Middleware { return f.AroundReply })...)
	return wrap(reply, before(c.Prepare), before(c.checkRate), c.Media.AroundReply, before(c.checkOwnKeywords), c.pii.around, c.featuresAroundTurn)
}

// AroundOtherWork returns any other work behind the middleware that is not about answers.
func (c *Chain) AroundOtherWork(work turn.Handler) turn.Handler {
	return wrap(work, before(c.Prepare), before(c.checkRate), before(c.checkOwnKeywords), c.pii.around, c.featuresAroundTurn)
}

func (c *Chain) featuresAroundTurn(next turn.Handler) turn.Handler {
	return wrap(next, feature.Collect(c.Features, func(f *feature.Feature) turn.Middleware { return f.AroundTurn })...)
}

func (c *Chain) checkOwnKeywords(t *turn.Turn) error { return c.checkKeywords(&t.Request) }

// Screen puts a message that is to join a running turn through the checks that the turn's own has passed.
func (c *Chain) Screen(ctx context.Context, t *turn.Turn, joining *turn.Request) error {
	if err := c.limit.check(joining); err != nil {
		return err
	}
	if err := c.Media.Receive(ctx, t, joining); err != nil {
		return err
	}
	if err := c.checkKeywords(joining); err != nil {
		return err
	}
	c.pii.mask(joining)
	for _, screen := range feature.Collect(c.Features, func(f *feature.Feature) turn.Screen { return f.Screen }) {
		if err := screen(ctx, t, joining); err != nil {
			return err
		}
	}
	return nil
}

// wrap returns a handler behind middleware, of which the first is outermost.
func wrap(handler turn.Handler, middleware ...turn.Middleware) turn.Handler {
	for _, around := range slices.Backward(middleware) {
		handler = around(handler)
	}
	return handler
}

// before makes middleware of a step that prepares a turn or refuses it.
func before(step func(*turn.Turn) error) turn.Middleware {
	return func(next turn.Handler) turn.Handler {
		return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
			if err := step(t); err != nil {
				return turn.Outcome{}, err
			}
			return next(ctx, t)
		}
	}
}

// checkRate counts a turn once, however often it resumes.
func (c *Chain) checkRate(t *turn.Turn) error {
	if t.Resumed() {
		return nil
	}
	return c.limit.check(&t.Request)
}

func (c *Chain) checkKeywords(req *turn.Request) error {
	if len(c.BannedKeywords) == 0 {
		return nil
	}
	texts := append([]string{req.Text, req.Instructions}, req.Skipped...)
	for _, m := range req.Seed {
		texts = append(texts, m.Text)
	}
	text := strings.ToLower(strings.Join(texts, "\n"))
	if slices.ContainsFunc(c.BannedKeywords, func(word string) bool { return word != "" && strings.Contains(text, strings.ToLower(word)) }) {
		return turn.Notice("I cannot take that message: it has a word that the owner has blocked. Put it another way.")
	}
	return nil
}
