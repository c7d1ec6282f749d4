package provider

import (
	"net/http"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/llm"
)

// A route is one way to get an answer: a model and one of its keys.
type route struct {
	*model
	key int
}

// A scope is what a failure speaks for. An empty model means all of the provider's,
// and anyKey all of its keys.
type scope struct {
	provider, model string
	key             int
}

const anyKey = -1

func (r route) account() scope { return scope{r.endpoint.Model.Provider, "", r.key} }
func (r route) service() scope {
	return scope{r.endpoint.Model.Provider, r.endpoint.Model.Model, anyKey}
}
func (r route) itself() scope   { return scope{r.endpoint.Model.Provider, r.endpoint.Model.Model, r.key} }
func (r route) scopes() []scope { return []scope{r.account(), r.service(), r.itself()} }

func (r route) scopeOf(err *llm.Error) scope {
	switch {
	case err.Kind == llm.RateLimit || err.OfPlan || err.Status == http.StatusForbidden:
		return r.itself()
	case err.Kind == llm.Auth || err.Kind == llm.Billing:
		return r.account()
	default:
		return r.service()
	}
}

// cooldowns grow fivefold with each failure in a row. Other kinds of failure are the
// request's fault and start none.
var cooldowns = map[llm.Kind]struct{ first, limit time.Duration }{
	llm.RateLimit:   {time.Minute, time.Hour},
	llm.Unavailable: {time.Minute, time.Hour},
	llm.Timeout:     {30 * time.Second, 5 * time.Minute},
	llm.Auth:        {time.Hour, time.Hour},
	llm.Billing:     {5 * time.Hour, 24 * time.Hour},
}

// forgiveAfter ends a row of failures.
const forgiveAfter = 24 * time.Hour

// A cooldown puts routes at the back of the line. The first request after it
// probes them.
type cooldown struct {
	cause  *llm.Error
	length time.Duration
	until  time.Time
}

// health holds the cooldowns. Its zero value is ready.
type health struct {
	mu        sync.Mutex
	cooldowns map[scope]cooldown
}

// cooling returns the cooldown that holds a route back longest, if any does.
func (h *health) cooling(r route) (longest cooldown, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range r.scopes() {
		if c := h.cooldowns[s]; c.until.After(longest.until) {
			longest = c
		}
	}
	return longest, time.Now().Before(longest.until)
}

func (h *health) succeeded(r route) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range r.scopes() {
		delete(h.cooldowns, s)
	}
}

func (h *health) failed(r route, err *llm.Error) {
	rule, ok := cooldowns[err.Kind]
	if !ok {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	for s, c := range h.cooldowns {
		if now.Sub(c.until) > forgiveAfter {
			delete(h.cooldowns, s)
		}
	}
	c := h.cooldowns[r.scopeOf(err)]
	switch {
	case c.cause == nil || c.cause.Kind != err.Kind:
		c.length = rule.first
	case !now.Before(c.until): // Retries, and other sessions that meet the same outage, count once.
		c.length = min(5*c.length, rule.limit)
	}
	c.cause, c.until = err, now.Add(c.length)
	if err.RetryAfter > 0 {
		c.until = now.Add(min(err.RetryAfter, forgiveAfter))
	}
	if h.cooldowns == nil {
		h.cooldowns = map[scope]cooldown{}
	}
	h.cooldowns[r.scopeOf(err)] = c
}
