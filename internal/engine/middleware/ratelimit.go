package middleware

import (
	"fmt"
	"maps"
	"sync"

	"golang.org/x/time/rate"

	"github.com/chela-agent/chela/internal/turn"
)

// rateLimit gives each sender a bucket that holds one minute's turns.
type rateLimit struct {
	perMinute int
	// shared, if set, keeps the buckets for several nodes.
	shared func(user string, perMinute int) (bool, error)

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	sweepAt int
}

func newRateLimit(perMinute int, shared func(string, int) (bool, error)) *rateLimit {
	return &rateLimit{perMinute: perMinute, shared: shared, buckets: map[string]*rate.Limiter{}}
}

func (r *rateLimit) check(t *turn.Request, resumed bool) error {
	if r.perMinute == 0 || t.Role == turn.Owner || resumed || r.shared == nil && r.take(t.User()) {
		return nil
	}
	if r.shared != nil {
		if allowed, err := r.shared(t.User(), r.perMinute); allowed || err != nil {
			return err
		}
	}
	return turn.Notice(fmt.Sprintf("You are writing faster than %d messages a minute. Wait a moment and send that again.", r.perMinute))
}

func (r *rateLimit) take(user string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.buckets) > r.sweepAt { // a full bucket is the same as none
		maps.DeleteFunc(r.buckets, func(_ string, b *rate.Limiter) bool { return b.Tokens() >= float64(r.perMinute) })
		r.sweepAt = 2*len(r.buckets) + 64
	}
	if r.buckets[user] == nil {
		r.buckets[user] = rate.NewLimiter(rate.Limit(r.perMinute)/60, r.perMinute)
	}
	return r.buckets[user].Allow()
}
