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

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	sweepAt int
}

func newRateLimit(perMinute int) *rateLimit {
	return &rateLimit{perMinute: perMinute, buckets: map[string]*rate.Limiter{}}
}

func (r *rateLimit) check(t *turn.Request, resumed bool) error {
	if r.perMinute == 0 || t.Role == turn.Owner || resumed || r.take(t.User()) {
		return nil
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
