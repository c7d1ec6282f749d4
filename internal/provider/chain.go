package provider

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/llm"
)

const (
	maxRetries = 3
	// maxPause is the longest Retry-After that is worth holding a turn for.
	maxPause = 2 * time.Minute
)

// A chain repeats a model call, and only that, on other keys, on other models and
// after a pause, until one answers.
type chain struct {
	registry *Registry
	models   []*model
	think    llm.Level
}

// Info describes the model that would be tried first.
func (c *chain) Info() llm.Info { return c.candidates("")[0].info(context.Background()) }

// A candidate is a route's place in line.
type candidate struct {
	route
	failures  int
	notBefore time.Time
}

// candidates returns every route, those that are cooling down last. Each session starts at
// a key of its own, which spreads the load and keeps its prompt in one account's cache.
func (c *chain) candidates(session string) []candidate {
	var ready, cooling []candidate
	pin := int(crc32.ChecksumIEEE([]byte(session)) >> 1)
	for _, m := range c.models {
		for i := range m.keys {
			t := candidate{route: route{m, (pin%len(m.keys) + i) % len(m.keys)}}
			cooldown, ok := c.registry.health.cooling(t.route)
			if !ok {
				ready = append(ready, t)
				continue
			}
			if cooldown.cause.RetryAfter > 0 && time.Until(cooldown.until) <= maxPause {
				t.notBefore = cooldown.until
			}
			cooling = append(cooling, t)
		}
	}
	return append(ready, cooling...)
}

func (c *chain) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	if req.Think == "" {
		leveled := *req
		leveled.Think, req = c.think, &leveled
	}
	out, causes := &relay{stream: stream}, make([]*llm.Error, len(c.models))
	for line := c.candidates(req.Session); len(line) > 0; {
		slices.SortStableFunc(line, func(a, b candidate) int { return a.notBefore.Compare(b.notBefore) })
		next := line[0]
		if pause := time.Until(next.notBefore); pause > 0 && !req.TryOnce {
			if err := backoff.Sleep(ctx, pause); err != nil {
				return llm.Message{}, err
			}
		}
		reply, err := c.registry.attempt(ctx, next.route, req, out)
		failure, ok := errors.AsType[*llm.Error](err)
		switch {
		case !ok || failure.Kind == llm.Filtered:
			return reply, err
		case failure.Kind == llm.Overflow && !failure.OfPlan:
			return reply, cmp.Or(CheckWindow(next.info(ctx), req), err)
		}
		c.registry.Log.Warn("a model call failed", "key", next.key+1, "error", err)
		causes[slices.Index(c.models, next.model)] = failure
		// No other route is tried that would fail for the same reason.
		line = slices.DeleteFunc(line, func(t candidate) bool { return slices.Contains(t.scopes(), next.scopeOf(failure)) })
		next.failures++
		if failure.Transient() && !req.TryOnce && next.failures <= maxRetries && failure.RetryAfter <= maxPause {
			next.notBefore = time.Now().Add(cmp.Or(failure.RetryAfter, backoff.Delay(next.failures, time.Second, maxPause)))
			line = append(line, next)
		}
	}
	return llm.Message{}, &outage{slices.DeleteFunc(causes, func(e *llm.Error) bool { return e == nil })}
}

// attempt asks on one route, and records how that went.
func (r *Registry) attempt(ctx context.Context, route route, req *llm.Request, out *relay) (llm.Message, error) {
	reply, err := route.generate(ctx, route.key, req, out)
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		// A model that speaks no protocol has not masked its own errors.
		failure.Detail = r.Redact(failure.Detail)
		r.health.failed(route, failure)
	} else if err == nil {
		r.health.succeeded(route)
	}
	return reply, err
}

// An outage is the last failure of each model that was tried, the preferred one first.
type outage struct{ causes []*llm.Error }

func (o *outage) Error() string { return o.join((*llm.Error).Error, "; ") }

// Explain gives every cause once.
func (o *outage) Explain() string { return o.join((*llm.Error).Explain, "\n") }

// Causes is for [llm.Causes].
func (o *outage) Causes() []*llm.Error { return o.causes }

func (o *outage) Unwrap() error { return o.causes[0] }

func (o *outage) join(text func(*llm.Error) string, separator string) string {
	var lines []string
	for _, err := range o.causes {
		if line := text(err); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, separator)
}
