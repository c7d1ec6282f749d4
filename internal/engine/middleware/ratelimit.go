package middleware

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// rateLimit gives each sender a bucket that holds one minute's turns.
type rateLimit struct {
	perMinute int
	// shared, if set, keeps the buckets for several nodes.
	shared *store.DB

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	sweepAt int
}

func newRateLimit(perMinute int, shared *store.DB) *rateLimit {
	return &rateLimit{perMinute: perMinute, shared: shared, buckets: map[string]*rate.Limiter{}}
}

func (r *rateLimit) check(t *turn.Request) error {
	if r.perMinute == 0 || t.Role == turn.Owner || r.shared == nil && r.take(t.User()) {
		return nil
	}
	if r.shared != nil {
		if allowed, err := r.takeShared(t.User()); allowed || err != nil {
			return err
		}
	}
	return turn.Notice(fmt.Sprintf("You are writing faster than %d messages a minute. Wait a moment and send that again.", r.perMinute))
}

func (r *rateLimit) take(user string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.buckets) > r.sweepAt { // A full bucket is the same as none.
		maps.DeleteFunc(r.buckets, func(_ string, b *rate.Limiter) bool { return b.Tokens() >= float64(r.perMinute) })
		r.sweepAt = 2*len(r.buckets) + 64
	}
	if r.buckets[user] == nil {
		r.buckets[user] = rate.NewLimiter(rate.Limit(r.perMinute)/60, r.perMinute)
	}
	return r.buckets[user].Allow()
}

// takeShared is take for several nodes. Each user's row is the time at which their bucket is full again.
func (r *rateLimit) takeShared(user string) (allowed bool, err error) {
	full := store.State[time.Time](fmt.Sprint("bucket of ", user))
	err = r.shared.Update(func(tx *store.Tx) error {
		at, err := full.Get(tx.Reader)
		if time.Until(at) > 2*time.Minute { // A clock that was ahead has written it.
			at = time.Time{}
		}
		owed := max(time.Until(at), 0) + time.Minute/time.Duration(r.perMinute)
		allowed = owed <= time.Minute
		if !allowed || err != nil {
			return err
		}
		return full.Set(tx, time.Now().Add(owed))
	})
	return allowed, err
}
